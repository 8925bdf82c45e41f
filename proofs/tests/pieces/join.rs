//! A thread's start, end and join.

use std::sync::atomic::Ordering::{Acquire, Release};

use pinproof_proofs::{Checker, Outcome, Plain, Policy, Sabotage::*, Thread, Verdict::*};
use pinproof_runtime::internals::Oneshot;

use crate::{bits::*, cast::*, proof::Proof};

const ENDING: &str = "ending";
const BEFORE: &str = "joined a thread at work";
const AFTER: &str = "joined a thread that was done";

fn a_parent_and_a_child(policy: Policy, kind: Kind) -> Proof {
    Proof::on(policy, move |runtime| {
        let cast = Cast::sharing(Plain::new("work", 0));
        cast.add(runtime, "parent", move |work, cast| {
            work.set(1);
            let child = cast.spawn_as(kind, "child", |work, cast| {
                work.set(work.get() + 1);
                cast.mark(ENDING);
            });
            cast.mark(if cast.saw(ENDING) { AFTER } else { BEFORE });
            child.join().unwrap();
            assert_eq!(work.get(), 2);
            assert!(!child.is_alive());
        });
    })
}

#[test]
fn a_join_returns_after_the_end_and_sees_the_work() {
    a_parent_and_a_child(Policy::JDK25, Kind::Virtual).holds(&[BEFORE, Outcome::CONTENDED]);
    for policy in [Policy::JDK21, Policy::JDK25] {
        a_parent_and_a_child(policy, Kind::Platform).holds(&[BEFORE, Outcome::CONTENDED]);
    }
}

#[test]
fn twin_an_end_that_wakes_nobody() {
    let twin = |kind| a_parent_and_a_child(Policy::JDK25, kind);
    twin(Kind::Virtual).breaks(LoseBits(WAIT_QUEUE, HEAD_ASLEEP), Deadlock);
    twin(Kind::Platform).breaks(LoseBits(MONITOR_WAIT, WAKE), Deadlock);
}

#[test]
fn twin_an_end_that_publishes_nothing() {
    a_parent_and_a_child(Policy::JDK25, Kind::Virtual).breaks(Relax(WAIT_QUEUE, Release), DataRace);
}

#[test]
fn an_end_releases_every_joiner() {
    let proof = Proof::of(|runtime| {
        let cast = Cast::sharing(Plain::new("work", 0));
        let worker = cast.add(runtime, "worker", |work, _| work.set(1));
        cast.add_crowd(2, runtime, "joiner", move |work, _| {
            worker.join().unwrap();
            assert_eq!(work.get(), 1);
        });
    });
    proof.holds(&[Outcome::CONTENDED]);
}

#[test]
fn a_thread_that_finds_another_ended_sees_its_work() {
    let proof = Proof::of(|runtime| {
        let cast = Cast::sharing(Plain::new("work", 0));
        let worker = cast.add(runtime, "worker", |work, _| work.set(1));
        cast.add(runtime, "watcher", move |work, cast| {
            if !worker.is_alive() {
                cast.mark(AFTER);
                assert_eq!(work.get(), 1);
            }
        });
    });
    proof.holds(&[AFTER]);
}

/// A handle has a short cut for a thread that has ended.
#[test]
fn a_handle_gives_the_result_and_sees_the_work() {
    let proof = Proof::of(|runtime| {
        let (cast, work) = (Cast::sharing(()), Plain::new("work", 0));
        let its_work = work.clone();
        let worker = runtime.spawn(move || its_work.set(1));
        cast.add(runtime, "joiner", move |(), _| {
            assert!(worker.join().is_ok());
            assert_eq!(work.get(), 1);
        });
    });
    proof.holds(&[Outcome::CONTENDED]);
}

const STARTED: &str = "started it";
const REFUSED: &str = "was refused";

fn two_starters() -> Proof {
    Proof::of(|runtime| {
        let cast = Cast::sharing(runtime.builder().name("child").unstarted());
        cast.add_crowd(2, runtime, "starter", |child: &Thread, cast| {
            let started = child.start(|| ()).is_ok();
            cast.mark(if started { STARTED } else { REFUSED });
            assert!(cast.count(STARTED) <= 1, "it was started twice");
        });
        cast.finally(|_, cast| assert_eq!(cast.count(STARTED), 1));
    })
}

#[test]
fn a_thread_starts_once() {
    two_starters().holds(&[STARTED, REFUSED]);
}

#[test]
fn twin_a_split_start_starts_it_twice() {
    two_starters().breaks(Split(WAIT_QUEUE), AssertionFailed);
}

const ONESHOT: &str = "thread/oneshot.rs";
const TAKEN: &str = "the taker had it";
const CAME_BACK: &str = "it came back to the giver";

/// A thread leaves its result just as its handle is dropped.
fn a_giver_and_a_taker() -> Proof {
    Proof::of(|runtime| {
        let cast = Cast::sharing(Oneshot::<Checker, u32>::default());
        cast.add(runtime, "giver", |oneshot, cast| {
            // SAFETY: this is the only call.
            cast.mark_if(unsafe { oneshot.give(491) } == Some(491), CAME_BACK);
        });
        cast.add(runtime, "taker", |oneshot, cast| {
            // SAFETY: the same.
            cast.mark_if(unsafe { oneshot.take() } == Some(491), TAKEN);
        });
        cast.finally(|_, cast| assert_eq!(cast.count(TAKEN) + cast.count(CAME_BACK), 1));
    })
}

#[test]
fn a_result_goes_to_exactly_one_side() {
    a_giver_and_a_taker().holds(&[TAKEN, CAME_BACK]);
}

#[test]
fn twin_a_split_handover_leaves_a_result_to_nobody() {
    a_giver_and_a_taker().breaks(Split(ONESHOT), AssertionFailed);
}

#[test]
fn twin_a_relaxed_handover_races_for_the_result() {
    for order in [Acquire, Release] {
        a_giver_and_a_taker().breaks(Relax(ONESHOT, order), DataRace);
    }
}
