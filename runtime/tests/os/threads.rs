//! Spawn, join, yield, park and sleep.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use pinproof_runtime::{
    Config, JoinError, Monitor, Policy, ReentrantLock, Thread, continuation::Pages,
};

use crate::runtime;

#[test]
fn a_panic_reaches_join_and_the_carrier_goes_on() {
    let runtime = runtime(Config::default().carriers(1));
    let failing = runtime.spawn(|| {
        Thread::yield_now();
        std::panic::resume_unwind(Box::new("out of stock"));
    });
    let Err(JoinError::Panicked(payload)) = failing.join() else {
        panic!("the panic was lost");
    };
    assert_eq!(JoinError::message(&*payload), Some("out of stock"));
    assert_eq!(runtime.spawn(|| 7).join().unwrap(), 7);
}

#[test]
fn a_permit_given_early_is_kept_and_a_timed_park_without_one_expires() {
    let runtime = runtime(Config::default().carriers(1));
    let parks = runtime.spawn(|| {
        Thread::current().unpark();
        Thread::current().unpark();
        [(); 2].map(|()| Thread::park_timeout(Duration::from_millis(1)))
    });
    assert_eq!(parks.join().unwrap(), [true, false]);
}

#[test]
fn a_sleep_is_never_short() {
    let runtime = runtime(Config::default().carriers(1));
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
