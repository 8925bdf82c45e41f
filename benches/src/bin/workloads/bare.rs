//! The workloads of a continuation with no scheduler.

use std::time::{Duration, Instant};

use pinproof_benches::frames::descend;
use pinproof_runtime::continuation::{Continuation, Suspender};

/// Goes `depth` frames down, `dives` times, and there `suspends` so many times.
pub fn round(depth: usize, dives: usize, suspends: usize) -> Duration {
    let body = move |suspender: &Suspender<(), ()>, ()| {
        for _ in 0..dives {
            let reached = descend(&mut || suspender.suspend(()), depth, suspends);
            assert_eq!(reached, depth);
        }
    };
    // SAFETY: the body uses no thread-local, and lends nothing from its stack.
    let mut continuation = unsafe { Continuation::new(body) }.expect("there is room for a stack");
    let (began, mut seen) = (Instant::now(), 0);
    while continuation.resume(()).is_some() {
        seen += 1;
    }
    let took = began.elapsed();
    assert_eq!(seen, dives * suspends);
    took
}
