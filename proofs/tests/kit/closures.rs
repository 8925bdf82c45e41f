//! A closure's failure is short, points at its lines, replays, and is an ordinary test failure.

use std::{panic, sync::Arc, sync::atomic::Ordering::*};

use pinproof_models::report::{Action, Fault};
use pinproof_proofs::{
    Atomic, Cause, Check, Checker, Monitor, Outcome, Plain, Policy, ReentrantLock, Search, Thread,
    Verdict, check,
    kit::{Atomic as _, Mutex, Platform},
};
use pinproof_runtime::JoinError;

fn lost_update() {
    let count = Arc::new(Atomic::new(0));
    let add = |_| {
        let count = count.clone();
        Thread::spawn(move || count.store(count.load(SeqCst) + 1, SeqCst))
    };
    for adder in [(); 2].map(add) {
        adder.join().unwrap();
    }
    assert_eq!(count.load(SeqCst), 2);
}

fn unordered_message() {
    let ready = Arc::new(Atomic::new(0));
    let message = Plain::new("message", 0);
    let shared = (ready.clone(), message.clone());
    Thread::spawn(move || {
        shared.1.set(1);
        shared.0.store(1, Relaxed);
    });
    if ready.load(Acquire) == 1 {
        message.get();
    }
}

/// Two threads deadlock, while two others share a lock of their own.
fn cycle_among_bystanders() {
    let (a, b, other) = (
        Monitor::with(Some("a")),
        Monitor::with(Some("b")),
        ReentrantLock::new(),
    );
    for _ in 0..2 {
        let other = other.clone();
        Thread::builder()
            .name("bystander")
            .spawn(move || other.locked(Thread::yield_now));
    }
    for (first, second) in [(a.clone(), b.clone()), (b, a)] {
        Thread::spawn(move || first.synchronized(|| second.synchronized(|| ())));
    }
}

fn jdk25() -> Check {
    Check::new(Policy::JDK25)
}

fn failure_of(test: impl FnOnce() + panic::UnwindSafe) -> String {
    let payload = panic::catch_unwind(test).unwrap_err();
    JoinError::message(&*payload).unwrap().to_owned()
}

#[test]
fn a_failure_is_a_panic_with_the_users_lines_and_a_way_to_replay() {
    let message = failure_of(|| check(lost_update));
    for part in [
        "closures.rs:",
        "count.load(SeqCst) reads 0",
        "PINPROOF_REPLAY=loom:",
    ] {
        assert!(message.contains(part), "no {part} in:\n{message}");
    }
}

#[test]
fn a_schedule_replays_to_the_same_trace_in_one_execution() {
    type Program = fn();
    let programs: [(Program, &[Search]); 5] = [
        (lost_update, &Search::loom(2)),
        (lost_update, &Search::shuttle(1_000)),
        (unordered_message, &Search::loom(2)),
        (cycle_among_bystanders, &Search::loom(1)),
        (cycle_among_bystanders, &Search::shuttle(1_000)),
    ];
    for (program, passes) in programs {
        let found = jdk25().run(passes, program);
        let again = jdk25()
            .replay(&found.schedule().unwrap())
            .run(passes, program);
        assert_eq!(again.findings(), found.findings());
        assert_eq!(again.executions(), 1);
    }
}

#[test]
fn a_schedule_that_does_not_fail_is_followed_by_the_search() {
    let outcome = jdk25()
        .replay("loom:1,7.3:9,9:")
        .run(&Search::loom(2), lost_update);
    outcome.assert_found(Verdict::AssertionFailed, None);
    assert!(outcome.executions() > 1);
}

#[test]
fn a_word_that_is_no_schedule_is_refused() {
    for word in ["loom", "loom:1:2", "spin:1::", "loom:1.x::", "loom:1:-1:"] {
        assert!(failure_of(|| drop(jdk25().replay(word))).contains("is not a schedule"));
    }
}

#[test]
fn a_trace_from_shuttle_has_no_needless_threads_steps_or_switches() {
    let outcome = jdk25()
        .carriers(4)
        .run(&Search::shuttle(1_000), cycle_among_bystanders);
    let found = outcome.assert_found(Verdict::Deadlock, Some(Cause::LockCycle));
    assert!(
        found
            .threads
            .iter()
            .all(|it| !it.name.contains("bystander"))
    );
    let is_part = |name: &str| name.starts_with("thread");
    let steps: Vec<_> = found
        .trace
        .iter()
        .filter(|it| is_part(&it.thread))
        .collect();
    assert_eq!(steps.len(), 6, "each mounts, enters and waits");
    assert_eq!(steps.chunk_by(|a, b| a.thread == b.thread).count(), 3);
}

#[test]
fn a_panic_is_the_last_step_and_its_unwinding_is_not_shown() {
    let line = line!() + 2;
    let outcome = jdk25().explore(|| {
        let _ = Monitor::new().synchronized(|| panic!("on purpose"));
    });
    let found = outcome.assert_found(Verdict::AssertionFailed, None);
    let actions: Vec<_> = found.trace.iter().map(|it| &it.action).collect();
    assert!(matches!(
        actions[..],
        [Action::Mount { .. }, Action::Enter { .. }, Action::Fail]
    ));
    assert_eq!(found.trace[2].place.as_ref().unwrap().line, line);
}

#[test]
fn a_page_carries_the_source() {
    let page = jdk25().explore(lost_update).page();
    assert!(page.to_lowercase().starts_with("<!doctype html>"));
    assert!(page.contains("fn lost_update()"));
}

#[test]
fn a_program_with_more_threads_than_loom_has_is_sampled() {
    let outcome = jdk25().carriers(6).explore(|| drop(Thread::spawn(|| ())));
    outcome.assert_passed();
    assert!(!outcome.to_string().contains("loom"));
}

#[test]
fn a_misused_mutex_fails_the_check_and_nothing_else() {
    fn complaint(outcome: &Outcome) -> &str {
        match &outcome.assert_found(Verdict::AssertionFailed, None).fault {
            Some(Fault::Panic { message }) => message,
            other => panic!("{other:?}"),
        }
    }
    let mutex = || <Checker as Platform>::Mutex::new(());
    let parks = jdk25().explore(move || mutex().with(|()| Thread::park()));
    assert!(complaint(&parks).contains("blocks or yields inside"));
    let nests = jdk25().explore(move || {
        let mutex = mutex();
        mutex.with(|()| mutex.with(|()| ()));
    });
    assert!(complaint(&nests).contains("the same mutex"));
}
