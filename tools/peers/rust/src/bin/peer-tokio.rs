//! The scheduler workloads on tokio's tasks, which have no stacks.

use peers::{Args, Gate, measure, unsupported};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::{Mutex, Notify};
use tokio::task::yield_now;

/// Runs the driver as a task, so that all the work happens on the carriers.
fn drive<T: Send + 'static>(rt: &Runtime, driver: impl Future<Output = T> + Send + 'static) -> T {
    rt.block_on(rt.spawn(driver)).unwrap()
}

async fn crowd<F>(threads: usize, body: impl Fn() -> F) -> Duration
where
    F: Future<Output = ()> + Send + 'static,
{
    let gate = Arc::new(Gate::default());
    let mut all = Vec::with_capacity(threads);
    for _ in 0..threads {
        let (gate, body) = (gate.clone(), body());
        all.push(tokio::spawn(async move {
            gate.arrive(threads);
            while !gate.is_open() {
                yield_now().await;
            }
            body.await;
            gate.finish(threads);
        }));
    }
    for task in all {
        task.await.unwrap();
    }
    gate.took()
}

async fn yields(n: usize) {
    for _ in 0..n {
        yield_now().await;
    }
}

async fn task_mutex(threads: usize, n: usize, yielding: bool) -> Duration {
    static COUNTER: Mutex<usize> = Mutex::const_new(0);
    let took = crowd(threads, || async move {
        for _ in 0..n {
            let mut counter = COUNTER.lock().await;
            *counter += 1;
            if yielding {
                yield_now().await;
            }
        }
    })
    .await;
    assert_eq!(std::mem::take(&mut *COUNTER.lock().await), n * threads);
    took
}

async fn std_mutex(threads: usize, n: usize) -> Duration {
    static COUNTER: std::sync::Mutex<usize> = std::sync::Mutex::new(0);
    let took = crowd(threads, || async move {
        for _ in 0..n {
            *COUNTER.lock().unwrap() += 1;
        }
    })
    .await;
    assert_eq!(std::mem::take(&mut *COUNTER.lock().unwrap()), n * threads);
    took
}

fn locks(rt: &Runtime, threads: usize, kind: usize, yielding: bool) -> f64 {
    measure(16, threads, |n| match kind {
        0 => drive(rt, task_mutex(threads, n, yielding)),
        _ if yielding => unsupported("a std Mutex cannot be held across an await"),
        _ => drive(rt, std_mutex(threads, n)),
    })
}

async fn pingpong(n: usize) -> Duration {
    let permits = Arc::new([Notify::new(), Notify::new()]);
    permits[0].notify_one();
    let start = Instant::now();
    let pair = [0, 1].map(|me| {
        let permits = permits.clone();
        tokio::spawn(async move {
            for _ in 0..n {
                permits[me].notified().await;
                permits[1 - me].notify_one();
            }
        })
    });
    for task in pair {
        task.await.unwrap();
    }
    start.elapsed()
}

async fn spawn(batch: usize, n: usize) -> Duration {
    let mut all = Vec::with_capacity(batch);
    let (start, mut sum) = (Instant::now(), 0);
    for _ in 0..n {
        all.extend((0..batch).map(|i| tokio::spawn(async move { i })));
        for task in all.drain(..) {
            sum += task.await.unwrap();
        }
    }
    let took = start.elapsed();
    assert_eq!(sum, n * batch * (batch - 1) / 2);
    took
}

fn main() {
    static NEVER: Notify = Notify::const_new();
    let args = Args::from_env();
    let rt = &Builder::new_multi_thread()
        .worker_threads(args.carriers)
        .build()
        .unwrap();
    let arg = args.arg;
    let value = match args.workload.as_str() {
        "yield" | "yield-many" => measure(16, arg, |n| drive(rt, crowd(arg, move || yields(n)))),
        "pingpong" => measure(16, 2, |n| drive(rt, pingpong(n))),
        "spawn" => measure(1, arg, |n| drive(rt, spawn(arg, n))),
        "lock-free" => locks(rt, 1, arg, false),
        "lock" => locks(rt, 1000, arg, false),
        "lock-yield" => locks(rt, 1000, arg, true),
        "parked" => peers::parked(
            arg,
            |arrived| {
                let sleeper = move || async move {
                    arrived.fetch_add(1, SeqCst);
                    NEVER.notified().await;
                };
                drive(rt, async move {
                    (0..arg)
                        .map(|_| tokio::spawn(sleeper()))
                        .collect::<Vec<_>>()
                })
            },
            || (),
        ),
        _ => unsupported("tasks have no stack to suspend"),
    };
    args.report("tokio", value)
}
