use std::collections::BTreeSet;

use pinproof_models::explorer::{self, Options};
use pinproof_models::report::{CheckResult, Finding, Profile};
use pinproof_models::{Overrides, Program, Scenario};

pub fn program(text: &str) -> Program {
    let scenario = Scenario::parse("test.pin", text).unwrap();
    scenario.program(&Overrides::default()).unwrap()
}

pub fn all() -> Options<'static> {
    Options {
        all: true,
        ..Options::default()
    }
}

/// Checks `program`, and replays each finding on the unreduced machine.
pub fn check(program: &Program, profile: Profile, options: &Options<'_>) -> CheckResult {
    let result = explorer::check(program, profile, options);
    for finding in &result.findings {
        match explorer::replay(program, &result, finding) {
            Ok(replayed) => assert_eq!(replayed.trace, finding.trace),
            Err(mismatch) => panic!("{mismatch}\n{finding:#?}"),
        }
    }
    result
}

pub fn label(finding: &Finding) -> String {
    match finding.cause {
        Some(cause) => format!("{}/{cause}", finding.verdict),
        None => finding.verdict.to_string(),
    }
}

/// Every verdict and cause of `result`, spelled as in `expected.tsv`.
pub fn reachable(result: &CheckResult) -> String {
    let labels: BTreeSet<_> = result.findings.iter().map(label).collect();
    match labels.is_empty() {
        true => result.verdict.to_string(),
        false => Vec::from_iter(labels).join(","),
    }
}
