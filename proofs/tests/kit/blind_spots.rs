//! Locks that are right in the plain cases. Each has one flaw, which one kind of trial is there for.

use std::{
    cell::Cell,
    sync::{
        Arc,
        atomic::{self, Ordering::*},
    },
    time::Duration,
};

use pinproof_proofs::{
    Verdict::{self, *},
    kit::{Property::*, *},
    zoo::{Barging, HandOff},
};

#[track_caller]
fn fails<L: Lock<Checker>>(property: Property, verdict: Verdict) {
    check_only::<L>(&[property]).assert_fails(property, verdict);
}

type Word = <Checker as Platform>::Atomic;
type Me = Thread<Checker>;

/// A futex lock with one of these flaws.
struct Flawed<const FLAW: u8> {
    state: Word,
    sleepers: primitives::Futex<Checker>,
}

const NEVER_CLEARS_THE_WAITER_BIT: u8 = 1;
const TIMED_WAITER_IS_NOT_ANNOUNCED: u8 = 2;

const HELD: u64 = 1;
const WAITERS: u64 = 2;

impl<const FLAW: u8> Lock<Checker> for Flawed<FLAW> {
    fn new() -> Self {
        Self {
            state: Atomic::new(0),
            sleepers: primitives::Futex::new(),
        }
    }

    fn lock(&self) {
        let mut bits = HELD;
        while self.state.fetch_or(bits, Acquire) & HELD != 0 {
            bits |= WAITERS;
            self.sleepers.wait(&self.state, bits);
        }
    }

    fn unlock(&self) {
        let kept = match FLAW {
            NEVER_CLEARS_THE_WAITER_BIT => WAITERS,
            _ => 0,
        };
        if self.state.fetch_and(kept, Release) & WAITERS != 0 {
            self.sleepers.wake(usize::MAX);
        }
    }

    fn try_lock(&self) -> bool {
        (self.state.compare_exchange(0, HELD, Acquire, Relaxed)).is_ok()
    }

    fn try_lock_for(&self, timeout: Duration) -> bool {
        let bits = match FLAW {
            TIMED_WAITER_IS_NOT_ANNOUNCED => HELD,
            _ => HELD | WAITERS,
        };
        while self.state.fetch_or(bits, Acquire) & HELD != 0 {
            if !self.sleepers.wait_timeout(&self.state, bits, timeout) {
                return false;
            }
        }
        true
    }
}

#[test]
fn a_try_that_fails_only_after_contention_is_caught() {
    fails::<Flawed<NEVER_CLEARS_THE_WAITER_BIT>>(TryLock, AssertionFailed);
}

#[test]
fn a_timed_try_that_is_never_woken_is_caught() {
    fails::<Flawed<TIMED_WAITER_IS_NOT_ANNOUNCED>>(Timeouts, AssertionFailed);
}

/// Polls, and gives up when the clock says so. Nobody ever wakes it, and it is right.
struct Polling(Word);

impl Lock<Checker> for Polling {
    fn new() -> Self {
        Self(Atomic::new(0))
    }

    fn lock(&self) {
        while self.0.swap(1, Acquire) == 1 {
            Me::yield_now();
        }
    }

    fn unlock(&self) {
        self.0.store(0, Release);
    }

    fn try_lock_for(&self, timeout: Duration) -> bool {
        let deadline = Checker::now() + timeout;
        while self.0.swap(1, Acquire) == 1 {
            if Checker::now() >= deadline {
                return false;
            }
            Me::park_timeout(Duration::from_micros(50));
        }
        true
    }
}

#[test]
fn a_timed_try_that_polls_is_no_false_alarm() {
    check_only::<Polling>(&[Timeouts]).assert_passed();
}

/// Parks before it looks, so only a stray permit lets it see the grant with no unpark to order it.
struct ParksFirst(<Checker as Platform>::Mutex<Vec<(Me, Arc<Word>)>>);

impl Lock<Checker> for ParksFirst {
    fn new() -> Self {
        Self(Mutex::new(Vec::new()))
    }

    fn lock(&self) {
        let granted = Arc::new(Word::new(0));
        let mut waits = self.0.with(|queue| {
            queue.push((Me::current(), granted.clone()));
            queue.len() > 1
        });
        while waits {
            Me::park();
            waits = granted.load(Relaxed) == 0;
        }
    }

    fn unlock(&self) {
        let successor = self.0.with(|queue| {
            queue.remove(0);
            queue.first().cloned()
        });
        if let Some((thread, granted)) = successor {
            granted.store(1, Release);
            thread.unpark();
        }
    }
}

#[test]
fn a_race_that_needs_a_stray_permit_is_caught() {
    fails::<ParksFirst>(Visibility, DataRace);
}

/// The checkers see nothing of a `std` atomic, so nothing orders its holders.
struct Unseen(atomic::AtomicBool);

impl Lock<Checker> for Unseen {
    fn new() -> Self {
        Self(false.into())
    }

    fn lock(&self) {
        while self.0.swap(true, Acquire) {
            Me::yield_now();
        }
    }

    fn unlock(&self) {
        self.0.store(false, Release);
    }
}

#[test]
fn a_lock_that_the_checkers_cannot_see_does_not_pass() {
    let report = check_only::<Unseen>(&[Visibility]);
    report.assert_fails(Visibility, DataRace);
    assert!(report.to_string().contains("`std`"));
}

