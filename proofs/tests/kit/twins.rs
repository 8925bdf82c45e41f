//! The rarer trials can each fail: here is a design with the flaw that it is there for.

use std::{
    sync::{Arc, atomic::Ordering::*},
    time::Duration,
};

use pinproof_proofs::{
    Verdict::{self, *},
    kit::{Property::*, *},
    zoo::Condition,
};

type Word = <Checker as Platform>::Atomic;
type Locked<T> = <Checker as Platform>::Mutex<T>;
type Me = Thread<Checker>;

/// Runs only the trial of `property` that is `about` this.
#[track_caller]
fn fails(suite: Suite, property: Property, about: &str, verdict: Verdict) {
    let suite = suite.only(&[property]);
    let mut trials = suite.trials().iter().map(|it| it.1.clone());
    let trial = trials.find(|it| it.about().contains(about)).unwrap();
    let report = suite.only(&[]).with(property, trial).check();
    report.assert_fails(property, verdict);
}

/// Keeps the waiters for all locks in one queue, each beside the address of its lock.
struct Queued<const FLAW: u8> {
    held: Word,
    has_waiters: Word,
    queue: Arc<Locked<Vec<(usize, Me)>>>,
}

const LOOKS_AT_ONE_MORE_WAITER: u8 = 1;
const WINNER_DROPS_THE_FIRST_WAITER: u8 = 2;
const QUITTER_STAYS_IN_THE_QUEUE: u8 = 3;

impl<const FLAW: u8> Queued<FLAW> {
    fn address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    /// Takes the lock and leaves the queue, or else is in the queue.
    fn takes(&self) -> bool {
        self.queue.with(|queue| {
            let place = queue.iter().position(|it| it.1.id() == Me::current_id());
            let is_free = self.held.swap(1, Relaxed) == 0;
            match place {
                Some(_) if is_free && FLAW == WINNER_DROPS_THE_FIRST_WAITER => _ = queue.remove(0),
                Some(place) if is_free => _ = queue.remove(place),
                None if !is_free => {
                    queue.push((self.address(), Me::current()));
                    self.has_waiters.store(1, Relaxed);
                }
                _ => {}
            }
            is_free
        })
    }

    fn waits_until(&self, gives_up: impl Fn() -> bool) -> bool {
        while !self.takes() {
            if gives_up() {
                return false;
            }
        }
        true
    }
}

impl<const FLAW: u8> Lock<Checker> for Queued<FLAW> {
    fn new() -> Self {
        Self {
            held: Atomic::new(0),
            has_waiters: Atomic::new(0),
            queue: global(|| Mutex::new(Vec::new())),
        }
    }

    fn lock(&self) {
        while !self.takes() {
            Me::park();
        }
    }

    fn unlock(&self) {
        let first = self.queue.with(|queue| {
            self.held.store(0, Relaxed);
            let is_ours = |it: &(usize, Me)| it.0 == self.address();
            let place = queue.iter().position(is_ours)?;
            let has_waiters = self.has_waiters.load(Relaxed) == 1;
            if FLAW == LOOKS_AT_ONE_MORE_WAITER && !queue.get(place + 1).is_some_and(is_ours) {
                self.has_waiters.store(0, Relaxed);
            }
            has_waiters.then(|| queue[place].1.clone())
        });
        first.iter().for_each(Me::unpark);
    }

    fn try_lock_for(&self, timeout: Duration) -> bool {
        let deadline = Checker::now() + timeout;
        self.waits_until(|| {
            Me::park_timeout(timeout);
            Checker::now() >= deadline
        })
    }

    fn lock_interruptibly(&self) -> Result<(), Interrupted> {
        let taken = self.waits_until(|| {
            Me::park();
            Me::check_interrupt().is_err()
        });
        taken.then_some(()).ok_or(Interrupted)
    }
}

