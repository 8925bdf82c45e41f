//! `Condition`. A signal moves the oldest waiter to the lock's queue and wakes nobody.
//!
//! A waiter is in exactly one of the two queues, and whoever takes it out of this one, under this
//! one's lock, settles whether it was signalled or gave up. So no signal goes to a thread that has
//! left. Proved by `condition::a_timeout_never_swallows_a_signal`.

use std::{
    iter,
    panic::Location,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use super::{Release, lock::Holds};
use crate::{
    Interrupted, Platform,
    event::{Event, Kind, Label, Op, OpEvent, Outcome, Site},
    platform::{Atomic, Mutex},
    policy::Operation,
    sync::{Misuse, Ownership, ReentrantLock, WaitList, handle},
    thread::{GaveUp, Resource, Running, Signals, WaitLimit, Woken, current},
};

/// Threads that wait for something that a [`ReentrantLock`] guards. They never wake without cause.
pub struct Condition<P: Platform>(Arc<Inner<P>>);
handle!(Condition, |it| &it.label);

struct Inner<P: Platform> {
    lock: ReentrantLock<P>,
    waiters: P::Mutex<WaitList<P, ()>>,
    /// 0 spares a signal that mutex. Only the owner of `lock` touches it, and that orders it.
    may_have_waiters: P::Atomic,
    label: Label,
}

impl<P: Platform> Condition<P> {
    pub(super) fn of(lock: ReentrantLock<P>, name: Option<&str>) -> Self {
        Self(Arc::new(Inner {
            lock,
            waiters: Mutex::new(WaitList::new()),
            may_have_waiters: Atomic::new(0),
            label: Label::new::<P>(Kind::Condition, name),
        }))
    }

    /// Gives up every hold of the lock until signalled, and takes them back, even if interrupted.
    #[track_caller]
    pub fn wait(&self) -> Result<Result<(), Interrupted>, Misuse> {
        let waited = self.wait_at(WaitLimit::until::<P>(None), Location::caller())?;
        Ok(waited.map(drop))
    }

    /// [`wait`](Self::wait) for at most `timeout`. Gives false if that ran out unsignalled.
    #[track_caller]
    pub fn wait_for(&self, timeout: Duration) -> Result<Result<bool, Interrupted>, Misuse> {
        self.wait_at(WaitLimit::until::<P>(Some(timeout)), Location::caller())
    }

    /// Moves the oldest waiter, if any, on to wait for the lock.
    #[track_caller]
    pub fn signal(&self) -> Result<(), Misuse> {
        self.signal_at(false, Location::caller())
    }

    /// Moves every waiter on to wait for the lock, in order.
    #[track_caller]
    pub fn signal_all(&self) -> Result<(), Misuse> {
        self.signal_at(true, Location::caller())
    }

    #[inline]
    pub(super) fn event(&self, op: Op, site: Site) -> OpEvent<'_> {
        OpEvent {
            lock: Some(self.0.lock.label()),
            ..OpEvent::on(self.label(), op, site)
        }
    }

    fn holds(&self, event: OpEvent<'_>) -> Result<u64, Misuse> {
        P::observe(Event::SchedulePoint);
        Some(self.0.lock.hold_count())
            .filter(|&holds| holds > 0)
            .ok_or_else(|| event.not_owner::<P>())
    }

    fn signal_at(&self, all: bool, site: Site) -> Result<(), Misuse> {
        let event = self.event(Op::Signal { all }, site);
        self.holds(event)?;
        self.signal_as_owner(all, event);
        Ok(())
    }

    #[inline]
    pub(super) fn signal_as_owner(&self, all: bool, event: OpEvent<'_>) {
        match self.0.may_have_waiters.load(Relaxed) {
            0 => event.report::<P>(),
            _ => self.move_waiters(if all { usize::MAX } else { 1 }, event),
        }
    }

    #[inline(never)]
    fn move_waiters(&self, most: usize, event: OpEvent<'_>) {
        self.0.waiters.with(|waiters| {
            let oldest = iter::from_fn(|| waiters.pop_front()).take(most);
            let mut moved = oldest.map(|(thread, ())| {
                let id = thread.id();
                self.0.lock.0.0.append(thread);
                id
            });
            // The first is kept apart, so that a signal to one allocates nothing.
            let (first, others) = (moved.next(), Vec::from_iter(moved));
            event.report::<P>();
            for id in first.into_iter().chain(others) {
                P::observe(Event::Notified(id));
            }
            if waiters.is_empty() {
                self.0.may_have_waiters.store(0, Relaxed);
            }
        });
    }

    pub(super) fn wait_at(
        &self,
        limit: WaitLimit,
        site: Site,
    ) -> Result<Result<bool, Interrupted>, Misuse> {
        let timed = limit.timed;
        let event = self.event(Op::Await { timed }, site);
        let holds = self.holds(event)?;
        Ok(current::with(|me: &Running<P>| {
            me.check_interrupt()?;
            let gave_up = self.release_and_retake(me, holds, limit, event);
            me.conclude(gave_up)
        }))
    }

    fn release_and_retake(
        &self,
        me: &Running<P>,
        holds: u64,
        limit: WaitLimit,
        event: OpEvent<'_>,
    ) -> Option<GaveUp> {
        let queue = &self.0.lock.0.0;
        // A signal needs the lock, so none can come before the release.
        self.0.may_have_waiters.store(1, Relaxed);
        self.0
            .waiters
            .with(|waiters| waiters.push_back(me.handle(), ()));
        let free = |_| {
            Ok::<_, Misuse>(Release {
                state: Ownership::FREE.0,
                wakes: true,
            })
        };
        let _ = queue.release(free, |_| event.went(Outcome::Queued).report::<P>());

        let blocked = me.block_for(Operation::Park, event, &self.0);
        let woken = blocked.sleep(Signals::READY, limit);
        let gave_up = woken
            .gave_up
            .filter(|_| !woken.signalled && self.withdraw(me, event));
        let claim = Holds { id: me.id(), holds };
        match gave_up {
            Some(GaveUp::Stopped) => return gave_up,
            Some(_) if queue.take_or_queue(me, &claim, event.then(Op::Retry)) => return gave_up,
            _ => {}
        }
        let retaken = Woken {
            gave_up: None,
            ..woken
        };
        if woken.signalled && queue.retry(me, &claim, retaken, event) == Outcome::Succeeded {
            return None;
        }
        blocked.becomes(Op::Lock, &self.0.lock.0);
        (queue.acquire_queued(me, &blocked, &claim, WaitLimit::NONE, event)).or(gave_up)
    }

    /// Returns false if a signal came first.
    fn withdraw(&self, me: &Running<P>, event: OpEvent<'_>) -> bool {
        self.0.waiters.with(|waiters| {
            let left = waiters.remove(&me.thread);
            left.inspect(|_| event.then(Op::Timeout).report::<P>())
                .is_some()
        })
    }
}

impl<P: Platform> Resource for Inner<P> {
    fn label(&self) -> &Label {
        &self.label
    }
}
