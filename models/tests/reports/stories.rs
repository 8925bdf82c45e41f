use std::{
    cell::Cell,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use pinproof_models::{
    catalogue::EXAMPLES,
    explorer::Options,
    report::{Profile, Report, html, perfetto, text},
};

use crate::{assert_says, check, example, report, words};

fn told(text: &str, profile: Profile) -> Report {
    report(text, check(text, profile, &Options::default()))
}

fn told_in_full(text: &str, profile: Profile) -> Report {
    report(
        text,
        check(
            text,
            profile,
            &Options {
                all: true,
                ..Options::default()
            },
        ),
    )
}

#[test]
fn one_shape_of_netflix_is_the_free_lock_whose_next_holder_has_no_carrier() {
    assert_says(
        &told_in_full(example("netflix"), Profile::Jdk21),
        &[
            "though reporter is free, the thread woken to take it, background[0], has no carrier",
            "request[0] → waits for reporter → free, but next is background[0] → needs a carrier → pinned by request[0]",
        ],
    );
}

#[test]
fn each_kind_of_failure_has_its_own_explanation() {
    for (name, profile, phrase) in [
        (
            "lock-order-cycle",
            Profile::Jdk25,
            "transfer[0] → waits for account[1] → held by transfer[1] → waits for account[0] → held by transfer[0]",
        ),
        (
            "lost-notify",
            Profile::Jdk25,
            "notifies m, but nobody is waiting",
        ),
        (
            "last-carrier-sleeps",
            Profile::Jdk21,
            "producer then stays queued beside an idle carrier",
        ),
        (
            "pinned-socket-read",
            Profile::Jdk25,
            "the socket poller → needs a carrier → pinned by caller[0]",
        ),
        (
            "latch-cascade",
            Profile::Jdk21,
            "plain, which has to go first, has no carrier",
        ),
        (
            "monitor-wakes-unmounted",
            Profile::Jdk25,
            "waits for m, free but behind plain",
        ),
        (
            "wait-without-spare",
            Profile::Jdk21,
            "No spare carrier comes",
        ),
        (
            "busy-wait",
            Profile::Jdk25,
            "round and round for ever: 3 spinner reads flag = 0",
        ),
        (
            "lost-update",
            Profile::Jdk25,
            "meanwhile starts on carrier 1",
        ),
        (
            "reentry",
            Profile::Naive,
            "is let in as if it were re-entering",
        ),
        (
            "netflix",
            Profile::Naive,
            "entered span[0] on carrier 0, which is the owner, so on carrier 1",
        ),
    ] {
        assert_says(&told(example(name), profile), &[phrase]);
    }
    for (text, phrase) in [
        (
            "rwlock r virtual t { r.readLock() r.writeLock() }",
            "t waits for the write lock of r, and is itself in the way",
        ),
        (
            "lock l virtual t[2] { l.lock() }",
            "still held when it ended",
        ),
        ("int x = 0 virtual t { x = 1 / x }", "t divides by zero"),
        (
            "lock l[1] virtual t { l[id + 1].lock() }",
            "t uses l[1], but the length of l is 1",
        ),
    ] {
        assert_says(&told(text, Profile::Jdk25), &[phrase]);
    }
}

#[test]
fn a_loop_is_shown_once() {
    let report = told(
        "int x = 0 platform t { repeat (100) { x.addAndGet(1)\n sleep() } assert (x == 0) }",
        Profile::Jdk25,
    );
    assert_says(
        &report,
        &[
            "1-200 t adds 1: x = 1..100",
            "(these 2 steps, 100 times) 201 fails the assertion with x = 100",
        ],
    );
    assert_eq!(words(&report).matches("sleeps").count(), 1);
}

#[test]
fn a_thread_that_plays_no_part_takes_one_row() {
    let text = "lock other latch never = 1
        platform waiter { never.await() }
        platform bystander { other.lock() sleep() other.unlock() }";
    let report = told(text, Profile::Jdk25);
    assert_says(&report, &["bystander (steps that play no part)"]);
    assert!(!words(&report).contains("locks other"));
    // This one ends too, but what it does is the reason for the hang.
    assert_says(
        &told(example("lost-notify"), Profile::Jdk25),
        &["notifier starts", "leaves m"],
    );
}

#[test]
fn threads_whose_names_begin_alike_have_marks_of_their_own() {
    let text = "carriers 2 latch l = 1 virtual worker1 { native { l.await() } } virtual worker2 { native { l.await() } }";
    let words = words(&told(text, Profile::Jdk25));
    assert!(
        words.contains("[w1][w2]") || words.contains("[w2][w1]"),
        "{words}"
    );
}

#[test]
fn every_finding_of_the_catalogue_fits_its_width_and_survives_saving() {
    for (example, &profile) in EXAMPLES
        .iter()
        .flat_map(|it| Profile::ALL.iter().map(move |profile| (it, profile)))
    {
        let report = told_in_full(example.text, profile);
        for width in [80, 100] {
            let text = text::render(
                &report,
                text::Options {
                    width,
                    color: false,
                },
            );
            assert!(
                text.lines().all(|line| line.chars().count() <= width),
                "{text}"
            );
        }
        assert_eq!(Report::from_json(&report.to_json()).unwrap(), report);
        serde_json::from_str::<serde_json::Value>(&perfetto::render(&report)).unwrap();
        assert_eq!(html::page(&report).matches("</script>").count(), 2);
    }
}

#[test]
fn a_scenario_cannot_steer_the_terminal_or_the_page() {
    let text = "virtual t { assert (/* \x1b[2J </script> */ false) }";
    let mut report = told(text, Profile::Jdk25);
    report.scenario.as_mut().unwrap().name = "\x1b]0;\u{202e}\n.pin".into();
    assert_says(
        &report,
        &[r"\u{1b}]0;\u{202e}\n.pin", r"assert (/* \u{1b}[2J"],
    );
    assert!(!report.to_string().contains(['\x1b', '\u{202e}']));
    assert_eq!(html::page(&report).matches("</script").count(), 2);
}

#[test]
fn only_a_thread_that_never_unmounts_keeps_its_carrier_for_ever() {
    let sleeper = told(
        "int x = 0 virtual t { while (x == 0) { sleep() } }",
        Profile::Jdk25,
    );
    assert_says(
        &sleeper,
        &["runs for ever", "t waiting and running by turns"],
    );
    assert!(!words(&sleeper).contains("keeps carrier"), "{sleeper}");
    let spinner = told("int x = 0 virtual t { while (x == 0) { } }", Profile::Jdk25);
    assert_says(&spinner, &["runs for ever; keeps carrier 0", "t running"]);
}

#[test]
fn a_max_pool_below_the_carriers_is_named() {
    let text = "carriers 4 max_pool 2 latch l = 1
        virtual a[2] { native { l.await() } } virtual b { l.countDown() }";
    assert_says(
        &told(text, Profile::Jdk25),
        &[
            "4 carriers (max_pool allows 2)",
            "Every carrier that max_pool allows is pinned by 2",
        ],
    );
}

#[test]
fn a_hang_behind_a_daemon_names_the_thread_that_has_to_end() {
    let daemon = "lock l daemon platform idle { while (true) { sleep() } }
        daemon platform d { l.lock() while (true) { sleep() } }";
    for (rest, phrase) in [
        (
            "virtual t { l.lock() l.unlock() }",
            "t waits for l, held by d. The daemon d runs for ever",
        ),
        (
            "daemon platform u { l.lock() l.unlock() } virtual t { u.join() }",
            "t waits for u to end, and so for d. The daemon d runs for ever",
        ),
    ] {
        assert_says(
            &told(&format!("{daemon} {rest}"), Profile::Jdk25),
            &[phrase],
        );
    }
}

#[test]
fn the_side_of_a_read_write_lock_that_is_not_held_is_named() {
    for (held, side) in [("write", "read"), ("read", "write")] {
        let text = format!("rwlock r virtual a {{ r.{held}Lock() r.{side}Unlock() }}");
        assert_says(
            &told(&text, Profile::Jdk25),
            &[
                &format!("without holding the {side} lock of r"),
                &format!("but does not hold the {side}"),
            ],
        );
    }
}

#[test]
fn an_assumption_that_was_not_checked_is_not_stated_as_fact() {
    let timed = "latch go = 1 virtual a { if (go.await(5)) { } } virtual b { go.countDown() }";
    let spare = "carriers 1 monitor m unstarted virtual b { synchronized (m) { m.notify() } }
        virtual a { synchronized (m) { b.start() m.wait() } }";
    for (text, assumption) in [(timed, "timeouts"), (spare, "short-waits")] {
        // Stop it after each batch in turn, until the search for the verdict is over by then.
        let stopped_after = |batches: u32| {
            let (stop, seen) = (AtomicBool::new(false), Cell::new(0));
            let progress = |_| stop.store(seen.replace(seen.get() + 1) >= batches, Relaxed);
            let options = Options {
                stop: Some(&stop),
                progress: Some(&progress),
                ..Options::default()
            };
            check(text, Profile::Jdk21, &options)
        };
        let result = (0..100)
            .map(stopped_after)
            .find(|it| it.coverage.complete)
            .unwrap();
        assert_eq!(result.assumes.len(), 1, "{assumption}");
        let report = report(text, result);
        assert_says(
            &report,
            &[&format!(
                "may assume {assumption}: that was not checked (interrupted)"
            )],
        );
        assert_eq!(Report::from_json(&report.to_json()).unwrap(), report);
    }
}
