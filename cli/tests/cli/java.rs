//! `export java` and `confirm`, with a script in place of the JDK. `jdk.rs` has real ones.

use std::{
    fs,
    os::unix::{fs::PermissionsExt, process::ExitStatusExt},
    path::{Path, PathBuf},
};

use rustix::process::{Pid, Signal, kill_process, test_kill_process};

use super::{Ran, command, eventually, example, feed, pinproof};

/// A `java` in `directory` that claims `version`, and runs the shell's `commands` for a scenario.
pub fn pretend_java(directory: &Path, version: &str, commands: &str) -> PathBuf {
    let java = directory.join("java");
    let banner = format!("echo 'openjdk version \"{version}\" 2026-01-20' >&2");
    let script = format!("#!/bin/sh\nif [ $1 = -version ]; then {banner}; exit; fi\n{commands}\n");
    fs::write(&java, script).unwrap();
    fs::set_permissions(&java, fs::Permissions::from_mode(0o755)).unwrap();
    java
}

fn confirm(version: &str, commands: &str, options: &str, scenario: &str) -> Ran {
    let directory = tempfile::tempdir().unwrap();
    let java = pretend_java(directory.path(), version, commands);
    let arguments = format!("confirm - --java {} {options}", java.display());
    pinproof(&arguments, scenario)
}

#[track_caller]
fn assert_says(ran: &Ran, status: i32, words: &str) {
    assert!(ran.out.contains(words), "{}{}", ran.out, ran.err);
    assert_eq!(ran.status, status, "{}", ran.out);
}

#[test]
fn the_version_decides_the_profile() {
    let finish = "echo 'result: finished'";
    for version in ["21.0.10", "22", "23.0.2"] {
        let ran = confirm(version, finish, "", example("netflix"));
        assert_says(&ran, 1, &format!("jdk{}: deadlock", &version[..2]));
        assert_says(&ran, 1, "Not shown");
    }
    for version in ["24-ea", "25.0.2"] {
        let ran = confirm(version, finish, "", example("netflix"));
        assert_says(&ran, 0, "jdk25: safe");
    }
    let latest = confirm("26", finish, "", example("netflix"));
    assert_says(&latest, 0, "jdk26: safe");
    let later = confirm("27", finish, "", example("netflix"));
    assert_says(&later, 0, "JDK 27 is newer");
    confirm("17.0.9", finish, "", example("netflix")).assert_refused("is Java 17");
    confirm("1.8.0_392", finish, "", example("netflix")).assert_refused("is Java 8");
    pinproof("confirm - --java /no/such/java", example("netflix")).assert_refused("cannot run");
}

#[test]
fn a_failure_where_the_model_says_safe_is_loud_whatever_the_scenario_expects() {
    let scenario = "expect jdk25 safe virtual t { sleep() }";
    let ran = confirm("25", "echo 'result: hang'; exit 1", "", scenario);
    assert_says(&ran, 1, "DISAGREEMENT");
}

#[test]
fn only_a_failure_of_the_same_kind_confirms() {
    let ending = |word| {
        let commands = format!("echo 'result: {word}'; exit 1");
        confirm("21", &commands, "", example("netflix"))
    };
    assert_says(&ending("hang"), 1, "Confirmed");
    assert_says(&ending("misuse"), 1, "Another failure");
}

#[test]
fn a_jvm_that_crashes_or_takes_too_long_confirms_nothing() {
    let crash = "echo 'error: compilation failed' >&2; exit 1";
    confirm("21", crash, "", example("netflix")).assert_refused("compilation failed");
    let slow = confirm("25", "exec sleep 60", "--timeout 0.5", "virtual t { }");
    assert_says(&slow, 3, "Not run to an end");
}

#[test]
fn a_signal_leaves_no_jvm_and_no_file() {
    for signal in [Signal::INT, Signal::TERM] {
        let [home, scratch] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let note = home.path().join("pid");
        let commands = format!("echo $$ >{note:?}; exec sleep 60");
        let mut confirm = command("confirm - --java");
        confirm.arg(pretend_java(home.path(), "25", &commands));
        let mut child = confirm.env("TMPDIR", scratch.path()).spawn().unwrap();
        feed(&mut child, "virtual t { }");
        let jvm =
            eventually(|| Pid::from_raw(fs::read_to_string(&note).ok()?.trim().parse().ok()?));

        kill_process(Pid::from_child(&child), signal).unwrap();
        assert_eq!(
            crate::output_of(child).status.signal(),
            Some(signal.as_raw())
        );
        assert!(test_kill_process(jvm).is_err(), "{signal:?} left the JVM");
        assert_eq!(fs::read_dir(&scratch).unwrap().count(), 0, "{signal:?}");
    }
}

#[test]
fn the_header_asks_for_a_preview_only_with_a_native_frame_on_21() {
    let export = |options, name| pinproof(&format!("export java - {options}"), example(name));
    assert_says(&export("", "netflix"), 0, "    java Scenario.java\n");
    let preview = "    java --enable-preview --source 21 ";
    assert_says(&export("", "native-pin"), 0, preview);
    let later = export("--profile jdk25", "native-pin");
    assert_says(&later, 0, "    java --enable-native-access");
    export("--profile naive", "netflix").assert_refused("naive");
}

#[test]
fn an_export_has_the_size_asked_for_and_a_schedule_only_if_it_fails() {
    let fails = pinproof("export java - --carriers 3", example("netflix"));
    assert_says(&fails, 0, "new Actor[3]");
    assert_says(&fails, 0, "request[2] runs");
    let safe = pinproof("export java - --profile jdk25", example("netflix"));
    assert_says(&safe, 0, "SCHEDULE = \"\"\"\n        \"\"\";");
}

#[test]
fn a_comment_cannot_end_the_line_that_quotes_it() {
    let ran = pinproof("export java -", r"virtual t { } // \u000a \\u000a */");
    assert_says(&ran, 0, r"// \\u000a \\\\u000a */");
}
