//! A design under test, with a room behind it that notices a second thread.

use std::{
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use pinproof_models::report::Action;

use super::{Atomic as _, Lock, Policy};
use crate::{
    Atomic, Checker, Fault, Room,
    checker::{cell::RaceDetector, step},
    fail, note,
};

/// What traces call the lock.
const NAME: &str = "lock";

/// [`Lock`] as an object, so that the trials are compiled once, and not in each user's crate.
trait AnyLock: Send + Sync {
    fn lock(&self);
    fn unlock(&self);
    fn try_lock(&self, timeout: Option<Duration>) -> bool;
}

impl<L: Lock<Checker>> AnyLock for L {
    fn lock(&self) {
        Lock::lock(self);
    }

    fn unlock(&self) {
        Lock::unlock(self);
    }

    fn try_lock(&self, timeout: Option<Duration>) -> bool {
        match timeout {
            Some(timeout) => self.try_lock_for(timeout),
            None => Lock::try_lock(self),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Subject {
    pub policy: Policy,
    make: fn() -> Arc<dyn AnyLock>,
}

impl Subject {
    pub fn of<L: Lock<Checker>>() -> Self {
        Self {
            policy: L::POLICY,
            make: || Arc::new(L::new()),
        }
    }

    pub fn make(self, finds_races: bool) -> Guarded {
        Guarded {
            lock: (self.make)(),
            room: Room::watched_by(finds_races.then(RaceDetector::new), NAME.into()),
            preemption_point: (!finds_races).then(|| Arc::new(Atomic::unseen(0))),
        }
    }
}

#[derive(Clone)]
pub struct Guarded {
    lock: Arc<dyn AnyLock>,
    room: Room,
    /// loom switches threads only at a step of its own, so a holder takes one. A search for races
    /// needs no switch, and beside a design's fences this step could hide a race.
    preemption_point: Option<Arc<Atomic>>,
}

fn tell(action: impl FnOnce(pinproof_core::Name) -> Action) {
    step::tell(None, || action(NAME.into()).into());
}

fn calls(method: &str) {
    crate::checker::spin::progress();
    let method = || method.to_owned();
    tell(|object| Action::Call {
        object,
        method: method(),
    });
}

impl Guarded {
    pub fn lock(&self) {
        calls("lock");
        self.lock.lock();
        self.enter();
    }

    pub fn try_lock(&self, timeout: Option<Duration>) -> bool {
        calls(timeout.map_or("try_lock", |_| "try_lock_for"));
        let got = self.lock.try_lock(timeout);
        match got {
            true => self.enter(),
            false => step::tell(None, || {
                let text = format!("goes on without {NAME}");
                Action::Note { text }.into()
            }),
        }
        got
    }

    fn enter(&self) {
        tell(|object| Action::Acquired { object });
        self.room.enter();
    }

    pub fn unlock(&self) {
        self.preemption_point
            .iter()
            .for_each(|it| _ = it.fetch_add(1, Relaxed));
        self.room.leave();
        tell(|object| Action::Released { object });
        self.lock.unlock();
    }

    /// Holds the lock while `inside` runs.
    pub fn hold(&self, inside: impl FnOnce()) {
        self.lock();
        inside();
        self.unlock();
    }

    /// Takes the lock and releases it.
    pub fn pass(&self) {
        self.hold(|| ());
    }

    /// The same if a try gets it. Returns whether it did.
    pub fn try_pass(&self, timeout: Option<Duration>) -> bool {
        let got = self.try_lock(timeout);
        if got {
            self.unlock();
        }
        got
    }
}

/// Fails the execution, for the reason `broken`, unless the promise was `kept`.
#[track_caller]
pub fn require(kept: bool, broken: &str) {
    if !kept {
        note(broken);
        fail(Fault::AssertionFailed);
    }
}
