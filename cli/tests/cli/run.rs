//! A sleep lasts at least as long as it was asked to, so these tests put no upper limit on a time.

use serde_json::Value;

use crate::{example, pinproof};

/// The only carrier waits, above a native frame, for a thread that it has just started.
const HANGS: &str = "carriers 1 latch done = 1
    unstarted virtual helper { done.countDown() }
    virtual caller { native { helper.start() done.await() } }";

fn json(flags: &str, scenario: &str) -> (i32, Value) {
    let ran = pinproof(&format!("run - --format {flags}"), scenario);
    (ran.status, serde_json::from_str(&ran.out).expect(&ran.err))
}

#[test]
fn sleeping_in_a_monitor_pins_on_jdk21_only() {
    let (status, pinned) = json("json --set MS=40", example("sleep-in-own-monitor"));
    assert_eq!(
        (status, &pinned["outcome"], &pinned["version"]),
        (0, &"finished".into(), &1.into())
    );
    assert!(
        pinned["elapsed_ms"].as_f64() >= Some(80.0),
        "four sleeps on two carriers: {pinned}"
    );
    let events = pinned["pinned_events"].as_array().unwrap();
    assert_eq!(events.len(), 4);
    assert!(
        events
            .iter()
            .all(|it| it["reason"] == "monitor" && it["line"] == 10)
    );

    for (flags, name) in [
        ("--profile jdk25", "sleep-in-own-monitor"),
        ("", "sleep-in-own-lock"),
    ] {
        let (_, free) = json(&format!("json --set MS=40 {flags}"), example(name));
        assert_eq!(free["pinned_events"].as_array().unwrap().len(), 0, "{name}");
    }
}

#[test]
fn like_pins_take_one_row() {
    let text = pinproof("run - --set MS=40", example("sleep-in-own-monitor")).out;
    assert!(
        text.contains("4 × worker  line 10  in a monitor: 4 times"),
        "{text}"
    );
}

#[test]
fn a_hang_prints_the_dump() {
    let ran = pinproof("run -", HANGS);
    assert_eq!(ran.status, 1);
    for words in [
        "hang after",
        "waits for done; pins carrier 0 above a native frame",
        "needs a carrier to start",
    ] {
        assert!(ran.out.contains(words), "{}", ran.out);
    }
}

#[test]
fn a_failure_names_its_thread_and_line() {
    let scenario = "lock l\nvirtual t { l.unlock() }";
    let (status, failed) = json("json", scenario);
    assert_eq!(
        (status, &failed["outcome"], &failed["failure"]["line"]),
        (1, &"misuse".into(), &2.into())
    );
    assert!(
        pinproof("run -", scenario)
            .out
            .contains("On line 2, t does not hold l")
    );
}

#[test]
fn perfetto_has_each_pin_on_its_carrier() {
    let (_, trace) = json("perfetto --set MS=40", example("sleep-in-own-monitor"));
    let events = trace["traceEvents"].as_array().unwrap().iter();
    let pins = events.filter(|it| {
        it["name"]
            .as_str()
            .unwrap()
            .starts_with("pinned by worker[")
    });
    assert_eq!(
        pins.filter(|it| it["dur"].as_f64() >= Some(20_000.0))
            .count(),
        4
    );
}

#[test]
fn a_sleeping_daemon_is_not_called_blocked() {
    let scenario =
        "latch l = 1 daemon platform d { while (true) { sleep(100) } } virtual t { l.await() }";
    let out = pinproof("run -", scenario).out;
    // The dump may catch it between two sleeps.
    assert!(
        ["sleeps or is parked", "goes round a loop"]
            .iter()
            .any(|it| out.contains(it)),
        "{out}"
    );
}

#[test]
fn a_run_names_a_low_max_pool_and_the_side_of_a_lock() {
    let scenario = "carriers 4 max_pool 2 rwlock r virtual a { r.writeLock() r.readUnlock() }";
    let out = pinproof("run -", scenario).out;
    for words in ["(max_pool allows 2)", "the side of r that it unlocks"] {
        assert!(out.contains(words), "{out}");
    }
}
