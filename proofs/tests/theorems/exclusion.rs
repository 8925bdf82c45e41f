//! Theorem 1: a monitor lets in one thread at a time, under the rules of either JDK.
//!
//! Each worker runs `synchronized (m) { Thread.sleep(1); }`.
//!
//! - On JDK 21 the *carrier* owns the monitor. That is sound because the worker is pinned: it keeps
//!   its carrier while it sleeps.
//! - Since JEP 491 the *virtual thread* owns it, so the worker can unmount, and wake on any carrier.
//!
//! A pass also means that every worker ended, and that each saw what the one before it wrote.

use std::sync::atomic::Ordering::Release;

use pinproof_proofs::{Check, Outcome, Policy, Sabotage, Search, Verdict};

use crate::{
    claim,
    workers::{MOVED_INSIDE, workers},
};

const THEOREM: &str = "Theorem 1. A monitor excludes, on JDK 21 and on JDK 25.";

#[test]
fn carrier_owns_and_pins_in_every_execution_of_two_threads() {
    claim(THEOREM, "on JDK 21, no execution has 2 workers inside.");
    excludes(Policy::JDK21, 2, 2, &Search::loom_unbounded());
}

#[test]
fn thread_owns_and_unmounts_in_every_execution_of_two_threads() {
    claim(THEOREM, "on JDK 25, no execution has 2 workers inside.");
    excludes(Policy::JDK25, 2, 2, &Search::loom_unbounded());
}

#[test]
fn carrier_owns_and_pins_with_three_threads_and_three_preemptions() {
    claim(THEOREM, "on JDK 21, 3 workers take turns.");
    excludes(Policy::JDK21, 2, 3, &Search::loom(3));
}

#[test]
fn thread_owns_and_unmounts_with_three_threads_and_three_preemptions() {
    claim(THEOREM, "on JDK 25, 3 workers take turns.");
    excludes(Policy::JDK25, 2, 3, &Search::loom(3));
}

#[test]
fn both_hold_in_a_sample_of_eight_threads_on_four_carriers() {
    claim(THEOREM, "on JDK 21, and then on 25, 8 workers take turns.");
    for policy in [Policy::JDK21, Policy::JDK25] {
        excludes(policy, 4, 8, &Search::shuttle(4_000));
    }
}

/// Shows that the checks above can fail. So does the second theorem, which breaks exclusion itself.
#[test]
fn an_exit_that_does_not_release_is_caught() {
    claim(
        THEOREM,
        "a monitor whose exit is `Relaxed` fails the check.",
    );
    for policy in [Policy::JDK21, Policy::JDK25] {
        let relaxed_exit = Sabotage::Relax("monitor/mod.rs", Release);
        // SAFETY: no `unsafe` code relies on a monitor.
        let check = unsafe { Check::new(policy).sabotage(relaxed_exit) };
        let outcome = check.run_threads(&Search::loom(3), workers(2));
        outcome.assert_found(Verdict::DataRace, None);
    }
}

fn excludes(policy: Policy, carriers: usize, threads: usize, search: &[Search]) {
    // SAFETY: no worker lends a pointer into its stack.
    let check = unsafe { Check::new(policy).carriers(carriers).eager_freeze() };
    let outcome = check.run_threads(search, workers(threads));
    outcome.assert_passed();

    // The search reached the hard cases: a worker had to wait, and one that was not pinned moved.
    assert!(outcome.witnessed(Outcome::CONTENDED) > 0);
    assert_eq!(outcome.witnessed(MOVED_INSIDE) > 0, !policy.monitors_pin);
}
