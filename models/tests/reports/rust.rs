//! Findings in Rust code, whose places are files and lines.

use std::panic::Location;

use pinproof_models::report::{
    Action, CheckResult, Coverage, Engine, Fault, Finding, MemoryOrder, Profile, Report, Step,
    Thread, ThreadKind, html,
};

use crate::assert_says;

#[track_caller]
fn step(thread: &str, action: Action) -> Step {
    Step::new(thread, Some(Location::caller().into()), action)
}

#[test]
fn a_rust_trace_shows_its_own_lines() {
    let (object, method) = ("flag".into(), "swap".into());
    let swap = Action::Atomic {
        object,
        method,
        ordering: MemoryOrder::Relaxed,
        read: Some(0.into()),
        wrote: Some(1.into()),
    };
    let write = Action::Access {
        object: "data".into(),
        write: true,
    };
    let trace = vec![step("a", swap), step("b", write)];
    let line = trace[0].place.as_ref().unwrap().line;
    let threads = ["a", "b"].map(|name| Thread {
        name: name.into(),
        kind: ThreadKind::Platform,
        daemon: false,
    });
    let finding = Finding::failure(
        threads.into(),
        trace,
        Fault::DataRace {
            object: "data".into(),
            accesses: Vec::new(),
        },
    );
    let report = Report::for_rust(vec![CheckResult::new(
        Profile::Jdk25,
        1,
        Engine::Loom,
        Coverage::default(),
        vec![finding],
    )]);

    assert_says(
        &report,
        &[
            "data-race",
            &format!("a flag.swap(Relaxed) reads 0, writes 1 rust.rs:{line} let trace = vec!["),
            "b meanwhile writes data, in a data race",
        ],
    );
    assert!(html::page(&report).contains("fn a_rust_trace_shows_its_own_lines"));
}
