//! The steps that the locks take, and what a trace says of them.

use pinproof_proofs::{Check, Monitor, Policy, ReentrantLock, Search, Semaphore, Verdict};

/// With nobody else about, `round` on one object takes so many steps.
#[track_caller]
fn assert_steps<T: 'static>(steps: u64, make: fn() -> T, round: fn(&T)) {
    let verdict = |max_steps| {
        let check = Check::new(Policy::JDK25).carriers(1).max_steps(max_steps);
        let outcome = check.run(&Search::loom(0), move || {
            let object = make();
            (0..100).for_each(|_| round(&object));
        });
        outcome.verdict()
    };
    assert_eq!(
        [100 * steps, 100 * steps + 50].map(verdict),
        [Verdict::Inconclusive, Verdict::Passed]
    );
}

#[test]
fn with_no_waiter_each_way_in_and_out_is_one_step() {
    assert_steps(2, Monitor::new, |it| it.synchronized(|| ()).unwrap());
    assert_steps(2, ReentrantLock::new, |it| it.locked(|| ()).unwrap());
    assert_steps(
        2,
        || Semaphore::new(1),
        |it| {
            assert!(it.try_acquire());
            it.release();
        },
    );
}

#[test]
fn a_notify_that_finds_nobody_leaves_the_exit_one_step() {
    assert_steps(4, Monitor::new, |it| {
        it.synchronized(|| it.notify()).flatten().unwrap();
    });
}

#[test]
fn the_owner_of_a_monitor_enters_and_leaves_it_again_without_its_lists() {
    assert_steps(6, Monitor::new, |it| {
        it.synchronized(|| it.synchronized(|| ()))
            .flatten()
            .unwrap();
    });
}

#[test]
fn a_trace_shows_the_permits_that_are_left_and_no_value_for_a_lock() {
    let outcome = Check::new(Policy::JDK25).run(&Search::loom(0), || {
        let (lock, permits) = (ReentrantLock::new(), Semaphore::new(3));
        assert!(lock.try_lock() && permits.try_acquire());
        permits.release();
        panic!("this gives a trace");
    });
    let trace = &outcome.assert_found(Verdict::AssertionFailed, None).trace;
    let values: Vec<_> = trace.iter().filter_map(|step| step.value).collect();
    assert_eq!(values, [2, 3]);
}
