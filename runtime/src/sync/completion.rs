//! `CompletableFuture`, without its value. Completion wakes every waiter itself, so one that has no
//! carrier strands nobody, as it would behind a latch.
//!
//! Proved by `completion::it_releases_every_waiter_though_one_has_no_carrier`.

use std::{panic::Location, sync::Arc, time::Duration};

use super::{WaitList, handle};
use crate::{
    Interrupted, Platform,
    event::{Event, Kind, Label, Op, OpEvent, Outcome, Site},
    platform::Mutex,
    policy::Operation,
    thread::{GaveUp, Resource, Signals, WaitLimit, current},
};

/// Something that happens once, and that any number of threads can wait for.
pub struct Completion<P: Platform>(Arc<Inner<P>>);
handle!(Completion, |it| &it.label);

struct Inner<P: Platform> {
    /// None once it is complete.
    waiters: P::Mutex<Option<WaitList<P, ()>>>,
    label: Label,
}

impl<P: Platform> Completion<P> {
    /// One that is not complete yet, with a name for traces and dumps.
    pub fn with(name: Option<&str>) -> Self {
        Self(Arc::new(Inner {
            waiters: Mutex::new(Some(WaitList::new())),
            label: Label::new::<P>(Kind::Latch, name),
        }))
    }

    /// Waits until it is complete.
    #[track_caller]
    pub fn wait(&self) -> Result<(), Interrupted> {
        self.wait_at(None, Location::caller()).map(drop)
    }

    /// The same, and gives false if `timeout` runs out first.
    #[track_caller]
    pub fn wait_for(&self, timeout: Duration) -> Result<bool, Interrupted> {
        self.wait_at(Some(timeout), Location::caller())
    }

    fn wait_at(&self, timeout: Option<Duration>, site: Site) -> Result<bool, Interrupted> {
        let timed = timeout.is_some();
        let event = OpEvent::on(self.label(), Op::AwaitLatch { timed }, site);
        let limit = WaitLimit::until::<P>(timeout);
        current::with(|me| {
            me.check_interrupt()?;
            P::observe(Event::SchedulePoint);
            let is_complete = self.0.waiters.with(|waiters| {
                let outcome = waiters.as_mut().map_or(Outcome::Succeeded, |waiters| {
                    waiters.push_back(me.thread.clone(), ());
                    Outcome::Queued
                });
                event.went(outcome).report::<P>();
                waiters.is_none()
            });
            if is_complete {
                return Ok(true);
            }
            let blocked = me.block_for(Operation::Park, event, &self.0);
            let woken = blocked.sleep(Signals::READY, limit);
            let gave_up = self.0.waiters.with(|waiters| {
                let event = event.then(woken.gave_up.map_or(Op::Retry, |_| Op::Timeout));
                if let Some(waiters) = waiters {
                    waiters.remove(&me.thread);
                    event.went(Outcome::Refused).report::<P>();
                    return woken.gave_up;
                }
                if !woken.signalled {
                    me.clear_ready();
                }
                event.went(Outcome::Succeeded).report::<P>();
                woken.gave_up.filter(|it| *it != GaveUp::TimedOut)
            });
            drop(blocked);
            me.conclude(gave_up)
        })
    }

    /// Completes it, unless it is complete already.
    #[track_caller]
    pub fn complete(&self) {
        let event = OpEvent::on(self.label(), Op::CountDown, Location::caller());
        P::observe(Event::SchedulePoint);
        let wake_ups = self.0.waiters.with(|waiters| {
            event.leaving(Some(0)).report::<P>();
            let mut waiters = waiters.take();
            let woken = std::iter::from_fn(|| waiters.as_mut()?.pop_front());
            Vec::from_iter(woken.map(|(thread, ())| {
                P::observe(Event::Woke(thread.id()));
                thread.raise(Signals::READY)
            }))
        });
        // The threads are set going outside the lock.
        drop(wake_ups);
    }
}

impl<P: Platform> Resource for Inner<P> {
    fn label(&self) -> &Label {
        &self.label
    }
}
