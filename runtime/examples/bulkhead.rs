//! Virtual threads are not pooled, so a pool's size no longer protects what they call. A semaphore
//! does: it lets a few requests at the database, and turns away those that would wait too long.
//!
//! `cargo run --release -p pinproof-runtime --example bulkhead`

use std::{
    error::Error,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use pinproof_runtime::{Config, Interrupted, Runtime, Semaphore, Thread, sync::Fairness};

const REQUESTS: i32 = 1000;
const QUERY: Duration = Duration::from_millis(20);
const PATIENCE: Duration = Duration::from_millis(500);

#[derive(Default)]
struct Database {
    queries: AtomicU32,
    most_at_once: AtomicU32,
}

impl Database {
    fn query(&self) -> Result<(), Interrupted> {
        let at_once = self.queries.fetch_add(1, Relaxed) + 1;
        self.most_at_once.fetch_max(at_once, Relaxed);
        let answered = Thread::sleep(QUERY);
        self.queries.fetch_sub(1, Relaxed);
        answered
    }
}

/// Returns false if the request was turned away.
fn handle(bulkhead: &Semaphore, database: &Database) -> Result<bool, Interrupted> {
    if !bulkhead.try_acquire_for(PATIENCE)? {
        return Ok(false);
    }
    let answered = database.query();
    bulkhead.release();
    answered.map(|()| true)
}

fn main() -> Result<(), Box<dyn Error>> {
    // SAFETY: the threads keep nothing of an OS thread, and lend nothing from their stacks.
    let runtime = unsafe { Runtime::new(Config::default()) }?;
    println!(
        "{REQUESTS} requests at once; a query takes {QUERY:?}, and a request waits {PATIENCE:?}"
    );
    for permits in [REQUESTS, 50, 10] {
        let bulkhead = Semaphore::with(Some("database"), Fairness::Fair, permits);
        let (database, start) = (Arc::new(Database::default()), Instant::now());
        let request = |_| {
            let (bulkhead, database) = (bulkhead.clone(), database.clone());
            runtime.spawn(move || handle(&bulkhead, &database))
        };
        let mut served = 0;
        for request in (0..REQUESTS).map(request).collect::<Vec<_>>() {
            served += i32::from(request.join()??);
        }
        println!(
            "{permits:4} permits: {:4} queries at once, {served:4} served, {:3} turned away, in {:.0?}",
            database.most_at_once.load(Relaxed),
            REQUESTS - served,
            start.elapsed(),
        );
    }
    Ok(())
}
