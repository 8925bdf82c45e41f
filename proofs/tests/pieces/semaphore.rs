//! The semaphore.

use pinproof_proofs::{Outcome, Sabotage::*, Semaphore, Verdict::*};
use pinproof_runtime::sync::Fairness::{self, Barging, Fair};

use crate::{bits::*, cast::*, proof::Proof};

const TOOK: &str = "took a permit";
const GAVE: &str = "gave a permit";
const GAVE_UP: &str = "gave up";

fn took(cast: &Cast<Semaphore>) {
    cast.mark(TOOK);
    assert!(cast.count(TOOK) <= cast.count(GAVE), "a permit was doubled");
}

fn give(semaphore: &Semaphore, cast: &Cast<Semaphore>) {
    cast.mark(GAVE);
    semaphore.release();
}

/// The second release can come while the head is on its way, and then wakes nobody.
fn a_permit_for_each(takers: usize, fairness: Fairness) -> Proof {
    Proof::of(move |runtime| {
        let cast = Cast::sharing(Semaphore::with(None, fairness, 0));
        cast.add_crowd(takers, runtime, "taker", |semaphore, cast| {
            semaphore.acquire().unwrap();
            took(cast);
        });
        cast.add(runtime, "giver", move |semaphore, cast| {
            (0..takers).for_each(|_| give(semaphore, cast));
        });
        cast.finally(|semaphore, _| assert_eq!(semaphore.available_permits(), 0));
    })
}

#[test]
fn every_permit_reaches_one_taker() {
    for fairness in [Barging, Fair] {
        a_permit_for_each(2, fairness).holds(&[Outcome::CONTENDED]);
        (a_permit_for_each(5, fairness).carriers(3).shuttle_only()).holds(&[Outcome::CONTENDED]);
    }
}

#[test]
fn twin_a_split_count_doubles_a_permit() {
    a_permit_for_each(2, Barging).breaks(Split(WAIT_QUEUE), AssertionFailed);
}

#[test]
fn twin_a_taker_that_does_not_tell_the_giver() {
    a_permit_for_each(2, Barging).breaks(LoseBits(WAIT_QUEUE, HEAD_ASLEEP), Deadlock);
}

#[test]
fn a_taker_that_gives_up_leaves_the_permit() {
    for cancellation in Cancellation::ALL {
        let proof = Proof::of(move |runtime| {
            cancellation.prepare();
            let cast = Cast::sharing(Semaphore::new(0));
            let hasty = cast.add(runtime, "hasty", move |semaphore, cast| {
                match semaphore.try_acquire_for(cancellation.timeout()) {
                    Ok(true) => took(cast),
                    _ => cast.mark(GAVE_UP),
                }
            });
            cast.add(runtime, "giver", move |semaphore, cast| {
                give(semaphore, cast);
                cancellation.strike(&hasty);
            });
            cast.finally(|semaphore, cast| {
                assert_eq!(semaphore.available_permits(), i32::from(cast.saw(GAVE_UP)));
            });
        });
        (proof.carriers(cancellation.carriers())).holds(&[TOOK, GAVE_UP]);
    }
}

/// Both releases may find the head asleep, and only the first may wake it.
#[test]
fn two_releases_give_a_waiter_one_wake_up() {
    let proof = Proof::of(|runtime| {
        let cast = Cast::sharing(Semaphore::new(0));
        cast.add(runtime, "taker", |permits, _| {
            permits.acquire().unwrap();
            assert_no_wake_up_is_left();
        });
        cast.add_crowd(2, runtime, "giver", |permits, _| permits.release());
    });
    proof.holds(&[Outcome::CONTENDED]);
}
