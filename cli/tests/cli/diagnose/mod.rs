//! `pinproof diagnose`, on the real dumps in `tests/dumps`.

mod disguises;
mod files;
mod forms;
mod lookalikes;
mod pid;
mod pins;
mod progress;
mod services;
mod several;
mod verdicts;

use serde_json::Value;

use crate::{Ran, pinproof};

fn dump(name: &str) -> String {
    std::fs::read_to_string(format!("tests/dumps/{name}")).unwrap()
}

/// The plain dump `name`, as if taken in a later year.
fn later(name: &str) -> String {
    dump(name).replacen("\n20", "\n21", 1)
}

/// `files` are names in `tests/dumps`, or `-` for `input`.
fn diagnose(options: &str, files: &str, input: impl AsRef<[u8]>) -> Ran {
    let path = |it| {
        if it == "-" {
            "-".to_owned()
        } else {
            format!("tests/dumps/{it}")
        }
    };
    let paths: Vec<_> = files.split(' ').map(path).collect();
    pinproof(&format!("diagnose {options} {}", paths.join(" ")), input)
}

fn report(files: &str, input: impl AsRef<[u8]>) -> Value {
    let ran = diagnose("--format json --scenario", files, input);
    let report: Value =
        serde_json::from_str(&ran.out).unwrap_or_else(|_| panic!("{files}: {}", ran.err));
    let status = match report["verdict"].as_str().unwrap() {
        "deadlock" | "livelock" | "stalled" => 1,
        "inconclusive" => 3,
        _ => 0,
    };
    assert_eq!(
        (ran.status, &report["version"]),
        (status, &1.into()),
        "{files}"
    );
    report
}

/// The text report, on one line.
fn words(files: &str, input: &str) -> String {
    diagnose("", files, input)
        .out
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
}

#[track_caller]
fn assert_says(files: &str, input: &str, phrases: &[&str]) {
    let text = words(files, input);
    phrases
        .iter()
        .for_each(|it| assert!(text.contains(it), "no {it:?} in: {text}"));
}

/// "deadlock lock-cycle certain", or with no cause "healthy likely".
fn answer(report: &Value) -> String {
    let words = ["verdict", "cause", "confidence"].map(|it| report[it].as_str());
    words.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

/// The answer is `expected`, the scenario is valid, and that of a hang fails in the same way.
#[track_caller]
fn assert_answer(files: &str, input: &str, expected: &str) {
    let report = report(files, input);
    assert_eq!(answer(&report), expected, "{files}: {}", report["summary"]);
    assert_eq!(
        report["settle"].is_null(),
        report["confidence"] == "certain",
        "{files}"
    );

    let is_deadlock = !report["cause"].is_null();
    let Some(scenario) = report["scenario"].as_str() else {
        return assert!(!is_deadlock && report["no_scenario"].is_string(), "{files}");
    };
    let (_, command) = scenario
        .lines()
        .nth(2)
        .unwrap()
        .split_once("pinproof ")
        .unwrap();
    let checked = pinproof(&(command.replace("FILE", "-") + " --format json"), scenario);
    let result = &checked.report().results[0];
    if is_deadlock {
        let found = (
            Some(result.verdict.name()),
            result.cause.map(|it| it.name()),
        );
        assert_eq!(
            found,
            (report["verdict"].as_str(), report["cause"].as_str()),
            "{scenario}"
        );
    } else if report["verdict"] == "stalled" {
        assert_eq!(checked.status, 1, "{scenario}");
    }
}
