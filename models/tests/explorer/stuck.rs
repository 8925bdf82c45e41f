//! What a hang says of each thread: where it is, what it lacks, and who has that.

use pinproof_models::report::{Profile, Stuck};

use crate::support::{all, check, program};

fn describe(stuck: &Stuck) -> String {
    let began = stuck.place.as_ref().map_or("never ran", |_| "ran");
    let wait = format!("{:?}", stuck.wait).replace(['{', '}', '"'], "");
    let words = wait.split_whitespace().filter(|&word| word != "object:");
    let wait = Vec::from_iter(words).join(" ");
    format!("{} {began}: {wait} {:?}", stuck.thread, stuck.blockers).replace('"', "")
}

/// Some hang of the scenario is described by exactly these lines.
#[track_caller]
fn assert_hang(text: &str, expected: &[&str]) {
    let findings = check(&program(text), Profile::Jdk25, &all()).findings;
    let hangs: Vec<Vec<_>> = (findings.iter())
        .map(|finding| finding.stuck.iter().map(describe).collect())
        .collect();
    assert!(hangs.iter().any(|hang| hang == expected), "{hangs:#?}");
}

#[test]
fn each_wait_names_what_it_lacks() {
    assert_hang(
        "monitor m  lock l  condition c on l  semaphore s = 0  latch go = 1
        platform a { synchronized (m) { m.wait() } }  virtual b { l.lock() c.await() }
        virtual d { s.acquire() }  virtual e { go.await() }
        virtual f { a.join() }  virtual g { b.join() }",
        &[
            "a ran: Notify m []",
            "b ran: Signal c []",
            "d ran: Permit s []",
            "e ran: Latch go []",
            "f ran: Join a [a]",
            "g ran: Join b [b]",
        ],
    );
}

#[test]
fn a_thread_that_never_ran_waits_for_no_holder() {
    assert_hang(
        "carriers 1  monitor m  unstarted virtual late { synchronized (m) { } }
        virtual sleeper { hog.start() sleep() }
        unstarted virtual hog { synchronized (m) { late.start() while (true) { } } }",
        &[
            "late never ran: Carrier []",
            "sleeper ran: Carrier []",
            "hog ran: Nothing []",
        ],
    );
}

#[test]
fn a_joiner_that_lacks_only_a_carrier_waits_for_no_thread() {
    assert_hang(
        "carriers 1  latch go = 1  virtual joiner { child.start() child.join() }
        unstarted virtual child { hog.start() }  unstarted virtual hog { native { go.await() } }",
        &["joiner ran: Carrier []", "hog ran: Latch go []"],
    );
}

/// Had the reader woken it, the writer would lack a carrier.
#[test]
fn a_reader_does_not_wake_the_writer_behind_it() {
    assert_hang(
        "carriers 1  rwlock r  latch go = 1
        virtual holder { r.writeLock() reader.start() sleep() r.writeUnlock() }
        unstarted virtual reader { writer.start() r.readLock() native { go.await() } }
        unstarted virtual writer { r.writeLock() }",
        &["reader ran: Latch go []", "writer ran: Lock r [reader]"],
    );
}

#[test]
fn a_reader_waits_for_the_holder_and_for_the_writers_ahead_of_it() {
    assert_hang(
        "carriers 1  rwlock r  virtual holder { r.writeLock() first.start() }
        unstarted virtual first { ahead.start() r.readLock() }
        unstarted virtual ahead { second.start() r.writeLock() }
        unstarted virtual second { behind.start() r.readLock() }
        unstarted virtual behind { r.writeLock() }",
        &[
            "first ran: Lock r [holder]",
            "ahead ran: Lock r [holder]",
            "second ran: Lock r [holder, ahead]",
            "behind ran: Lock r [holder]",
        ],
    );
}
