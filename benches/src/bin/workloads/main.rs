//! The peers' workloads on pinproof, through its public interface with default settings.

mod bare;

use pinproof_benches::{
    harness::{self, Args, measure},
    programs,
    threads::{self, crowd, drive, locks},
};
use pinproof_runtime::{Config, Runtime, Thread};

fn main() {
    let args = Args::from_env();
    match args.workload.as_str() {
        "switch" | "dive" => harness::bare("pinproof", bare::round),
        _ => args.report("pinproof", scheduled(&args)),
    }
}

fn scheduled(args: &Args) -> f64 {
    let runtime = threads::start(Config::default().carriers(args.carriers));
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
        "parked" => threads::parked(runtime, arg, Runtime::trim),
        other => match programs::named(other) {
            Some(program) => drive(runtime, move || programs::measure(program)),
            None => harness::unsupported(&format!("{other} is run by `solo`")),
        },
    }
}
