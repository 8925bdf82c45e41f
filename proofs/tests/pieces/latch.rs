//! The latch.

use std::sync::atomic::Ordering::Release;

use pinproof_proofs::{Latch, Outcome, Plain, Sabotage::*, Verdict::*};

use crate::{bits::*, cast::*, proof::Proof};

fn workers_and_waiters(workers: u32, waiters: usize) -> Proof {
    Proof::of(move |runtime| {
        let parts: Vec<_> = (0..workers).map(|_| Plain::new("part", false)).collect();
        let cast = Cast::sharing((Latch::new(workers), parts));
        cast.add_crowd(waiters, runtime, "waiter", |(latch, parts), _| {
            latch.wait().unwrap();
            assert!(parts.iter().all(Plain::get), "it opened early");
        });
        for index in 0..workers as usize {
            cast.add(runtime, "worker", move |(latch, parts), _| {
                parts[index].set(true);
                latch.count_down();
            });
        }
    })
}

#[test]
fn zero_releases_every_waiter_and_shows_it_all_the_work() {
    workers_and_waiters(1, 2).holds(&[Outcome::CONTENDED]);
    workers_and_waiters(2, 1).holds(&[Outcome::CONTENDED]);
    (workers_and_waiters(3, 4).carriers(3).shuttle_only()).holds(&[Outcome::CONTENDED]);
}

#[test]
fn twin_a_split_count_never_reaches_zero() {
    workers_and_waiters(2, 1).breaks(Split(WAIT_QUEUE), Deadlock);
}

#[test]
fn twin_a_count_that_publishes_nothing() {
    workers_and_waiters(2, 1).breaks(Relax(WAIT_QUEUE, Release), DataRace);
}

const PASSED: &str = "passed";
const GAVE_UP: &str = "gave up";

#[test]
fn a_waiter_that_times_out_does_not_break_the_chain() {
    let proof = Proof::of(|runtime| {
        let cast = Cast::sharing(Latch::new(1));
        cast.add(runtime, "hasty", |latch, cast| {
            let passed = latch.wait_for(SOON).unwrap();
            cast.mark(if passed { PASSED } else { GAVE_UP });
        });
        cast.add(runtime, "patient", |latch, _| latch.wait().unwrap());
        cast.add_as(Kind::Platform, runtime, "opener", |latch, _| {
            latch.count_down();
        });
    });
    proof.carriers(1).holds(&[PASSED, GAVE_UP]);
}
