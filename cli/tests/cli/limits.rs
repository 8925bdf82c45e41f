//! A search that cannot finish, and output that nobody reads.

use pinproof_models::report::{Limit, Verdict};

use crate::{Ran, command, example, feed, finish, pinproof};

/// Far more states than any test could visit.
const ENDLESS: &str = "
    int x[12] = 0
    platform t[12] { repeat (50) { x[id] = x[(id + 1) % 12] } }
    platform u { repeat (50) { x[0] = 1 - x[0] } }";

#[track_caller]
fn assert_cut_short(ran: &Ran, limit: &Limit) {
    assert_eq!(ran.status, 3, "{}", ran.err);
    for result in ran
        .report()
        .results
        .iter()
        .filter(|it| it.profile.is_real())
    {
        assert_eq!(
            (result.verdict, result.coverage.complete),
            (Verdict::Inconclusive, false)
        );
        assert_eq!(result.coverage.limit.as_ref(), Some(limit));
    }
}

#[test]
fn a_timeout_is_inconclusive() {
    assert_cut_short(
        &pinproof("check - --timeout 0.2 --format json", ENDLESS),
        &Limit::Time,
    );
}

#[test]
fn one_timeout_ends_a_whole_sweep() {
    let scenario = format!("const UNUSED = 1 {ENDLESS}");
    let ran = pinproof(
        "check - --timeout 0.2 --sweep UNUSED=1..100 --format json",
        scenario,
    );
    assert_cut_short(&ran, &Limit::Time);
    let searched = ran
        .report()
        .results
        .into_iter()
        .filter(|it| it.coverage.explored > 1);
    assert!(searched.count() < 100);
}

#[test]
fn a_failure_is_not_held_back_by_a_long_search() {
    let hangs_on_21 = "monitor m[2]  future f  virtual a[2] { synchronized (m[id]) { f.join() } }
        virtual b { f.complete() t.start() u.start() }";
    let endless = ENDLESS.replace("platform", "unstarted platform");
    let mut child = command("check - --timeout 600").spawn().unwrap();
    feed(&mut child, format!("{hangs_on_21} {endless}"));
    let mut first = String::new();
    let mut out = std::io::BufReader::new(child.stdout.take().unwrap());
    std::io::BufRead::read_line(&mut out, &mut first).unwrap();
    let is_searching = child.try_wait().unwrap().is_none();
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(first.contains("deadlock") && is_searching, "{first}");
}

#[test]
fn a_run_ends_at_its_timeout() {
    let ran = pinproof(
        "run - --timeout 0.1 --format json",
        "virtual t { sleep(600000) }",
    );
    assert!(
        ran.status == 3 && ran.out.contains("timed-out"),
        "{}",
        ran.out
    );
}

#[test]
fn the_memory_limit_is_inconclusive() {
    let ran = pinproof("check - --memory 4 --format json", ENDLESS);
    assert_cut_short(&ran, &Limit::Memory { bytes: 4 << 20 });
}

#[test]
#[cfg(target_os = "linux")]
fn ctrl_c_is_inconclusive() {
    use rustix::process::{Pid, Signal, kill_process};

    let mut child = command("check - --format json").spawn().unwrap();
    feed(&mut child, ENDLESS);
    let catches_ctrl_c = || {
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
        assert!(!status.contains("zombie"), "it ended by itself");
        let caught = status
            .lines()
            .find_map(|line| line.strip_prefix("SigCgt:"))
            .unwrap();
        u64::from_str_radix(caught.trim(), 16).unwrap() >> (Signal::INT.as_raw() - 1) & 1 == 1
    };
    crate::eventually(|| catches_ctrl_c().then_some(()));
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    assert_cut_short(&finish(child), &Limit::Interrupted);
}

#[test]
fn a_closed_pipe_keeps_the_status_and_says_nothing() {
    for format in ["text", "json", "html", "perfetto"] {
        let mut child = command(&format!("check - --format {format}"))
            .spawn()
            .unwrap();
        drop(child.stdout.take());
        feed(&mut child, example("netflix"));
        let ran = finish(child);
        assert_eq!((ran.status, &*ran.err), (1, ""), "{format}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_an_error() {
    let full = std::fs::File::create("/dev/full").unwrap();
    let child = command("examples netflix").stdout(full).spawn().unwrap();
    finish(child).assert_refused("cannot write the result");
}
