//! Spawn, join, yield, park and sleep.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use pinproof_runtime::{
    Config, JoinError, Misuse, Monitor, Policy, ReentrantLock, Semaphore, Thread,
    continuation::Pages,
};

use crate::{BRIEFLY, Log, OnDrop, join_all, one_carrier, runtime, until, with};

#[test]
fn a_panic_reaches_join_and_the_carrier_goes_on() {
    let runtime = one_carrier();
    let failing = runtime.spawn(|| {
        Thread::yield_now();
        crate::fail();
    });
    let Err(JoinError::Panicked(payload)) = failing.join() else {
        panic!("the panic was lost");
    };
    assert_eq!(JoinError::message(&*payload), Some("out of stock"));
    assert_eq!(runtime.spawn(|| 7).join().unwrap(), 7);
}

#[test]
fn a_permit_given_early_is_kept_and_a_timed_park_without_one_expires() {
    let runtime = one_carrier();
    let parks = runtime.spawn(|| {
        Thread::current().unpark();
        Thread::current().unpark();
        [(); 2].map(|()| Thread::park_timeout(Duration::from_millis(1)))
    });
    assert_eq!(parks.join().unwrap(), [true, false]);
}

#[test]
fn a_sleep_is_never_short() {
    let runtime = one_carrier();
    let nap = Duration::from_millis(5);
    let slept = runtime.spawn(move || {
        let start = Instant::now();
        Thread::current().unpark();
        Thread::sleep(nap).unwrap();
        start.elapsed()
    });
    assert!(slept.join().unwrap() >= nap);
}

#[test]
fn monitors_and_locks_keep_a_count_under_both_jdks() {
    for policy in [Policy::JDK21, Policy::JDK25] {
        let runtime = runtime(
            Config::new(policy)
                .carriers(3)
                .eager_freeze(Pages::Scribble),
        );
        let (monitor, lock) = (Monitor::new(), ReentrantLock::new());
        let counts = Arc::new([AtomicU64::new(0), AtomicU64::new(0)]);
        let add = |count: &AtomicU64| {
            let seen = count.load(Relaxed);
            Thread::yield_now();
            count.store(seen + 1, Relaxed);
        };
        let spawn = |index| {
            let (monitor, lock, counts) = (monitor.clone(), lock.clone(), counts.clone());
            let builder = runtime.builder();
            let builder = if index == 0 {
                builder.platform()
            } else {
                builder
            };
            builder.spawn(move || {
                for _ in 0..200 {
                    monitor.synchronized(|| add(&counts[0])).unwrap();
                    lock.locked(|| add(&counts[1])).unwrap();
                }
            })
        };
        for worker in (0..50).map(spawn).collect::<Vec<_>>() {
            worker.join().unwrap();
        }
        assert_eq!(
            counts.each_ref().map(|count| count.load(Relaxed)),
            [10_000; 2]
        );
    }
}

#[test]
fn a_thread_starts_once_and_a_join_before_that_returns_at_once() {
    let runtime = one_carrier();
    let thread = runtime.builder().unstarted();
    assert_eq!((thread.join(), thread.is_alive()), (Ok(()), false));
    let started = thread.start(Thread::park).unwrap();
    assert!(thread.is_alive());
    assert_eq!(thread.start(|| ()).err(), Some(Misuse::AlreadyStarted));
    thread.unpark();
    started.join().unwrap();
    assert_eq!((thread.join(), thread.is_alive()), (Ok(()), false));
}

#[test]
fn yielding_threads_take_turns() {
    let (runtime, log) = (one_carrier(), Log::default());
    let parent = runtime.spawn(with!(log => {
        let child = |n| Thread::spawn(with!(log => for _ in 0..100 {
            log.note(n);
            Thread::yield_now();
        }));
        join_all((0..3).map(child));
    }));
    parent.join().unwrap();
    assert_eq!(log.entries(), [0, 1, 2].repeat(100));
}

