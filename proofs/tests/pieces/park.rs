//! The park word and alarms.

use std::sync::atomic::Ordering::AcqRel;

use pinproof_proofs::{Plain, Queue, Sabotage::*, Thread, Verdict::*, timer_thread};
use pinproof_runtime::Interrupted;

use crate::{bits::PARK_WORD, cast::*, proof::Proof};

const PARKING: &str = "parking";
const EARLY: &str = "unparked before the park";
const LATE: &str = "unparked during the park";

fn one_unpark(kind: Kind) -> Proof {
    Proof::of(move |runtime| {
        let cast = Cast::sharing(Plain::new("message", 0));
        let sleeper = cast.add_as(kind, runtime, "sleeper", |message, cast| {
            cast.mark(PARKING);
            Thread::park();
            assert_eq!(message.get(), 1);
            assert!(!Thread::park_timeout(SOON), "one permit ended two parks");
        });
        cast.add(runtime, "waker", move |message, cast| {
            message.set(1);
            sleeper.unpark();
            cast.mark(if cast.saw(PARKING) { LATE } else { EARLY });
        });
    })
}

#[test]
fn an_unpark_is_never_lost_or_doubled() {
    for kind in Kind::ALL {
        one_unpark(kind).holds(&[EARLY, LATE]);
    }
}

#[test]
fn twin_a_split_word_loses_an_unpark() {
    one_unpark(Kind::Virtual).breaks(Split(PARK_WORD), Deadlock);
}

#[test]
fn twin_a_relaxed_word_publishes_nothing() {
    one_unpark(Kind::Virtual).breaks(Relax(PARK_WORD, AcqRel), DataRace);
}

const MERGED: &str = "one park took both permits";

/// Permits do not add up, so a park that uses up two must see what came before the second.
#[test]
fn a_park_sees_the_work_of_every_unpark_that_it_uses_up() {
    let proof = Proof::of(|runtime| {
        let cast = Cast::sharing(Plain::new("message", 0));
        let sleeper = cast.add(runtime, "sleeper", |message, cast| {
            Thread::park();
            if cast.saw(LATE) {
                cast.mark(MERGED);
                assert_eq!(message.get(), 1);
            }
        });
        cast.add(runtime, "waker", move |message, cast| {
            sleeper.unpark();
            message.set(1);
            sleeper.unpark();
            cast.mark(LATE);
        });
    });
    proof.holds(&[MERGED]);
}

const TIMED_OUT: &str = "timed out";
const IN_TIME: &str = "unparked in time";

/// The permit survives the timeout, and the alarm does not survive the park.
fn an_alarm_and_an_unpark(kind: Kind) -> Proof {
    let proof = Proof::of(move |runtime| {
        timer_thread();
        let cast = Cast::sharing(());
        let sleeper = cast.add_as(kind, runtime, "sleeper", |(), cast| {
            cast.mark(PARKING);
            if !Thread::park_timeout(SOON) {
                cast.mark(TIMED_OUT);
                Thread::park();
            }
            assert_eq!(Thread::sleep(NEVER), Err(Interrupted), "an old alarm rang");
            assert!(!Thread::park_timeout(SOON), "one permit ended two parks");
        });
        cast.add_as(Kind::Platform, runtime, "waker", move |(), cast| {
            let parking = cast.saw(PARKING);
            sleeper.unpark();
            sleeper.interrupt();
            cast.finally(move |(), cast| cast.mark_if(parking && !cast.saw(TIMED_OUT), IN_TIME));
        });
    });
    proof.carriers(1)
}

#[test]
fn an_alarm_that_races_an_unpark_ends_one_park_and_no_other() {
    for kind in [Kind::Virtual, Kind::Pinned] {
        an_alarm_and_an_unpark(kind).holds(&[TIMED_OUT, IN_TIME]);
    }
}

#[test]
fn twin_an_alarm_that_is_not_cancelled_ends_the_next_wait() {
    an_alarm_and_an_unpark(Kind::Virtual).breaks(NeverCancel, AssertionFailed);
}

/// With the run queue that ships, a carrier also rings alarms as it searches for work.
#[test]
fn a_carrier_and_the_timer_thread_ring_an_alarm_once() {
    let proof = an_alarm_and_an_unpark(Kind::Virtual).queue(Queue::Stealing);
    (proof.bound(2)).holds(&[TIMED_OUT, IN_TIME, "a carrier rang an alarm"]);
}

#[test]
fn twin_a_carrier_rings_an_alarm_that_was_not_cancelled() {
    let proof = an_alarm_and_an_unpark(Kind::Virtual).queue(Queue::Stealing);
    proof.bound(2).breaks(NeverCancel, AssertionFailed);
}
