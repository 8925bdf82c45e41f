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

use crate::{BRIEFLY, Log, join_all, one_carrier, runtime, with};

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
