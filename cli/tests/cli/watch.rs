//! `pinproof watch`. `.ci/watch-test` runs the tests in `jvm`, which need JDKs and real libraries.

use std::{fs, process::Command};

use serde_json::Value;
use tempfile::{TempDir, tempdir};

use super::{Ran, command, eventually, feed, finish, pinproof};

const RECORD: &str = "../docs/checkout.record";

/// The agent is unpacked into `folder`, and the report is `report.json` there.
fn watch(folder: &TempDir, options: &str) -> Command {
    let mut watch = command(&format!("watch --format json {options} --output"));
    watch.arg(folder.path().join("report.json")).arg("--");
    watch.env("XDG_CACHE_HOME", folder.path().join("a cache"));
    watch.env_remove("JAVA_TOOL_OPTIONS");
    watch
}

fn report(folder: &TempDir) -> Value {
    serde_json::from_slice(&fs::read(folder.path().join("report.json")).unwrap()).unwrap()
}

fn run(command: &mut Command) -> Ran {
    let mut child = command.spawn().unwrap();
    feed(&mut child, "typed");
    finish(child)
}

#[test]
fn a_command_with_no_jvm_keeps_its_streams_and_is_inconclusive() {
    let folder = tempdir().unwrap();
    let ran = run(watch(&folder, "").args(["sh", "-c", "cat; exit 7"]));
    assert_eq!((ran.status, &*ran.out), (3, "typed"));
    let report = report(&folder);
    assert_eq!(report["results"][0]["verdict"], "inconclusive");
    assert_eq!(report["coverage"]["exit_status"], 7);
}

#[test]
fn a_timeout_ends_all_that_the_command_started() {
    let folder = tempdir().unwrap();
    // The output is read to its end, which comes only once the grandchild has gone too.
    let ran = run(watch(&folder, "--timeout 0.5").args(["sh", "-c", "sleep 1000 & wait"]));
    assert_eq!(ran.status, 3);
    assert_eq!(report(&folder)["coverage"]["exit_status"], Value::Null);
}

#[test]
fn saved_scenarios_hang_under_check_and_an_edited_one_is_kept() {
    let folder = tempdir().unwrap();
    let save = || run(command(&format!("watch --from {RECORD} --scenarios")).arg(folder.path()));
    assert_eq!(save().status, 1);
    let file = folder.path().join("1-Checkout.pin");
    assert_eq!(run(command("check --profile jdk21").arg(&file)).status, 1);
    assert_eq!(run(command("check --profile jdk25").arg(&file)).status, 0);
    fs::write(&file, "edited").unwrap();
    assert!(save().out.contains("1-Checkout-2.pin"));
    assert_eq!(fs::read_to_string(file).unwrap(), "edited");
}

#[test]
fn a_record_is_judged_for_the_profiles_that_are_named() {
    let ran = pinproof(&format!("watch --from {RECORD} --profile jdk25"), "");
    assert_eq!(ran.status, 0, "{}", ran.out);
    let ran = pinproof(
        "watch --from - --profile jdk23 --format json",
        fs::read(RECORD).unwrap(),
    );
    let report: Value = serde_json::from_str(&ran.out).unwrap();
    let site = &report["results"][0]["findings"][0]["sites"][0];
    assert_eq!(
        (ran.status, &site["method"], &site["line"]),
        (1, &"pay".into(), &18.into())
    );
}

#[test]
fn bad_input_is_refused_before_anything_runs() {
    pinproof("watch --from Cargo.toml", "")
        .assert_refused("not what `pinproof watch --record` writes");
    pinproof("watch --from -", &fs::read(RECORD).unwrap()[..500]).assert_refused("cut short");
    pinproof(&format!("check {RECORD}"), "").assert_refused("watch --from");
    let folder = tempdir().unwrap();
    run(watch(&folder, "").arg("no-such-program")).assert_refused("cannot run \"no-such-program\"");
    let notes = folder.path().join("notes");
    fs::write(&notes, "mine").unwrap();
    run(command("watch --record")
        .arg(&notes)
        .args(["--", "echo", "ran"]))
    .assert_refused("is no record");
    assert_eq!(fs::read_to_string(notes).unwrap(), "mine");
}

mod jvm {
    use std::env;

    use itertools::Itertools;
    use rustix::process::{Pid, Signal, kill_process};

    use super::{
        super::{jdk::java, other},
        *,
    };

    /// So many carriers that a light run passes on JDK 21 too.
    const LIGHT: [&str; 3] = [
        "-Djdk.virtualThreadScheduler.parallelism=64",
        "-XX:TieredStopAtLevel=1",
        "-Xverify:all",
    ];

    fn variable(name: &str) -> String {
        env::var(name).expect("run `.ci/watch-test`, which sets this variable")
    }

    fn program(version: u32, name: &str) -> Vec<String> {
        let start = [java(version), "-cp".into(), variable("WATCHED_CLASS_PATH")];
        (start
            .into_iter()
            .chain(LIGHT.map(String::from))
            .chain([name.into()]))
        .collect()
    }

    /// As a row of `expected.tsv`: the verdicts, and the sites of the findings that give them.
    fn row(report: &Value) -> String {
        let results = report["results"].as_array().unwrap();
        let text = |it: &Value| it.as_str().unwrap().to_owned();
        let worst = results.iter().flat_map(|result| {
            let findings = result["findings"].as_array().unwrap().iter();
            findings.filter(|it| it["verdict"] == result["verdict"])
        });
        let sites = worst.flat_map(|it| it["sites"].as_array().unwrap());
        let sites = sites.map(|it| format!("{}.{}", text(&it["class"]), text(&it["method"])));
        let sites = sites
            .sorted()
            .dedup()
            .pad_using(1, |_| "-".into())
            .join(",");
        format!(
            "{}\t{sites}",
            results.iter().map(|it| text(&it["verdict"])).join("\t")
        )
    }

