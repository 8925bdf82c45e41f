use std::collections::BTreeSet;

use pinproof_models::explorer::{self, Options, Reductions};
use pinproof_models::report::{CheckResult, Finding, Profile};
use pinproof_models::{Overrides, Program, Scenario};
use proptest::test_runner::{Config, RngSeed, TestRunner};

pub fn seeded() -> TestRunner {
    let mut config = Config {
        failure_persistence: None,
        ..Config::default()
    };
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(1);
    }
    TestRunner::new(config)
}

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

pub const SAFE: &str = "safe";
pub const MISUSE: &str = "misuse";
pub const FAILS: &str = "assertion-failed";
pub const CYCLE: &str = "deadlock/lock-cycle";
pub const EXHAUSTED: &str = "deadlock/carriers-exhausted";
pub const NEVER: &str = "deadlock/never-signalled";
pub const LOST: &str = "deadlock/wake-up-lost";
pub const SPINS: &str = "livelock/never-signalled";
pub const STARVES: &str = "livelock/carriers-exhausted";

/// Everything reachable in the scenario `text`, which the unreduced search must confirm.
#[track_caller]
pub fn verdicts(profile: Profile, text: &str) -> String {
    let [reduced, plain] = [Reductions::ALL, Reductions::NONE].map(|reductions| {
        reachable(&check(
            &program(text),
            profile,
            &Options {
                reductions,
                ..all()
            },
        ))
    });
    assert_eq!(reduced, plain, "{text}");
    reduced
}

/// Asserts the verdicts of a scenario in which each `‹with|without›` is first `with`, and then
/// `without`.
#[track_caller]
pub fn changes(profile: Profile, text: &str, with: &str, without: &str) {
    assert_ne!(with, without);
    for (text, expected) in sides(text).into_iter().zip([with, without]) {
        assert_eq!(verdicts(profile, &text), expected, "{profile}: {text}");
    }
}

/// `text` with the first side of each `‹with|without›`, and with the second.
pub fn sides(text: &str) -> [String; 2] {
    [0, 1].map(|side| {
        let parts = text.split(['‹', '›']).enumerate();
        let chosen = parts.map(|(position, part)| match part.rsplit_once('|') {
            Some((with, without)) if position % 2 == 1 => [with, without][side],
            _ => part,
        });
        chosen.collect()
    })
}

/// One test for each row: a name, a profile, a scenario for [`changes`], and its two verdicts.
macro_rules! each_changes {
    ($($name:ident: $profile:ident, $text:expr, $with:expr => $without:expr;)+) => {$(
        #[test]
        fn $name() {
            crate::support::changes(pinproof_models::report::Profile::$profile, $text, $with, $without);
        }
    )+};
}
pub(crate) use each_changes;
