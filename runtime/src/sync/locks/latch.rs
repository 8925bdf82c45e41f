//! `CountDownLatch`. The state is the count. Zero wakes the head, and each waiter the next.
//!
//! Proved by `latch::zero_releases_every_waiter_and_shows_it_all_the_work`.

use std::{convert::Infallible, panic::Location, sync::Arc, time::Duration};

use super::{Claim, QueuePolicy, Release, WaitQueue};
use crate::{
    Interrupted, Platform,
    event::{Kind, Label, Op, OpEvent, Site},
    sync::handle,
    thread::{WaitLimit, current},
};

/// A gate that opens for good once it has been counted down to zero.
pub struct Latch<P: Platform>(Arc<WaitQueue<P>>);
handle!(Latch, |it| it.label());

struct Zero;

impl Claim for Zero {
    const SHARED: bool = true;

    fn take(&self, count: u64, _: bool) -> Option<u64> {
        (count == 0).then_some(0)
    }
}

impl<P: Platform> Latch<P> {
    /// A latch that needs `count` calls of [`count_down`](Self::count_down).
    pub fn new(count: u32) -> Self {
        Self::with(None, count)
    }

    /// The same, with a name for traces and dumps.
    pub fn with(name: Option<&str>, count: u32) -> Self {
        let label = Label::new::<P>(Kind::Latch, name);
        Self(Arc::new(WaitQueue::new(
            label,
            QueuePolicy::Barging,
            count.into(),
        )))
    }

    /// Waits for zero.
    #[track_caller]
    pub fn wait(&self) -> Result<(), Interrupted> {
        self.wait_at(None, Location::caller()).map(drop)
    }

    /// Waits for zero, and gives false if `timeout` runs out first.
    #[track_caller]
    pub fn wait_for(&self, timeout: Duration) -> Result<bool, Interrupted> {
        self.wait_at(Some(timeout), Location::caller())
    }

    fn wait_at(&self, timeout: Option<Duration>, site: Site) -> Result<bool, Interrupted> {
        let timed = timeout.is_some();
        let event = OpEvent::on(self.label(), Op::AwaitLatch { timed }, site);
        let limit = WaitLimit::until::<P>(timeout);
        current::with(|me| self.0.acquire(me, &Zero, limit, event, &self.0))
    }

    /// Lowers the count, unless it is zero.
    #[track_caller]
    pub fn count_down(&self) {
        let event = OpEvent::on(self.label(), Op::CountDown, Location::caller());
        let lower = |count: u64| {
            Ok::<_, Infallible>(Release {
                state: count.saturating_sub(1),
                wakes: count == 1,
            })
        };
        let Ok(()) = (self.0).release(lower, |count| {
            event.leaving(Some(count as i64)).report::<P>()
        });
    }

    /// The count.
    pub fn count(&self) -> u32 {
        self.0.change(|count| count) as u32
    }
}
