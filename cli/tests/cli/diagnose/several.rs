//! What several dumps of one process add to each other.

use super::{assert_answer, diagnose, dump, later, report};

#[test]
fn threads_that_stay_put_are_stuck() {
    for (name, expected) in [
        ("tracer-21.plain.txt", "deadlock carriers-exhausted certain"),
        (
            "leakedLock-25.plain.txt",
            "deadlock never-signalled possible",
        ),
        // Sleepers are no deadlock, but the threads behind them have not started.
        ("sleepers-21.plain.txt", "stalled likely"),
        ("sleepers-25.plain.txt", "healthy likely"),
    ] {
        assert_answer(&format!("{name} -"), &later(name), expected);
    }
    assert_answer(
        "spin-25.json spin-25.2.json",
        "",
        "livelock carriers-exhausted likely",
    );
    assert_answer(
        "yielding-25.json yielding-25.print.txt",
        "",
        "livelock carriers-exhausted possible",
    );
}

#[test]
fn one_dump_given_twice_is_still_one_instant() {
    assert_answer(
        "tracer-21.json tracer-21.json",
        "",
        "deadlock carriers-exhausted likely",
    );
}

#[test]
fn other_threads_in_the_same_place_are_slow_and_not_stuck() {
    let others = later("tracer-21.plain.txt")
        .replace("\n#2", "\n#12")
        .replace("\n#1 ", "\n#99 ");
    let others = others.replace("\n#1", "\n#71").replace("\n#3", "\n#73");
    assert_answer("tracer-21.json -", &others, "at-risk likely");
    assert_answer("backlog-25.2.json backlog-25.json", "", "healthy likely");
}

#[test]
fn a_hang_that_began_after_the_first_dump_is_still_a_hang() {
    let earlier = dump("healthy-21.plain.txt");
    let earlier = format!("26915\n2020{}", &earlier[earlier.find('-').unwrap()..]);
    assert_answer(
        "tracer-21.json -",
        &earlier,
        "deadlock carriers-exhausted likely",
    );
}

#[test]
fn a_thread_that_never_starts_beside_an_idle_carrier_is_a_lost_wake_up() {
    // One of the two carriers goes idle, and the thread that it carried is gone. With more than one
    // thread left waiting, a spare would be the likelier reading of that carrier.
    let text =
        dump("queue-21.plain.txt").replacen("VirtualThread.runContinuation", "Idle.awaitWork", 1);
    let threads: Vec<_> = text
        .split("\n\n")
        .filter(|it| !it.contains("consumer-1") && !it.contains("producer-1"))
        .collect();
    let text = threads.join("\n\n");
    assert_answer("-", &text, "at-risk likely");
    assert_answer(
        "-",
        &(text.clone() + &text.replacen("\n20", "\n21", 1)),
        "deadlock wake-up-lost possible",
    );
}

#[test]
fn thread_print_settles_what_the_full_dump_leaves_open() {
    assert_answer("virtualCycle-21.plain.txt", "", "inconclusive possible");
    assert_answer(
        "virtualCycle-21.plain.txt virtualCycle-21.print.txt",
        "",
        "deadlock lock-cycle likely",
    );
    assert_answer("healthy-21.print.txt healthy-21.json", "", "healthy likely");

    // The JVM's time zone makes no difference.
    let print = dump("class-init-25.print.txt").replacen(" 01:57:", " 07:27:", 1);
    assert_answer(
        "class-init-25.json -",
        &print,
        "deadlock carriers-exhausted certain",
    );
    let summary = report("class-init-25.json -", print)["summary"].to_string();
    assert!(summary.contains("stayed there for 5 s"), "{summary}");
}

#[test]
fn dumps_of_different_processes_are_refused() {
    diagnose("", "tracer-21.json healthy-21.print.txt", "")
        .assert_refused("give dumps of one process");
}

#[test]
fn a_carrier_that_only_rechecks_its_monitor_between_two_prints_is_blocked() {
    let print = dump("virtualCycle-21.print.txt");
    let then = |cpu: f64| {
        let line = |it: &str| match it.split_once(" cpu=") {
            Some((head, _)) if head.contains("worker") => {
                format!(
                    "{head} cpu={cpu}ms elapsed={}s tid=0x1\n",
                    if cpu > 1.0 { 20 } else { 10 }
                )
            }
            _ => format!("{it}\n"),
        };
        print.lines().map(line).collect::<String>()
    };
    let verdict =
        |cpu| report("virtualCycle-21.plain.txt -", then(1.0) + &then(cpu))["cause"].clone();
    assert_eq!(verdict(1.4), "lock-cycle");
    assert_ne!(verdict(150.0), "lock-cycle");
}
