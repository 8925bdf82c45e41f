//! What a profile is, and why it gives another verdict than its neighbour.

use pinproof_core::{
    analysis::{Culprits, World},
    policy::MonitorOwner,
};

use crate::{
    CarrierEffect, Cause, CheckResult, Finding, PinReason, Profile, Report, Summary, phrase::list,
};

pub fn rules(profile: Profile) -> &'static str {
    let policy = profile.policy();
    match (policy.monitor_owner, policy.monitors_pin) {
        (_, true) => {
            "A virtual thread runs on a carrier, one of a few OS threads. In this JDK the carrier owns a monitor, so a \
             thread that blocks inside synchronized cannot leave its carrier: it is pinned."
        }
        (MonitorOwner::Thread, false) => {
            "Since JDK 24 (JEP 491) the virtual thread itself owns a monitor, so it leaves its carrier when it blocks \
             inside synchronized. Native frames and class initialisers still pin."
        }
        (MonitorOwner::Carrier, false) => {
            "naive is not a JDK. It is the shortcut that none could ship: a blocked thread leaves its carrier, but the \
             carrier still owns the monitor. The next thread on that carrier passes for the owner, and the first may \
             come back on another. That is why JDK 21 pins."
        }
    }
}

pub fn of(report: &Report, result: &CheckResult) -> String {
    let rules = rules(result.profile);
    let is_cured = result.findings.is_empty()
        && result.coverage.limit.is_none()
        && !result.profile.policy().monitors_pin;
    let neighbours = report
        .results
        .iter()
        .filter(|it| is_cured && it.size_in_words() == result.size_in_words());
    let mut hangs = neighbours.filter_map(|it| {
        Some((
            it.profile,
            it.findings.iter().find(|it| monitors_pin_in(it))?,
        ))
    });
    let Some((profile, hang)) = hangs.next() else {
        return rules.into();
    };
    let Culprits {
        threads, monitors, ..
    } = Culprits::of(hang);
    format!(
        "{rules} That is why the hang of {profile} is gone here: {} no longer keeps a carrier while it is blocked at {}.",
        list(threads),
        list(monitors),
    )
}

fn monitors_pin_in(finding: &Finding) -> bool {
    let pin = Some(CarrierEffect::Pinned(PinReason::Monitor));
    finding.cause == Some(Cause::CarriersExhausted)
        && World::at_end(finding)
            .threads
            .values()
            .any(|it| it.effect == pin)
}
