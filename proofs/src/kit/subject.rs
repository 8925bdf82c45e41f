//! A design with its type erased, so that the trials are compiled once, and not in each user's crate.

use std::{sync::Arc, time::Duration};

use pinproof_runtime::Policy;

use super::{
    BinarySemaphore, ConditionLock, CountingSemaphore, Lock, Property, SharedLock, design::name_of,
    property::Kind,
};
use crate::Checker;

/// A method of one of the designs' traits. A semaphore takes those of [`Lock`] for its own.
#[derive(Clone, Copy, Debug)]
pub enum Call {
    Lock,
    TryLock,
    TryLockFor(Duration),
    LockInterruptibly,
    Unlock,
    LockShared,
    TryLockShared,
    UnlockShared,
    Downgrade,
    Wait,
    WaitFor(Duration),
    NotifyOne,
    NotifyAll,
}

impl Call {
    pub fn method(self, kind: Kind) -> &'static str {
        match (self, kind) {
            (Self::Lock, Kind::Semaphore) => "acquire",
            (Self::TryLock, Kind::Semaphore) => "try_acquire",
            (Self::TryLockFor(_), Kind::Semaphore) => "try_acquire_for",
            (Self::LockInterruptibly, Kind::Semaphore) => "acquire_interruptibly",
            (Self::Unlock, Kind::Semaphore) => "release",
            (Self::Lock, _) => "lock",
            (Self::TryLock, _) => "try_lock",
            (Self::TryLockFor(_), _) => "try_lock_for",
            (Self::LockInterruptibly, _) => "lock_interruptibly",
            (Self::Unlock, _) => "unlock",
            (Self::LockShared, _) => "lock_shared",
            (Self::TryLockShared, _) => "try_lock_shared",
            (Self::UnlockShared, _) => "unlock_shared",
            (Self::Downgrade, _) => "downgrade",
            (Self::Wait, _) => "wait",
            (Self::WaitFor(_), _) => "wait_for",
            (Self::NotifyOne, _) => "notify_one",
            (Self::NotifyAll, _) => "notify_all",
        }
    }
}

/// One lock or semaphore. A call gives false if it gave up.
pub type Instance = Arc<dyn Fn(Call) -> bool + Send + Sync>;

#[derive(Clone, Copy)]
pub struct Subject {
    pub kind: Kind,
    pub name: fn() -> String,
    pub claims: &'static [Property],
    pub policy: Policy,
    pub max_bypass: u32,
    /// Takes a number of permits, which only a semaphore heeds.
    pub make: fn(u32) -> Instance,
}

impl Subject {
    pub fn lock<L: Lock<Checker>>() -> Self {
        Self {
            kind: Kind::Lock,
            name: name_of::<L>,
            claims: L::CLAIMS,
            policy: L::POLICY,
            max_bypass: L::MAX_BYPASS,
            make: |_| instance(L::new(), call_lock),
        }
    }

    pub fn shared<L: SharedLock<Checker>>() -> Self {
        Self {
            kind: Kind::Shared,
            make: |_| instance(L::new(), call_shared),
            ..Self::lock::<L>()
        }
    }

    pub fn condition<L: ConditionLock<Checker>>() -> Self {
        Self {
            kind: Kind::Condition,
            make: |_| instance(L::new(), call_condition),
            ..Self::lock::<L>()
        }
    }

    pub fn semaphore<S: CountingSemaphore<Checker>>() -> Self {
        Self {
            kind: Kind::Semaphore,
            name: name_of::<S>,
            make: |permits| instance(BinarySemaphore(S::new(permits)), call_lock),
            ..Self::lock::<BinarySemaphore<S>>()
        }
    }

    pub fn claims(&self, property: Property) -> bool {
        self.claims.contains(&property)
    }
}

fn instance<L: Lock<Checker>>(lock: L, make_call: fn(&L, Call) -> bool) -> Instance {
    Arc::new(move |call| make_call(&lock, call))
}

fn call_lock<L: Lock<Checker>>(lock: &L, call: Call) -> bool {
    match call {
        Call::Lock => lock.lock(),
        Call::TryLock => return lock.try_lock(),
        Call::TryLockFor(timeout) => return lock.try_lock_for(timeout),
        Call::LockInterruptibly => return lock.lock_interruptibly().is_ok(),
        Call::Unlock => lock.unlock(),
        Call::LockShared | Call::TryLockShared | Call::UnlockShared | Call::Downgrade => {
            panic!("this trial is for a read-write lock: check it with `Suite::shared`")
        }
        Call::Wait | Call::WaitFor(_) | Call::NotifyOne | Call::NotifyAll => {
            panic!("this trial is for a lock with a condition: check it with `Suite::condition`")
        }
    }
    true
}

fn call_shared<L: SharedLock<Checker>>(lock: &L, call: Call) -> bool {
    match call {
        Call::LockShared => lock.lock_shared(),
        Call::TryLockShared => return lock.try_lock_shared(),
        Call::UnlockShared => lock.unlock_shared(),
        Call::Downgrade => lock.downgrade(),
        _ => return call_lock(lock, call),
    }
    true
}

fn call_condition<L: ConditionLock<Checker>>(lock: &L, call: Call) -> bool {
    match call {
        Call::Wait => lock.wait(),
        Call::WaitFor(timeout) => return lock.wait_for(timeout),
        Call::NotifyOne => lock.notify_one(),
        Call::NotifyAll => lock.notify_all(),
        _ => return call_lock(lock, call),
    }
    true
}
