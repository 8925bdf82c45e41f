//! The peers' ten workloads on pinproof, through its public interface with default settings.

mod bare;
mod threads;

use pinproof_benches::harness::{self, Args, measure};
use pinproof_runtime::{Config, Runtime, Thread};
use threads::{crowd, drive, locks};

fn main() {
    let args = Args::from_env();
    match args.workload.as_str() {
        "switch" | "dive" => harness::bare("pinproof", bare::round),
        _ => args.report("pinproof", scheduled(&args)),
    }
}

fn scheduled(args: &Args) -> f64 {
    // SAFETY: no workload uses a thread-local, or lends anything from its stack.
    let runtime = unsafe { Runtime::new(Config::default().carriers(args.carriers)) };
    // Never dropped, which would wait for a million parked threads to unwind.
    let runtime = &*Box::leak(Box::new(runtime.expect("the runtime starts")));
    let arg = args.arg;
    match args.workload.as_str() {
        "yield" | "yield-many" => measure(16, arg, |n| {
            let yields = move || (0..n).for_each(|_| Thread::yield_now());
            drive(runtime, move || crowd(arg, yields))
        }),
        "pingpong" => measure(16, 2, |n| drive(runtime, move || threads::pingpong(n))),
        "spawn" => measure(1, arg, |n| drive(runtime, move || threads::spawn(arg, n))),
        "lock-free" => locks(runtime, 1, arg, || ()),
        "lock" => locks(runtime, 1000, arg, || ()),
        "lock-yield" => locks(runtime, 1000, arg, Thread::yield_now),
        "parked" => threads::parked(runtime, arg),
        other => harness::fail(2, &format!("there is no workload {other:?}")),
    }
}
