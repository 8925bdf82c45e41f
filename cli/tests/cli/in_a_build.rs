//! Many files, reports for CI, baselines, and files that belong to another command.

use std::fs;

use serde_json::Value;
use tempfile::TempDir;

use crate::{Ran, command, example, finish};

const STUCK: &str = "latch l = 1\nvirtual t {\nl.await()\n}\n";
const FINE: &str = "virtual t { }";

fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

fn within(folder: &TempDir, arguments: &str) -> Ran {
    finish(command(arguments).current_dir(folder).spawn().unwrap())
}

#[test]
fn a_folder_is_checked_whole_and_a_bad_file_stops_no_other() {
    let here = folder(&[
        ("s/a.pin", "lock"),
        ("s/b/c.pin", STUCK),
        ("s/d.pin", FINE),
        ("s/.git/e.pin", STUCK),
        ("s/notes.txt", ""),
    ]);
    let ran = within(&here, "check s s/d.pin");
    assert_eq!(ran.status, 2);
    assert!(ran.err.contains("s/a.pin:1"), "{}", ran.err);
    assert!(ran.out.contains("s/b/c.pin on jdk21"), "{}", ran.out);
    assert!(
        ran.out
            .ends_with("1 failed, 1 could not be checked, 1 passed\n"),
        "{}",
        ran.out
    );
    let json: Value = serde_json::from_str(&within(&here, "check s --format json").out).unwrap();
    assert_eq!(json["files"][1]["scenario"]["name"], "s/d.pin");
    assert_eq!(json["errors"][0]["file"], "s/a.pin");
    assert_eq!(within(&here, "check s/b s/d.pin").status, 1);
    assert_eq!(within(&here, "check s/b s/d.pin --fail-on never").status, 0);
    assert_eq!(within(&here, "check s --fail-on never").status, 2);
    within(&folder(&[]), "check .").assert_refused("no .pin file");
}

#[test]
fn a_baseline_accepts_a_finding_that_moves_and_no_other() {
    let here = folder(&[("a.pin", STUCK)]);
    let status = |text: &str| {
        fs::write(here.path().join("a.pin"), text).unwrap();
        within(&here, "check ./a.pin --baseline known.json").status
    };
    assert_eq!(status(STUCK), 2);
    assert_eq!(
        within(&here, "check a.pin --write-baseline known.json").status,
        0
    );
    assert_eq!(
        status(&format!(
            "// Moved.\n\n{}",
            STUCK.replace("l.await", "    l.await")
        )),
        0
    );
    assert_eq!(status(FINE), 0);
    // The accepted hang is still the first that a search finds.
    let later = STUCK.replace(
        "l.await()",
        "if (maybe()) { repeat (9) { sleep() } m.await() }\nl.await()",
    );
    assert_eq!(status(&format!("latch m = 1\n{later}")), 1);
    let cut_short = within(
        &here,
        "check a.pin --baseline known.json --engine shuttle --timeout 1e-9",
    );
    assert_ne!(cut_short.status, 0, "{}", cut_short.out);
}

#[test]
fn no_input_and_no_other_file_is_overwritten() {
    let here = folder(&[
        ("a.pin", STUCK),
        ("b.pin", FINE),
        ("c", FINE),
        ("pom.xml", "<project/>"),
    ]);
    within(&here, "check --output a.pin b.pin").assert_refused("overwrite");
    within(&here, "check c --output ./c").assert_refused("overwrite");
    within(&here, "check c --output k --write-baseline k").assert_refused("overwrite");
    within(&here, "check c --write-baseline pom.xml").assert_refused("as a baseline");
    let ran = within(&here, "check a.pin --format json --output new/a.json");
    assert_eq!((ran.status, &*ran.out), (1, ""));
    assert!(ran.err.contains("1 failed"), "{}", ran.err);
    assert_eq!(within(&here, "replay new/a.json").status, 1);
}

#[test]
fn junit_and_sarif_name_each_failure_and_what_was_not_checked() {
    let unmet = format!("expect jdk25 deadlock\n{FINE}");
    let here = folder(&[
        ("a b<&.pin", example("netflix")),
        ("bad.pin", "\u{1}"),
        ("unmet.pin", &unmet),
    ]);
    let xml = within(&here, "check . --format junit").out;
    assert!(
        xml.contains(r#"tests="5" failures="2" errors="1""#),
        "{xml}"
    );
    assert!(
        xml.contains("a b&lt;&amp;.pin") && !xml.contains('\u{1}'),
        "{xml}"
    );
    let sarif: Value = serde_json::from_str(&within(&here, "check . --format sarif").out).unwrap();
    let run = &sarif["runs"][0];
    assert_eq!(run["invocations"][0]["executionSuccessful"], false);
    let place = &run["results"][0]["locations"][0]["physicalLocation"];
    assert_eq!(place["artifactLocation"]["uri"], "a%20b%3C%26.pin");
    assert_eq!(place["region"]["startLine"], 9);
    assert_eq!(run["results"][1]["ruleId"], "not-as-expected");
}

#[test]
fn a_file_for_another_command_is_sent_there() {
    let here = folder(&[
        ("app.jar", "PK\u{3}\u{4}"),
        ("App.java", "public class App {}"),
        ("a.pin", STUCK),
        ("hung.json", r#"{ "threadDump": {} }"#),
        ("hung.txt", "2027-01-01 00:00:00\nFull thread dump OpenJDK"),
    ]);
    within(&here, "check a.pin --format json --output saved.json");
    for (wrong, right) in [
        ("check app.jar", "scan app.jar"),
        ("diagnose app.jar", "scan app.jar"),
        ("run App.java", "watch -- java App.java"),
        ("check hung.json", "diagnose hung.json"),
        ("replay hung.txt", "diagnose hung.txt"),
        ("check saved.json", "replay saved.json"),
        ("replay a.pin", "check a.pin"),
        ("diagnose a.pin", "check a.pin"),
    ] {
        within(&here, wrong).assert_refused(&format!("pinproof {right}\n"));
    }
}

#[test]
fn a_pin_fails_only_a_build_that_asks() {
    let here = folder(&[(
        "a.pin",
        "monitor m\nvirtual t { synchronized (m) { sleep() } }",
    )]);
    let status = |flags| within(&here, &format!("check a.pin {flags}")).status;
    assert_eq!((status(""), status("--fail-on pins")), (0, 1));
    assert_eq!(status("--fail-on pins --profile jdk25"), 0);
    assert_eq!(status("--write-baseline k"), 0);
    assert_eq!(status("--fail-on pins --baseline k"), 0);
}
