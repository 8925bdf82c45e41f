//! `check` drives what it finds on the runtime, and says only what that showed.

use std::process::Command;

use pinproof_models::report::OnRuntime::{self, Confirmed, Differs, Followed};

use crate::{Ran, example, pinproof};

const CONFIRMED: &str = "confirmed on the runtime";

fn outcomes(ran: &Ran) -> Vec<Option<OnRuntime>> {
    let findings = ran.report().results.into_iter().flat_map(|it| it.findings);
    findings.map(|it| it.runtime).collect()
}

fn on_21(scenario: &str) -> Vec<Option<OnRuntime>> {
    let ran = pinproof("check - --profile jdk21 --format json", scenario);
    assert_eq!((ran.status, &*ran.err), (1, ""));
    outcomes(&ran)
}

#[test]
fn a_failure_that_shows_is_confirmed_in_text_and_json() {
    assert!(
        pinproof("check -", example("netflix"))
            .out
            .contains(CONFIRMED)
    );
    let json = pinproof("check - --format json", example("netflix"));
    assert_eq!(outcomes(&json), [Some(Confirmed); 2]);
    assert!(json.out.contains(r#""runtime": "confirmed""#));
    assert_eq!(on_21(example("daemon-flusher")), [Some(Confirmed)]);
}

#[test]
fn a_livelock_and_a_lost_wake_up_are_only_followed() {
    for name in ["busy-wait", "last-carrier-sleeps"] {
        assert_eq!(on_21(example(name)), [Some(Followed)], "{name}");
        let text = pinproof("check - --profile jdk21", example(name)).out;
        assert!(
            !text.contains("confirmed") && text.contains("the runtime takes"),
            "{text}"
        );
    }
}

#[test]
fn traces_that_fare_differently_are_told_apart() {
    let scenario = "int x = 0  virtual t { if (maybe()) { assert (false) } while (x == 0) { } }";
    let mut report = pinproof("check - --profile jdk21 --all --format json", scenario).report();
    let words = |text: String| Vec::from_iter(text.split_whitespace()).join(" ");
    let text = words(report.to_string());
    assert!(
        text.contains("confirmed on the runtime (trace 1)"),
        "{text}"
    );
    assert!(text.contains("the hang lasts (trace 2)"), "{text}");

    report.results[0].findings[0].runtime = Some(Differs);
    let text = words(report.to_string());
    assert!(
        text.contains("THE RUNTIME DOES OTHERWISE") && !text.contains(CONFIRMED),
        "{text}"
    );
}

#[test]
fn a_replay_does_not_repeat_what_the_file_claims() {
    for name in ["netflix", "busy-wait"] {
        let saved = pinproof("check - --profile jdk21 --format json", example(name)).out;
        for engine in ["states", "shuttle"] {
            let ran = pinproof(&format!("replay - --format json --engine {engine}"), &saved);
            assert_eq!(outcomes(&ran), [None], "{name} on {engine}");
        }
    }
}

#[test]
fn what_is_too_large_to_drive_is_reported_all_the_same() {
    for large in [
        "unstarted virtual idle[300] { }",
        "carriers 30000",
        "monitor m[1000000]",
    ] {
        let scenario = format!("{large}  virtual t {{ assert (false) }}");
        assert_eq!(on_21(&scenario), [None], "{large}");
    }
    let many_laps = "virtual t { repeat (100000) { } assert (false) }";
    assert_eq!(on_21(many_laps), [None]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_lack_of_room_for_stacks_loses_no_result() {
    let script = r#"ulimit -v "$1"; echo "$2" | "$0" check - --profile jdk21"#;
    let scenario = "unstarted virtual idle[9] { }  carriers 200  virtual t { assert (false) }";
    for kibibytes in ["150000", "400000", "1000000", "4000000"] {
        let arguments = [
            "-c",
            script,
            env!("CARGO_BIN_EXE_pinproof"),
            kibibytes,
            scenario,
        ];
        let ran = crate::other(Command::new("sh").args(arguments));
        assert_eq!((ran.status, &*ran.err), (1, ""), "{kibibytes}");
        assert!(!ran.out.contains("OTHERWISE"), "{kibibytes}: {}", ran.out);
    }
}