#[test]
fn two_threads_that_wake_each_other_do_not_shut_out_a_third() {
    let runtime = one_carrier();
    let [ping, pong] = [1, 0].map(Semaphore::new);
    for (mine, other) in [(&ping, &pong), (&pong, &ping)] {
        runtime.spawn(with!(mine, other => while mine.acquire().is_ok() {
            other.release();
        }));
    }
    let third = runtime.spawn(|| Thread::sleep(BRIEFLY));
    third.join().unwrap().unwrap();
}

#[test]
fn nor_a_third_on_their_own_carrier_while_another_idles() {
    let runtime = runtime(Config::default().carriers(2));
    let parent = runtime.spawn(|| {
        let [ping, pong] = [1, 0].map(Semaphore::new);
        for (mine, other) in [(&ping, &pong), (&pong, &ping)] {
            Thread::spawn(with!(mine, other => while mine.acquire().is_ok() {
                other.release();
            }));
        }
        (0..10_000).for_each(|_| Thread::yield_now());
        // This one never gives up its carrier, so the idle one must come for the child.
        let done = Arc::new(AtomicU64::new(0));
        Thread::spawn(with!(done => done.store(1, Relaxed)));
        until(|| done.load(Relaxed) == 1);
    });
    parent.join().unwrap();
}

#[test]
fn a_carrier_that_never_idles_still_takes_over_from_one_that_is_stuck() {
    let runtime = runtime(Config::default().carriers(2));
    let (yields, done) = (Arc::new(AtomicU64::new(0)), Arc::new(AtomicU64::new(0)));
    runtime.spawn(with!(yields => loop {
        yields.fetch_add(1, Relaxed);
        Thread::yield_now();
    }));
    let stuck = runtime.spawn(move || {
        // Once the yields go on without this carrier, the other has a thread for good.
        let before = yields.load(Relaxed);
        until(|| yields.load(Relaxed) > before + 1);
        (0..100).for_each(|_| drop(Thread::spawn(with!(done => done.fetch_add(1, Relaxed)))));
        until(|| done.load(Relaxed) == 100);
    });
    stuck.join().unwrap();
}

#[test]
fn a_result_that_nobody_wants_is_dropped_by_whoever_comes_second() {
    let (runtime, log) = (one_carrier(), Log::default());
    let result = |n| with!(log => OnDrop(move || log.note(n)));
    let ended = runtime.spawn(result(1));
    let still_held = ended.thread().clone();
    still_held.join().unwrap();
    assert_eq!(log.entries(), []);
    drop(ended);
    assert_eq!(log.entries(), [1]);

    let make = result(2);
    let parked = runtime.spawn(|| (Thread::park(), make()));
    let still_held = parked.thread().clone();
    drop(parked);
    still_held.unpark();
    still_held.join().unwrap();
    assert_eq!(log.entries(), [1, 2]);
}

#[test]
fn large_and_aligned_closures_and_results_come_through_whole() {
    #[derive(Clone, Copy, Debug, PartialEq)]
    #[repr(align(128))]
    struct Aligned(u8);
    let (runtime, large, aligned) = (one_carrier(), [7_u64; 300], Aligned(9));
    assert_eq!(runtime.spawn(move || large).join().unwrap(), large);
    assert_eq!(runtime.spawn(move || aligned).join().unwrap(), aligned);
}

#[test]
fn an_ended_thread_stays_itself_while_others_come_and_go() {
    let runtime = one_carrier();
    let parent = runtime.spawn(|| {
        let first = Thread::builder().name("first").spawn(|| 1);
        let (thread, id) = (first.thread().clone(), first.thread().id());
        first.join().unwrap();
        for _ in 0..200 {
            // Neither its permit nor its flag may reach a thread that takes a record over.
            let later = Thread::spawn(|| {
                (
                    Thread::check_interrupt(),
                    Thread::park_timeout(Duration::ZERO),
                )
            });
            let leftover = later.thread().clone();
            assert_ne!(leftover.id(), id);
            assert_eq!(later.join().unwrap(), (Ok(()), false));
            leftover.unpark();
            leftover.interrupt();
        }
        (
            thread.label().to_string(),
            thread.id() == id,
            thread.is_alive(),
        )
    });
    assert_eq!(parent.join().unwrap(), ("first".into(), true, false));
}
