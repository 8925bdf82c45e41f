//! A million threads sleep at once, in a few hundred bytes each.
//!
//! `cargo run --release -p pinproof-runtime --example sleepers [THREADS]`

#[path = "common/argument.rs"]
mod argument;
#[path = "common/footprint.rs"]
mod footprint;

use std::{
    error::Error,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    time::{Duration, Instant},
};

use footprint::footprint;
use pinproof_runtime::{Config, Interrupted, Runtime, Thread};

static ASLEEP: AtomicU64 = AtomicU64::new(0);

fn sleep(nap: Duration) -> Result<(), Interrupted> {
    ASLEEP.fetch_add(1, Relaxed);
    Thread::sleep(nap)
}

fn main() -> Result<(), Box<dyn Error>> {
    let threads = argument::count_of("threads", 1_000_000);
    // Time for the last to fall asleep, and be frozen, before the first wakes.
    let nap = Duration::from_secs((threads / 50_000).max(1).into());
    // By default they would keep their pages for 30 s, unless memory is short.
    let config = Config::default().freeze_after(Duration::from_secs(1));
    // SAFETY: the threads keep nothing of an OS thread, and lend nothing from their stacks.
    let runtime = unsafe { Runtime::new(config) }?;

    let (start, before) = (Instant::now(), footprint());
    let sleepers: Vec<_> = (0..threads)
        .map(|_| runtime.spawn(move || sleep(nap)))
        .collect();
    println!(
        "{threads} threads started in {:.2?}; each sleeps {nap:?}",
        start.elapsed()
    );

    // Meanwhile the runtime freezes the threads that stay asleep.
    for second in (1..nap.as_secs()).step_by(2).map(Duration::from_secs) {
        if let Some(wait) = second.checked_sub(start.elapsed()) {
            Thread::sleep(wait)?;
            if let Some((before, now)) = before.zip(footprint()) {
                let each = now.saturating_sub(before) / u64::from(threads);
                let asleep = ASLEEP.load(Relaxed);
                println!(
                    "after {second:?}: {asleep} asleep, {} MiB, or {each} bytes a thread",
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
