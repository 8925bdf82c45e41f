//! Times `pinproof check`, with each engine, and `pinproof run`, on small and large scenarios.
//!
//! `cargo bench -p pinproof-benches --bench commands [-- WORD]`, where WORD is a scenario, an engine
//! or `run`. It prints a Markdown table.

use std::{
    env, mem,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::Instant,
};

use serde_json::Value;

/// Each scenario, with a small and a large `N` for each of [`WAYS`].
const SCENARIOS: [(&str, [[u32; 2]; 4]); 3] = [
    ("cache", [[2, 40], [2, 3], [2, 200], [2, 2000]]),
    ("logger", [[2, 14], [2, 3], [2, 200], [2, 2000]]),
    ("transfers", [[2, 7], [2, 3], [2, 200], [2, 200_000]]),
];
/// The engines of `check`, and `run`.
const WAYS: [&str; 4] = ["states", "loom", "shuttle", "run"];

fn main() {
    let arguments: Vec<_> = env::args().skip(1).collect();
    // `cargo test --benches` runs this without the flag.
    if !arguments.iter().any(|it| it == "--bench") {
        return;
    }
    let only = arguments.iter().find(|it| !it.starts_with('-'));
    let pinproof = build();
    println!("| Scenario | How | N | Result | Seconds | CPU seconds |");
    println!("| --- | --- | ---: | --- | ---: | ---: |");
    for (scenario, sizes) in SCENARIOS {
        for (way, sizes) in WAYS.into_iter().zip(sizes) {
            if only.is_none_or(|only| only == scenario || only == way) {
                sizes
                    .iter()
                    .for_each(|&size| time(&pinproof, scenario, way, size));
            }
        }
    }
}

/// The command as users get it, in the target directory that this program is in.
fn build() -> PathBuf {
    let this = env::current_exe().expect("this program has a path");
    let target = this.ancestors().nth(3).expect("it is in PROFILE/deps");
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--release", "-p", "pinproof", "--target-dir"]);
    assert!(cargo.arg(target).status().expect("cargo runs").success());
    target.join("release/pinproof")
}

fn time(pinproof: &Path, scenario: &str, way: &str, size: u32) {
    let mut command = Command::new(pinproof);
    match way {
        "run" => command.arg("run"),
        engine => command.args(["check", "--engine", engine]),
    };
    let folder = env!("CARGO_MANIFEST_DIR");
    command.arg(format!("{folder}/benches/commands/{scenario}.pin"));
    command.args(["--profile", "jdk25", "--format", "json"]);
    command.args(["--set", &format!("N={size}")]);

    let (began, cpu_before) = (Instant::now(), cpu_of_children());
    let output = command.stderr(Stdio::inherit()).output();
    let (seconds, cpu) = (
        began.elapsed().as_secs_f64(),
        cpu_of_children() - cpu_before,
    );
    let report = serde_json::from_slice(&output.expect("pinproof runs").stdout);
    let result = in_words(way, &report.expect("pinproof prints JSON"));
    println!("| `{scenario}` | {way} | {size} | {result} | {seconds:.3} | {cpu:.3} |");
}

fn in_words(way: &str, report: &Value) -> String {
    let word = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let result = &report["results"][0];
    let (verdict, explored) = (word(&result["verdict"]), &result["explored"]);
    match (way, result["preemption_bound"].as_u64()) {
        ("run", _) => word(&report["outcome"]),
        ("states", _) => format!("{verdict}, {explored} states"),
        (_, None) => format!("{verdict}, {explored} schedules"),
        (_, Some(bound)) => format!("{verdict}, {explored} schedules at bound {bound}"),
    }
}

/// The user and system seconds of all the children that have ended.
fn cpu_of_children() -> f64 {
    // SAFETY: an `rusage` is integers, for which zero will do, and the call only fills it.
    let usage = unsafe {
        let mut usage = mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    seconds(usage.ru_utime) + seconds(usage.ru_stime)
}
