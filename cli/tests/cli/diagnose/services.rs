//! A service on Tomcat, hung and working. Its poller, acceptor, timers and heartbeat live on in each.

use super::{assert_answer, assert_says, diagnose, dump, report, words};

const UNDECIDED: &str = "inconclusive possible";
const WORKING: [(&str, &str); 3] = [
    ("poolBusy-25", "healthy likely"),
    ("longPoll-21", "healthy likely"),
    ("executorBusy-21", "at-risk likely"),
];
const HUNG: [(&str, &str, &[&str]); 8] = [
    (
        "poolLeak-25",
        "stalled possible",
        &["Hikari's connection pool", "has leaked", "not pinning"],
    ),
    (
        "poolNested-25",
        "stalled likely",
        &["hold one while they wait for a second", "not pinning"],
    ),
    (
        "poolInMonitor-21",
        "stalled likely",
        &["Shop$Cart.save", "pinned by synchronized"],
    ),
    (
        "executorBlocked-21",
        "stalled likely",
        &["Every worker of one executor waits for another task"],
    ),
    (
        "lostFuture-25",
        "stalled likely",
        &["2 web threads waiting for a future", "update to 25.0.3"],
    ),
    ("deadPeer-21", "stalled likely", &["Look at the peer"]),
    (
        "stamped-21",
        "stalled likely",
        &["StampedLock is not reentrant", "called from Shop.refresh"],
    ),
    (
        "selectors-21",
        "stalled likely",
        &["Selector.select", "maxPoolSize"],
    ),
];

fn both(case: &str) -> String {
    format!("{case}.json {case}.2.json")
}

/// `text` of a JSON dump, as if `of` were its process and it were taken at `time`.
fn retimed(text: &str, of: &str, time: &str) -> String {
    let mut dump: serde_json::Value = serde_json::from_str(text).unwrap();
    let other: serde_json::Value = serde_json::from_str(of).unwrap();
    dump["threadDump"]["processId"] = other["threadDump"]["processId"].clone();
    dump["threadDump"]["time"] = time.into();
    dump.to_string()
}

#[test]
fn two_dumps_tell_work_that_has_stopped_from_work_that_moves() {
    for (case, answer) in WORKING {
        assert_answer(&both(case), "", answer);
    }
    for (case, answer, phrases) in HUNG {
        assert_answer(&both(case), "", answer);
        assert_says(&both(case), "", phrases);
        assert_answer(&format!("{case}.2.json {case}.json"), "", answer);
        let text = words(&both(case), "");
        for never in ["take another", "Poller", "Acceptor", "exclusiveOwnerThread"] {
            assert!(!text.contains(never), "{never} in: {text}");
        }
    }
}

#[test]
fn one_dump_passes_no_hung_service_and_fails_no_working_one() {
    for file in ["json", "2.json"] {
        for (case, _) in WORKING {
            assert_ne!(
                diagnose("", &format!("{case}.{file}"), "").status,
                1,
                "{case}"
            );
        }
        for (case, ..) in HUNG {
            assert_ne!(
                diagnose("", &format!("{case}.{file}"), "").status,
                0,
                "{case}"
            );
        }
    }
}

#[test]
fn a_dump_from_before_the_hang_cancels_nothing() {
    for (working, hung) in [
        ("poolBusy-25", "poolLeak-25"),
        ("poolBusy-25", "poolNested-25"),
        ("executorBusy-21", "executorBlocked-21"),
        ("executorBusy-21", "poolInMonitor-21"),
        ("longPoll-21", "stamped-21"),
    ] {
        let last = format!("{hung}.2.json");
        let before = retimed(
            &dump(&format!("{working}.2.json")),
            &dump(&last),
            "2020-01-01T00:00:00Z",
        );
        assert_ne!(
            diagnose("", &format!("- {last}"), &before).status,
            0,
            "{hung}"
        );
        assert_eq!(
            diagnose("", &format!("- {}", both(hung)), &before).status,
            1,
            "{hung}"
        );
    }
}

#[test]
fn a_full_dump_from_before_the_hang_does_not_hide_a_later_thread_print() {
    let print = dump("tracer-21.print.txt");
    let time = print.lines().nth(1).unwrap();
    let time = format!("{}:00Z", &time.replace(' ', "T")[..16]);
    let before = retimed(&dump("longPoll-21.json"), &dump("tracer-21.json"), &time);
    assert_eq!(diagnose("", "-", &before).status, 0);
    assert_answer("- tracer-21.print.txt", &before, UNDECIDED);
    assert_says(
        "- tracer-21.print.txt",
        &before,
        &["the full dump is from before"],
    );
}

