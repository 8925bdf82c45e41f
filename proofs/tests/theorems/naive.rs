//! Theorem 2: if the carrier owns a monitor, its thread must not unmount. This is why JDK 21 pins.
//!
//! `Policy::NAIVE` keeps the carrier as the owner, but lets the thread unmount. Each worker runs
//! `synchronized (m) { Thread.sleep(1); }`, and the monitor breaks in two ways:
//!
//! - A second worker is mounted on the carrier that the first has left. The monitor sees its owner
//!   entering again, and lets that worker in.
//! - The first worker wakes on another carrier. The monitor sees a stranger, and refuses its exit.
//!
//! Both come from comparing the owner with `monitor_id`, in `Ownership::entered` and
//! `Ownership::exited` (`runtime/src/sync/mod.rs`).

use pinproof_core::{Action, CarrierEffect, Finding, Outcome, Step};
use pinproof_proofs::{Check, Fault, Policy, Search, Verdict};

use crate::{claim, workers::workers};

const THEOREM: &str = "Theorem 2. A monitor that its carrier owns breaks if its holder unmounts.";

#[test]
fn a_second_thread_on_the_same_carrier_walks_in_under_loom() {
    a_second_thread_walks_in(1, 2, &Search::loom_unbounded());
}

#[test]
fn a_second_thread_on_the_same_carrier_walks_in_under_shuttle() {
    a_second_thread_walks_in(3, 6, &Search::shuttle(400));
}

#[test]
fn the_owner_wakes_on_another_carrier_and_cannot_exit_under_loom() {
    the_owner_cannot_exit(2, 1, &Search::loom_unbounded());
}

#[test]
fn the_owner_wakes_on_another_carrier_and_cannot_exit_under_shuttle() {
    the_owner_cannot_exit(3, 6, &Search::shuttle(400));
}

fn a_second_thread_walks_in(carriers: usize, threads: usize, search: &[Search]) {
    claim(THEOREM, "the next worker on that carrier walks in.");
    let check = Check::new(Policy::NAIVE).carriers(carriers).all();
    let outcome = check.run_threads(search, workers(threads));
    let finding = outcome.assert_found(Verdict::ExclusionBroken, None);

    // It fails for the reason claimed: the intruder is on the carrier that the holder left.
    let Some(Fault::TwoInside { other: holder, .. }) = &finding.fault else {
        panic!("the fault names who was inside");
    };
    let intrusion = finding.trace.last().unwrap();
    assert_eq!(intrusion.outcome, Some(Outcome::Succeeded));
    assert_ne!(&intrusion.thread, holder);
    assert_eq!(
        last_carrier(&finding.trace, &intrusion.thread),
        carrier_left_while_inside(finding, holder)
    );
}

fn the_owner_cannot_exit(carriers: usize, threads: usize, search: &[Search]) {
    claim(
        THEOREM,
        "a holder that wakes on another carrier cannot exit.",
    );
    let check = Check::new(Policy::NAIVE).carriers(carriers).all();
    let outcome = check.run_threads(search, workers(threads));
    let finding = outcome.assert_found(Verdict::Misuse, None);

    // It fails for the reason claimed: the holder exits on another carrier than it entered on.
    assert!(matches!(finding.fault, Some(Fault::WrongCarrier { .. })));
    let exit = finding.trace.last().unwrap();
    assert_eq!(exit.action, Action::Exit { object: "m".into() });
    assert_ne!(
        last_carrier(&finding.trace, &exit.thread),
        carrier_left_while_inside(finding, &exit.thread)
    );
}

/// The carrier on which `thread` entered the monitor, and from which its sleep then unmounted it.
fn carrier_left_while_inside(finding: &Finding, thread: &str) -> usize {
    let is_its_sleep = |step: &Step| step.thread == thread && step.action == Action::Sleep;
    let sleep = finding.trace.iter().position(is_its_sleep).unwrap();
    assert_eq!(finding.trace[sleep].effect, Some(CarrierEffect::Unmounted));

    let before = &finding.trace[..sleep];
    let entry = before.iter().rfind(|step| step.thread == thread).unwrap();
    assert_eq!(entry.outcome, Some(Outcome::Succeeded));
    last_carrier(before, thread)
}

/// The carrier that `thread` was last mounted on.
fn last_carrier(steps: &[Step], thread: &str) -> usize {
    let mount = |step: &Step| match step.action {
        Action::Mount { carrier } if step.thread == thread => Some(carrier),
        _ => None,
    };
    steps.iter().rev().find_map(mount).unwrap()
}
