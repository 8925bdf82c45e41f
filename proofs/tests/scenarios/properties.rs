//! What must hold of every program. Each takes what it compares as arguments, so that a broken twin
//! is the same code on a false premise.

use pinproof_models::{
    Overrides, Program, Scenario,
    program::Action,
    report::{Cause, CheckResult, Finding, OnRuntime, Profile, Step, Verdict},
};
use pinproof_proofs::scenario;

use crate::{kinds, kinds_of};

/// The error says how it is broken.
pub type Holds<T = ()> = Result<T, String>;

fn unless(is_broken: bool, how: impl FnOnce() -> String) -> Holds {
    if is_broken { Err(how()) } else { Ok(()) }
}

pub fn excludes(findings: &[Finding]) -> Holds {
    let breaks = |it: &Finding| it.verdict == Verdict::ExclusionBroken;
    unless(findings.iter().any(breaks), || "exclusion is broken".into())
}

pub fn has_carriers_enough(findings: &[Finding]) -> Holds {
    let runs_out = |it: &Finding| it.cause == Some(Cause::CarriersExhausted);
    unless(findings.iter().any(runs_out), || "carriers run out".into())
}

/// Whether it has a native frame, a class initialiser or a `while`.
pub fn can_hold_carriers_on_25(program: &Program) -> bool {
    let holds = |action: &Action| {
        matches!(
            action,
            Action::Native(..) | Action::Init(_) | Action::While(..)
        )
    };
    program.statements().any(|it| holds(&it.action))
}

pub fn is_path_of_model(program: &Program, profile: Profile, trace: &[Step]) -> Holds {
    let followed = scenario::follow_on_model(program, profile, false, trace);
    (followed.map(drop)).map_err(|mismatch| format!("the model cannot follow: {mismatch}"))
}

/// A search that was cut short has not seen all that the model can do.
pub fn are_reachable(findings: &[Finding], model: &CheckResult) -> Holds {
    let (found, reachable) = (kinds_of(findings), kinds(model));
    unless(
        model.coverage.complete && !found.is_subset(&reachable),
        || format!("the model cannot reach {found:?}, only {reachable:?}"),
    )
}

/// The runtime has the policy of `result`.
pub fn replays(program: &Program, result: &CheckResult, finding: &Finding) -> Holds<OnRuntime> {
    match scenario::confirm(program, result, finding) {
        Some(outcome @ (OnRuntime::Confirmed | OnRuntime::Followed)) => Ok(outcome),
        Some(OnRuntime::Differs) | None => {
            let mismatch = scenario::replay(program, result, finding).unwrap_err();
            Err(format!("the runtime cannot follow: {mismatch}"))
        }
    }
}

pub fn parses_to(printed: &str, program: &Program) -> Holds {
    let parsed = Scenario::parse("printed.pin", printed)
        .and_then(|it| it.program(&Overrides::default()))
        .map_err(|error| error.to_string())?;
    unless(
        parsed.without_source() != program.clone().without_source(),
        || format!("it prints as another program:\n{printed}"),
    )
}
