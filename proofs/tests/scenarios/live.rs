//! Scenarios on OS threads. Only lower bounds on time are asserted, since a busy machine adds to it.

use std::time::Duration;

use pinproof_models::report::{Fault, PinReason, Profile};
use pinproof_proofs::scenario::{self, Ending, Run};

use crate::program;

fn run(text: &str, profile: Profile) -> Run {
    scenario::run(&program(text), profile).unwrap()
}

#[test]
fn pinned_sleepers_take_turns_and_each_leaves_an_event() {
    let text = "carriers 2  monitor m[4]\nvirtual t[4] { synchronized (m[id]) {\nsleep(40) } }";
    let pinned = run(text, Profile::Jdk21);
    assert!(matches!(pinned.ending, Ending::Finished));
    assert!(pinned.elapsed >= Duration::from_millis(80));
    let events: Vec<_> = pinned
        .pins
        .iter()
        .map(|pin| (pin.line, pin.reason))
        .collect();
    assert_eq!(events, [(3, PinReason::Monitor); 4]);

    let unmounted = run(text, Profile::Jdk25);
    assert!(matches!(unmounted.ending, Ending::Finished) && unmounted.pins.is_empty());
}

#[test]
fn a_hang_is_dumped_with_its_owner_and_its_pinned_carrier_behind_a_heartbeat() {
    let text = "carriers 1  monitor m  lock l
        daemon platform beat { while (true) { sleep(10) } }
        unstarted virtual pinned { synchronized (m) { l.lock() } }
        virtual holder { l.lock() pinned.start() yield() l.unlock() }";
    let Ending::Hang(dump) = run(text, Profile::Jdk21).ending else {
        panic!("it should hang");
    };
    let (pinned, holder) = (&dump[1], &dump[2]);
    assert_eq!(
        (pinned.carrier, pinned.pinned),
        (Some(0), Some(PinReason::Monitor))
    );
    assert_eq!(
        (pinned.waits_for.as_deref(), &pinned.holders[..]),
        (Some("l"), &["holder".into()][..])
    );
    assert_eq!((holder.carrier, holder.asleep), (None, false));
}

#[test]
fn a_busy_wait_that_starves_its_setter_is_a_hang() {
    let text = "carriers 1  int go = 0  unstarted virtual b { go = 1 }  virtual a { b.start() while (go == 0) { } }";
    assert!(matches!(run(text, Profile::Jdk25).ending, Ending::Hang(_)));
}

#[test]
fn a_poller_beside_a_sleep_longer_than_the_watchdogs_limit_is_no_hang() {
    let text = "int go = 0  virtual a { while (go == 0) { sleep(5) } }  daemon virtual b { sleep(2800) go = 1 }";
    assert!(matches!(run(text, Profile::Jdk25).ending, Ending::Finished));
}

#[test]
fn a_join_waits_for_a_thread_that_is_declared_later() {
    let text = "int x = 0  platform first { last.join() assert (x == 1) }
        virtual crowd[500] { socketIo() }  virtual last { fileIo() x = 1 }";
    assert!(matches!(run(text, Profile::Jdk21).ending, Ending::Finished));
}

#[test]
fn a_failure_names_its_thread_and_line() {
    let text = "carriers 1  monitor m  unstarted virtual b {\nsynchronized (m) { } }\nvirtual a { synchronized (m) { b.start() b.join() } }";
    let Ending::Failed {
        thread,
        line,
        fault,
    } = run(text, Profile::Naive).ending
    else {
        panic!("the second thread should walk in");
    };
    let (object, other) = ("m".into(), "a".into());
    assert_eq!(
        (&*thread, line, fault),
        ("b", 2, Fault::TwoInside { object, other })
    );
}

#[test]
fn too_many_threads_are_refused_at_once() {
    let refused = scenario::run(&program("platform t[9000] { }"), Profile::Jdk25).unwrap_err();
    assert!(refused.to_string().contains("9000 platform threads"));
}

#[test]
fn a_long_sleep_after_an_idle_inner_loop_is_no_hang() {
    let text = "lock l  int n = 0  latch done = 1  latch held = 1
        virtual a { while (n == 0) { l.lock() held.countDown() sleep(100) l.unlock() done.await() } }
        virtual b { held.await() while (n == 0) { while (!l.tryLock(5)) { } sleep(2900) l.unlock() n = 1 done.countDown() } }";
    assert!(matches!(run(text, Profile::Jdk25).ending, Ending::Finished));
}
