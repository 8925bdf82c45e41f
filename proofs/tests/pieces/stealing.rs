//! The run queue that ships: its rings, theft, and the way that carriers go to sleep.

use std::sync::atomic::Ordering::{Acquire, Release, SeqCst};

use pinproof_proofs::{Outcome, Plain, Policy, Queue, Sabotage::*, Thread, Verdict::*};

use crate::{
    bits::{RING, STEALING},
    cast::*,
    proof::Proof,
};

const RAN: &str = "ran";
const STOLEN: &str = "stolen";
const GREW: &str = "outgrew the first buffer";

/// A thread that is lost is a deadlock, and one that two carriers take is a race for its stack.
fn a_parent_of(children: usize) -> Proof {
    let proof = Proof::of(move |runtime| {
        let cast = Cast::sharing(Plain::new("input", 0));
        cast.add(runtime, "parent", move |input, cast| {
            input.set(1);
            let home = Thread::current_carrier_id();
            for index in 0..children {
                cast.spawn(&format!("child[{index}]"), move |input, cast| {
                    assert_eq!(input.get(), 1);
                    cast.mark_if(Thread::current_carrier_id() != home, STOLEN);
                    cast.mark(RAN);
                });
            }
        });
        cast.finally(move |_, cast| {
            assert_eq!(cast.count(RAN), children);
            // The first buffer has two slots, and the parent keeps its carrier to the end.
            cast.mark_if(children - cast.count(STOLEN) > 2, GREW);
        });
    });
    proof.queue(Queue::Stealing)
}

#[test]
fn no_thread_is_lost_or_run_twice() {
    a_parent_of(1).bound(2).holds(&[STOLEN]);
    (a_parent_of(12).carriers(3).shuttle_only()).holds(&[STOLEN, GREW]);
}

#[test]
fn a_ring_grows_while_it_is_robbed() {
    a_parent_of(3).bound(2).holds(&[STOLEN, GREW]);
}

#[test]
fn twin_a_split_take_runs_a_thread_twice() {
    let proof = Proof::of(|runtime| {
        runtime.builder().name("contested").spawn(Thread::yield_now);
    });
    let proof = proof.queue(Queue::Stealing).bound(1);
    proof.breaks(Split(RING), DataRace);
}

#[test]
fn twin_a_relaxed_ring_gives_a_thief_a_stale_slot() {
    for order in [Acquire, Release] {
        a_parent_of(1).breaks(Relax(RING, order), DataRace);
    }
}

const NEWEST_FIRST: &str = "the newest ran first";

/// A parent that joins makes its carrier take from the back of the ring, while thieves take from the front.
fn a_parent_that_joins(children: usize) -> Proof {
    let proof = Proof::of(move |runtime| {
        let cast = Cast::sharing(());
        cast.add(runtime, "parent", move |(), cast| {
            let home = Thread::current_carrier_id();
            let fork = |index| {
                cast.spawn(&format!("child[{index}]"), move |(), cast| {
                    let is_home = Thread::current_carrier_id() == home;
                    cast.mark_if(!is_home, STOLEN);
                    cast.mark_if(is_home && index > 0 && !cast.saw(RAN), NEWEST_FIRST);
                    cast.mark(RAN);
                })
            };
            Vec::from_iter((0..children).map(fork))[0].join().unwrap();
        });
        cast.finally(move |(), cast| assert_eq!(cast.count(RAN), children));
    });
    proof.queue(Queue::Stealing)
}

#[test]
fn the_newest_thread_goes_to_its_carrier_or_to_a_thief() {
    a_parent_that_joins(1).bound(2).holds(&[STOLEN]);
    (a_parent_that_joins(2).bound(1)).holds(&[STOLEN, NEWEST_FIRST]);
    (a_parent_that_joins(8).carriers(3).shuttle_only()).holds(&[STOLEN, NEWEST_FIRST]);
}

#[test]
fn twin_a_relaxed_claim_gives_the_newest_thread_to_both() {
    (a_parent_that_joins(1).bound(2)).breaks_if_relaxed(RING, "fetch_add", DataRace);
}

