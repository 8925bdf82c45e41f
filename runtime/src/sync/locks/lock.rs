//! `ReentrantLock`. The state is its [`Ownership`], and the owner is always the thread.
//!
//! Proved by `lock::a_lock_excludes_and_loses_no_wake_up`.

use std::{panic::Location, sync::Arc, time::Duration};

use super::{Claim, Fairness, Release, WaitQueue};
use crate::{
    Interrupted, Platform,
    event::{Kind, Label, Op, OpEvent, Outcome, Site},
    sync::{Condition, Misuse, Ownership, handle, then_leave},
    thread::{Resource, Running, ThreadId, WaitLimit, current},
};

/// A lock that its owner can take again. A thread that waits for it parks, so it frees its carrier
/// unless something else pins it.
pub struct ReentrantLock<P: Platform>(pub(super) Arc<Lock<P>>);
handle!(ReentrantLock, |it| it.0.label());

pub(super) struct Lock<P: Platform>(pub WaitQueue<P>);

/// The claim of thread `id` to so many holds.
pub(super) struct Holds {
    pub id: u64,
    pub holds: u64,
}

impl Claim for Holds {
    const SHARED: bool = false;

    #[inline]
    fn take(&self, state: u64, defer: bool) -> Option<u64> {
        let entered = Ownership(state).entered(self.id, self.holds)?;
        (state != Ownership::FREE.0 || !defer).then_some(entered.0)
    }
}

impl<P: Platform> Default for ReentrantLock<P> {
    fn default() -> Self {
        Self::new()
    }
}

impl<P: Platform> ReentrantLock<P> {
    /// A barging lock.
    pub fn new() -> Self {
        Self::with(None, Fairness::Barging)
    }

    /// A lock with a name for traces and dumps, or fair, or both.
    pub fn with(name: Option<&str>, fairness: Fairness) -> Self {
        let label = Label::new::<P>(Kind::Lock, name);
        Self(Arc::new(Lock(WaitQueue::new(
            label,
            fairness.into(),
            Ownership::FREE.0,
        ))))
    }

    /// Takes the lock, whatever interrupts come.
    #[inline(always)]
    #[track_caller]
    pub fn lock(&self) {
        self.lock_as(current::with(Running::<P>::id), Location::caller());
    }

    #[inline(always)]
    fn lock_as(&self, id: u64, site: Site) {
        if !self.lock_alone(id, site) {
            self.lock_slowly(site);
        }
    }

    /// Takes the lock in one instruction, if it is free and nobody sleeps in its queue.
    #[inline(always)]
    pub(super) fn lock_alone(&self, id: u64, site: Site) -> bool {
        let took = self.0.0.take_alone(Ownership::once(id).0);
        if took {
            let event = OpEvent::on(self.label(), Op::Lock, site);
            event.went(Outcome::Succeeded).report::<P>();
        }
        took
    }

    #[cold]
    fn lock_slowly(&self, site: Site) {
        let _ = self.acquire(Op::Lock, WaitLimit::NONE, site);
    }

    /// Takes the lock, unless interrupted first.
    #[track_caller]
    pub fn lock_interruptibly(&self) -> Result<(), Interrupted> {
        (self.acquire(Op::Lock, WaitLimit::until::<P>(None), Location::caller())).map(drop)
    }

    /// Takes the lock if that needs no waiting, even ahead of a fair queue.
    #[must_use]
    #[track_caller]
    pub fn try_lock(&self) -> bool {
        let event = OpEvent::on(
            self.label(),
            Op::TryLock { timed: false },
            Location::caller(),
        );
        let id = current::with(Running::<P>::id);
        self.0.0.barge(&Holds { id, holds: 1 }, event)
    }

    /// Takes the lock unless `timeout` runs out first.
    #[track_caller]
    pub fn try_lock_for(&self, timeout: Duration) -> Result<bool, Interrupted> {
        let limit = WaitLimit::until::<P>(Some(timeout));
        self.acquire(Op::TryLock { timed: true }, limit, Location::caller())
    }

    #[inline(never)]
    pub(super) fn acquire(
        &self,
        op: Op,
        limit: WaitLimit,
        site: Site,
    ) -> Result<bool, Interrupted> {
        let event = OpEvent::on(self.label(), op, site);
        current::with(|me| {
            let claim = Holds {
                id: me.id(),
                holds: 1,
            };
            self.0.0.acquire(me, &claim, limit, event, &self.0)
        })
    }

    /// Gives up one hold.
    #[inline]
    #[track_caller]
    pub fn unlock(&self) -> Result<(), Misuse> {
        self.unlock_as(current::with(Running::<P>::id), Location::caller())
    }

    #[inline(always)]
    pub(super) fn unlock_as(&self, id: u64, site: Site) -> Result<(), Misuse> {
        if !self.0.0.give_back_alone(Ownership::once(id).0) {
            return self.unlock_slowly(id, site);
        }
        OpEvent::on(self.label(), Op::Unlock, site).report::<P>();
        Ok(())
    }

    #[cold]
    fn unlock_slowly(&self, id: u64, site: Site) -> Result<(), Misuse> {
        let exit = |state| {
            Ownership(state).exited(id).map(|left| Release {
                state: left.0,
                wakes: left == Ownership::FREE,
            })
        };
        let event = OpEvent::on(self.label(), Op::Unlock, site);
        let released = self.0.0.release(exit, |_| event.report::<P>());
        released.map_err(|_| event.not_owner::<P>())
    }

    /// Runs `body` with the lock held, and unlocks even if it panics.
    #[inline]
    #[track_caller]
    pub fn locked<R>(&self, body: impl FnOnce() -> R) -> Result<R, Misuse> {
        let (id, site) = (current::with(Running::<P>::id), Location::caller());
        self.lock_as(id, site);
        then_leave(
            body,
            #[inline(always)]
            || self.unlock_as(id, site),
        )
    }

    /// How many holds the caller has.
    pub fn hold_count(&self) -> u64 {
        let ownership = Ownership(self.0.0.own_view());
        match ownership.owner() == current::with(Running::<P>::id) {
            true => ownership.holds(),
            false => 0,
        }
    }

    /// A new condition of this lock, with a name for traces and dumps if one is given.
    pub fn condition(&self, name: Option<&str>) -> Condition<P> {
        Condition::of(self.clone(), name)
    }
}

impl<P: Platform> Resource for Lock<P> {
    fn label(&self) -> &Label {
        self.0.label()
    }

    fn holders(&self) -> Vec<ThreadId> {
        let owner = Ownership(self.0.guess()).owner();
        Vec::from_iter((owner != 0).then_some(ThreadId(owner)))
    }
}