#[test]
fn dumps_that_are_too_close_show_no_stall() {
    let text = dump("executorBlocked-21.json");
    let pair = ["00", "02"]
        .map(|it| retimed(&text, &text, &format!("2020-01-01T00:00:{it}Z")))
        .join("\n");
    assert_answer("-", &pair, UNDECIDED);
    assert_says("-", &pair, &["only 2.0 s apart"]);
}

#[test]
fn carriers_that_have_not_run_between_two_prints_are_stalled() {
    let first = dump("tracer-21.print.txt");
    let second = first.replacen("\n20", "\n21", 1);
    assert_answer("tracer-21.print.txt -", &second, "stalled possible");
    assert_answer(
        "tracer-21.print.txt -",
        &second.replace("cpu=", "cpu=9"),
        UNDECIDED,
    );
}

#[test]
fn a_hang_that_no_scenario_shows_gets_none() {
    let ran = diagnose("--scenario", &both("deadPeer-21"), "");
    assert_eq!((ran.status, &*ran.out), (1, ""));
    assert!(
        ran.err.contains("no scenario: none of this shape fails"),
        "{}",
        ran.err
    );
    assert!(!words(&both("deadPeer-21"), "").contains("--scenario"));
    for (case, ..) in HUNG.iter().filter(|it| it.0 != "deadPeer-21") {
        assert!(report(&both(case), "")["scenario"].is_string(), "{case}");
    }
}

#[test]
fn advice_fits_what_holds_the_carriers() {
    let exhausted = "deadlock carriers-exhausted likely";
    assert_answer("classLoading-25.json", "", exhausted);
    assert_says(
        "classLoading-25.json",
        "",
        &["pinned by class loading", "at start-up"],
    );
    assert!(!words("classLoading-25.json", "").contains("native"));

    assert_says(
        "waitAtMaxPool-21.plain.txt",
        "",
        &["maxPoolSize", "More parallelism does not help"],
    );
    assert_says("timedWaits-21.plain.txt", "", &["with a timeout"]);
    let wait_long = dump("waitAtMaxPool-21.plain.txt")
        .replace("Object.wait(Object.java:339)", "Object.x(Object.java:1)");
    assert_says("-", &wait_long, &["no timeout if given 0"]);
    assert_ne!(diagnose("", "-", &wait_long).status, 0);

    // Thread.print says of these carriers that they carry themselves.
    let parked = "carrierParks-21.json carrierParks-21.print.txt";
    assert_answer(parked, "", exhausted);
    assert_says(
        parked,
        "",
        &["the carrier itself is blocked", "remove the agent"],
    );
    // A platform thread wakes it, unlike a pinned socket read.
    assert_answer("selectInInitialiser-25.json", "", "at-risk likely");
}

#[test]
fn the_update_that_mends_a_lost_unpark_is_named_only_where_it_is_missing() {
    let pair = dump("lostFuture-25.json") + &dump("lostFuture-25.2.json");
    for (version, mended) in [
        ("25+36", Some("25.0.3")),
        ("25.0.3", None),
        ("26", Some("26.0.1")),
        ("24.0.2", None),
    ] {
        let text = words("-", &pair.replace("25.0.2", version));
        assert_eq!(text.contains("JDK-8369227"), mended.is_some(), "{version}");
        assert!(
            mended.is_none_or(|it| text.contains(&format!("update to {it}"))),
            "{text}"
        );
    }
}

#[test]
fn an_acceptor_that_is_seen_twice_at_a_busy_lock_is_not_stuck() {
    assert_answer(&both("busyLogger-21"), "", "healthy likely");
}

#[test]
fn requests_that_each_wait_on_a_queue_of_their_own_are_subscribers() {
    let pair = dump("lostFuture-25.json") + &dump("lostFuture-25.2.json");
    let apart = pair.replace("CompletableFuture.join", "LinkedBlockingQueue.take");
    assert_eq!(report("-", &apart)["verdict"], "healthy");
    // One queue that they share may be a pool.
    let shared = apart.replace("Signaller@", r#"Signaller@1", "was": ""#);
    assert_answer("-", &shared, UNDECIDED);
}