#[test]
fn a_thread_that_yields_is_never_lost() {
    let proof = Proof::of(|runtime| {
        Cast::sharing(()).add(runtime, "yielder", |(), _| Thread::yield_now());
    });
    (proof.queue(Queue::Stealing).bound(2)).holds(&[Outcome::MIGRATED]);
}

/// The first thread queues a second and then keeps its OS thread until the second has run.
fn wakes_another_and_blocks(kind: Kind, carriers: usize) -> Proof {
    let proof = Proof::of(move |runtime| {
        Cast::sharing(()).add_as(kind, runtime, "first", |(), cast| {
            let first = Thread::current();
            cast.spawn("second", move |(), cast| {
                cast.mark(RAN);
                first.unpark();
            });
            Thread::park();
        });
    });
    proof.queue(Queue::Stealing).carriers(carriers)
}

#[test]
fn a_carrier_never_sleeps_through_work() {
    (wakes_another_and_blocks(Kind::Pinned, 2)).holds(&[RAN]);
}

#[test]
fn nor_through_work_from_outside() {
    wakes_another_and_blocks(Kind::Platform, 1).holds(&[RAN]);
}

const WAITED: &str = "pinned before the other had run";

/// A thief takes two. The second is in no ring for a moment, and the first then pins until it runs.
fn a_theft_of_two() -> Proof {
    let proof = Proof::of(|runtime| {
        Cast::sharing(()).add(runtime, "parent", |(), cast| {
            let first = cast.spawn_as(Kind::Pinned, "first", |(), cast| {
                cast.mark_if(!cast.saw(RAN), WAITED);
                Thread::park();
            });
            cast.spawn("second", move |(), cast| {
                cast.mark(RAN);
                first.unpark();
            });
            cast.spawn("third", |(), _| ());
        });
    });
    proof.queue(Queue::Stealing)
}

#[test]
fn nor_through_work_that_is_between_two_rings() {
    a_theft_of_two().bound(2).holds(&[WAITED]);
}

/// A yield puts one thread in its ring and takes another out, and tells nobody.
#[test]
fn nor_through_a_yield_to_a_thread_that_pins() {
    let proof = Proof::of(|runtime| {
        Cast::sharing(()).add(runtime, "yielder", |(), cast| {
            let pinned = cast.spawn_as(Kind::Pinned, "pinned", |(), cast| {
                cast.mark_if(!cast.saw(RAN), WAITED);
                Thread::park();
            });
            Thread::yield_now();
            cast.mark(RAN);
            pinned.unpark();
        });
    });
    proof.queue(Queue::Stealing).bound(2).holds(&[WAITED]);
}

#[test]
fn twin_without_its_fences_a_carrier_sleeps_through_work() {
    wakes_another_and_blocks(Kind::Pinned, 2).breaks(Relax(STEALING, SeqCst), Deadlock);
    wakes_another_and_blocks(Kind::Platform, 1).breaks(Relax(STEALING, SeqCst), Deadlock);
}

const BLOCKED: &str = "blocked";
const ON_A_SPARE: &str = "ran on a spare";

/// A thread from outside calls a spare just as the blocked carrier looks through the rings.
#[test]
fn a_carrier_that_counts_a_spare_sees_its_ring() {
    let proof = Proof::on(Policy::JDK21, |runtime| {
        let cast = Cast::sharing(());
        cast.add(runtime, "reader", |(), cast| {
            Thread::file_io(|| cast.mark(BLOCKED));
            cast.mark(RAN);
        });
        cast.add_as(Kind::Platform, runtime, "outsider", |(), cast| {
            cast.spawn("late", |(), cast| {
                cast.mark_if(cast.saw(BLOCKED) && !cast.saw(RAN), ON_A_SPARE);
            });
        });
    });
    (proof.queue(Queue::Stealing).carriers(1).bound(2)).holds(&[ON_A_SPARE]);
}
