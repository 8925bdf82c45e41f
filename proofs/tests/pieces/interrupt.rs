//! Interrupts. Those that race a lock's or a signal's wake-up are with the lock.

use pinproof_proofs::{Outcome, Plain, ReentrantLock, Sabotage::*, Thread, Verdict::*};
use pinproof_runtime::Interrupted;

use crate::{bits::*, cast::*, proof::Proof};

const WAITING: &str = "waiting";
const EARLY: &str = "interrupted before the wait";
const LATE: &str = "interrupted during the wait";

fn an_endless_sleep(kind: Kind) -> Proof {
    Proof::of(move |runtime| {
        let cast = Cast::sharing(Plain::new("reason", 0));
        let sleeper = cast.add_as(kind, runtime, "sleeper", |reason, cast| {
            cast.mark(WAITING);
            assert_eq!(Thread::sleep(NEVER), Err(Interrupted));
            assert_eq!(reason.get(), 1);
            assert_eq!(Thread::check_interrupt(), Ok(()), "the flag stayed set");
        });
        cast.add(runtime, "interrupter", move |reason, cast| {
            reason.set(1);
            sleeper.interrupt();
            cast.mark(if cast.saw(WAITING) { LATE } else { EARLY });
        });
    })
}

#[test]
fn an_interrupt_ends_exactly_one_wait() {
    for kind in Kind::ALL {
        an_endless_sleep(kind).holds(&[EARLY, LATE]);
    }
}

#[test]
fn twin_a_flag_that_is_not_cleared_is_seen_twice() {
    an_endless_sleep(Kind::Virtual).breaks(KeepBits(PARK_WORD, INTERRUPT), AssertionFailed);
}

const NOTICED: &str = "noticed the flag";

#[test]
fn a_look_at_the_flag_sees_what_came_before_the_interrupt() {
    let proof = Proof::of(|runtime| {
        let cast = Cast::sharing(Plain::new("reason", 0));
        let worker = cast.add(runtime, "worker", |reason, cast| {
            if Thread::current().is_interrupted() {
                cast.mark(NOTICED);
                assert_eq!(reason.get(), 1);
            }
        });
        cast.add(runtime, "interrupter", move |reason, _| {
            reason.set(1);
            worker.interrupt();
        });
    });
    proof.holds(&[NOTICED]);
}

const BY_PERMIT: &str = "woken by the permit";
const BY_INTERRUPT: &str = "woken by the interrupt";

/// Two wakers race for the duty to get one sleeper going.
fn an_interrupt_and_an_unpark(kind: Kind) -> Proof {
    let proof = Proof::of(move |runtime| {
        let cast = Cast::sharing(());
        let sleeper = cast.add_as(kind, runtime, "sleeper", |(), cast| {
            Thread::park();
            let interrupted = Thread::current().is_interrupted();
            cast.mark(if interrupted { BY_INTERRUPT } else { BY_PERMIT });
            assert_eq!(Thread::sleep(NEVER), Err(Interrupted));
        });
        for (name, wake) in [
            ("unparker", Thread::unpark as fn(&Thread)),
            ("interrupter", Thread::interrupt),
        ] {
            let sleeper = sleeper.clone();
            cast.add_as(Kind::Platform, runtime, name, move |(), _| wake(&sleeper));
        }
    });
    proof.carriers(1)
}

#[test]
fn an_interrupt_that_races_an_unpark_is_kept_and_wakes_once() {
    for kind in [Kind::Virtual, Kind::Pinned] {
        an_interrupt_and_an_unpark(kind).holds(&[BY_PERMIT, BY_INTERRUPT]);
    }
}

#[test]
fn twin_a_split_word_loses_an_interrupt() {
    an_interrupt_and_an_unpark(Kind::Virtual).breaks(Split(PARK_WORD), Deadlock);
}

#[test]
fn a_wait_that_cannot_be_interrupted_keeps_the_flag() {
    let proof = Proof::of(|runtime| {
        let cast = Cast::sharing((ReentrantLock::new(), Plain::new("done", false)));
        cast.add(runtime, "holder", |(lock, done), cast| {
            lock.lock();
            let waiter = cast.spawn("waiter", |(lock, done), _| {
                assert_eq!(lock.locked(|| done.get()), Ok(true));
                assert_eq!(Thread::check_interrupt(), Err(Interrupted));
            });
            waiter.interrupt();
            done.set(true);
            lock.unlock().unwrap();
        });
    });
    proof.holds(&[Outcome::CONTENDED]);
}
