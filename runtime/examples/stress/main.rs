//! Every primitive at once on real threads, with eager freezing. It fails on a wrong count, on a
//! lost wake-up, and if memory grows.
//!
//! `cargo run --release -p pinproof-runtime --example stress [SECONDS]`

#[path = "../common/argument.rs"]
mod argument;
#[path = "../common/footprint.rs"]
mod footprint;
mod rounds;

use std::{
    alloc::System,
    process::ExitCode,
    time::{Duration, Instant},
};

use cap::Cap;
use rounds::Arena;

#[global_allocator]
static HEAP: Cap<System> = Cap::new(System, usize::MAX);

const SAMPLES: u32 = 10;

fn main() -> ExitCode {
    let length = Duration::from_secs(argument::count_of("seconds", 10).into());
    let (arena, start) = (Arena::new(), Instant::now());
    let (mut rounds, mut operations) = (0, 0);
    let (mut heap, mut process) = (Vec::new(), Vec::new());
    for sample in 1..=SAMPLES {
        while start.elapsed() < length * sample / SAMPLES {
            operations += arena.play_round(rounds);
            rounds += 1;
        }
        arena.trim();
        let (allocated, footprint) = (
            HEAP.allocated() as u64 >> 10,
            footprint::footprint().map(|it| it >> 10),
        );
        heap.push(allocated);
        process.extend(footprint);
        println!(
            "{:4} s: {rounds} rounds, {operations} checked operations, live heap {allocated} KiB{}",
            start.elapsed().as_secs(),
            footprint.map_or(String::new(), |kib| format!(", process {kib} KiB")),
        );
    }
    println!("no count was wrong, and no wake-up was lost");
    // The first has room for more spare carriers, and the second for the allocator's caches too.
    // Only the second would show a leak of stacks.
    match is_flat("the live heap", &heap, 128) & is_flat("the process", &process, 2048) {
        true => ExitCode::SUCCESS,
        false => ExitCode::FAILURE,
    }
}

/// Whether `samples` end within `slack` KiB of their level after the first fifth of the run.
fn is_flat(what: &str, samples: &[u64], slack: u64) -> bool {
    let [_, settled, .., last] = *samples else {
        println!("this system does not tell the size of {what}");
        return true;
    };
    let growth = last.saturating_sub(settled);
    let verdict = if growth <= slack { "flat" } else { "A LEAK" };
    println!("{what} grew by {growth} KiB after the first fifth, and may by {slack}: {verdict}");
    growth <= slack
}
