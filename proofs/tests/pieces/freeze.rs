//! Freezing a thread that sleeps, while others wake it.

use std::{hint::black_box, sync::atomic::Ordering::AcqRel};

use pinproof_proofs::{Runtime, Sabotage::*, Thread, Verdict::*, timer_thread};
use pinproof_runtime::continuation::Pages;

use crate::{bits::PARK_WORD, cast::*, proof::Proof};

const FROZEN: &str = "frozen";
const AWAKE: &str = "not asleep when asked";
const UNPARKED: &str = "unparked";
const MEANWHILE: &str = "unparked in the middle of the freeze";

/// Each freeze scribbles over the stack, so a frame that is not thawed shows.
pub fn keep_a_frame_across(wait: impl FnOnce()) {
    let frame = black_box([491_u64; 16]);
    let address = black_box(&frame);
    wait();
    assert_eq!(*black_box(address), [491; 16]);
}

fn add_freezer(cast: &Cast<()>, runtime: &Runtime, sleeper: Thread) {
    cast.add_as(Kind::Platform, runtime, "freezer", move |(), cast| {
        let frozen = sleeper.freeze(Pages::Scribble);
        cast.mark(if frozen { FROZEN } else { AWAKE });
        cast.mark_if(frozen && cast.saw(UNPARKED), MEANWHILE);
    });
}

fn a_freeze_and_an_unpark(freezers: usize) -> Proof {
    let proof = Proof::of(move |runtime| {
        let cast = Cast::sharing(());
        let sleeper = cast.add(runtime, "sleeper", |(), _| {
            keep_a_frame_across(Thread::park);
        });
        (0..freezers).for_each(|_| add_freezer(&cast, runtime, sleeper.clone()));
        cast.add_as(Kind::Platform, runtime, "waker", move |(), cast| {
            sleeper.unpark();
            cast.mark(UNPARKED);
        });
    });
    proof.carriers(1)
}

#[test]
fn a_freeze_never_loses_an_unpark_or_a_frame() {
    let cases = [FROZEN, AWAKE, MEANWHILE];
    a_freeze_and_an_unpark(1).holds(&cases);
    a_freeze_and_an_unpark(1).eager_freeze().holds(&cases);
}

#[test]
fn two_freezers_never_share_a_stack() {
    a_freeze_and_an_unpark(2).holds(&[FROZEN, AWAKE, MEANWHILE]);
}

#[test]
fn a_freeze_never_loses_an_alarm() {
    let proof = Proof::of(|runtime| {
        timer_thread();
        let cast = Cast::sharing(());
        let sleeper = cast.add(runtime, "sleeper", |(), _| {
            keep_a_frame_across(|| Thread::sleep(SOON).unwrap());
        });
        add_freezer(&cast, runtime, sleeper);
    });
    proof.carriers(1).holds(&[FROZEN, AWAKE]);
}

#[test]
fn twin_a_split_claim_loses_an_unpark() {
    a_freeze_and_an_unpark(1).breaks(Split(PARK_WORD), Deadlock);
}

#[test]
fn twin_a_relaxed_claim_races_for_the_stack() {
    a_freeze_and_an_unpark(1).breaks(Relax(PARK_WORD, AcqRel), DataRace);
}
