//! Who is woken and who is not. One carrier is kept busy, so a thread that is woken stays so.

use std::{
    sync::{Arc, Barrier},
    time::{Duration, Instant},
};

use pinproof_runtime::{Monitor, ReadWriteLock, Runtime, Thread};

use crate::{Log, asleep, blocked, join_all, one_carrier, state_of, until, with};

fn while_the_carrier_is_busy(runtime: &Runtime, action: impl FnOnce()) {
    let busy = Arc::new(Barrier::new(2));
    runtime.spawn(with!(busy => (busy.wait(), busy.wait())));
    busy.wait();
    action();
    busy.wait();
}

fn exit_and_barge(monitor: &Monitor) {
    monitor.exit().unwrap();
    monitor.enter();
}

#[test]
fn a_successor_that_loses_to_a_barger_keeps_its_place() {
    let (runtime, monitor, log) = (one_carrier(), Monitor::new(), Log::default());
    monitor.enter();
    let waiters = [0, 1].map(|n| {
        let visit = with!(monitor, log => monitor.synchronized(|| log.note(n)));
        blocked(&runtime, visit)
    });
    while_the_carrier_is_busy(&runtime, || exit_and_barge(&monitor));
    let waiters = waiters.map(|waiter| asleep(&runtime, waiter));
    monitor.exit().unwrap();
    join_all(waiters);
    assert_eq!(log.entries(), [0, 1]);
}

#[test]
fn a_pinned_contender_that_comes_after_the_successor_is_woken_too() {
    let (runtime, monitor) = (one_carrier(), Monitor::new());
    let (visit, busy) = (
        with!(monitor => monitor.synchronized(|| ())),
        Arc::new(Barrier::new(2)),
    );
    monitor.enter();
    let successor = blocked(&runtime, visit.clone());
    let pinned = runtime.spawn(with!(busy => {
        busy.wait();
        busy.wait();
        Thread::native(visit)
    }));
    busy.wait();
    exit_and_barge(&monitor);
    busy.wait();
    let pinned = asleep(&runtime, pinned);
    monitor.exit().unwrap();
    assert_eq!(join_all([pinned, successor]), [Ok(()); 2]);
}

#[test]
fn a_notified_waiter_that_has_lost_a_try_is_still_woken_by_its_timeout() {
    // A round that is too slow to be set up before the timeout shows nothing, so a longer follows.
    let shows_it = |timeout| {
        let (runtime, monitor, start) = (one_carrier(), Monitor::new(), Instant::now());
        let wait = with!(monitor => monitor.synchronized(|| monitor.wait_for(timeout)));
        let waiter = runtime.spawn(wait);
        let is_asleep = || state_of(&runtime, waiter.thread()).asleep;
        let is_late = || start.elapsed() >= timeout;
        until(|| is_asleep() || is_late());
        monitor.enter();
        monitor.notify().unwrap();
        while_the_carrier_is_busy(&runtime, || exit_and_barge(&monitor));
        until(|| is_asleep() || is_late());
        let mut in_time = false;
        while_the_carrier_is_busy(&runtime, || {
            in_time = !is_late();
            until(|| !in_time || !is_asleep());
        });
        monitor.exit().unwrap();
        let waited = waiter.join().unwrap();
        in_time.then_some(waited)
    };
    let mut timeouts = (0..12).map(|round| Duration::from_millis(30 << round));
    assert_eq!(timeouts.find_map(shows_it), Some(Ok(Ok(Ok(true)))));
}

#[test]
fn a_reader_does_not_wake_the_writer_behind_it() {
    let (runtime, lock, busy) = (
        one_carrier(),
        ReadWriteLock::new(),
        Arc::new(Barrier::new(2)),
    );
    lock.write_lock();
    let read = with!(lock, busy => {
        lock.read_lock();
        busy.wait();
        busy.wait();
    });
    blocked(&runtime, read);
    let writer = blocked(&runtime, with!(lock => lock.write_lock()));
    lock.write_unlock().unwrap();
    busy.wait();
    let sleeps_on = state_of(&runtime, writer.thread()).asleep;
    busy.wait();
    assert!(sleeps_on);
}
