//! `diagnose --pid`, on processes of the tests' own.

use std::{
    fs,
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
};

use crate::{Ran, command, finish, jdk, pinproof};

/// Ends the process when its test ends.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        drop((self.0.kill(), self.0.wait()));
    }
}

/// What it printed, and the names of the files that it kept.
fn diagnose(process: &Running, options: &str) -> (Ran, Vec<String>) {
    let folder = tempfile::Builder::new()
        .prefix("with a space")
        .tempdir()
        .unwrap();
    let mut diagnose = command(&format!(
        "diagnose --pid {} --interval 4 {options}",
        process.0.id()
    ));
    let ran = finish(diagnose.current_dir(&folder).spawn().unwrap());
    let kept = fs::read_dir(&folder)
        .unwrap()
        .flat_map(|it| fs::read_dir(it.unwrap().path()).unwrap());
    let mut names: Vec<_> = kept
        .map(|it| it.unwrap().file_name().into_string().unwrap())
        .collect();
    names.sort();
    (ran, names)
}

fn start(version: u32, case: &str) -> Running {
    start_with(version, &[], case)
}

fn start_with(version: u32, options: &[&str], case: &str) -> Running {
    let mut java = Command::new(jdk::java(version));
    java.args(options).args([
        "-Djdk.virtualThreadScheduler.parallelism=2",
        "tests/dumps/programs/Cases.java",
        case,
    ]);
    let mut jvm = Running(java.stdout(Stdio::piped()).spawn().unwrap());
    let mut ready = String::new();
    BufReader::new(jvm.0.stdout.as_mut().unwrap())
        .read_line(&mut ready)
        .unwrap();
    assert_eq!(ready, "ready\n");
    jvm
}

#[test]
#[cfg(target_os = "linux")]
fn a_process_that_is_no_jvm_is_not_signalled() {
    let mut other = Running(Command::new("cat").stdin(Stdio::piped()).spawn().unwrap());
    let (ran, kept) = diagnose(&other, "");
    ran.assert_refused("is not a JVM");
    assert!(kept.is_empty() && other.0.try_wait().unwrap().is_none());
    // `jcmd` would take this for every JVM.
    pinproof("diagnose --pid 0", "").assert_refused("--pid");
    pinproof("diagnose --pid 4000000000", "").assert_refused("there is no process");
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs JDK 21 and 25"]
fn a_jvm_that_the_signal_would_end_is_not_signalled() {
    let options = [
        "-Xrs",
        "-XX:+DisableAttachMechanism",
        "-XX:+PerfDisableSharedMem",
    ];
    let mut jvm = start_with(21, &options, "idleServer");
    diagnose(&jvm, "")
        .0
        .assert_refused("does not handle SIGQUIT");
    assert!(jvm.0.try_wait().unwrap().is_none());
}

const ALL: [&str; 4] = ["1.json", "1.print.txt", "2.json", "2.print.txt"];

#[test]
#[ignore = "needs JDK 21 and 25"]
fn jdk_21_gives_both_kinds_of_dump_twice() {
    for (case, status) in [("queue", 1), ("idleServer", 0)] {
        let (ran, kept) = diagnose(&start(21, case), "");
        assert_eq!(
            (ran.status, kept),
            (status, ALL.map(String::from).into()),
            "{}{}",
            ran.out,
            ran.err
        );
    }
}

#[test]
#[ignore = "needs JDK 21 and 25"]
fn jdk_25_gives_full_dumps_only_when_asked() {
    let jvm = start(25, "leakedLock");
    let (ran, kept) = diagnose(&jvm, "");
    assert_eq!(
        (ran.status, &kept[..]),
        (3, &["1.print.txt", "2.print.txt"].map(String::from)[..]),
        "{}",
        ran.out
    );
    assert!(ran.err.contains("--risk-crash"), "{}", ran.err);
    let (ran, kept) = diagnose(&jvm, "--risk-crash");
    assert_eq!(
        (ran.status, kept),
        (1, ALL.map(String::from).into()),
        "{}",
        ran.out
    );
}