#[test]
fn waiters_for_two_locks_in_one_queue() {
    let suite = Suite::lock::<Queued<LOOKS_AT_ONE_MORE_WAITER>>();
    fails(suite, SeveralLocks, "4 wait for either", Deadlock);
}

#[test]
fn waiters_that_leave_out_of_order() {
    let suite = Suite::lock::<Queued<WINNER_DROPS_THE_FIRST_WAITER>>();
    fails(suite, Progress, "all 3 are", Deadlock);
}

#[test]
fn a_queue_that_a_quitter_has_left_wrong() {
    for property in [Timeouts, Interruptible] {
        let suite = Suite::lock::<Queued<QUITTER_STAYS_IN_THE_QUEUE>>();
        fails(suite, property, "later 1 more queues", Deadlock);
    }
}

/// A count of permits, whose try gives up when it loses one exchange.
struct TriesOnce(Word);

impl CountingSemaphore<Checker> for TriesOnce {
    fn new(permits: u32) -> Self {
        Self(Atomic::new(permits.into()))
    }

    fn acquire(&self) {
        while !self.try_acquire() {
            Me::yield_now();
        }
    }

    fn release(&self) {
        self.0.fetch_add(1, Release);
    }

    fn try_acquire(&self) -> bool {
        let left = self.0.load(Relaxed);
        left > 0 && (self.0.compare_exchange(left, left - 1, Acquire, Relaxed)).is_ok()
    }
}

#[test]
fn a_try_that_loses_a_race_for_one_of_two_permits() {
    let suite = Suite::semaphore::<TriesOnce>();
    fails(suite, TryLock, "with 2 permits", AssertionFailed);
}

/// The zoo's condition, but a timeout takes a nested hold away, and makes `notify_all` do nothing.
struct SpoiltByTimeouts {
    condition: Condition<Checker>,
    owner: Word,
    holds: Word,
    has_timed_out: Word,
}

impl Lock<Checker> for SpoiltByTimeouts {
    const CLAIMS: &[Property] = &[Reentrant];

    fn new() -> Self {
        Self {
            condition: Condition::new(),
            owner: Atomic::new(0),
            holds: Atomic::new(0),
            has_timed_out: Atomic::new(0),
        }
    }

    fn lock(&self) {
        if self.owner.load(Relaxed) != Me::current_id().get() {
            self.condition.lock();
            self.owner.store(Me::current_id().get(), Relaxed);
        }
        self.holds.fetch_add(1, Relaxed);
    }

    fn unlock(&self) {
        assert_eq!(self.owner.load(Relaxed), Me::current_id().get());
        if self.holds.fetch_sub(1, Relaxed) == 1 {
            self.owner.store(0, Relaxed);
            self.condition.unlock();
        }
    }
}

impl SpoiltByTimeouts {
    fn without_holds(&self, wait: impl FnOnce() -> bool) -> bool {
        let (owner, holds) = (self.owner.swap(0, Relaxed), self.holds.swap(0, Relaxed));
        let notified = wait();
        self.owner.store(owner, Relaxed);
        self.holds.store(if notified { holds } else { 1 }, Relaxed);
        self.has_timed_out.fetch_or((!notified).into(), Relaxed);
        notified
    }
}

impl ConditionLock<Checker> for SpoiltByTimeouts {
    fn wait(&self) {
        self.without_holds(|| {
            self.condition.wait();
            true
        });
    }

    fn wait_for(&self, timeout: Duration) -> bool {
        self.without_holds(|| self.condition.wait_for(timeout))
    }

    fn notify_one(&self) {
        self.condition.notify_one();
    }

    fn notify_all(&self) {
        if self.has_timed_out.load(Relaxed) == 0 {
            self.condition.notify_all();
        }
    }
}

#[test]
fn a_timed_wait_beside_notify_all_or_two_deep() {
    let suite = Suite::condition::<SpoiltByTimeouts>();
    fails(suite.clone(), TimedWait, "notify_all", Deadlock);
    fails(suite, TimedWait, "2 deep", AssertionFailed);
}
