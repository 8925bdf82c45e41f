//! The workloads of virtual threads.

use std::{
    sync::{
        Arc,
        atomic::{
            AtomicUsize,
            Ordering::{Acquire, Relaxed, Release, SeqCst},
        },
    },
    time::{Duration, Instant},
};

use pinproof_runtime::{Config, JoinHandle, Monitor, ReentrantLock, Runtime, Thread};

use crate::harness::{self, Gate, measure};

/// A runtime for benchmarks. It is never dropped, which would wait for parked threads to unwind.
pub fn start(config: Config) -> &'static Runtime {
    // SAFETY: no benchmark uses a thread-local, or lends anything from its stack.
    let runtime = unsafe { Runtime::new(config) };
    Box::leak(Box::new(runtime.expect("the runtime starts")))
}

fn join<T: Send>(thread: JoinHandle<T>) -> T {
    thread.join().expect("no thread of a workload fails")
}

/// Runs `driver` as a virtual thread, so that only the carriers work.
pub fn drive<T: Send + 'static>(
    runtime: &Runtime,
    driver: impl FnOnce() -> T + Send + 'static,
) -> T {
    join(runtime.spawn(driver))
}

/// How long so many `threads` take to run `body`, once all have started.
pub fn crowd(threads: usize, body: impl Fn() + Clone + Send + 'static) -> Duration {
    let gate = Arc::new(Gate::default());
    let member = |_| {
        let (gate, body) = (gate.clone(), body.clone());
        Thread::spawn(move || {
            gate.arrive(threads);
            while !gate.is_open() {
                Thread::yield_now();
            }
            body();
            gate.finish(threads);
        })
    };
    Vec::from_iter((0..threads).map(member))
        .into_iter()
        .for_each(join);
    gate.took()
}

/// A crowd counts under one lock, and does `inside` too. Kind 0 is a monitor.
pub fn locks(
    runtime: &Runtime,
    threads: usize,
    kind: usize,
    inside: impl Fn() + Copy + Send + 'static,
) -> f64 {
    measure(16, threads, |n| {
        let counter = Arc::new(AtomicUsize::new(0));
        let shared = counter.clone();
        // A read and then a write, so that a lock that fails to exclude loses counts.
        let section = move || {
            shared.store(shared.load(Relaxed) + 1, Relaxed);
            inside();
        };
        let (monitor, lock) = (Monitor::new(), ReentrantLock::new());
        let took = drive(runtime, move || match kind {
            0 => crowd(threads, move || {
                (0..n).for_each(|_| monitor.synchronized(&section).expect("it is the owner"));
            }),
            _ => crowd(threads, move || {
                (0..n).for_each(|_| lock.locked(&section).expect("it is the owner"));
            }),
        });
        assert_eq!(counter.load(Relaxed), n * threads);
        took
    })
}

/// Two threads hand a turn to and fro, `n` times each.
pub fn pingpong(n: usize) -> Duration {
    let turn = Arc::new(AtomicUsize::new(0));
    let pair = [(); 2].map(|()| Thread::builder().unstarted());
    let began = Instant::now();
    let players = [0, 1].map(|me| {
        let (turn, other) = (turn.clone(), pair[1 - me].clone());
        let play = move || {
            for _ in 0..n {
                while turn.load(Acquire) != me {
                    Thread::park();
                }
                turn.store(1 - me, Release);
                other.unpark();
            }
        };
        pair[me].start(play).expect("it starts once")
    });
    players.into_iter().for_each(join);
    began.elapsed()
}

/// Spawns a `batch` and joins it in order, `n` times.
pub fn spawn(batch: usize, n: usize) -> Duration {
    let mut all = Vec::with_capacity(batch);
    let (began, mut sum) = (Instant::now(), 0);
    for _ in 0..n {
        all.extend((0..batch).map(|index| Thread::spawn(move || index)));
        sum += all.drain(..).map(join).sum::<usize>();
    }
    let took = began.elapsed();
    assert_eq!(sum, n * batch * (batch - 1) / 2);
    took
}

/// The memory of each of so many `threads` that are parked for good, after `settle`.
pub fn parked(runtime: &Runtime, threads: usize, settle: fn(&Runtime)) -> f64 {
    let start = |arrived: &'static AtomicUsize| {
        let sleeper = move || {
            arrived.fetch_add(1, SeqCst);
            loop {
                Thread::park();
            }
        };
        drive(runtime, move || {
            Vec::from_iter((0..threads).map(|_| Thread::spawn::<(), _>(sleeper)))
        })
    };
    harness::parked(threads, start, || settle(runtime))
}
