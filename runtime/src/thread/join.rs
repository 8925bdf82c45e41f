//! A thread's end, and the wait for it.
//!
//! Proved by `join::a_join_returns_after_the_end_and_sees_the_work`.

use std::{convert::Infallible, panic::Location};

use super::{
    Interrupted, Thread, WaitLimit, current,
    record::{Life, MountState},
};
use crate::{
    Platform,
    event::{Event, Op, OpEvent, Outcome, Site},
    finally::Finally,
    sync::{Claim, Monitor, Release},
};

/// Open unless the thread is alive: joining one that has not started returns at once, as in Java.
struct NotAlive;

impl Claim for NotAlive {
    const SHARED: bool = true;

    fn take(&self, life: u64, _: bool) -> Option<u64> {
        (life != Life::ALIVE).then_some(life)
    }
}

impl<P: Platform> Thread<P> {
    pub(super) fn end_in_monitor(&self) {
        let Some(monitor) = &self.0.monitor else {
            return self.end();
        };
        let site = Location::caller();
        monitor.enter_at(site);
        self.release_joiners(|| ());
        let left = (monitor.notify_at(true, site)).and_then(|()| monitor.exit_at(site));
        left.expect("it has not unmounted since it entered");
        P::observe(Event::Ended(self.id()));
    }

    #[inline]
    pub(super) fn end(&self) {
        self.release_joiners(|| P::observe(Event::Ended(self.id())));
    }

    #[inline]
    fn release_joiners(&self, done: impl FnOnce()) {
        let ended = |_| {
            Ok::<_, Infallible>(Release {
                state: Life::ENDED,
                wakes: true,
            })
        };
        let Ok(()) = self.0.life.release(ended, |_| done());
        // Last, because the record may be freed at once, and shutdown does not wait for it.
        self.0.mount.set(MountState::Gone);
    }

    /// Whether the thread has started and not ended.
    pub fn is_alive(&self) -> bool {
        self.0.life.change(|life| life) == Life::ALIVE
    }

    /// Waits for this thread to end. If it has not started, returns at once, as in Java.
    #[track_caller]
    pub fn join(&self) -> Result<(), Interrupted> {
        self.await_end(WaitLimit::until::<P>(None), Location::caller())
    }

    #[inline]
    pub(crate) fn await_end(&self, limit: WaitLimit, site: Site) -> Result<(), Interrupted> {
        match &self.0.monitor {
            None => self.await_life(limit, site),
            Some(monitor) => self.await_notice(monitor, limit, site),
        }
    }

    /// Java joins a platform thread by waiting on its monitor.
    fn await_notice(
        &self,
        monitor: &Monitor<P>,
        limit: WaitLimit,
        site: Site,
    ) -> Result<(), Interrupted> {
        monitor.enter_at(site);
        let _exit = Finally::new(|| monitor.exit_at(site).unwrap_or_default());
        let event = OpEvent::on(self.label(), Op::Join, site);
        while self.is_alive() {
            event.went(Outcome::Refused).report::<P>();
            monitor.wait_at(limit, site).expect("it has just entered")?;
        }
        event.went(Outcome::Succeeded).report::<P>();
        Ok(())
    }

    #[inline]
    pub(crate) fn await_life(&self, limit: WaitLimit, site: Site) -> Result<(), Interrupted> {
        let event = OpEvent::on(self.label(), Op::Join, site);
        if !limit.interruptible && self.0.life.has_reached(Life::ENDED) {
            event.went(Outcome::Succeeded).report::<P>();
            return Ok(());
        }
        current::with(|me| {
            let joined = (self.0.life).acquire(me, &NotAlive, limit, event, &self.0);
            // Or the joiner would keep this record, and through it each that was joined before.
            me.forget_wait();
            joined.map(drop)
        })
    }
}
