//! Each property can fail, and says why.

use std::{
    panic,
    sync::atomic::Ordering::{Acquire, Release},
    time::Duration,
};

use pinproof_proofs::{
    Verdict::{self, *},
    kit::{Property::*, *},
    zoo::*,
};
use pinproof_runtime::JoinError;

#[track_caller]
fn fails<L: Lock<Checker>>(property: Property, verdict: Verdict) {
    let report = check_only::<L>(&[property]);
    assert_eq!(report.verdict(property), Some(verdict), "{report}");
    assert!(!report.passed());
}

/// Looks, and then takes.
struct Hasty<P: Platform> {
    held: P::Atomic,
}

impl<P: Platform> Lock<P> for Hasty<P> {
    fn new() -> Self {
        Self {
            held: Atomic::new(0),
        }
    }

    fn lock(&self) {
        while !self.try_lock() {
            Thread::<P>::yield_now();
        }
    }

    fn unlock(&self) {
        self.held.store(0, Release);
    }

    fn try_lock(&self) -> bool {
        let is_free = self.held.load(Acquire) == 0;
        if is_free {
            self.held.store(1, Release);
        }
        is_free
    }
}

/// A right lock whose tries either never give up, or always do.
struct Trying<P: Platform, const WAITS: bool>(Futex<P>);

impl<P: Platform, const WAITS: bool> Lock<P> for Trying<P, WAITS> {
    fn new() -> Self {
        Self(Futex::new())
    }

    fn lock(&self) {
        self.0.lock();
    }

    fn unlock(&self) {
        self.0.unlock();
    }

    fn try_lock(&self) -> bool {
        WAITS.then(|| self.lock()).is_some()
    }

    fn try_lock_for(&self, _: Duration) -> bool {
        self.try_lock()
    }
}

/// Takes any return from `park` for a hand-off.
struct Trusting<P: Platform> {
    queue: P::Mutex<Vec<Thread<P>>>,
}

impl<P: Platform> Lock<P> for Trusting<P> {
    fn new() -> Self {
        Self {
            queue: Mutex::new(Vec::new()),
        }
    }

    fn lock(&self) {
        let waits = self.queue.with(|queue| {
            queue.push(Thread::current());
            queue.len() > 1
        });
        if waits {
            Thread::<P>::park();
        }
    }

    fn unlock(&self) {
        let successor = self.queue.with(|queue| {
            queue.remove(0);
            queue.first().cloned()
        });
        successor.iter().for_each(Thread::unpark);
    }
}

#[test]
fn a_lock_that_trusts_every_wake_up_is_caught() {
    fails::<Trusting<_>>(Exclusion, ExclusionBroken);
}

#[test]
fn the_required_properties_can_fail() {
    fails::<Hasty<_>>(Exclusion, ExclusionBroken);
    fails::<RelaxedUnlock<_>>(Visibility, DataRace);
    fails::<LostWakeUp<_>>(Progress, Deadlock);
    fails::<OwnerByCarrier<_>>(Migration, ExclusionBroken);
    fails::<NeverYields<_>>(FewCarriers, Livelock);
    fails::<NeverYields<_>>(BesidePinned, Livelock);
}

#[test]
fn a_lock_that_is_not_reentrant_is_caught() {
    fails::<Futex<_>>(Reentrant, Deadlock);
    fails::<TestAndSet<_>>(Reentrant, Livelock);
}

#[test]
fn a_lock_that_lets_threads_overtake_is_caught() {
    fails::<Barging<_>>(FirstCome, AssertionFailed);
    fails::<TestAndSet<_>>(FirstCome, AssertionFailed);
}

#[test]
fn a_try_that_waits_refuses_or_intrudes_is_caught() {
    for property in [TryLock, Timeouts] {
        fails::<Trying<_, true>>(property, Deadlock);
        fails::<Trying<_, false>>(property, AssertionFailed);
    }
    fails::<Hasty<_>>(TryLock, ExclusionBroken);
}

#[test]
fn a_try_that_is_missing_is_caught() {
    fails::<Mcs<_>>(TryLock, AssertionFailed);
}

#[test]
fn a_queue_strands_pinned_waiters() {
    fails::<Barging<_>>(AllPinned, Deadlock);
    fails::<HandOff<_>>(AllPinned, Deadlock);
    fails::<Ticket<_>>(AllPinned, Livelock);
}

#[test]
fn one_fault_does_not_fail_the_properties_that_it_leaves_alone() {
    assert!(check_only::<LostWakeUp<_>>(&[Exclusion, Visibility]).passed());
    assert!(check_only::<RelaxedUnlock<_>>(&[Exclusion]).passed());
}

#[test]
fn a_failing_report_is_a_panic_with_the_designs_lines_and_a_way_to_replay() {
    let test = || check_only::<LostWakeUp<_>>(&[Progress]).assert_passed();
    let payload = panic::catch_unwind(test).unwrap_err();
    let message = JoinError::message(&*payload).unwrap();
    for part in [
        "LostWakeUp fails progress",
        "lost_wake_up.rs:",
        "PINPROOF_REPLAY=",
    ] {
        assert!(message.contains(part), "no {part} in:\n{message}");
    }
}

#[test]
fn a_report_on_nothing_does_not_pass() {
    assert!(!check_only::<Futex<_>>(&[]).passed());
}

/// Its `lock` acquires, and its tries do not.
struct RelaxedTry<P: Platform> {
    held: P::Atomic,
}

impl<P: Platform> Lock<P> for RelaxedTry<P> {
    fn new() -> Self {
        Self {
            held: Atomic::new(0),
        }
    }

    fn lock(&self) {
        while self.held.swap(1, Acquire) == 1 {
            Thread::<P>::yield_now();
        }
    }

    fn unlock(&self) {
        self.held.store(0, Release);
    }

    fn try_lock(&self) -> bool {
        self.held.swap(1, std::sync::atomic::Ordering::Relaxed) == 0
    }

    fn try_lock_for(&self, _: Duration) -> bool {
        self.try_lock()
    }
}

#[test]
fn a_try_that_does_not_acquire_is_a_data_race() {
    fails::<RelaxedTry<_>>(TryLock, DataRace);
    fails::<RelaxedTry<_>>(Timeouts, DataRace);
}
