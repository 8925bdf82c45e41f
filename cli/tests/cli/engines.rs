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

fn shows_on_the_runtime(finding: &Finding) -> bool {
    finding.verdict != Verdict::Livelock && finding.cause != Some(Cause::WakeUpLost)
}

#[test]
fn every_finding_of_the_catalogue_replays_and_is_short() {
    for example in EXAMPLES {
        for model in check_and_replay(example.name, "--all") {
            if !model.findings.iter().any(shows_on_the_runtime) {
                continue;
            }
            for engine in ["shuttle", "loom"] {
                let flags = format!("--engine {engine} --profile {}", model.profile);
                let found = check_and_replay(example.name, &flags)
                    .remove(0)
                    .findings
                    .pop();
                let Some(found) = found else {
                    assert_eq!(
                        engine, "loom",
                        "shuttle misses {} on {}",
                        example.name, model.profile
                    );
                    continue;
                };
                let alike = model
                    .findings
                    .iter()
                    .filter(|it| (it.verdict, it.cause) == (found.verdict, found.cause));
                let shortest = alike
                    .map(|it| it.trace.len())
                    .min()
                    .expect("the model reaches it too");
                let length = found.trace.len();
                assert!(
                    2 * length <= 3 * shortest,
                    "{} {flags}: {length} against {shortest}",
                    example.name
                );
            }
        }
    }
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
            format!("check - --profile jdk25 --engine {engine} --timeout 0.001 --format json");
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
        pinproof("replay - --engine shuttle", saved)
            .out
            .contains("the runtime takes the steps")
    );
}
