//! Theorem 1. A monitor excludes when the carrier owns it and the thread pins (JDK 21), and when the
//! virtual thread owns it and unmounts (JEP 491).
//!
//! A pass also means that every worker ended, and that each saw what the one before it wrote.

use std::sync::atomic::Ordering::Release;

use pinproof_proofs::{Check, Outcome, Policy, Sabotage, Search, Verdict};

use crate::workers::{MOVED_INSIDE, workers};

fn prove(policy: Policy, carriers: usize, threads: usize, passes: &[Search]) {
    // SAFETY: no worker lends a pointer into its stack.
    let check = unsafe { Check::new(policy).carriers(carriers).eager_freeze() };
    let outcome = check.run_threads(passes, workers(threads));
    outcome.assert_passed();
    assert!(outcome.witnessed(Outcome::CONTENDED) > 0);
    assert_eq!(outcome.witnessed(MOVED_INSIDE) > 0, !policy.monitors_pin);
}

#[test]
fn carrier_owns_and_pins_in_every_execution_of_two_threads() {
    prove(Policy::JDK21, 2, 2, &Search::loom_unbounded());
}

#[test]
fn thread_owns_and_unmounts_in_every_execution_of_two_threads() {
    prove(Policy::JDK25, 2, 2, &Search::loom_unbounded());
}

#[test]
fn carrier_owns_and_pins_with_three_threads_and_three_preemptions() {
    prove(Policy::JDK21, 2, 3, &Search::loom(3));
}

#[test]
fn thread_owns_and_unmounts_with_three_threads_and_three_preemptions() {
    prove(Policy::JDK25, 2, 3, &Search::loom(3));
}

#[test]
fn both_hold_in_a_sample_of_eight_threads_on_four_carriers() {
    for policy in [Policy::JDK21, Policy::JDK25] {
        prove(policy, 4, 8, &Search::shuttle(4_000));
    }
}

/// One twin. The other, which breaks exclusion itself, is the second theorem.
#[test]
fn an_exit_that_does_not_release_is_caught() {
    for policy in [Policy::JDK21, Policy::JDK25] {
        // SAFETY: no `unsafe` code relies on a monitor.
        let check =
            unsafe { Check::new(policy).sabotage(Sabotage::Relax("monitor/mod.rs", Release)) };
        (check.run_threads(&Search::loom(3), workers(2))).assert_found(Verdict::DataRace, None);
    }
}