    /// A program that really hangs is given more time until it has got that far.
    fn predict(words: &[String], is_right: impl Fn(&str) -> bool) -> Result<(), String> {
        let mut found = String::new();
        for seconds in [3, 12, 48] {
            let folder = tempdir().unwrap();
            run(watch(&folder, &format!("--timeout {seconds}")).args(words));
            let report = report(&folder);
            found = row(&report);
            if is_right(&found) {
                return Ok(());
            } else if !report["coverage"]["exit_status"].is_null() {
                break;
            }
        }
        Err(format!("{}: {found}", words.last().unwrap()))
    }

    fn predicts_the_table(version: u32) {
        let rows = include_str!("../watched/expected.tsv").lines().skip(1);
        let rows = rows.map(|it| it.split_once('\t').unwrap());
        let wrong =
            rows.filter_map(|(name, row)| predict(&program(version, name), |it| it == row).err());
        assert_eq!(wrong.collect_vec(), [""; 0]);
    }

    #[test]
    #[ignore = "needs a JDK"]
    fn every_program_is_predicted_from_a_run_on_21() {
        predicts_the_table(21);
    }

    #[test]
    #[ignore = "needs a JDK"]
    fn every_program_is_predicted_from_a_run_on_25() {
        predicts_the_table(25);
    }

    #[test]
    #[ignore = "needs a JDK and libraries"]
    fn libraries_that_hang_are_told_from_those_that_do_not() {
        let libraries = [
            ("UsesHttpClient", "AbstractConnPool$2.get"),
            ("UsesC3p0", "BasicResourcePool.prelimCheckoutResource"),
            ("UsesLogback", "UsesLogback.checkOut"),
            ("UsesHikari", ""),
            ("UsesH2", ""),
            ("UsesOkHttp", ""),
        ];
        for (version, (name, site)) in [21, 25].into_iter().cartesian_product(libraries) {
            let folder = tempdir().unwrap();
            let ran = run(watch(&folder, "").args(program(version, name)));
            let row = row(&report(&folder));
            assert_eq!(
                ran.status,
                i32::from(!site.is_empty()),
                "{name} on {version}: {row}"
            );
            assert!(row.contains(site), "{name} on {version}: {row}");
        }
    }

    #[test]
    #[ignore = "needs a JDK"]
    fn a_program_prints_and_exits_as_it_does_alone_and_its_data_is_not_recorded() {
        for words in [21, 25].map(|it| program(it, "Unharmed")) {
            let folder = tempdir().unwrap();
            let record = folder.path().join("record");
            let alone = run(super::super::piped(
                Command::new(&words[0]).args(&words[1..]),
            ));
            let watched =
                run(watch(&folder, &format!("--record {}", record.display())).args(&words));
            assert_eq!((watched.status, &watched.out), (7, &alone.out));
            assert!(!watched.err.contains("Picked up") && alone.out.ends_with("typed\n"));
            let record = String::from_utf8_lossy(&fs::read(record).unwrap()).into_owned();
            assert!(record.contains("branches") && !record.contains("the-password"));
        }
    }

    #[test]
    #[ignore = "needs a JDK"]
    fn a_jvm_that_is_killed_is_reported() {
        let folder = tempdir().unwrap();
        let pid = folder.path().join("pid");
        let mut watch = watch(&folder, "");
        let child = watch
            .args(program(25, "AwaitsItsEnd"))
            .arg(&pid)
            .spawn()
            .unwrap();
        let pid = eventually(|| {
            fs::read_to_string(&pid)
                .ok()?
                .strip_suffix('\n')?
                .parse()
                .ok()
        });
        kill_process(Pid::from_raw(pid).unwrap(), Signal::KILL).unwrap();
        assert_eq!(finish(child).status, 1);
        assert_eq!(report(&folder)["coverage"]["exit_status"], 137);
    }

    #[test]
    #[ignore = "needs a JDK, Maven and JaCoCo"]
    fn surefire_s_fork_is_followed_and_jacoco_still_measures_it() {
        let folder = tempdir().unwrap();
        let project = folder.path().join("project");
        assert_eq!(
            other(
                Command::new("cp")
                    .args(["-R", "tests/watched/maven"])
                    .arg(&project)
            )
            .status,
            0
        );
        let jacoco = format!(
            "-DargLine=-javaagent:{}=includes=Counter*",
            variable("JACOCO_AGENT")
        );
        let mut maven = watch(&folder, "");
        maven.args([
            "mvn",
            "--offline",
            "--batch-mode",
            "-Dmaven.repo.local=/usr/share/maven-repo",
        ]);
        maven
            .args([&format!("-Djvm={}", java(25)), &jacoco, "test"])
            .current_dir(&project);
        let launcher = fs::canonicalize(java(21)).unwrap();
        let ran = run(maven.env("JAVA_HOME", launcher.ancestors().nth(2).unwrap()));
        let report = report(&folder);
        assert_eq!(report["coverage"]["exit_status"], 0, "{}", ran.out);
        assert_eq!(report["coverage"]["jdks"], serde_json::json!([21, 25]));
        assert_eq!(report["coverage"]["build_tool_jvms"], 1);
        assert_eq!(row(&report), "deadlock\tnothing-found\tCounterTest.next");
        let measured = fs::read(project.join("jacoco.exec")).unwrap();
        assert!(String::from_utf8_lossy(&measured).contains("CounterTest"));
    }
}
