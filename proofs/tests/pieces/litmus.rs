//! Small programs with known outcomes, for the ways in which the checker itself could miss a fault.

use std::{
    collections::BTreeSet,
    sync::{
        Arc, Mutex,
        atomic::Ordering::{Acquire, Relaxed, Release, SeqCst},
    },
};

use pinproof_proofs::{
    Cause, Check, Checker, Latch, Plain, Policy, Runtime, Sabotage, Search, Thread, Verdict,
    choose, timer_thread,
};
use pinproof_runtime::{
    Platform,
    platform::{Atomic as _, Mutex as _},
};

use crate::{
    bits::*,
    cast::*,
    panics::{OnDrop, unwind_through},
    proof::Proof,
};

type Atomic = <Checker as Platform>::Atomic;

/// Collects a value from each execution.
#[derive(Clone)]
struct Seen<T>(Arc<Mutex<BTreeSet<T>>>);

impl<T: Ord> Seen<T> {
    fn add(&self, value: T) {
        self.0.lock().unwrap().insert(value);
    }
}

fn outcomes<T: Ord + Clone + Send + 'static>(
    carriers: usize,
    passes: &[Search],
    program: impl Fn(&Runtime, Seen<T>) + Send + Sync + 'static,
) -> Vec<T> {
    let seen = Seen(Arc::default());
    let its_own = seen.clone();
    let check = Check::new(Policy::JDK25).carriers(carriers);
    (check.run_threads(passes, move |runtime| program(runtime, its_own.clone()))).assert_passed();
    seen.0.lock().unwrap().iter().cloned().collect()
}

fn each_checker() -> [Vec<Search>; 2] {
    [Search::loom(3).to_vec(), Search::shuttle(600).to_vec()]
}

#[test]
fn every_free_choice_is_reached() {
    for passes in each_checker() {
        let seen = outcomes(2, &passes, |runtime, seen| {
            runtime.spawn(move || {
                let first = choose(3);
                Thread::yield_now();
                seen.add((first, choose(5)));
            });
        });
        assert_eq!(seen.len(), 15);
    }
}

#[test]
fn loom_reaches_more_choices_than_it_was_first_dealt_coins_for() {
    let seen = outcomes(1, &Search::loom(3), |runtime, seen| {
        runtime.spawn(move || seen.add(choose(1_023)));
    });
    assert_eq!(seen.len(), 1_023);
}

#[test]
fn a_choice_is_free_while_its_thread_unwinds() {
    for passes in each_checker() {
        let seen = outcomes(1, &passes, |runtime, seen| {
            runtime.spawn(move || {
                unwind_through(|panic| {
                    let _tidy = OnDrop(|| seen.add(choose(3)));
                    panic();
                });
            });
        });
        assert_eq!(seen, [0, 1, 2]);
    }
}

#[test]
fn others_are_explored_while_a_thread_that_unwinds_is_asleep() {
    for passes in each_checker() {
        let seen = outcomes(1, &passes, |runtime, seen| {
            runtime.spawn(move || {
                let (asleep, seen) = (Thread::current(), seen.clone());
                Thread::spawn(move || {
                    seen.add(choose(3));
                    asleep.unpark();
                });
                unwind_through(|panic| {
                    let _tidy = OnDrop(Thread::park);
                    panic();
                });
            });
        });
        assert_eq!(seen, [0, 1, 2]);
    }
}

#[test]
fn a_mutex_is_not_poisoned_by_another_threads_panic() {
    let proof = Proof::of(|runtime| {
        let mutex = <<Checker as Platform>::Mutex<()>>::new(());
        let cast = Cast::sharing((mutex, Atomic::new(0)));
        cast.add(runtime, "holder", |(mutex, word), cast| {
            mutex.with(|()| {
                word.fetch_add(1, Relaxed);
                word.fetch_add(1, Relaxed);
                cast.mark_if(std::thread::panicking(), "unlocked meanwhile");
            });
        });
        cast.add(runtime, "failing", |(mutex, word), _| {
            word.fetch_add(1, Relaxed);
            unwind_through(|panic| {
                let _tidy = OnDrop(|| mutex.with(|()| ()));
                panic();
            });
        });
    });
    proof.holds(&["unlocked meanwhile"]);
}

#[test]
fn queued_threads_mount_in_every_order() {
    for passes in each_checker() {
        let seen = outcomes(1, &passes, |runtime, seen| {
            let cast = Cast::sharing(Mutex::new(String::new()));
            for name in ["a", "b", "c"] {
                cast.add(runtime, name, |order, _| *order.lock().unwrap() += name);
            }
            cast.finally(move |order, _| seen.add(order.lock().unwrap().clone()));
        });
        assert_eq!(seen, ["abc", "acb", "bac", "bca", "cab", "cba"]);
    }
}

#[test]
fn a_lost_update_is_found() {
    for passes in [&Search::loom(3)[..], &Search::shuttle(400)] {
        let seen = outcomes(2, passes, |runtime, seen| {
            let cast = Cast::sharing((Atomic::new(0), Mutex::new([0; 2])));
            for me in 0..2 {
                cast.add(runtime, "thread", move |(count, read), _| {
                    let old = count.load(Relaxed);
                    count.store(old + 1, Relaxed);
                    read.lock().unwrap()[me] = old;
                });
            }
            cast.finally(move |(_, read), _| seen.add(*read.lock().unwrap()));
        });
        assert_eq!(seen, [[0, 0], [0, 1], [1, 0]]);
    }
}

