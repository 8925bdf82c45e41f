//! What one dump is taken to show.

use super::{assert_answer, diagnose, dump, report};
use crate::pinproof;

const EXHAUSTED: &str = "deadlock carriers-exhausted likely";
const UNDECIDED: &str = "inconclusive possible";

fn assert_all(files: &str, expected: &str) {
    files
        .split_whitespace()
        .for_each(|it| assert_answer(it, "", expected));
}

#[test]
fn json_and_plain_agree_and_thread_print_does_not_contradict_them() {
    for (case, full, print) in [
        ("tracer-21", EXHAUSTED, UNDECIDED),
        (
            "class-init-25",
            EXHAUSTED,
            "deadlock carriers-exhausted possible",
        ),
        ("monitor-cycle-25", "deadlock lock-cycle certain", UNDECIDED),
        ("healthy-21", "healthy likely", UNDECIDED),
    ] {
        assert_all(&format!("{case}.json {case}.plain.txt"), full);
        assert_answer(&format!("{case}.print.txt"), "", print);
    }
}

#[test]
fn every_kind_of_wait_can_exhaust_the_carriers() {
    assert_all(
        "monitorBehindLock-21.plain.txt pool-21.plain.txt futures-21.json queue-21.plain.txt
         fullQueue-21.plain.txt readers-21.plain.txt condition-21.plain.txt ownerSleeps-23.plain.txt
         waitWithoutSpare-21.plain.txt waitAtMaxPool-21.plain.txt nativeFrames-24.plain.txt
         platformInitialiser-21.plain.txt nativeSocketReads-25.plain.txt socketReads-22.plain.txt",
        EXHAUSTED,
    );
    assert_all(
        "nativeMonitor-25.plain.txt",
        "deadlock carriers-exhausted certain",
    );
}

#[test]
fn a_thread_that_may_be_entering_any_monitor_is_modelled_behind_the_pinned_one() {
    let text = dump("monitorBehindLock-21.plain.txt");
    let text = text.replace(
        "virtual\n      Cases.lambda$",
        "virtual\n      Other.lambda$",
    );
    assert_answer("-", &text, "deadlock carriers-exhausted possible");
}

#[test]
fn rings_are_found_with_and_without_their_owners() {
    assert_all(
        "ringOfFive-25.plain.txt classCycle-25.print.txt platformLockCycle-21.print.txt",
        "deadlock lock-cycle certain",
    );
    assert_all(
        "lockCycle-21.plain.txt monitorAndLock-25.plain.txt virtualCycle-24.plain.txt",
        "deadlock lock-cycle likely",
    );
    assert_all(
        "classCycle-21.plain.txt cycleWithBacklog-21.plain.txt",
        "deadlock lock-cycle possible",
    );
}

#[test]
fn virtual_threads_that_all_join_one_another_are_a_ring() {
    let text = dump("sleepers-25.plain.txt");
    let joining = text
        .replace("VirtualThread.parkNanos", "VirtualThread.park")
        .replace("VirtualThread.sleepNanos", "VirtualThread.joinNanos")
        .replace("Thread.sleep", "Thread.join");
    assert_answer("-", &joining, "deadlock lock-cycle likely");
}

#[test]
fn a_monitor_that_two_threads_claim_makes_no_certain_ring() {
    // The auditor holds another account with the same identity hash as one in the ring.
    let frame = "Bank.lambda$main$2(Bank.java:32)\n";
    let collision = format!("{frame}    - locked <Bank$Account@557e109a>\n");
    let text = dump("monitor-cycle-25.plain.txt").replace(frame, &collision);
    assert_ne!(report("-", text)["confidence"], "certain");
}

#[test]
fn loops_that_hold_every_carrier_are_a_possible_livelock() {
    assert_all(
        "spin-25.json yielding-21.plain.txt yielding-25.plain.txt",
        "livelock carriers-exhausted possible",
    );
}

#[test]
fn a_process_that_nothing_can_wake_is_not_healthy() {
    assert_all(
        "lostNotify-25.plain.txt leakedPermit-21.plain.txt",
        "deadlock never-signalled possible",
    );
}

