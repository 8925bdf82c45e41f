//! Turns a test that hangs into a failure that names it.
//!
//! A lost wake-up leaves a join or a runtime's drop waiting for ever. The limit is no margin: each
//! test takes about a second at most.

use std::{
    cell::RefCell,
    io::{self, Write},
    process,
    sync::mpsc::{self, RecvTimeoutError, Sender},
    thread,
    time::Duration,
};

const LIMIT: Duration = Duration::from_secs(300);

thread_local! {
    /// Dropping it tells the watcher that the test has ended.
    static WATCHED: RefCell<Option<Sender<()>>> = const { RefCell::new(None) };
}

/// Watches the calling test from now to its end.
pub fn watch() {
    watch_for(LIMIT);
}

fn watch_for(limit: Duration) {
    let test = thread::current();
    let (sender, ended) = mpsc::channel();
    WATCHED.set(Some(sender));
    thread::spawn(move || {
        if ended.recv_timeout(limit) == Err(RecvTimeoutError::Timeout) {
            let name = test.name().unwrap_or("a test");
            // Not `eprintln!`, whose output the harness would hold back.
            let _ = writeln!(io::stderr(), "{name} hangs: it has not ended in {limit:?}");
            process::exit(101);
        }
    });
}

#[test]
fn a_test_that_hangs_fails_and_is_named() {
    let (output, errors) = crate::exhaustion::in_child(|| {
        watch_for(crate::BRIEFLY);
        thread::sleep(LIMIT);
    });
    assert_eq!(output.status.code(), Some(101));
    assert!(errors.contains("and_is_named hangs"), "{errors}");
}
