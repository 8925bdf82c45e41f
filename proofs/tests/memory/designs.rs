//! Small designs that a model of memory can get wrong, and loops that a search can.

use std::sync::atomic::{
    AtomicU64,
    Ordering::{self, *},
};

use pinproof_core::Limit;
use pinproof_proofs::{
    Atomic, Checker, Plain, Room, Search, Thread,
    Verdict::*,
    choose,
    kit::{Atomic as _, Platform},
    primitives::random,
    timer_thread,
};

use crate::{assert_says, both, jdk25, threads};

struct Peterson {
    wants: [Atomic; 2],
    turn: Atomic,
    room: Room,
}

impl Peterson {
    fn new() -> Self {
        Self {
            wants: [0, 0].map(Atomic::new),
            turn: Atomic::new(0),
            room: Room::new("the lock"),
        }
    }

    fn visit(&self, me: usize, store: Ordering) {
        self.wants[me].store(1, store);
        self.turn.store(1 - me as u64, store);
        while self.wants[1 - me].load(SeqCst) == 1 && self.turn.load(SeqCst) != me as u64 {
            Checker::spin_loop();
        }
        self.room.visit(|| ());
        self.wants[me].store(0, SeqCst);
    }
}

#[test]
fn petersons_lock_is_right_only_with_seq_cst_stores() {
    both(
        Passed,
        Peterson::new,
        &[|it| it.visit(0, SeqCst), |it| it.visit(1, SeqCst)],
    );
    both(
        DataRace,
        Peterson::new,
        &[|it| it.visit(0, Release), |it| it.visit(1, Release)],
    );
}

type Message = (Plain<u8>, Atomic);

fn message() -> Message {
    (Plain::new("data", 0), Atomic::new(0))
}

fn reads_at_two((data, flag): &Message) {
    if flag.load(Acquire) == 2 {
        data.get();
    }
}

#[test]
fn an_update_continues_a_release_sequence_and_a_store_does_not() {
    fn publish((data, flag): &Message) -> &Atomic {
        data.set(1);
        flag.store(1, Release);
        flag
    }
    both(
        Passed,
        message,
        &[|it| _ = publish(it).swap(2, Relaxed), reads_at_two],
    );
    both(
        DataRace,
        message,
        &[|it| publish(it).store(2, Relaxed), reads_at_two],
    );
}

#[test]
fn a_seq_cst_fence_orders_no_plain_memory_by_itself() {
    let writes: fn(&Message) = |(data, flag)| {
        data.set(1);
        Checker::fence(SeqCst);
        flag.store(1, Relaxed);
    };
    fn reads<const FENCE_FIRST: bool>((data, flag): &Message) {
        FENCE_FIRST.then(|| Checker::fence(SeqCst));
        if flag.load(Relaxed) == 1 {
            (!FENCE_FIRST).then(|| Checker::fence(Acquire));
            data.get();
        }
    }
    both(Passed, message, &[writes, reads::<false>]);
    both(DataRace, message, &[writes, reads::<true>]);
}

#[test]
fn waking_from_a_spin_orders_nothing() {
    let writes: fn(&Message) = |(data, flag)| {
        data.set(1);
        flag.store(1, Release);
    };
    both(
        DataRace,
        message,
        &[writes, |(data, flag)| {
            if flag.load(Acquire) == 0 {
                while flag.load(Relaxed) == 0 {}
                data.get();
            }
        }],
    );
}

#[test]
fn a_short_loop_can_read_a_stale_value_in_every_turn() {
    let words = || [0, 0].map(Atomic::new);
    both(
        AssertionFailed,
        words,
        &[
            |[data, flag]| {
                data.store(1, Relaxed);
                flag.store(1, Relaxed);
            },
            |[data, flag]| {
                assert!(flag.load(Relaxed) == 0 || (0..4).any(|_| data.load(Relaxed) == 1))
            },
        ],
    );
}

#[test]
fn shuttle_sees_weak_memory_among_more_threads_than_loom_has() {
    let ring = |order: Ordering| {
        jdk25()
            .carriers(3)
            .run_threads(&Search::shuttle(2_000), move |runtime| {
                let shared = std::sync::Arc::new(([0; 5].map(Atomic::new), AtomicU64::new(0)));
                for me in 0..5 {
                    let shared = shared.clone();
                    runtime.builder().platform().spawn(move || {
                        let (flags, missed) = &*shared;
                        flags[me].store(1, order);
                        let misses = flags[(me + 1) % 5].load(order) == 0;
                        assert!(!misses || missed.fetch_add(1, Relaxed) < 4);
                    });
                }
            })
    };
    ring(Relaxed).assert_found(AssertionFailed, None);
    ring(SeqCst).assert_passed();
}

struct Spin {
    held: Atomic,
    spins: Atomic,
    room: Room,
}

