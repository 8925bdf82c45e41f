//! Theorem 2. If the carrier owns a monitor and the thread unmounts all the same, the monitor breaks
//! in two ways. This is why JDK 21 pins.

use pinproof_models::report::{Action, CarrierEffect, Finding, Outcome};
use pinproof_proofs::{Check, Fault, Policy, Search, Verdict};

use crate::workers::workers;

/// The carriers that `thread` was mounted on, in order.
fn carriers_of(finding: &Finding, thread: &str) -> Vec<usize> {
    let own = finding.trace.iter().filter(|step| step.thread == thread);
    let mounts = own.filter_map(|step| match step.action {
        Action::Mount { carrier } => Some(carrier),
        _ => None,
    });
    mounts.collect()
}

/// The carrier that `thread` entered the monitor on, having checked that it then unmounted inside.
fn entered_and_unmounted(finding: &Finding, thread: &str) -> usize {
    let own = finding.trace.iter().filter(|step| step.thread == thread);
    let mut before_sleep: Vec<_> = own
        .clone()
        .take_while(|step| step.action != Action::Sleep)
        .collect();
    let sleep = own.clone().nth(before_sleep.len()).expect("it slept");
    assert_eq!(sleep.effect, Some(CarrierEffect::Unmounted));
    assert_eq!(
        before_sleep.pop().unwrap().outcome,
        Some(Outcome::Succeeded)
    );
    let mounts = before_sleep
        .iter()
        .filter(|step| matches!(step.action, Action::Mount { .. }));
    carriers_of(finding, thread)[mounts.count() - 1]
}

fn a_second_thread_walks_in(carriers: usize, threads: usize, passes: &[Search]) {
    let check = Check::new(Policy::NAIVE).carriers(carriers).all();
    let outcome = check.run_threads(passes, workers(threads));
    let finding = outcome.assert_found(Verdict::ExclusionBroken, None);

    let Some(Fault::TwoInside { other: owner, .. }) = &finding.fault else {
        panic!("the fault names who was inside");
    };
    let walk_in = finding.trace.last().unwrap();
    assert_eq!(walk_in.outcome, Some(Outcome::Succeeded));
    assert_ne!(&walk_in.thread, owner);
    let shared_carrier = entered_and_unmounted(finding, owner);
    assert_eq!(
        carriers_of(finding, &walk_in.thread).last(),
        Some(&shared_carrier)
    );
}

fn the_owner_cannot_exit(carriers: usize, threads: usize, passes: &[Search]) {
    let check = Check::new(Policy::NAIVE).carriers(carriers).all();
    let outcome = check.run_threads(passes, workers(threads));
    let finding = outcome.assert_found(Verdict::Misuse, None);

    assert!(matches!(finding.fault, Some(Fault::WrongCarrier { .. })));
    let exit = finding.trace.last().unwrap();
    assert_eq!(exit.action, Action::Exit { object: "m".into() });
    let owner = &exit.thread;
    let entered_on = entered_and_unmounted(finding, owner);
    assert_ne!(carriers_of(finding, owner).last(), Some(&entered_on));
}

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