#[test]
fn a_load_never_undoes_a_store() {
    let proof = Proof::of(|runtime| {
        let cast = Cast::sharing(Atomic::new(0));
        cast.add(runtime, "reader", |word, cast| {
            cast.mark_if(word.load(Relaxed) == 0, "read first");
        });
        cast.add(runtime, "writer", |word, _| {
            word.store(1, Relaxed);
            assert_eq!(word.load(Relaxed), 1);
        });
    });
    proof.holds(&["read first"]);
}

#[test]
fn the_run_queue_does_not_hide_a_data_race() {
    let message = |order| {
        Check::new(Policy::JDK25).run_threads(&Search::loom(3), move |runtime| {
            let cast = Cast::sharing((Plain::new("data", 0), Atomic::new(0)));
            cast.add(runtime, "writer", move |(data, flag), _| {
                data.set(1);
                flag.store(1, order);
            });
            cast.add(runtime, "reader", |(data, flag), _| {
                if flag.load(Acquire) == 1 {
                    data.get();
                }
            });
        })
    };
    message(Release).assert_passed();
    message(Relaxed).assert_found(Verdict::DataRace, None);
}

/// The waker looks for a sleeper, and the sleeper says that it is one, a step too late.
#[test]
fn a_lost_wake_up_is_found() {
    let proof = Proof::of(|runtime| {
        let cast = Cast::sharing([0, 0].map(Atomic::new));
        let sleeper = cast.add(runtime, "sleeper", |[ready, asleep], _| {
            if ready.fetch_add(0, SeqCst) == 0 {
                asleep.swap(1, SeqCst);
                Thread::park();
            }
        });
        cast.add(runtime, "waker", move |[ready, asleep], _| {
            ready.swap(1, SeqCst);
            if asleep.fetch_add(0, SeqCst) == 1 {
                sleeper.unpark();
            }
        });
    });
    proof.hangs(Cause::NeverSignalled);
}

/// Every step that the runtime reports says that the waiter can go on.
#[test]
fn a_hang_is_found_whatever_the_runtime_believes() {
    let proof = Proof::of(|runtime| {
        let cast = Cast::sharing(Latch::new(1));
        cast.add_as(Kind::Pinned, runtime, "waiter", |it, _| it.wait().unwrap());
        cast.add(runtime, "opener", |it, _| it.count_down());
    });
    proof.breaks(
        Sabotage::LoseBits(PARK_WORD, READY_SIGNAL),
        Verdict::Deadlock,
    );
}

#[test]
fn only_a_timer_thread_lets_a_timed_wait_fall_asleep() {
    let found_asleep = |timer: bool| {
        outcomes(2, &Search::loom(2), move |runtime, seen| {
            timer.then(timer_thread);
            let sleeper = runtime.spawn(|| Thread::sleep(SOON));
            runtime.spawn(move || seen.add(is_asleep(sleeper.thread())));
        })
    };
    assert_eq!(found_asleep(false), [false]);
    assert_eq!(found_asleep(true), [false, true]);
}

#[test]
fn a_search_that_is_cut_short_never_passes() {
    let check = || Check::new(Policy::JDK25);
    let loom = Search::loom(3);
    let endless = || loop {
        Thread::yield_now();
    };
    let crowded = || (0..4).for_each(|_| drop(Thread::builder().platform().spawn(|| ())));
    let outcomes = [
        (check().carriers(1).max_steps(100)).run(&loom, endless),
        check().max_executions(3).run(&loom, || _ = choose(10)),
        check().run(&loom, crowded),
        check().run(&[], || ()),
    ];
    for outcome in outcomes {
        assert_ne!(outcome.verdict(), Verdict::Passed, "{outcome}");
    }
}

#[test]
fn a_panic_that_no_joiner_gets_fails_the_check() {
    struct Fails;
    impl Drop for Fails {
        fn drop(&mut self) {
            panic!("dropped");
        }
    }
    static LOCAL: pinproof_proofs::Local<Fails> = pinproof_proofs::Local::new(|| Fails);
    let in_a_local: fn() = || LOCAL.with(|_| ());
    let in_an_unwanted_result: fn() = || drop(Thread::spawn(|| Fails));
    for main in [in_a_local, in_an_unwanted_result] {
        let outcome = Check::new(Policy::JDK25)
            .carriers(1)
            .run(&Search::loom(1), main);
        outcome.assert_found(Verdict::AssertionFailed, None);
    }
}

#[test]
fn a_check_that_promised_nothing_leaves_a_lent_stack_alone() {
    let outcome = Check::new(Policy::JDK25)
        .carriers(1)
        .run(&Search::loom(0), || {
            let (local, lender) = (std::hint::black_box(491_u64), Thread::current());
            let address = std::ptr::from_ref(&local).expose_provenance();
            Thread::spawn(move || {
                assert!(lender.freeze(pinproof_runtime::continuation::Pages::Scribble));
                // SAFETY: the lender is parked in the frame that holds it.
                let seen =
                    unsafe { std::ptr::with_exposed_provenance::<u64>(address).read_volatile() };
                assert_eq!(seen, 491);
                lender.unpark();
            });
            Thread::park();
        });
    outcome.assert_passed();
}
