//! Dropping a runtime whose threads have not ended.

use std::io::Read;

use pinproof_runtime::{
    ClassInit, Config, JoinError, JoinHandle, Latch, Monitor, Policy, ReentrantLock, Thread,
};

use crate::{AGES, Log, OnDrop, asleep, blocked, io::connection, one_carrier, runtime, with};

fn was_stopped<T: Send>(thread: JoinHandle<T>) -> bool {
    !thread.thread().is_alive() && matches!(thread.join(), Err(JoinError::Stopped))
}

#[test]
fn every_wait_unwinds_whether_unmounted_frozen_pinned_or_on_a_platform_thread() {
    let waits: [fn(&Monitor, &ReentrantLock); 8] = [
        |_, _| Thread::park(),
        |_, _| Thread::sleep(AGES).unwrap(),
        |held, _| held.enter(),
        |_, held| held.lock(),
        |_, _| Latch::new(1).wait().unwrap(),
        |_, _| assert!(connection()[0].read(&mut [0]).is_ok()),
        |_, _| {
            let monitor = Monitor::new();
            let _ = monitor.synchronized(|| monitor.wait());
        },
        |_, _| {
            let lock = ReentrantLock::new();
            let _ = lock.locked(|| lock.condition(None).wait());
        },
    ];
    let (monitor, lock) = (Monitor::new(), ReentrantLock::new());
    monitor.enter();
    lock.lock();
    for (policy, wait) in [Policy::JDK21, Policy::JDK25]
        .into_iter()
        .flat_map(|it| waits.map(|wait| (it, wait)))
    {
        let (runtime, log) = (runtime(Config::new(policy).carriers(3)), Log::default());
        let body = with!(monitor, lock, log => {
            let _guard = OnDrop(|| log.note(1));
            wait(&monitor, &lock);
        });
        let frozen = blocked(&runtime, body.clone());
        runtime.trim();
        let threads = [
            frozen,
            blocked(&runtime, body.clone()),
            asleep(&runtime, runtime.builder().platform().spawn(body.clone())),
            blocked(&runtime, || Thread::native(body)),
        ];
        drop(runtime);
        assert_eq!(log.entries(), [1; 4]);
        assert_eq!(threads.map(was_stopped), [true; 4]);
    }
}

#[test]
fn a_yield_loop_stops_and_a_thread_that_has_not_begun_never_does() {
    let (runtime, log, spinning) = (one_carrier(), Log::default(), Latch::new(1));
    let spinner = runtime.spawn(with!(spinning => Thread::native(|| {
        spinning.count_down();
        loop {
            Thread::yield_now();
        }
    })));
    spinning.wait().unwrap();
    let body = with!(log => log.note(1));
    let (queued, builder) = (runtime.spawn(body.clone()), runtime.builder());
    drop(runtime);
    assert_eq!(
        [spinner, queued, builder.spawn(body)].map(was_stopped),
        [true; 3]
    );
    assert_eq!(log.entries(), []);
}

#[test]
fn more_destructors_than_max_pool_can_wait_for_a_holder_that_stops_last() {
    let runtime = runtime(Config::default().carriers(1).max_pool(2));
    let (lock, log) = (ReentrantLock::new(), Log::default());
    for _ in 0..8 {
        blocked(
            &runtime,
            with!(lock, log => {
                let _guard = OnDrop(|| lock.locked(|| log.note(1)).unwrap());
                Thread::park();
            }),
        );
    }
    blocked(&runtime, move || lock.locked(Thread::park));
    drop(runtime);
    assert_eq!(log.entries(), [1; 8]);
}

#[test]
fn a_runtime_dropped_on_its_own_thread_shuts_down_behind_that_thread() {
    for platform in [false, true] {
        let runtime = one_carrier();
        let other = blocked(&runtime, Thread::park);
        let builder = if platform {
            runtime.builder().platform()
        } else {
            runtime.builder()
        };
        let owner = builder.spawn(move || {
            drop(runtime);
            Thread::park();
        });
        for thread in [owner, other] {
            assert!(matches!(thread.join(), Err(JoinError::Stopped)));
        }
    }
}

#[test]
fn a_virtual_thread_can_shut_down_another_runtime() {
    let (outer, inner) = (one_carrier(), one_carrier());
    let parked = blocked(&inner, Thread::park);
    let closer = outer.spawn(move || {
        drop(inner);
        was_stopped(parked)
    });
    assert!(closer.join().unwrap());
}

#[test]
fn a_park_that_an_interrupt_keeps_short_unwinds_too() {
    let (runtime, running) = (one_carrier(), Latch::new(1));
    let restless = runtime.spawn(with!(running => {
        Thread::current().interrupt();
        running.count_down();
        while Thread::current().is_interrupted() {
            Thread::park();
        }
    }));
    running.wait().unwrap();
    drop(runtime);
    assert!(was_stopped(restless));
}

#[test]
fn a_thread_that_is_stopped_in_a_condition_does_not_take_the_lock_back() {
    let (runtime, lock) = (one_carrier(), ReentrantLock::new());
    blocked(
        &runtime,
        with!(lock => {
            lock.lock();
            lock.condition(None).wait()
        }),
    );
    drop(runtime);
    assert!(lock.try_lock());
}

#[test]
fn a_waiter_for_a_class_that_is_stopped_leaves_the_others_waiting() {
    let (staying, leaving) = (runtime(Config::default().carriers(2)), one_carrier());
    let class = ClassInit::new();
    let use_class = move || class.init(Thread::park);
    let [first, patient] = [(); 2].map(|()| blocked(&staying, use_class.clone()));
    let stopped = blocked(&leaving, use_class);
    drop(leaving);
    assert!(was_stopped(stopped));
    first.thread().unpark();
    assert_eq!(patient.join().unwrap(), Ok(()));
}

#[test]
fn a_thread_that_catches_every_unwinding_is_given_up_and_one_that_catches_a_few_is_not() {
    let waits: [fn(); 3] = [Thread::park, Thread::yield_now, || {
        Thread::native(Thread::park)
    }];
    for wait in waits {
        let (runtime, log) = (runtime(Config::default().carriers(3)), Log::default());
        let running = Latch::new(3);
        let catcher = |catches: usize| {
            with!(log, running => {
                let _guard = OnDrop(|| log.note(catches));
                running.count_down();
                let caught = std::iter::repeat_with(|| std::panic::catch_unwind(wait).err());
                caught.flatten().take(catches).for_each(drop);
                Thread::park();
            })
        };
        let threads = [
            runtime.spawn(catcher(100)),
            runtime.spawn(catcher(usize::MAX)),
            runtime.builder().platform().spawn(catcher(usize::MAX)),
        ];
        running.wait().unwrap();
        drop(runtime);
        assert_eq!(threads.map(was_stopped), [true; 3]);
        assert_eq!(log.entries(), [100]);
    }
}
