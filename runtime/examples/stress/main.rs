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
    process::ExitCode,
    time::{Duration, Instant},
};

use rounds::Arena;

const SAMPLES: u32 = 10;
/// How far memory may end above its level after the first fifth of the run.
const SLACK: u64 = 2 << 20;

fn main() -> ExitCode {
    let length = Duration::from_secs(argument::count_of("seconds", 10).into());
    let (arena, start) = (Arena::new(), Instant::now());
    let (mut rounds, mut operations, mut samples) = (0, 0, Vec::new());
    for sample in 1..=SAMPLES {
        while start.elapsed() < length * sample / SAMPLES {
            operations += arena.play_round(rounds);
            rounds += 1;
        }
        arena.trim();
        samples.extend(footprint::footprint());
        let memory = samples
            .last()
            .map_or("unknown".into(), |bytes| format!("{} KiB", bytes >> 10));
        println!(
            "{:4} s: {rounds} rounds, {operations} checked operations, memory {memory}",
            start.elapsed().as_secs()
        );
    }
    println!("no count was wrong, and no wake-up was lost");
    match samples[..] {
        [_, settled, .., last] if last > settled + SLACK => {
            println!("memory grew by {} KiB", (last - settled) >> 10);
            return ExitCode::FAILURE;
        }
        [] => println!("this system does not report memory"),
        _ => println!("memory stayed flat"),
    }
    ExitCode::SUCCESS
}
