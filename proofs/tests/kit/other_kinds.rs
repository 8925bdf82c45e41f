//! The properties of read-write locks, conditions and semaphores can fail. The zoo has more twins.

use std::{sync::atomic::Ordering::*, time::Duration};

use pinproof_proofs::{
    Verdict::{self, *},
    kit::{Property::*, *},
    zoo::{Condition, Semaphore, Ticket},
};

#[track_caller]
fn fails(suite: Suite, property: Property, verdict: Verdict) {
    (suite.only(&[property]).check()).assert_fails(property, verdict);
}

/// A spinning read-write lock: a count of readers, or `WRITER`. Readers can starve a writer.
struct Counting<const FLAW: u8>(<Checker as Platform>::Atomic);

const WRITER: u64 = u64::MAX;

const NONE: u8 = 0;
const READER_LOOKS_AND_THEN_COUNTS: u8 = 1;
const READER_DOES_NOT_RELEASE: u8 = 2;
const TRY_GIVES_WAY_TO_A_READER: u8 = 3;

fn until(done: impl Fn() -> bool) {
    while !done() {
        Thread::<Checker>::yield_now();
    }
}

impl<const FLAW: u8> Lock<Checker> for Counting<FLAW> {
    fn new() -> Self {
        Self(Atomic::new(0))
    }

    fn lock(&self) {
        until(|| self.try_lock());
    }

    fn try_lock(&self) -> bool {
        (self.0.compare_exchange(0, WRITER, Acquire, Relaxed)).is_ok()
    }

    fn unlock(&self) {
        self.0.store(0, Release);
    }
}

impl<const FLAW: u8> SharedLock<Checker> for Counting<FLAW> {
    fn lock_shared(&self) {
        if FLAW == READER_LOOKS_AND_THEN_COUNTS {
            until(|| self.0.load(Acquire) != WRITER);
            self.0.fetch_add(1, Acquire);
        } else {
            until(|| self.try_lock_shared());
        }
    }

    fn try_lock_shared(&self) -> bool {
        let seen = (FLAW == TRY_GIVES_WAY_TO_A_READER).then(|| self.0.load(Relaxed));
        let joins = |now: u64| {
            now.checked_add(1)
                .filter(|_| seen.is_none_or(|it| it == now))
        };
        self.0.fetch_update(Acquire, Relaxed, joins).is_ok()
    }

    fn unlock_shared(&self) {
        let releases = FLAW != READER_DOES_NOT_RELEASE;
        self.0
            .fetch_sub(1, if releases { Release } else { Relaxed });
    }

    fn downgrade(&self) {
        self.unlock();
        self.lock_shared();
    }
}

#[test]
fn a_reader_beside_a_writer_is_caught() {
    let suite = Suite::shared::<Counting<READER_LOOKS_AND_THEN_COUNTS>>();
    fails(suite, ReadWrite, ExclusionBroken);
}

#[test]
fn a_write_that_is_not_ordered_after_a_read_is_caught() {
    let suite = Suite::shared::<Counting<READER_DOES_NOT_RELEASE>>();
    fails(suite, ReadWrite, DataRace);
}

#[test]
fn a_try_to_read_that_another_reader_defeats_is_caught() {
    let suite = Suite::shared::<Counting<TRY_GIVES_WAY_TO_A_READER>>();
    fails(suite, TryLock, AssertionFailed);
}

#[test]
fn a_right_read_write_lock_fails_only_the_claims_that_it_does_not_keep() {
    let suite = Suite::shared::<Counting<NONE>>();
    (suite
        .clone()
        .only(&[TryLock, ReadWrite, ReadersShare])
        .check())
    .assert_passed();
    fails(suite.clone(), WritersFirst, AssertionFailed);
    fails(suite, Downgrade, ExclusionBroken);
}

/// The zoo's condition, which says that each timed wait ran out, or wakes one thread for all.
struct Careless(Condition<Checker>);

impl Lock<Checker> for Careless {
    fn new() -> Self {
        Self(Condition::new())
    }

    fn lock(&self) {
        self.0.lock();
    }

    fn unlock(&self) {
        self.0.unlock();
    }
}

impl ConditionLock<Checker> for Careless {
    fn wait(&self) {
        self.0.wait();
    }

    fn wait_for(&self, timeout: Duration) -> bool {
        let start = Checker::now();
        self.0.wait_for(timeout) && Checker::now() - start < timeout
    }

    fn notify_one(&self) {
        self.0.notify_one();
    }

    fn notify_all(&self) {
        self.0.notify_one();
    }
}

#[test]
fn a_notify_all_that_wakes_one_is_caught() {
    fails(Suite::condition::<Careless>(), Notify, Deadlock);
}

#[test]
fn a_timeout_that_swallows_a_notify_is_caught() {
    fails(Suite::condition::<Careless>(), TimedWait, Deadlock);
}

/// The zoo's semaphore, which starts with three permits when it is told two.
struct Generous(Semaphore<Checker>);

impl CountingSemaphore<Checker> for Generous {
    fn new(permits: u32) -> Self {
        Self(Semaphore::new(permits + permits / 2))
    }

    fn acquire(&self) {
        self.0.acquire();
    }

    fn release(&self) {
        self.0.release();
    }
}

#[test]
fn a_permit_that_nobody_released_is_caught() {
    fails(Suite::semaphore::<Generous>(), Permits, AssertionFailed);
}

#[test]
fn a_property_of_another_kind_of_design_does_not_pass() {
    for property in [ReadWrite, Notify, Permits] {
        let report = check_only::<Ticket<_>>(&[property]);
        assert!(!report.passed());
        assert!(report.to_string().contains("`Suite::"), "{report}");
    }
}
