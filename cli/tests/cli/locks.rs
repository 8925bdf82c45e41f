//! The whole zoo is checked beside its list, so these take few designs.

use serde_json::{Value, json};

use crate::{command, finish, pinproof};

#[test]
fn json_has_a_verdict_for_each_property() {
    let ran = pinproof("locks lost-wake-up --format json", "");
    let all: Value = serde_json::from_str(&ran.out).expect(&ran.err);
    let (lock, properties) = (&all["locks"][0], &all["locks"][0]["properties"]);
    assert_eq!((ran.status, &all["version"]), (0, &json!(1)));
    assert_eq!(lock["name"], "lost-wake-up");
    assert_eq!(properties["exclusion"], "passed");
    assert_eq!(properties["progress"], "deadlock");
    assert_eq!(properties["timeouts"], "not-claimed");
    assert_eq!(lock["findings"]["progress"]["cause"], "never-signalled");
}

#[test]
fn a_trace_quotes_the_design_far_from_its_source() {
    let elsewhere = tempfile::tempdir().unwrap();
    let mut command = command("locks lost-wake-up");
    let ran = finish(command.current_dir(&elsewhere).spawn().unwrap());
    assert_eq!(ran.status, 0, "{}", ran.err);
    for part in ["fails progress", "held.swap(Acquire)", "while self.held"] {
        assert!(ran.out.contains(part), "no {part} in:\n{}", ran.out);
    }
}

#[test]
fn an_unknown_design_is_refused_with_the_nearest() {
    pinproof("locks tickt", "").assert_refused("similar value exists: 'ticket'");
}

#[test]
fn a_schedule_left_in_the_environment_is_refused() {
    let mut command = command("locks ticket");
    let child = command.env("PINPROOF_REPLAY", "no schedule").spawn();
    finish(child.unwrap()).assert_refused("PINPROOF_REPLAY is set");
}

#[test]
fn each_ordering_is_named_with_what_needs_it() {
    let ran = pinproof("locks futex --orderings --format json", "");
    let all: Value = serde_json::from_str(&ran.out).expect(&ran.err);
    let orderings = all["locks"][0]["orderings"].as_array().unwrap();
    assert_eq!(orderings.len(), 3, "{}", ran.out);
    assert!(orderings.iter().all(|it| it["needed_for"] == "visibility"));
}

#[test]
fn an_effort_of_nothing_is_refused() {
    pinproof("locks ticket --effort 0", "").assert_refused("--effort");
}

#[test]
fn several_designs_make_a_table() {
    let ran = pinproof("locks relaxed-unlock test-and-set", "");
    assert_eq!(ran.status, 0, "{}", ran.err);
    for row in [
        "test-and-set    ok  ok    ok",
        "Mistakes\nrelaxed-unlock  ok  RACE  ok",
    ] {
        assert!(ran.out.contains(row), "no {row} in:\n{}", ran.out);
    }
}
