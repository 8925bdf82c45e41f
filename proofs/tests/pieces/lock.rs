//! `ReentrantLock`, and through it the wait queue.

use std::sync::atomic::Ordering::{Acquire, Release};

use pinproof_proofs::{
    Outcome, ReentrantLock, Room, Sabotage::*, Thread, Verdict::*, timer_thread,
};
use pinproof_runtime::sync::Fairness::{self, Barging, Fair};

use crate::{bits::*, cast::*, proof::Proof};

type Guarded = (ReentrantLock, Room);

fn guarded(fairness: Fairness) -> Cast<Guarded> {
    let lock = ReentrantLock::with(Some("lock"), fairness);
    Cast::sharing((lock, Room::new("lock")))
}

/// Counting the holds is a step at which another thread can come in.
fn visit_and_unlock((lock, room): &Guarded) {
    room.visit(|| lock.hold_count());
    lock.unlock().unwrap();
}

fn workers(count: usize, fairness: Fairness) -> Proof {
    Proof::of(move |runtime| {
        guarded(fairness).add_crowd(count, runtime, "worker", |it, _| {
            it.0.lock();
            visit_and_unlock(it);
        });
    })
}

#[test]
fn a_lock_excludes_and_loses_no_wake_up() {
    for fairness in [Barging, Fair] {
        workers(3, fairness).holds(&[Outcome::CONTENDED]);
        (workers(6, fairness).carriers(3).shuttle_only()).holds(&[Outcome::CONTENDED]);
    }
}

#[test]
fn twin_a_split_try_lets_two_in() {
    workers(2, Barging).breaks(Split(WAIT_QUEUE), ExclusionBroken);
}

#[test]
fn twin_a_waiter_that_does_not_tell_the_holder() {
    workers(2, Barging).breaks(LoseBits(WAIT_QUEUE, HEAD_ASLEEP), Deadlock);
}

#[test]
fn twin_a_lock_that_orders_nothing() {
    for order in [Acquire, Release] {
        workers(2, Barging).breaks(Relax(WAIT_QUEUE, order), DataRace);
    }
}

const GOT_IT: &str = "got it";
const GAVE_UP: &str = "gave up";

#[test]
fn of_two_tries_at_least_one_succeeds() {
    let proof = Proof::of(|runtime| {
        let cast = guarded(Fair);
        cast.add_crowd(2, runtime, "trier", |it, cast| match it.0.try_lock() {
            true => {
                cast.mark(GOT_IT);
                visit_and_unlock(it);
            }
            false => cast.mark(GAVE_UP),
        });
        cast.finally(|_, cast| assert!(cast.saw(GOT_IT)));
    });
    proof.holds(&[GAVE_UP]);
}

const IN_TURN: &str = "the waiter went first";
const BARGED: &str = "barged";

/// The holder unlocks and locks again, with a waiter queued.
fn a_relock(fairness: Fairness) -> Proof {
    Proof::of(move |runtime| {
        guarded(fairness).add(runtime, "holder", move |it, cast| {
            it.0.lock();
            let waiter = cast.spawn("waiter", |it, cast| {
                it.0.lock();
                cast.mark(GOT_IT);
                visit_and_unlock(it);
            });
            let queued = is_asleep(&waiter);
            visit_and_unlock(it);
            it.0.lock();
            cast.mark_if(queued, if cast.saw(GOT_IT) { IN_TURN } else { BARGED });
            assert!(fairness == Barging || !cast.saw(BARGED), "it barged");
            visit_and_unlock(it);
        });
    })
}

#[test]
fn only_a_barging_lock_lets_a_newcomer_go_first() {
    a_relock(Fair).holds(&[IN_TURN]);
    a_relock(Barging).holds(&[IN_TURN, BARGED]);
}

#[test]
fn twin_a_fair_lock_that_does_not_defer() {
    a_relock(Fair).breaks(LoseBits(WAIT_QUEUE, DEFER), AssertionFailed);
}

fn try_for(it: &Guarded, cast: &Cast<Guarded>, cancellation: Cancellation) {
    let got_it = it.0.try_lock_for(cancellation.timeout()) == Ok(true);
    cast.mark(if got_it { GOT_IT } else { GAVE_UP });
    assert_eq!(it.0.hold_count(), u64::from(got_it));
    if got_it {
        visit_and_unlock(it);
    }
}

/// The one that gives up may be the head, and have had the only wake-up.
#[test]
fn a_waiter_that_gives_up_passes_its_wake_up_on() {
    for cancellation in Cancellation::ALL {
        let proof = Proof::of(move |runtime| {
            cancellation.prepare();
            guarded(Fair).add(runtime, "holder", move |it, cast| {
                it.0.lock();
                let hasty = cast.spawn("hasty", move |it, cast| try_for(it, cast, cancellation));
                cast.spawn("patient", |it, _| {
                    it.0.lock();
                    visit_and_unlock(it);
                });
                if cancellation == Cancellation::Alarm {
                    Thread::yield_now();
                }
                visit_and_unlock(it);
                cancellation.strike(&hasty);
            });
        });
        let proof = proof.carriers(cancellation.carriers());
        proof.holds(&[GOT_IT, GAVE_UP, Outcome::CONTENDED]);
    }
}

fn an_unlock_at_the_deadline() -> Proof {
    Proof::of(|runtime| {
        guarded(Barging).add(runtime, "holder", |it, cast| {
            it.0.lock();
            cast.spawn("hasty", |it, cast| {
                try_for(it, cast, Cancellation::Timeout);
                assert_no_wake_up_is_left();
            });
            visit_and_unlock(it);
        });
    })
}

#[test]
fn a_timeout_that_races_an_unlock_leaves_no_wake_up_over() {
    an_unlock_at_the_deadline().holds(&[GOT_IT, GAVE_UP]);
}

#[test]
fn twin_a_wake_up_that_is_not_forgotten() {
    an_unlock_at_the_deadline().breaks(KeepBits(PARK_WORD, READY_SIGNAL), AssertionFailed);
}

const SLEPT_AGAIN: &str = "lost and slept again";

#[test]
fn a_timed_waiter_that_loses_waits_again() {
    let proof = Proof::of(|runtime| {
        timer_thread();
        guarded(Barging).add(runtime, "holder", |it, cast| {
            it.0.lock();
            let hasty = cast.spawn("hasty", |it, cast| try_for(it, cast, Cancellation::Alarm));
            Thread::yield_now();
            let slept = is_asleep(&hasty);
            it.0.unlock().unwrap();
            it.0.lock();
            Thread::yield_now();
            cast.mark_if(slept && is_asleep(&hasty), SLEPT_AGAIN);
            visit_and_unlock(it);
        });
    });
    proof.carriers(1).holds(&[SLEPT_AGAIN, GOT_IT, GAVE_UP]);
}
