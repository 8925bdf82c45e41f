//! Scenarios on the runtime, held against the explorer.

mod catalogue;
mod engines;
mod in_step;
mod live;
mod properties;
mod random;
mod tally;

use std::{collections::BTreeSet, num::NonZeroUsize};

use pinproof_models::{
    Overrides, Program, Scenario, explorer,
    report::{Cause, CheckResult, Finding, Profile, Verdict},
};

type Kinds = BTreeSet<(Verdict, Option<Cause>)>;

fn program(text: &str) -> Program {
    let scenario = Scenario::parse("test.pin", text).unwrap();
    scenario.program(&Overrides::default()).unwrap()
}

fn kinds(result: &CheckResult) -> Kinds {
    kinds_of(&result.findings)
}

fn kinds_of(findings: &[Finding]) -> Kinds {
    findings.iter().map(|it| (it.verdict, it.cause)).collect()
}

/// Every failure that the model can reach.
fn explore(program: &Program, profile: Profile) -> CheckResult {
    let options = explorer::Options {
        all: true,
        max_states: Some(200_000),
        workers: Some(NonZeroUsize::MIN),
        ..Default::default()
    };
    explorer::check(program, profile, &options)
}

/// The runtime cannot show a livelock, and does not have JDK 21's defect.
fn shows_on_runtime(&(verdict, cause): &(Verdict, Option<Cause>)) -> bool {
    verdict != Verdict::Livelock && cause != Some(Cause::WakeUpLost)
}
