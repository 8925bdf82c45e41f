//! Loops that wait need no tuning, and only one that never ends is a livelock.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU32, Ordering::*},
    },
    time::Duration,
};

use pinproof_models::report::Action;
use pinproof_proofs::{
    Atomic, Cause, Check, Checker, Outcome, Policy, ReentrantLock, Search, Thread, Verdict,
    kit::{Atomic as _, Mutex, Platform, primitives::Node},
};

/// One thread runs `waiter`, and another raises the flag and unparks it if it has said that it sleeps.
fn beside_a_setter(carriers: usize, waiter: fn(&Atomic, &Atomic)) -> [Outcome; 2] {
    [&Search::loom(2)[..], &Search::shuttle(200)].map(|passes| {
        let check = Check::new(Policy::JDK25).carriers(carriers);
        check.run_threads(passes, move |runtime| {
            let flag = Arc::new(Atomic::new(0));
            let sleeps = Arc::new(Atomic::new(0));
            let shared = (flag.clone(), sleeps.clone());
            let waiter = runtime.spawn(move || waiter(&shared.0, &shared.1));
            runtime.spawn(move || {
                flag.store(1, SeqCst);
                if sleeps.load(SeqCst) == 1 {
                    waiter.thread().unpark();
                }
            });
        })
    })
}

fn passes(carriers: usize, waiter: fn(&Atomic, &Atomic)) {
    beside_a_setter(carriers, waiter)
        .iter()
        .for_each(Outcome::assert_passed);
}

const KEEP_THE_CARRIER: [fn(&Atomic, &Atomic); 5] = [
    |flag, _| {
        while flag.load(Relaxed) == 0 {
            Checker::spin_loop();
        }
    },
    |flag, _| while flag.load(Relaxed) == 0 {},
    |flag, _| while flag.compare_exchange(1, 2, Acquire, Relaxed).is_err() {},
    |flag, _| {
        let mut back_off = 1;
        while flag.load(Relaxed) == 0 {
            (0..back_off).for_each(|_| Checker::spin_loop());
            back_off = 16.min(back_off * 2);
        }
    },
    |flag, _| {
        Thread::native(|| {
            while flag.load(Relaxed) == 0 {
                Thread::yield_now();
            }
        });
    },
];

#[test]
fn a_spin_ends_when_there_is_another_carrier() {
    KEEP_THE_CARRIER.into_iter().for_each(|it| passes(2, it));
}

#[test]
fn a_spin_on_the_only_carrier_is_a_livelock_and_is_shown_once() {
    for waiter in KEEP_THE_CARRIER {
        for outcome in beside_a_setter(1, waiter) {
            let found = outcome.assert_found(Verdict::Livelock, Some(Cause::CarriersExhausted));
            let loads =
                (found.trace.iter()).filter(|it| matches!(it.action, Action::Atomic { .. }));
            assert_eq!(loads.count(), 1);
        }
    }
}

#[test]
fn a_loop_that_gives_up_the_only_carrier_ends() {
    passes(1, |flag, _| {
        while flag.load(Relaxed) == 0 {
            Thread::yield_now();
        }
    });
    passes(1, |flag, _| {
        while flag.load(Relaxed) == 0 {
            Thread::sleep(Duration::from_millis(1)).unwrap();
        }
    });
    passes(1, |flag, _| {
        while flag.load(Relaxed) == 0 {
            Thread::park_timeout(Duration::from_millis(1));
        }
    });
    passes(1, |flag, _| {
        while (0..100).all(|_| flag.load(Relaxed) == 0) {
            Thread::yield_now();
        }
    });
}

#[test]
fn a_loop_that_yields_for_ever_is_a_livelock_with_carriers_to_spare() {
    for outcome in beside_a_setter(1, |_, never| {
        while never.load(Relaxed) == 0 {
            Thread::yield_now();
        }
    }) {
        outcome.assert_found(Verdict::Livelock, Some(Cause::NeverSignalled));
    }
}

fn spin_then_park<const SPINS: u32, const LOOKS_AGAIN: bool>(flag: &Atomic, sleeps: &Atomic) {
    if (0..SPINS).all(|_| flag.load(SeqCst) == 0) {
        sleeps.store(1, SeqCst);
        if !LOOKS_AGAIN || flag.load(SeqCst) == 0 {
            Thread::park();
        }
    }
}

#[test]
fn a_bounded_spin_is_no_livelock() {
    for carriers in [1, 2] {
        passes(carriers, spin_then_park::<3, true>);
        passes(carriers, spin_then_park::<5_000, true>);
    }
}

/// The waiter must run out of spins while the setter is in mid-step, and not only once it is done.
#[test]
fn a_wake_up_that_is_lost_after_a_long_spin_is_found() {
    for outcome in beside_a_setter(2, spin_then_park::<5_000, false>) {
        outcome.assert_found(Verdict::Deadlock, Some(Cause::NeverSignalled));
    }
}

#[test]
fn a_seq_cst_load_may_pass_a_release_store() {
    let [in_loom, _] = beside_a_setter(2, |flag, sleeps| {
        sleeps.store(1, Release);
        if flag.load(SeqCst) == 0 {
            Thread::park();
        }
    });
    in_loom.assert_found(Verdict::Deadlock, Some(Cause::NeverSignalled));
}

