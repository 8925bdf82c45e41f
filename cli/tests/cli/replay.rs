use crate::{example, pinproof};

/// Written by the first release. Never regenerate it: every later release must replay it.
const VERSION_1: &str = include_str!("saved-v1.json");

#[test]
fn the_first_format_still_replays() {
    let ran = pinproof("replay -", VERSION_1);
    assert_eq!(ran.status, 1, "{}", ran.err);
    assert!(
        ran.out.contains("deadlock (carriers-exhausted)")
            && ran.out.contains("replayed on the model")
    );
}

#[test]
fn the_first_format_replays_under_its_own_rules() {
    // In these, `+=` is one step, and a `while (true)` that never ends is a livelock.
    let ran = pinproof("replay -", include_str!("saved-v1-rules.json"));
    assert_eq!(ran.status, 1, "{}", ran.err);
    assert!(
        ran.out.contains("adds 1") && ran.out.contains("livelock"),
        "{}",
        ran.out
    );
}

#[test]
fn a_file_saved_on_windows_replays() {
    let text = format!("\u{feff}{}", VERSION_1.replace('\n', "\r\n"));
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let plain = pinproof("replay -", VERSION_1).out;
    assert_eq!(pinproof("replay -", text).out, plain);
    assert_eq!(pinproof("replay -", utf16).out, plain);
}

#[test]
fn a_result_with_no_finding_has_nothing_to_replay() {
    let ran = pinproof(
        "replay -",
        pinproof("check - --format json", example("netflix-fixed")).out,
    );
    assert_eq!((ran.status, &*ran.out), (0, ""));
    assert!(ran.err.contains("no finding"));
}

#[test]
fn a_file_that_does_not_fit_is_refused() {
    let altered = |from: &str, to: &str| {
        assert!(VERSION_1.contains(from), "{from}");
        pinproof("replay -", VERSION_1.replacen(from, to, 1))
    };
    pinproof("replay -", example("netflix"))
        .assert_refused("not what `pinproof check --format json` prints");
    pinproof("replay -", &VERSION_1[..VERSION_1.len() / 2]).assert_refused("EOF");
    pinproof("replay no-such.json", "").assert_refused("no-such.json");
    altered("\"version\": 1", "\"version\": 3").assert_refused("version 3");
    altered("\"action\": \"sleep\"", "\"action\": \"nap\"").assert_refused("nap");
    altered("\"profile\": \"jdk21\"", "\"profile\": \"jdk25\"").assert_refused("does not fit");
    altered("\"carrier\": 0", "\"carrier\": 18446744073709551615").assert_refused("step 1");
    altered("\"carriers\": 2", "\"carriers\": 3").assert_refused("lead to no failure");
    altered("    sleep()\\n", "\\n").assert_refused("step 3");
}

#[test]
fn only_the_model_shows_that_a_daemon_runs_for_ever() {
    let scenario =
        "carriers 1 daemon virtual d { while (true) { if (maybe()) { } } } virtual t { }";
    let saved = pinproof("check - --profile jdk25 --format json", scenario);
    assert_eq!(saved.verdicts(), ["deadlock"]);
    let ran = pinproof("replay - --engine shuttle", saved.out);
    assert!(
        ran.out.contains("the runtime takes the steps"),
        "{}{}",
        ran.out,
        ran.err
    );
}

#[test]
fn the_next_command_never_reads_a_pipe_that_is_gone() {
    let scenario = "lock l virtual t[2] { l.lock() }";
    for (arguments, input, line) in [
        (
            "-",
            example("netflix"),
            "Replay: pinproof examples netflix | pinproof check - ",
        ),
        (
            "-",
            scenario,
            "saved as scenario.pin:\n  pinproof check scenario.pin ",
        ),
        (
            "- --sweep carriers=1..2",
            scenario,
            "See it, once the input is saved",
        ),
        #[cfg(unix)]
        ("/dev/stdin", scenario, "pinproof check scenario.pin "),
    ] {
        let out = pinproof(&format!("check {arguments}"), input).out;
        assert!(out.contains(line), "{out}");
    }
}
