//! Would Netflix have hung if an unlock also woke a pinned waiter?
//!
//! Not in the way that it did, with the lock free. But the same program can still hang, whenever
//! the holder unmounts while it holds the lock.

use std::{sync::Arc, time::Duration};

use pinproof_proofs::{
    Cause, Check, Checker, Monitor, Outcome, Policy, Room, Search, Thread, Verdict,
    interchangeable,
    kit::Lock,
    zoo::{Barging, WakesPinned},
};

/// On JDK 21, a request for each carrier takes the lock inside `synchronized`, while a reporter and a
/// platform thread take it outside.
fn netflix<L: Lock<Checker>>(inside: fn(), carriers: usize, passes: &[Search]) -> Outcome {
    let check = Check::new(Policy::JDK21).carriers(carriers);
    check.run_threads(passes, move |runtime| {
        let shared = Arc::new((L::new(), Room::new("lock")));
        let report = move || {
            shared.0.lock();
            shared.1.visit(inside);
            shared.0.unlock();
        };
        let request = |index| {
            let report = report.clone();
            let request = runtime.builder().name(format!("request[{index}]"));
            request
                .spawn(|| Monitor::new().synchronized(report))
                .thread()
                .clone()
        };
        interchangeable(&Vec::from_iter((0..carriers).map(request)));
        runtime.builder().name("reporter").spawn(report.clone());
        runtime.builder().name("flusher").platform().spawn(report);
    })
}

fn both<L: Lock<Checker>>(inside: fn()) -> [Outcome; 2] {
    [
        netflix::<L>(inside, 2, &Search::loom(2)),
        netflix::<L>(inside, 4, &Search::shuttle(4_000)),
    ]
}

fn hangs(outcome: Outcome) {
    outcome.assert_found(Verdict::Deadlock, Some(Cause::CarriersExhausted));
}

#[test]
fn waking_only_the_head_hangs_though_no_holder_ever_unmounts() {
    both::<Barging<_>>(|| ()).into_iter().for_each(hangs);
}

#[test]
fn waking_a_pinned_waiter_too_removes_that_hang() {
    both::<WakesPinned<_>>(|| ())
        .iter()
        .for_each(Outcome::assert_passed);
}

#[test]
fn it_still_hangs_if_the_holder_unmounts() {
    let nap = || Thread::sleep(Duration::from_millis(1)).unwrap();
    both::<Barging<_>>(nap).into_iter().for_each(hangs);
    both::<WakesPinned<_>>(nap).into_iter().for_each(hangs);
}
