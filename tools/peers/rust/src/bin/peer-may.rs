//! The scheduler workloads on may's coroutines.

use may::coroutine::{self, Coroutine, JoinHandle, park, yield_now};
use may::sync::{Mutex, SyncFlag};
use peers::{Args, Gate, measure, unsupported};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Release, SeqCst};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

fn go<T: Send + 'static>(body: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
    // SAFETY: no workload keeps thread-local state across a switch or needs a large stack.
    unsafe { coroutine::spawn(body) }
}

/// Runs the driver as a coroutine, so that all the work happens on the carriers.
fn drive<T: Send + 'static>(driver: impl FnOnce() -> T + Send + 'static) -> T {
    go(driver).join().unwrap()
}

/// Each live coroutine takes two memory mappings: its stack and its guard page.
fn need_stacks(threads: usize) {
    let limit = std::fs::read_to_string("/proc/sys/vm/max_map_count").unwrap();
    if 2 * threads >= limit.trim().parse().unwrap() {
        unsupported("two mappings per coroutine exceed vm.max_map_count");
    }
}

fn crowd(threads: usize, body: impl Fn() + Clone + Send + 'static) -> Duration {
    need_stacks(threads);
    drive(move || {
        let gate = Arc::new(Gate::default());
        // A worker takes up new coroutines only while its run queue is empty, so yielding at the
        // gate would starve the late ones. Each thread first blocks until all have started.
        let started = Arc::new((AtomicUsize::new(0), SyncFlag::new()));
        let mut all = Vec::with_capacity(threads);
        for _ in 0..threads {
            let (gate, started, body) = (gate.clone(), started.clone(), body.clone());
            all.push(go(move || {
                if started.0.fetch_add(1, SeqCst) + 1 == threads {
                    started.1.fire();
                }
                started.1.wait();
                gate.arrive(threads);
                while !gate.is_open() {
                    yield_now();
                }
                body();
                gate.finish(threads);
            }));
        }
        all.into_iter().for_each(|thread| thread.join().unwrap());
        gate.took()
    })
}

fn locks(threads: usize, kind: usize, yielding: bool) -> f64 {
    if kind != 0 {
        unsupported("no second kind of lock");
    }
    measure(16, threads, |n| {
        let mutex = Arc::new(Mutex::new(0));
        let shared = mutex.clone();
        let took = crowd(threads, move || {
            for _ in 0..n {
                let mut counter = shared.lock().unwrap();
                *counter += 1;
                if yielding {
                    yield_now();
                }
            }
        });
        assert_eq!(*mutex.lock().unwrap(), n * threads);
        took
    })
}

fn pingpong(n: usize) -> Duration {
    let shared = Arc::new((AtomicUsize::new(0), OnceLock::<[Coroutine; 2]>::new()));
    let start = Instant::now();
    let pair = [0, 1].map(|me| {
        let shared = shared.clone();
        go(move || {
            let (turn, players) = &*shared;
            while players.get().is_none() {
                yield_now();
            }
            let other = &players.get().unwrap()[1 - me];
            for _ in 0..n {
                while turn.load(Acquire) != me {
                    park();
                }
                turn.store(1 - me, Release);
                other.unpark();
            }
        })
    });
    shared
        .1
        .set(pair.each_ref().map(|thread| thread.coroutine().clone()))
        .unwrap();
    pair.into_iter().for_each(|thread| thread.join().unwrap());
    start.elapsed()
}

fn spawn(batch: usize, n: usize) -> Duration {
    need_stacks(batch);
    let mut all = Vec::with_capacity(batch);
    let (start, mut sum) = (Instant::now(), 0);
    for _ in 0..n {
        all.extend((0..batch).map(|i| go(move || i)));
        sum += all
            .drain(..)
            .map(|thread| thread.join().unwrap())
            .sum::<usize>();
    }
    let took = start.elapsed();
    assert_eq!(sum, n * batch * (batch - 1) / 2);
    took
}

fn main() {
    let args = Args::from_env();
    // The pool holds the stacks of 1,000 threads and their driver, so rounds do not map new ones.
    may::config()
        .set_workers(args.carriers)
        .set_pool_capacity(1100);
    let arg = args.arg;
    let value = match args.workload.as_str() {
        "yield" | "yield-many" => measure(16, arg, |n| {
            crowd(arg, move || (0..n).for_each(|_| yield_now()))
        }),
        "pingpong" => measure(16, 2, |n| drive(move || pingpong(n))),
        "spawn" => measure(1, arg, |n| drive(move || spawn(arg, n))),
        "lock-free" => locks(1, arg, false),
        "lock" => locks(1000, arg, false),
        "lock-yield" => locks(1000, arg, true),
        "parked" => peers::parked(
            arg,
            |arrived| {
                need_stacks(arg);
                let sleeper = move || {
                    arrived.fetch_add(1, SeqCst);
                    loop {
                        park();
                    }
                };
                drive(move || (0..arg).map(|_| go::<()>(sleeper)).collect::<Vec<_>>())
            },
            || (),
        ),
        _ => unsupported("its bare coroutine is the generator crate"),
    };
    args.report("may", value)
}
