//! A million threads sleep at once, in a few hundred bytes each.
//!
//! `cargo run --release -p pinproof-runtime --example sleepers [THREADS]`

#[path = "common/argument.rs"]
mod argument;
#[path = "common/footprint.rs"]
mod footprint;

use std::{
    error::Error,
    time::{Duration, Instant},
};

use footprint::footprint;
use pinproof_runtime::{Config, Runtime, Thread};

fn main() -> Result<(), Box<dyn Error>> {
    let threads = argument::count_of("threads", 1_000_000);
    // Long enough for the last to fall asleep before the first wakes.
    let nap = Duration::from_secs((threads / 100_000).max(1).into());
    // SAFETY: the threads keep nothing of an OS thread, and lend nothing from their stacks.
    let runtime = unsafe { Runtime::new(Config::default()) }?;

    let (start, before) = (Instant::now(), footprint());
    let sleepers: Vec<_> = (0..threads)
        .map(|_| runtime.spawn(move || Thread::sleep(nap)))
        .collect();
    println!(
        "{threads} threads started in {:.2?}; each sleeps {nap:?}",
        start.elapsed()
    );

    // Nothing asks for this: the runtime freezes the threads that stay asleep.
    for second in (1..nap.as_secs()).map(Duration::from_secs) {
        if let Some(wait) = second.checked_sub(start.elapsed()) {
            Thread::sleep(wait)?;
            if let Some((before, now)) = before.zip(footprint()) {
                let each = now.saturating_sub(before) / u64::from(threads);
                println!(
                    "after {second:?}: {} MiB, or {each} bytes a thread",
                    now >> 20
                );
            }
        }
    }

    for sleeper in sleepers {
        sleeper.join()??;
    }
    println!("all woke and ended after {:.3?}", start.elapsed());
    Ok(())
}
