//! The news that a socket is ready. A bare OS thread stands in for the system's poller.

use std::{
    sync::atomic::Ordering::{Acquire, Relaxed, Release},
    time::Duration,
};

use pinproof_proofs::{
    Atomic, Cause, Checker, Plain, Policy, Sabotage::*, Thread, Verdict::*, timer_thread,
};
use pinproof_runtime::{Platform, internals::Edges, platform::Atomic as _, thread::Readiness};

use crate::{bits::*, cast::*, proof::Proof};

const READY: &str = "was told that it is ready";
const TIMED_OUT: &str = "timed out";

fn read(data: &Plain<u8>, cast: &Cast<Plain<u8>>, timeout: Option<Duration>) {
    let arriving = data.clone();
    let ready = Thread::await_socket(timeout, |readiness| {
        let poll = move || {
            arriving.set(1);
            readiness.deliver();
        };
        Checker::spawn("poller".into(), Box::new(poll)).unwrap();
    });
    match ready.unwrap() {
        true => {
            assert_eq!(data.get(), 1);
            cast.mark(READY);
        }
        false => cast.mark(TIMED_OUT),
    }
}

fn a_read(policy: Policy, kind: Kind) -> Proof {
    Proof::on(policy, move |runtime| {
        let cast = Cast::sharing(Plain::new("data", 0));
        cast.add_as(kind, runtime, "reader", |data, cast| read(data, cast, None));
    })
}

#[test]
fn no_readiness_is_lost() {
    for policy in [Policy::JDK21, Policy::JDK25] {
        for kind in [Kind::Virtual, Kind::Pinned] {
            a_read(policy, kind).holds(&[READY]);
        }
    }
}

#[test]
fn a_pinned_reader_needs_another_carrier_on_jdk_25_alone() {
    (a_read(Policy::JDK21, Kind::Pinned).carriers(1)).holds(&[READY]);
    (a_read(Policy::JDK25, Kind::Pinned).carriers(1)).hangs(Cause::CarriersExhausted);
}

#[test]
fn twin_a_split_word_loses_the_news() {
    a_read(Policy::JDK25, Kind::Virtual).breaks(Split(PARK_WORD), Deadlock);
}

fn a_timed_read() -> Proof {
    let proof = Proof::of(|runtime| {
        timer_thread();
        Cast::sharing(Plain::new("data", 0)).add(runtime, "reader", |data, cast| {
            read(data, cast, Some(SOON));
            assert_no_wake_up_is_left();
        });
    });
    proof.carriers(1)
}

#[test]
fn readiness_that_races_a_timeout_ends_no_later_wait() {
    a_timed_read().holds(&[READY, TIMED_OUT]);
}

#[test]
fn twin_late_news_that_is_not_forgotten() {
    a_timed_read().breaks(KeepBits(PARK_WORD, READY_SIGNAL), AssertionFailed);
}

const FOUND_NOTHING: &str = "tried before the data had come";

/// The system reports the data's one edge at any moment, and never again.
fn one_edge(readers: usize) -> Proof {
    Proof::of(move |runtime| {
        let cast = Cast::sharing((Edges::<Checker>::default(), Atomic::new(0)));
        cast.add_crowd(readers, runtime, "reader", |(edges, data), cast| {
            let read = edges.retry(None, || {
                let has_come = data.load(Relaxed) == 1;
                cast.mark(if has_come { READY } else { FOUND_NOTHING });
                has_come.then_some(())
            });
            assert_eq!(read, Ok(Some(())));
        });
        cast.add_as(Kind::Platform, runtime, "poller", |(edges, data), _| {
            data.store(1, Relaxed);
            let mut ready = Vec::new();
            edges.report(&mut ready);
            ready.into_iter().for_each(Readiness::deliver);
        });
    })
    .carriers(1)
}

#[test]
fn no_edge_is_lost() {
    one_edge(1).holds(&[READY, FOUND_NOTHING]);
    one_edge(2).bound(2).holds(&[READY, FOUND_NOTHING]);
}

#[test]
fn twin_an_edge_that_is_not_counted() {
    one_edge(1).breaks(LoseBits(EDGES, 1), Deadlock);
}

#[test]
fn twin_a_relaxed_count_hides_the_data() {
    for order in [Acquire, Release] {
        one_edge(1).breaks(Relax(EDGES, order), Deadlock);
    }
}
