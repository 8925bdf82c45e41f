//! Hangs that resemble a healthy JVM, and healthy JVMs that resemble a hang.

use super::{assert_answer, dump, later, report};

const UNDECIDED: &str = "inconclusive possible";

/// The plain dump `text` without the threads that have `mark`.
fn without(text: &str, mark: &str) -> String {
    let threads = text.split_inclusive("\n\n");
    threads.filter(|it| !it.contains(mark)).collect()
}

/// A thread of a plain dump, with the innermost of `methods` first.
fn thread(header: &str, methods: &str) -> String {
    let frames = methods
        .split(' ')
        .map(|it| format!("      {it}(A.java:1)\n"));
    format!("{header}\n{}\n", frames.collect::<String>())
}

#[track_caller]
fn assert_advised(text: &str, words: &str) {
    let advice = report("-", text)["advice"].to_string();
    assert!(advice.contains(words), "{advice}");
}

#[test]
fn idle_spares_do_not_hide_that_the_carriers_are_exhausted() {
    let name = "spares-21.plain.txt";
    assert_answer(name, "", "deadlock carriers-exhausted likely");
    assert_eq!(report(name, "")["carriers"]["spare"], 3);
    let both = format!("{name} -");
    assert_answer(&both, &later(name), "deadlock carriers-exhausted certain");

    // With nobody kept waiting, the idle carriers may be there for the holder when it wakes.
    assert_answer("-", &without(&dump(name), "virtual\n\n"), "at-risk likely");
    // So they may be for threads that are younger than the one that writes the dump.
    assert_answer("-", &dump(name).replace("#32 ", "#13 "), "at-risk likely");
    let others = later(name).replace("\n#2", "\n#12");
    assert_eq!(report(&both, others)["verdict"], "at-risk");
}

#[test]
fn a_free_lock_with_a_pinned_waiter_is_no_cycle_beside_an_idle_carrier() {
    let idle = thread(
        "#90 \"ForkJoinPool-1-worker-5\"",
        "jdk.internal.misc.Unsafe.park java.util.concurrent.ForkJoinWorkerThread.run",
    );
    let text = dump("tracer-21.plain.txt") + &idle;
    assert_answer("-", &text, "deadlock carriers-exhausted likely");
    let text = without(&text, "virtual\n\n");
    assert_answer("-", &text, "deadlock carriers-exhausted possible");
}

#[test]
fn a_plain_dump_that_is_cut_between_threads_lacks_some_that_the_rest_imply() {
    for name in ["tracer-21", "class-init-25", "monitor-cycle-25", "pool-21"] {
        let text = dump(&format!("{name}.plain.txt"));
        for (end, _) in text.match_indices("\n#").skip(1) {
            let cut = &text[..=end];
            // Up to its writer, a dump from JDK 21 is the whole dump of a JVM with no virtual threads.
            let last = cut.rsplit("\n#").next().unwrap();
            if name.ends_with("21") && last.contains("ThreadDumper") {
                continue;
            }
            assert_ne!(report("-", cut)["verdict"], "healthy", "{name} at {end}");
        }
    }
    assert_advised(&dump("healthy-21.plain.txt"), "a cut between two threads");
}

#[test]
fn a_plain_dump_that_lists_only_an_executors_threads_may_omit_those_on_the_carriers() {
    let task = thread(
        "#90 \"\" virtual",
        "java.lang.VirtualThread.parkNanos java.lang.Thread.sleep Job.poll \
         java.util.concurrent.FutureTask.run java.lang.VirtualThread.run",
    );
    let idle = thread(
        "#91 \"ForkJoinPool-1-worker-5\"",
        "jdk.internal.misc.Unsafe.park java.util.concurrent.ForkJoinWorkerThread.run",
    );
    let text = without(&dump("virtualCycle-21.plain.txt"), "\" virtual\n") + &task + &idle;
    assert_answer("-", &text, UNDECIDED);
    assert_advised(&text, "-format=json");
}

#[test]
fn what_a_json_dump_counts_holds_for_a_later_plain_one() {
    let plain = later("untrackedVirtualCycle-25.plain.txt");
    let summary = report("untrackedVirtualCycle-25.json -", plain)["summary"].to_string();
    assert!(summary.contains("the dump leaves out"), "{summary}");
}

#[test]
fn a_timer_does_not_make_a_lost_permit_healthy() {
    let sleeper = |caller| {
        let methods = format!("java.lang.Thread.sleep {caller} java.lang.Thread.run");
        dump("leakedPermit-21.plain.txt").replace("Cases.run", "Cases.ask")
            + &thread("#90 \"timer\"", &methods)
    };
    assert_answer("-", &sleeper("java.util.TimerThread.mainLoop"), UNDECIDED);

    assert_answer("-", &sleeper("Heartbeat.beat"), UNDECIDED);

    // A task may have the permit.
    let text = sleeper("Job.work java.util.concurrent.FutureTask.run");
    assert_eq!(report("-", &text)["verdict"], "healthy");
    assert_advised(&text, "a signal that never comes to 2 request threads");
}

#[test]
fn a_thread_at_work_in_the_same_method_does_not_explain_every_queue() {
    let name = "contended-21.plain.txt";
    let both = format!("{name} -");
    assert_advised(&dump(name), "a cycle or a leaked lock");

    let passed_by = later(name).replace("#18 ", "#99 ");
    assert_answer(&both, &passed_by, UNDECIDED);
    let in_turn = passed_by.replace("#16 ", "#18 ").replace("#99 ", "#16 ");
    assert_eq!(report(&both, in_turn)["verdict"], "healthy");

    let wanting = |second: &str| {
        let wish = |text: String, name, lock| {
            let header = format!("\"{name}\" virtual\n");
            text.replace(
                &header,
                &format!("{header}- parking to wait for <Sync@{lock}>\n"),
            )
        };
        wish(wish(dump(name), "worker-1", "a"), "worker-3", second)
    };
    assert_answer("-", &wanting("a"), "healthy possible");
    assert_answer("-", &wanting("b"), UNDECIDED);
}

#[test]
fn readers_behind_a_writer_are_no_cycle() {
    let lock = "ReentrantLock.lock";
    let text = dump("lockCycle-21.plain.txt")
        .replacen(lock, "ReentrantReadWriteLock$WriteLock.lock", 1)
        .replacen(lock, "ReentrantReadWriteLock$ReadLock.lock", 1);
    assert_answer("-", &text, UNDECIDED);
    assert_advised(&text, "while it holds the read lock");
}

#[test]
fn a_method_that_some_callers_get_through_stops_no_others() {
    let text = dump("healthy-21.plain.txt");
    let runner = |id, caller| {
        let methods = format!("Pipeline.digest Pipeline.{caller} java.lang.VirtualThread.run");
        let carrier = "jdk.internal.vm.Continuation.run java.lang.VirtualThread.runContinuation \
            java.util.concurrent.ForkJoinWorkerThread.run";
        thread(&format!("#9{id} \"\" virtual"), &methods)
            + &thread(&format!("#8{id} \"ForkJoinPool-1-worker-8{id}\""), carrier)
    };
    let text = text + &runner(0, "load") + &runner(1, "load");
    assert_answer("-", &text, UNDECIDED);
    assert_eq!(
        report("-", text + &runner(2, "consume"))["verdict"],
        "healthy"
    );
}

#[test]
fn carriers_whose_threads_left_before_they_were_listed_are_not_stuck() {
    let text = dump("spin-25.json").replace("\"carrier\"", "\"former\"");
    assert_eq!(report("-", text)["verdict"], "healthy");
}