/// A ticket lock that keeps the holder's ticket in one place for each thread, whatever the lock.
struct OneTicketEach {
    next: Word,
    serving: Word,
    ticket: Arc<Local<Checker, Cell<u64>>>,
}

impl Lock<Checker> for OneTicketEach {
    fn new() -> Self {
        Self {
            next: Atomic::new(0),
            serving: Atomic::new(0),
            ticket: global(|| Local::new(Cell::default)),
        }
    }

    fn lock(&self) {
        let ticket = self.next.fetch_add(1, Relaxed);
        self.ticket.with(|it| it.set(ticket));
        while self.serving.load(Acquire) != ticket {
            Me::yield_now();
        }
    }

    fn unlock(&self) {
        self.serving.store(self.ticket.with(Cell::get) + 1, Release);
    }
}

#[test]
fn a_lock_that_is_right_only_alone_is_caught() {
    check_only::<OneTicketEach>(&[Migration]).assert_passed();
    fails::<OneTicketEach>(SeveralLocks, Livelock);
}

/// Counts its holds in so many bits.
struct Shallow<const BITS: u32> {
    lock: HandOff<Checker>,
    owner: Word,
    holds: Word,
}

impl<const BITS: u32> Lock<Checker> for Shallow<BITS> {
    fn new() -> Self {
        Self {
            lock: HandOff::new(),
            owner: Atomic::new(0),
            holds: Atomic::new(0),
        }
    }

    fn lock(&self) {
        let me = Me::current_id().get();
        if self.owner.load(Relaxed) == me {
            let holds = self.holds.load(Relaxed) + 1;
            return self.holds.store(holds % (1 << BITS), Relaxed);
        }
        self.lock.lock();
        self.owner.store(me, Relaxed);
    }

    fn unlock(&self) {
        if let Some(holds) = self.holds.load(Relaxed).checked_sub(1) {
            return self.holds.store(holds, Relaxed);
        }
        self.owner.store(0, Relaxed);
        self.lock.unlock();
    }
}

#[test]
fn a_count_of_holds_that_overflows_is_caught() {
    fails::<Shallow<3>>(Reentrant, ExclusionBroken);
    fails::<Shallow<8>>(Reentrant, ExclusionBroken);
}

/// The hand-off lock, with the interrupt flag cleared and not set again.
struct Forgetful(HandOff<Checker>);

impl Lock<Checker> for Forgetful {
    fn new() -> Self {
        Self(HandOff::new())
    }

    fn lock(&self) {
        while self.0.lock_interruptibly().is_err() {}
    }

    fn unlock(&self) {
        self.0.unlock();
    }
}

#[test]
fn a_lock_that_swallows_an_interrupt_is_caught() {
    fails::<Forgetful>(Interrupts, AssertionFailed);
}

/// Its `lock` goes on parking with the flag set, which keeps the carrier.
#[test]
fn a_lock_that_spins_at_an_interrupt_is_caught_if_it_claims_better() {
    let suite = Suite::lock::<Barging<_>>().only(&[Interruptible]);
    let mut trials = suite.trials().iter().map(|(_, trial)| trial.clone());
    let in_lock = trials.find(|it| it.about().contains("in lock()")).unwrap();
    let report = suite.only(&[]).with(Interruptible, in_lock).check();
    report.assert_fails(Interruptible, Livelock);
}

/// The hand-off lock, which waits on through an interrupt.
struct Deaf(HandOff<Checker>);

impl Lock<Checker> for Deaf {
    fn new() -> Self {
        Self(HandOff::new())
    }

    fn lock(&self) {
        self.0.lock();
    }

    fn unlock(&self) {
        self.0.unlock();
    }

    fn lock_interruptibly(&self) -> Result<(), Interrupted> {
        Me::check_interrupt().map(|()| self.0.lock())
    }
}

#[test]
fn a_wait_that_ignores_its_interrupt_is_caught() {
    fails::<Deaf>(Interruptible, Deadlock);
}

#[test]
fn a_lock_that_can_starve_a_waiter_is_caught() {
    fails::<Barging<_>>(BoundedBypass, AssertionFailed);
}

/// Its word counts how often it was taken, above the bit that says that it is held. An unlock looks
/// at that again, and expects to be quick.
struct LooksBack(Word);

impl Lock<Checker> for LooksBack {
    fn new() -> Self {
        Self(Atomic::new(0))
    }

    fn lock(&self) {
        while self.0.fetch_or(HELD, Acquire) & HELD != 0 {
            Me::yield_now();
        }
    }

    fn unlock(&self) {
        let left = self.0.fetch_add(HELD, Release);
        let now = self.0.load(Relaxed);
        assert!(
            now < left + 8,
            "it has changed hands three times in one unlock"
        );
    }
}

#[test]
fn what_goes_wrong_only_in_a_slow_unlock_is_caught() {
    let all = Suite::lock::<LooksBack>().only(&[Progress]);
    let is_slow = |it: &&(_, trial::Trial)| it.1.about().contains("held up in unlock");
    let (_, trial) = all.trials().iter().find(is_slow).unwrap().clone();
    let report = all.only(&[]).with(Progress, trial).check();
    report.assert_fails(Progress, AssertionFailed);
}

#[test]
fn the_headline_says_which_promise_was_broken() {
    let report = Suite::lock::<Barging<_>>().only(&[BoundedBypass]).check();
    let shown = report.failures()[0].1.to_string();
    assert!(shown.contains("times in a row."), "{shown}");
}
