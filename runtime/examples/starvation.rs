//! There are no time slices, so threads that only compute keep every other thread waiting. No
//! pinned event shows it, because nothing blocks. A yield, or a platform thread, cures it.
//!
//! `cargo run --release -p pinproof-runtime --example starvation`

use std::{
    error::Error,
    time::{Duration, Instant},
};

use pinproof_runtime::{Config, Latch, Runtime, Thread};

const CARRIERS: u32 = 2;
const WORK: Duration = Duration::from_secs(1);
const NAP: Duration = Duration::from_millis(10);

#[derive(Clone, Copy, PartialEq)]
enum Cure {
    None,
    Yield,
    PlatformThreads,
}

/// How long a short request takes while a thread for each carrier computes.
fn request_time(runtime: &Runtime, cure: Cure) -> Result<Duration, Box<dyn Error>> {
    let computing = Latch::new(CARRIERS);
    let hog = |_| {
        let builder = match cure {
            Cure::PlatformThreads => runtime.builder().platform(),
            Cure::None | Cure::Yield => runtime.builder(),
        };
        let computing = computing.clone();
        builder.spawn(move || {
            let start = Instant::now();
            computing.count_down();
            while start.elapsed() < WORK {
                if cure == Cure::Yield {
                    Thread::yield_now();
                }
            }
        })
    };
    let hogs: Vec<_> = (0..CARRIERS).map(hog).collect();
    computing.wait()?;
    let start = Instant::now();
    runtime.spawn(|| Thread::sleep(NAP)).join()??;
    let took = start.elapsed();
    hogs.into_iter().try_for_each(|hog| hog.join())?;
    Ok(took)
}

fn main() -> Result<(), Box<dyn Error>> {
    // SAFETY: the threads keep nothing of an OS thread, and lend nothing from their stacks.
    let runtime = unsafe { Runtime::new(Config::default().carriers(CARRIERS as usize)) }?;
    println!(
        "{CARRIERS} threads compute for {WORK:?} on {CARRIERS} carriers. A request that sleeps {NAP:?} takes:"
    );
    for (cure, when) in [
        (Cure::None, "if they never yield"),
        (Cure::Yield, "if they yield as they go"),
        (Cure::PlatformThreads, "if they are platform threads"),
    ] {
        println!("{:6} ms {when}", request_time(&runtime, cure)?.as_millis());
    }
    println!("pinned events: {}", runtime.pinned_events().len());
    Ok(())
}
