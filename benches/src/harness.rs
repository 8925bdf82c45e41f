//! What every Rust program that runs a workload has in common. `tools/peers/README.md` defines the
//! workloads. The Rust peers compile this file too, so it uses nothing but `std`.

use std::{
    ops::RangeInclusive,
    process,
    sync::{
        OnceLock,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    time::{Duration, Instant},
};

/// A command line: `WORKLOAD [ARG] --carriers N`.
pub struct Args {
    /// The workload's name.
    pub workload: String,
    /// Its depth, number of threads or kind of lock.
    pub arg: usize,
    /// How many OS threads may do the work.
    pub carriers: usize,
}

impl Args {
    /// Reads the command line, or exits with status 2.
    pub fn from_env() -> Self {
        let args: Vec<String> = std::env::args().skip(1).collect();
        let args: Vec<&str> = args.iter().map(String::as_str).collect();
        let (workload, arg, carriers) = match args[..] {
            [workload, arg, "--carriers", carriers] => (workload, Some(arg), carriers),
            [workload, "--carriers", carriers] => (workload, None, carriers),
            _ => fail(2, "usage: PROGRAM WORKLOAD [ARG] --carriers N"),
        };
        let number = |text: &str, what, allowed: RangeInclusive<usize>| {
            let number = text.parse().ok().filter(|it| allowed.contains(it));
            let (low, high) = allowed.into_inner();
            let why = format!("{what} of {workload} must be from {low} to {high}, not {text:?}");
            number.unwrap_or_else(|| fail(2, &why))
        };
        let (default, allowed) = argument_of(workload);
        Self {
            workload: workload.into(),
            arg: arg.map_or(default, |arg| number(arg, "the argument", allowed)),
            carriers: number(carriers, "the carriers", 1..=256),
        }
    }

    /// Prints the result and exits, without waiting for parked threads.
    pub fn report(&self, peer: &str, value: f64) -> ! {
        let (workload, arg, carriers) = (&self.workload, self.arg, self.carriers);
        let unit = match workload.as_str() {
            "parked" | "parked-idle" => "bytes_per_thread",
            "live-bytes" => "bytes",
            _ => "ns_per_op",
        };
        println!(
            r#"{{"peer":"{peer}","workload":"{workload}","arg":{arg},"carriers":{carriers},"{unit}":{value:.2}}}"#
        );
        process::exit(0)
    }
}

/// Its default and its range.
fn argument_of(workload: &str) -> (usize, RangeInclusive<usize>) {
    let (frames, threads) = (1..=4096, 1..=10_000_000);
    match workload {
        "switch" | "dive" | "calls" => (1, frames),
        "live-bytes" | "copy-twice" | "freeze-kept" | "freeze-released" => (1, frames),
        "yield" => (1000, threads),
        "wake" | "wake-frozen" => (10_000, threads),
        "yield-many" | "spawn" => (100_000, threads),
        "parked" | "parked-idle" => (1_000_000, threads),
        "pingpong" | "tree" | "permits" | "queue" | "burst" | "echo" | "timers" | "cold" => {
            (0, 0..=0)
        }
        "pipeline" | "deadlines" | "barrier" => (0, 0..=0),
        "lock-free" | "lock" | "lock-yield" => (0, 0..=1),
        _ => fail(2, &format!("there is no workload {workload:?}")),
    }
}

/// Says `why` and exits with `status`.
pub fn fail(status: i32, why: &str) -> ! {
    eprintln!("{why}");
    process::exit(status)
}

/// Says why this program cannot run the workload, and exits with status 3.
pub fn unsupported(why: &str) -> ! {
    fail(3, why)
}

/// Warms up from size `n`, then returns the median of five rounds in nanoseconds per operation.
pub fn measure(mut n: usize, ops_per_n: usize, mut round: impl FnMut(usize) -> Duration) -> f64 {
    let start = Instant::now();
    let mut took = round(n);
    while start.elapsed() < Duration::from_millis(500) {
        took = round(n);
    }
    while took < Duration::from_millis(50) {
        n *= 2;
        took = round(n);
    }
    let mut times = [(); 5].map(|()| round(n));
    times.sort();
    times[2].as_nanos() as f64 / (n * ops_per_n) as f64
}

/// Runs `switch` or `dive`, given `round(depth, dives, suspends per dive)`.
pub fn bare(peer: &str, round: impl Fn(usize, usize, usize) -> Duration) -> ! {
    let args = Args::from_env();
    let value = match args.workload.as_str() {
        "switch" => measure(16, 1, |n| round(args.arg, 1, n)),
        "dive" => measure(16, 1, |n| round(args.arg, n, 1)),
        _ => unsupported("it has no scheduler"),
    };
    args.report(peer, value)
}

/// Times a crowd of threads from the last one's arrival to the last one's finish.
#[derive(Default)]
pub struct Gate {
    arrived: AtomicUsize,
    finished: AtomicUsize,
    start: OnceLock<Instant>,
    took: OnceLock<Duration>,
}

impl Gate {
    /// Counts in one of so many `threads`.
    #[inline]
    pub fn arrive(&self, threads: usize) {
        if self.arrived.fetch_add(1, SeqCst) + 1 == threads {
            self.start.get_or_init(Instant::now);
        }
    }

    /// Whether all have arrived.
    #[inline]
    pub fn is_open(&self) -> bool {
        self.start.get().is_some()
    }

    /// Counts out one of so many `threads`.
    #[inline]
    pub fn finish(&self, threads: usize) {
        if self.finished.fetch_add(1, SeqCst) + 1 == threads {
            let start = self.start.get().expect("all have arrived");
            self.took.get_or_init(|| start.elapsed());
        }
    }

    /// The crowd's time, once all have finished.
    pub fn took(&self) -> Duration {
        *self.took.get().expect("all have finished")
    }
}

/// Runs `parked`. `start` spawns the threads, each of which adds one to the counter and parks, and
/// returns their handles. `settle` gives back free memory once all have counted themselves in.
pub fn parked<H>(
    threads: usize,
    start: impl FnOnce(&'static AtomicUsize) -> H,
    settle: impl FnOnce(),
) -> f64 {
    static ARRIVED: AtomicUsize = AtomicUsize::new(0);
    let before = footprint();
    let _handles = start(&ARRIVED);
    while ARRIVED.load(SeqCst) < threads {
        std::thread::sleep(Duration::from_millis(10));
    }
    settle();
    (footprint() - before) / threads as f64
}

/// The bytes of resident memory and of page tables.
fn footprint() -> f64 {
    let Ok(status) = std::fs::read_to_string("/proc/self/status") else {
        unsupported("memory is read from Linux's /proc")
    };
    let kib = |line: &str| {
        let value = (line.strip_prefix("VmRSS:")).or(line.strip_prefix("VmPTE:"))?;
        value.trim_end_matches("kB").trim().parse::<f64>().ok()
    };
    status.lines().filter_map(kib).sum::<f64>() * 1024.0
}
