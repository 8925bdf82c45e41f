//! The three engines, and replay from each on the model and on the runtime.

use pinproof_models::{
    catalogue::EXAMPLES,
    report::{Cause, CheckResult, Finding, Limit, Report, Verdict},
};

use crate::{example, pinproof};

fn failures(report: &Report) -> Vec<(Verdict, Option<Cause>)> {
    let findings = report.results.iter().flat_map(|it| &it.findings);
    findings.map(|it| (it.verdict, it.cause)).collect()
}

/// Checks, and sees that whatever is found replays both ways.
fn check_and_replay(name: &str, flags: &str) -> Vec<CheckResult> {
    let saved = pinproof(&format!("check - --format json {flags}"), example(name));
    for engine in ["states", "shuttle"] {
        let replayed = pinproof(
            &format!("replay - --format json --engine {engine}"),
            &saved.out,
        );
        let context = format!("{name} {flags}, replayed by {engine}: {}", replayed.err);
        assert_ne!(replayed.status, 2, "{context}");
        assert_eq!(
            failures(&replayed.report()),
            failures(&saved.report()),
            "{context}"
        );
    }
    saved.report().results
}

#[test]
fn every_finding_of_the_catalogue_replays_from_its_file() {
    let mut found_on_the_runtime = 0;
    for example in EXAMPLES {
        let models = check_and_replay(example.name, "--all");
        for model in models
            .iter()
            .filter(|it| it.findings.iter().any(Finding::shows_on_runtime))
        {
            for engine in ["shuttle", "loom"] {
                let flags = format!("--engine {engine} --profile {}", model.profile);
                found_on_the_runtime += check_and_replay(example.name, &flags)[0].findings.len();
            }
        }
    }
    assert!(found_on_the_runtime > 80, "{found_on_the_runtime}");
}

#[test]
fn a_search_of_the_runtime_passes_and_says_what_it_covered() {
    let scenario = "expect jdk25 safe\nvirtual t { sleep() }";
    for (engine, covered) in [
        ("loom", "all that loom tries"),
        ("shuttle", "a random sample"),
    ] {
        let ran = pinproof(
            &format!("check - --profile jdk25 --engine {engine}"),
            scenario,
        );
        assert_eq!(ran.status, 0);
        for words in ["passed on jdk25", "not proof", covered, "as expected"] {
            assert!(ran.out.contains(words), "{}", ran.out);
        }
    }
}

#[test]
fn too_many_threads_for_loom_names_the_engine_to_try() {
    let ran = pinproof("check - --engine loom --carriers 6", example("netflix"));
    assert_eq!(ran.status, 3);
    assert!(
        ran.out
            .split_whitespace()
            .collect::<String>()
            .contains("try--engineshuttle"),
        "{}",
        ran.out
    );
}

#[test]
fn a_timeout_stops_the_runtime_engines_too() {
    for engine in ["loom", "shuttle"] {
        let flags =
            format!("check - --profile jdk25 --engine {engine} --timeout 1e-9 --format json");
        let ran = pinproof(&flags, example("netflix"));
        assert_eq!(
            (ran.status, &ran.report().results[0].coverage.limit),
            (3, &Some(Limit::Time))
        );
    }
}

#[test]
fn the_runtime_does_not_claim_to_have_shown_a_livelock() {
    let saved = pinproof(
        "check - --profile jdk25 --format json",
        example("busy-wait"),
    )
    .out;
    assert!(
        pinproof("replay - --engine shuttle", &saved)
            .out
            .contains("the runtime takes the steps")
    );
    let forged = saved.replace("carriers-exhausted", "lock-cycle");
    pinproof("replay - --engine shuttle", forged).assert_refused("lock-cycle");
}
