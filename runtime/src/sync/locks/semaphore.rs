//! `Semaphore`. The state is the number of permits, as an `i32`.
//!
//! Proved by `semaphore::every_permit_reaches_one_taker`.

use std::{panic::Location, sync::Arc, time::Duration};

use super::{Claim, Fairness, Release, WaitQueue};
use crate::{
    Interrupted, Platform,
    event::{Kind, Label, Op, OpEvent, Site},
    sync::handle,
    thread::{WaitLimit, current},
};

/// A count of permits, which nobody owns.
pub struct Semaphore<P: Platform>(Arc<WaitQueue<P>>);
handle!(Semaphore, |it| it.label());

fn permits(state: u64) -> i32 {
    (state as u32).cast_signed()
}

fn state(permits: i32) -> u64 {
    permits.cast_unsigned().into()
}

struct Permit;

impl Claim for Permit {
    const SHARED: bool = true;

    #[inline]
    fn take(&self, before: u64, defer: bool) -> Option<u64> {
        (permits(before) > 0 && !defer).then(|| state(permits(before) - 1))
    }

    fn shown(state: u64) -> Option<i64> {
        Some(permits(state).into())
    }
}

impl<P: Platform> Semaphore<P> {
    /// A barging semaphore. It may start below 0.
    pub fn new(permits: i32) -> Self {
        Self::with(None, Fairness::Barging, permits)
    }

    /// A semaphore with a name for traces and dumps, or fair, or both.
    pub fn with(name: Option<&str>, fairness: Fairness, permits: i32) -> Self {
        let label = Label::new::<P>(Kind::Semaphore, name);
        Self(Arc::new(WaitQueue::new(
            label,
            fairness.into(),
            state(permits),
        )))
    }

    /// Takes a permit.
    #[track_caller]
    pub fn acquire(&self) -> Result<(), Interrupted> {
        self.take(Op::Acquire, None, Location::caller()).map(drop)
    }

    /// Takes a permit if that needs no waiting, even ahead of a fair queue.
    #[must_use]
    #[track_caller]
    pub fn try_acquire(&self) -> bool {
        let op = Op::TryAcquire { timed: false };
        self.0
            .barge(&Permit, OpEvent::on(self.label(), op, Location::caller()))
    }

    /// Takes a permit unless `timeout` runs out first.
    #[track_caller]
    pub fn try_acquire_for(&self, timeout: Duration) -> Result<bool, Interrupted> {
        self.take(
            Op::TryAcquire { timed: true },
            Some(timeout),
            Location::caller(),
        )
    }

    fn take(&self, op: Op, timeout: Option<Duration>, site: Site) -> Result<bool, Interrupted> {
        let (event, limit) = (
            OpEvent::on(self.label(), op, site),
            WaitLimit::until::<P>(timeout),
        );
        current::with(|me| self.0.acquire(me, &Permit, limit, event, &self.0))
    }

    /// Adds a permit.
    ///
    /// # Panics
    ///
    /// If there are `i32::MAX` already.
    #[track_caller]
    pub fn release(&self) {
        let event = OpEvent::on(self.label(), Op::Release, Location::caller());
        let add = |before| {
            permits(before)
                .checked_add(1)
                .ok_or("too many permits")
                .map(|after| Release {
                    state: state(after),
                    wakes: true,
                })
        };
        let released = (self.0).release(add, |state| {
            event.leaving(Permit::shown(state)).report::<P>()
        });
        released.expect("a semaphore holds at most `i32::MAX` permits");
    }

    /// How many permits there are.
    pub fn available_permits(&self) -> i32 {
        permits(self.0.change(|state| state))
    }
}
