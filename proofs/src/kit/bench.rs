//! Times a design on real threads.

use std::{
    fmt,
    hint::black_box,
    sync::Arc,
    time::{Duration, Instant},
};

use pinproof_runtime::{Config, Latch, Runtime, Thread};

use super::{Lock, Os, design::name_of};

const CARRIERS: usize = 2;
const SAMPLES: usize = 5;
/// The number of rounds doubles until a run takes this long.
const SHORTEST_SAMPLE: Duration = Duration::from_millis(40);

#[derive(Clone, Copy)]
struct Workload {
    name: &'static str,
    threads: u32,
    /// How many of them run above a native frame.
    pinned: u32,
    yields_inside: bool,
}

const fn workload(name: &'static str, threads: u32, pinned: u32, yields_inside: bool) -> Workload {
    Workload {
        name,
        threads,
        pinned,
        yields_inside,
    }
}

const WORKLOADS: [Workload; 4] = [
    workload("alone", 1, 0, false),
    workload("8 threads", 8, 0, false),
    workload("yielding", 8, 0, true),
    workload("1 pinned", 8, 1, true),
];

/// The time that passes for each `lock` and `unlock` on two carriers: the median of five runs.
///
/// The workloads are one thread alone; eight that do nothing inside; eight that yield inside; and
/// those eight with one of them pinned. It prints as one row under [`Timings::heading`].
#[derive(Clone, Debug)]
pub struct Timings {
    /// The design.
    pub name: String,
    /// Nanoseconds, by the name of the workload.
    pub nanos: [(&'static str, f64); 4],
}

/// Times a design. Write `bench::<MyLock<_>>()`, and build with optimisation.
///
/// Run [`check`](super::check) first: a design that hangs there hangs here.
///
/// # Safety
///
/// The design keeps [the runtime's contract](pinproof_runtime#the-contract): while it parks or
/// yields it holds no thread-local and no `std` guard, and has lent no pointer into its stack.
pub unsafe fn bench<L: Lock<Os>>() -> Timings {
    // SAFETY: the caller answers for the design, and the workloads use nothing but it and a latch.
    let runtime = unsafe { Runtime::new(Config::new(L::POLICY).carriers(CARRIERS)) };
    let runtime = runtime.expect("the system has room for two carriers");
    let time = |workload: Workload| {
        let run = |rounds| workload.run::<L>(&runtime, rounds);
        let mut rounds = 256;
        while run(rounds) < SHORTEST_SAMPLE {
            rounds *= 2;
        }
        let mut samples = [(); SAMPLES].map(|()| run(rounds));
        samples.sort();
        let turns = f64::from(rounds) * f64::from(workload.threads);
        (
            workload.name,
            samples[SAMPLES / 2].as_secs_f64() * 1e9 / turns,
        )
    };
    Timings {
        name: name_of::<L>(),
        nanos: WORKLOADS.map(time),
    }
}

impl Workload {
    fn run<L: Lock<Os>>(self, runtime: &Runtime, rounds: u32) -> Duration {
        let (lock, go) = (Arc::new(L::new()), Latch::new(1));
        let spawn = |index| {
            let (lock, go) = (lock.clone(), go.clone());
            let work = move || {
                for _ in 0..rounds {
                    black_box(&*lock).lock();
                    if self.yields_inside {
                        Thread::yield_now();
                    }
                    lock.unlock();
                }
            };
            runtime.spawn(move || {
                go.wait().expect("nobody interrupts");
                match index < self.pinned {
                    true => Thread::native(work),
                    false => work(),
                }
            })
        };
        let threads: Vec<_> = (0..self.threads).map(spawn).collect();
        let start = Instant::now();
        go.count_down();
        for thread in threads {
            thread.join().expect("the design does not panic");
        }
        start.elapsed()
    }
}

impl Timings {
    /// The names of the columns.
    pub fn heading() -> String {
        let names = WORKLOADS.map(|it| format!("{:>12}", it.name));
        format!("{:24}{}", "ns for each acquisition", names.concat())
    }
}

impl fmt::Display for Timings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let columns = self.nanos.map(|(_, nanos)| format!("{nanos:12.1}"));
        write!(f, "{:24}{}", self.name, columns.concat())
    }
}
