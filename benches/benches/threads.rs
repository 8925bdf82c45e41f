//! What the scheduler and monitors cost, and what pinning does to throughput.

use std::{
    sync::atomic::{
        AtomicU64,
        Ordering::{Acquire, Release},
    },
    time::{Duration, Instant},
};

use criterion::{Bencher, BenchmarkId, Criterion, SamplingMode, Throughput};
use pinproof_benches::threads::{self, crowd, drive};
use pinproof_runtime::{Config, Monitor, Policy, Runtime, Thread, continuation::Pages};

const POLICIES: [(&str, Policy); 3] = [
    ("jdk21", Policy::JDK21),
    ("naive", Policy::NAIVE),
    ("jdk25", Policy::JDK25),
];

/// Times one `operation` among so many `threads` that all repeat it.
fn among(
    bencher: &mut Bencher,
    runtime: &Runtime,
    threads: usize,
    operation: impl Fn() + Clone + Send + 'static,
) {
    bencher.iter_custom(|operations| {
        let (each, operation) = (operations.div_ceil(threads as u64), operation.clone());
        let body = move || (0..each).for_each(|_| operation());
        let took = drive(runtime, move || crowd(threads, body));
        took.mul_f64(operations as f64 / (each as f64 * threads as f64))
    });
}

/// A yield to another thread on the same carrier: one unmount and one mount.
fn mount(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("mount and unmount");
    let config = || Config::default().carriers(1);
    for (label, config) in [
        ("not frozen", config()),
        ("frozen, pages kept", config().eager_freeze(Pages::Keep)),
        (
            "frozen, pages released",
            config().eager_freeze(Pages::Release),
        ),
    ] {
        let runtime = threads::start(config);
        for threads in [2, 1000] {
            let id = BenchmarkId::new(label, format!("{threads} threads"));
            group.bench_function(id, |it| among(it, runtime, threads, Thread::yield_now));
        }
    }
}

/// One thread unparks another, and parks.
fn hand_off(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("hand-off");
    for carriers in [1, 2] {
        let runtime = threads::start(Config::default().carriers(carriers));
        let id = BenchmarkId::new("virtual threads", format!("carriers {carriers}"));
        group.bench_function(id, |bencher| {
            bencher.iter_custom(|n| drive(runtime, move || threads::pingpong(n as usize)) / 2);
        });
    }
    group.bench_function("OS threads", |it| it.iter_custom(|n| os_pingpong(n) / 2));
}

/// [`threads::pingpong`] on `std`'s threads.
fn os_pingpong(n: u64) -> Duration {
    let turn = AtomicU64::new(0);
    let play = |me, other: &std::thread::Thread| {
        for _ in 0..n {
            while turn.load(Acquire) != me {
                std::thread::park();
            }
            turn.store(1 - me, Release);
            other.unpark();
        }
    };
    let first = std::thread::current();
    std::thread::scope(|scope| {
        let second = scope.spawn(|| play(1, &first));
        let began = Instant::now();
        play(0, second.thread());
        second.join().expect("it does not panic");
        began.elapsed()
    })
}

/// One entry and one exit.
fn monitor(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("monitor");
    for (name, policy) in POLICIES {
        let runtime = threads::start(Config::new(policy).carriers(2));
        for (label, threads) in [("alone", 1), ("contended by 8", 8)] {
            let monitor = Monitor::new();
            let pass = move || monitor.synchronized(|| ()).expect("it is the owner");
            let id = BenchmarkId::new(name, label);
            group.bench_function(id, |it| among(it, runtime, threads, pass.clone()));
        }
    }
}

/// Requests that each wait 1 ms, some of them in a monitor of their own or above a native frame.
fn pinned_share(criterion: &mut Criterion) {
    const REQUESTS: u64 = 100;
    fn wait() {
        Thread::sleep(Duration::from_millis(1)).expect("nobody interrupts");
    }
    let in_monitor: fn() = || Monitor::new().synchronized(wait).expect("it is the owner");
    let mut group = criterion.benchmark_group("pinned share");
    group.throughput(Throughput::Elements(REQUESTS));
    group.sampling_mode(SamplingMode::Flat).sample_size(10);
    for (label, policy, guarded) in [
        ("jdk21, in a monitor", Policy::JDK21, in_monitor),
        ("jdk25, in a monitor", Policy::JDK25, in_monitor),
        ("jdk25, native", Policy::JDK25, || Thread::native(wait)),
    ] {
        let runtime = threads::start(Config::new(policy).carriers(2));
        for percent in [0, 2, 10, 50, 100] {
            // They are spread evenly among the others.
            let is_guarded = move |index| index * percent % 100 < percent;
            let serve = move || {
                let request = |index| Thread::spawn(if is_guarded(index) { guarded } else { wait });
                for request in Vec::from_iter((0..REQUESTS).map(request)) {
                    request.join().expect("no request fails");
                }
            };
            let id = BenchmarkId::new(label, format!("{percent}%"));
            group.bench_function(id, |it| it.iter(|| drive(runtime, serve)));
        }
    }
}

fn main() {
    let mut criterion = Criterion::default()
        .sample_size(20)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(1))
        .without_plots()
        .configure_from_args();
    mount(&mut criterion);
    hand_off(&mut criterion);
    monitor(&mut criterion);
    pinned_share(&mut criterion);
    criterion.final_summary();
}
