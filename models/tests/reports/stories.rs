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
        "int x = 0 platform t { repeat (100) { x += 1\n sleep() } assert (x == 0) }",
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