#[test]
fn pins_that_end_by_themselves_are_a_risk_and_no_deadlock() {
    assert_all(
        "sleepers-21.plain.txt socketReads-21.plain.txt platformOwner-21.plain.txt
         slowInitialiser-25.plain.txt sleeperInSharedMonitor-21.plain.txt waitWithSpares-21.plain.txt",
        "at-risk likely",
    );
    assert_all("platformFuture-21.plain.txt", "at-risk possible");
}

#[test]
fn a_future_that_the_jdks_http_client_completes_is_a_socket_wait() {
    let join = "CompletableFuture.java:2117)\",";
    let text = dump("futures-21.json");
    assert!(text.contains(join));
    let send =
        format!("{join} \"jdk.internal.net.http.HttpClientImpl.send(HttpClientImpl.java:933)\",");
    assert_answer("-", &text.replace(join, &send), "at-risk likely");
}

#[test]
fn the_advice_names_what_the_users_own_frames_do_not_show() {
    let map = "java.util.concurrent.ConcurrentHashMap.computeIfAbsent(ConcurrentHashMap";
    let text = dump("tracer-21.plain.txt").replace("Tracer$Span.finish(Tracer", map);
    let advice = report("-", text)["advice"].to_string();
    assert!(advice.contains("keep a future in the map"), "{advice}");

    let summary = report("socketReads-21.plain.txt", "")["summary"].to_string();
    assert!(summary.contains("hung if that peer"), "{summary}");
}

#[test]
fn idle_and_busy_services_are_healthy() {
    assert_all(
        "idleServer-25.plain.txt sleepers-25.plain.txt",
        "healthy likely",
    );
    assert_all(
        "contended-21.plain.txt pipeline-24.json",
        "healthy possible",
    );
}

#[test]
fn what_one_dump_cannot_show_is_inconclusive_with_the_command_to_run() {
    for (file, advice) in [
        ("platformCycle-21.plain.txt", "Thread.print"),
        ("nestedWait-21.plain.txt", "Thread.print"),
        ("leakedLock-25.plain.txt", "another full dump"),
        ("backlog-25.json", "another full dump"),
        ("timedWaits-21.plain.txt", "another full dump"),
        ("untrackedVirtualCycle-25.json", "-Djdk.trackAllThreads"),
        (
            "untrackedVirtualCycle-25.plain.txt",
            "Thread.dump_to_file -format=json",
        ),
        ("healthy-21.print.txt", "Thread.dump_to_file -format=json"),
    ] {
        assert_answer(file, "", UNDECIDED);
        assert!(
            report(file, "")["settle"]
                .as_str()
                .unwrap()
                .contains(advice),
            "{file}"
        );
    }
}

#[test]
fn groups_point_past_the_jdk_and_libraries_to_the_users_code() {
    let text = dump("tracer-21.plain.txt").replace(
        "Tracer.report(Tracer",
        "app//zipkin2.Reporter.report(Reporter",
    );
    let group = &report("-", text)["threads"][0];
    assert_eq!(group["count"], 4);
    assert_eq!(group["frame"], "Tracer$Span.finish(Tracer.java:10)");
    assert_eq!(group["pinned"], "pinned by synchronized");
}

#[test]
fn the_scenario_shows_that_a_lock_in_place_of_the_monitor_is_a_fix() {
    let scenario = diagnose("--scenario", "tracer-21.json", "").out;
    let checked = pinproof("check - --profile jdk21", &scenario);
    let remedy = checked
        .out
        .lines()
        .find(|it| it.contains("make spanMonitor a ReentrantLock"));
    assert!(remedy.unwrap().contains(" safe "), "{}", checked.out);
}

#[test]
fn the_scenario_is_for_the_jdk_of_the_dump() {
    for (file, profile) in [("socketReads-22", "jdk22"), ("ownerSleeps-23", "jdk23")] {
        let scenario = diagnose("--scenario", &format!("{file}.plain.txt"), "").out;
        assert!(
            scenario.contains(profile) && scenario.contains("synchronized ("),
            "{scenario}"
        );
    }
}
