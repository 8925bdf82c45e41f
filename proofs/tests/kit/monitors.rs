//! A user's monitor, in the three theorems and under a scenario.

use pinproof_proofs::{
    Cause, Verdict,
    kit::{Property::*, *},
    zoo::{Jep491, MonitorNaive, PinsCarrier, StackOnCarrier, UnlocksFirst},
};

#[test]
fn a_monitor_that_pins_passes_two_theorems_and_hangs_in_the_third() {
    let report = theorems::<PinsCarrier<_>>();
    assert_eq!(report.verdict(MonitorExcludes), Some(Verdict::Passed));
    assert_eq!(report.verdict(KnowsOwner), Some(Verdict::Passed));
    report.assert_fails(FreesCarriers, Verdict::Deadlock);
    let cause = report.finding(FreesCarriers).unwrap().cause;
    assert_eq!(cause, Some(Cause::CarriersExhausted));
}

#[test]
fn the_naive_monitor_fails_the_first_two() {
    let report = theorems::<MonitorNaive<_>>();
    assert_ne!(report.verdict(MonitorExcludes), Some(Verdict::Passed));
    report.assert_fails(KnowsOwner, Verdict::ExclusionBroken);
}

const BLOCKS_INSIDE: &str = "
    carriers 2
    monitor own[2]
    lock shared
    virtual background { shared.lock() sleep() shared.unlock() }
    virtual request[2] { synchronized (own[id]) { shared.lock() shared.unlock() } }";

#[test]
fn a_scenario_hangs_on_a_monitor_that_pins_and_on_no_other() {
    let pinned = Suite::lock::<PinsCarrier<_>>().under_scenario(BLOCKS_INSIDE);
    pinned.assert_found(Verdict::Deadlock, Some(Cause::CarriersExhausted));
    (Suite::lock::<Jep491<_>>().under_scenario(BLOCKS_INSIDE)).assert_passed();
}

#[test]
fn a_scenario_shows_a_monitor_that_lets_two_in() {
    let text = "carriers 1  monitor m  virtual worker[2] { synchronized (m) { sleep() } }";
    let outcome = Suite::lock::<StackOnCarrier<_>>().under_scenario(text);
    outcome.assert_found(Verdict::ExclusionBroken, None);
}

const HAND_OVER: &str = "
    monitor m
    int ready = 0
    virtual consumer { synchronized (m) { while (ready == 0) { m.wait() } } }
    virtual producer { synchronized (m) { ready = 1  m.notify() } }";

#[test]
fn a_scenario_waits_and_notifies_on_the_design() {
    (Suite::condition::<Jep491<_>>().under_scenario(HAND_OVER)).assert_passed();
    let lost = Suite::condition::<UnlocksFirst<_>>().under_scenario(HAND_OVER);
    assert_eq!(lost.verdict(), Verdict::Deadlock, "{lost}");
}

#[test]
fn a_notify_by_a_stranger_is_the_scenarios_misuse() {
    let text = "monitor m  virtual stranger { m.notify() }";
    let outcome = Suite::condition::<Jep491<_>>().under_scenario(text);
    outcome.assert_found(Verdict::Misuse, None);
}
