//! Class initialisers.

use std::panic::{self, AssertUnwindSafe};

use pinproof_proofs::{ClassInit, Latch, Outcome, Plain, Sabotage::*, Verdict::*};
use pinproof_runtime::Misuse;

use crate::{bits::*, cast::*, proof::Proof};

fn users(count: usize) -> Proof {
    let proof = Proof::of(move |runtime| {
        let cast = Cast::sharing((ClassInit::new(), Plain::new("runs", 0)));
        cast.add_crowd(count, runtime, "user", |(class, runs), _| {
            class.init(|| runs.set(runs.get() + 1)).unwrap();
            assert_eq!(runs.get(), 1);
        });
    });
    proof.carriers(count)
}

#[test]
fn an_initialiser_runs_once_and_before_every_use() {
    users(2).holds(&[Outcome::CONTENDED]);
    users(3).holds(&[Outcome::CONTENDED]);
}

#[test]
fn twin_an_end_that_wakes_nobody() {
    users(2).breaks(LoseBits(PARK_WORD, READY_SIGNAL), Deadlock);
}

#[test]
fn twin_a_class_that_publishes_nothing() {
    users(2).breaks(RelaxMutex("sync/class_init.rs"), DataRace);
}

const RAN: &str = "ran the initialiser";

#[test]
fn an_initialiser_that_panics_fails_every_other_use() {
    let proof = Proof::of(|runtime| {
        let cast = Cast::sharing((ClassInit::new(), Latch::new(0)));
        cast.add_crowd(2, runtime, "user", |(class, open), cast| {
            let initialiser = || {
                cast.mark(RAN);
                // A step at which the other can arrive.
                open.wait().unwrap();
                panic::resume_unwind(Box::new(()))
            };
            if let Ok(used) = panic::catch_unwind(AssertUnwindSafe(|| class.init(initialiser))) {
                assert_eq!(used, Err(Misuse::InitialiserFailed));
            }
            assert_eq!(cast.count(RAN), 1);
        });
    });
    proof.holds(&[Outcome::CONTENDED]);
}