#[test]
fn a_spin_until_a_deadline_ends() {
    passes(1, |_, never| {
        let deadline = Checker::now() + Duration::from_secs(60);
        while never.load(Relaxed) == 0 && Checker::now() < deadline {}
    });
}

#[test]
fn a_few_loads_on_one_line_are_each_explored() {
    let [in_loom, _] = beside_a_setter(2, |flag, _| {
        assert_ne!([(); 5].map(|()| flag.load(SeqCst)), [0, 0, 0, 0, 1]);
    });
    in_loom.assert_found(Verdict::AssertionFailed, None);
}

fn on_one_carrier(main: fn()) -> Outcome {
    Check::new(Policy::JDK25)
        .carriers(1)
        .run(&Search::loom(2), main)
}

#[test]
fn a_loop_that_makes_a_node_in_each_turn_is_soon_known_to_be_endless() {
    static NODES: AtomicU32 = AtomicU32::new(0);
    let outcome = on_one_carrier(|| {
        let flag = Atomic::new(0);
        for made in (1..).take_while(|_| flag.load(Relaxed) == 0) {
            Node::<Checker, _>::new(NODES.fetch_max(made, Relaxed));
        }
    });
    assert_eq!(outcome.verdict(), Verdict::Livelock);
    assert!(NODES.load(Relaxed) < 50_000, "{NODES:?}");
}

fn waits_on_a_mutex<const YIELDS: bool>() {
    let done = Arc::new(<Checker as Platform>::Mutex::new(false));
    let shared = done.clone();
    Thread::spawn(move || shared.with(|done| *done = true));
    while !done.with(|done| *done) {
        if YIELDS {
            Thread::yield_now();
        }
    }
}

#[test]
fn a_loop_may_wait_on_a_mutex() {
    on_one_carrier(waits_on_a_mutex::<true>).assert_passed();
    on_one_carrier(waits_on_a_mutex::<false>)
        .assert_found(Verdict::Livelock, Some(Cause::CarriersExhausted));
}

#[test]
fn a_loop_may_wait_on_a_try_lock_or_on_what_the_checker_cannot_see() {
    on_one_carrier(|| {
        let lock = ReentrantLock::new();
        let shared = lock.clone();
        Thread::spawn(move || shared.locked(Thread::yield_now));
        Thread::yield_now();
        while !lock.try_lock() {
            Thread::yield_now();
        }
        lock.unlock().unwrap();
    })
    .assert_passed();
    on_one_carrier(|| {
        let done = Arc::new(AtomicBool::new(false));
        let shared = done.clone();
        Thread::spawn(move || shared.store(true, Relaxed));
        while !done.load(Relaxed) {
            Thread::yield_now();
        }
    })
    .assert_passed();
}

#[test]
fn two_loops_that_wait_for_each_other_in_turn_end() {
    on_one_carrier(|| {
        let turn = Arc::new(Atomic::new(0));
        for me in 0..2 {
            let turn = turn.clone();
            Thread::spawn(move || {
                for round in 0..2 {
                    while turn.load(Acquire) != 2 * round + me {
                        Thread::yield_now();
                    }
                    turn.fetch_add(1, Release);
                }
            });
        }
    })
    .assert_passed();
}

#[test]
fn a_loop_that_keeps_writing_is_neither_passed_nor_blamed() {
    let outcome = on_one_carrier(|| {
        let count = Atomic::new(0);
        while count.fetch_add(1, Relaxed) < 1_000_000 {}
    });
    assert_eq!(outcome.verdict(), Verdict::Inconclusive, "{outcome}");
}

#[test]
fn two_loops_of_exchanges_pass_a_token() {
    on_one_carrier(|| {
        let token = Arc::new(Atomic::new(0));
        let shared = token.clone();
        Thread::spawn(move || {
            while shared.compare_exchange(1, 2, Relaxed, Relaxed).is_err() {
                Thread::yield_now();
            }
            assert_eq!(shared.load(Relaxed), 2);
        });
        while token.compare_exchange(0, 1, Relaxed, Relaxed) != Err(2) {
            Thread::yield_now();
        }
    })
    .assert_passed();
}

/// Its yields take no step, and nobody is left to end it.
#[test]
fn a_loop_on_what_the_checker_cannot_see_is_stopped_with_its_execution() {
    let check = Check::new(Policy::JDK25).carriers(1);
    let outcome = check.run_threads(&Search::loom(1), |runtime| {
        runtime.builder().platform().spawn(|| {
            let turns = (0..50_000_000).inspect(|_| Thread::yield_now()).count();
            RAN_OUT.store(turns > 0, Relaxed);
        });
        runtime.spawn(|| pinproof_proofs::fail(pinproof_proofs::Fault::AssertionFailed));
    });
    static RAN_OUT: AtomicBool = AtomicBool::new(false);
    outcome.assert_found(Verdict::AssertionFailed, None);
    assert!(!RAN_OUT.load(Relaxed));
}
