//! What a reader is told about a result.

mod remedies;
mod rust;
mod stories;

use pinproof_models::{
    Overrides, Scenario, catalogue,
    explorer::{self, Options},
    report::{CheckResult, Profile, Report, Source},
};

fn example(name: &str) -> &'static str {
    catalogue::find(name).unwrap().text
}

fn check(text: &str, profile: Profile, options: &Options) -> CheckResult {
    let program = Scenario::parse("test.pin", text)
        .unwrap()
        .program(&Overrides::default());
    explorer::check(&program.unwrap(), profile, options)
}

fn report(text: &str, result: CheckResult) -> Report {
    Report::new(
        Some(Source {
            name: "test.pin".into(),
            text: text.into(),
        }),
        vec![result],
    )
}

/// The text of `report`, with each run of white space as one blank.
fn words(report: &Report) -> String {
    report
        .to_string()
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
}

#[track_caller]
fn assert_says(report: &Report, phrases: &[&str]) {
    for phrase in phrases {
        assert!(
            words(report).contains(phrase),
            "no {phrase:?} in:\n{report}"
        );
    }
}