impl Spin {
    fn new() -> Self {
        Self {
            held: Atomic::new(0),
            spins: Atomic::new(0),
            room: Room::new("the lock"),
        }
    }

    fn lock(&self, each_turn: impl Fn(&Atomic)) -> &Self {
        while self.held.swap(1, Acquire) == 1 {
            each_turn(&self.spins);
            Thread::yield_now();
        }
        self.room.visit(|| ());
        self
    }

    fn unlock(&self) {
        self.held.store(0, Release);
    }
}

fn adds(spins: &Atomic) {
    spins.fetch_add(1, Relaxed);
}

fn loads_and_stores(spins: &Atomic) {
    spins.store(spins.load(Relaxed) + 1, Relaxed);
}

#[test]
fn a_loop_that_counts_its_spins_gets_a_verdict() {
    let right: [fn(&Spin); 2] = [
        |it| it.lock(adds).unlock(),
        |it| it.lock(loads_and_stores).unlock(),
    ];
    for part in right {
        both(Passed, Spin::new, &[part; 2]);
        threads(jdk25(), &Search::shuttle(40), Spin::new, &[part; 4]).assert_passed();
    }
    let keeps_it: fn(&Spin) = |it| _ = it.lock(adds);
    let outcome = threads(jdk25(), &Search::loom(1), Spin::new, &[keeps_it; 3]);
    assert_eq!(outcome.verdict(), Livelock, "{outcome}");
}

#[test]
fn so_does_one_that_looks_at_its_interrupt_flag() {
    let part: fn(&Spin) = |it| it.lock(|_| Thread::check_interrupt().unwrap()).unlock();
    both(Passed, Spin::new, &[part; 2]);
    both(
        Passed,
        || (),
        &[|()| {
            let waiter = Thread::spawn(|| {
                while Thread::check_interrupt().is_ok() {
                    Thread::yield_now();
                }
            });
            waiter.thread().interrupt();
        }],
    );
}

#[test]
fn a_count_that_another_thread_watches_is_not_skipped() {
    let counts: fn(&Spin) = |it| {
        for _ in 0..20 {
            it.held.load(Relaxed);
            adds(&it.spins);
        }
    };
    let watches: fn(&Spin) = |it| assert_ne!(it.spins.load(Relaxed), 17);
    threads(jdk25(), &Search::loom(1), Spin::new, &[counts, watches])
        .assert_found(AssertionFailed, None);
}

#[test]
fn a_random_back_off_is_explored() {
    let part: fn(&Spin) = |it| {
        it.lock(|_| (0..random::<Checker>(16)).for_each(|_| Checker::spin_loop()))
            .unlock()
    };
    both(Passed, Spin::new, &[part; 2]);
    both(
        AssertionFailed,
        || (),
        &[|()| assert_ne!([(); 2].map(|()| random::<Checker>(3)), [2, 1])],
    );
    both(
        AssertionFailed,
        || (),
        &[|()| assert_ne!(random::<Checker>(1_000), 999)],
    );
}

#[test]
fn a_design_that_is_not_deterministic_gets_a_message() {
    static RUNS: AtomicU64 = AtomicU64::new(0);
    let with_a_timer = || {
        timer_thread();
        Spin::new()
    };
    let line = line!() + 2;
    let fickle: fn(&Spin) = |it| {
        it.held.load(Relaxed);
        match RUNS.fetch_add(1, Relaxed) % 2 {
            0 => adds(&it.spins),
            _ => _ = choose(2),
        }
        it.lock(|_| ()).unlock();
    };
    let steady: fn(&Spin) = |it| it.lock(|_| ()).unlock();
    let outcome = threads(jdk25(), &Search::loom(2), with_a_timer, &[fickle, steady]);
    assert_eq!(outcome.verdict(), Inconclusive, "{outcome}");
    let limit = outcome.report().results[0].coverage.limit.clone();
    assert!(
        matches!(limit, Some(Limit::NotDeterministic { .. })),
        "{limit:?}"
    );
    assert_says(
        &outcome.to_string(),
        &["not deterministic", &format!("designs.rs:{line}")],
    );

    let sleeps: fn(&()) = |()| Thread::sleep(std::time::Duration::from_secs(1)).unwrap();
    both(Passed, || (), &[sleeps]);
}

#[test]
fn each_ordering_is_listed_and_can_be_weakened() {
    let parts: [fn(&Message); 2] = [
        |(data, flag)| {
            data.set(1);
            flag.store(2, SeqCst);
        },
        reads_at_two,
    ];
    let run = |check| threads(check, &Search::loom(1), message, &parts);
    let verdicts: Vec<_> = (run(jdk25().list_orderings()).orderings().into_iter())
        .flat_map(|ordering| ordering.weakenings())
        .map(|it| (it.of.method, it.to, run(jdk25().weaken(it)).verdict()))
        .collect();
    assert_eq!(
        verdicts,
        [("load", Relaxed, DataRace), ("store", Release, Passed)]
    );
}
