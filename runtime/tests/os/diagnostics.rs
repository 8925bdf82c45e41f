//! Dumps and pinned events.

use std::time::Duration;

use pinproof_runtime::{
    ClassInit, Config, Misuse, Monitor, Policy, ReadWriteLock, ReentrantLock, Semaphore, Thread,
    continuation::Pages,
    event::{Op, PinReason},
    sync::{Fairness, Rejected},
};

use crate::{AGES, Log, asleep, blocked, fail, one_carrier, runtime, state_of, until, with};

#[test]
fn a_dump_names_each_owner_and_each_pinned_carrier() {
    let runtime = runtime(Config::new(Policy::JDK21).carriers(1));
    let (monitor, lock) = (
        Monitor::with(Some("span")),
        ReentrantLock::with(Some("queue"), Fairness::Barging),
    );
    let named = |name| runtime.builder().name(name);
    asleep(
        &runtime,
        named("holder").spawn(with!(lock => lock.locked(Thread::park))),
    );
    asleep(
        &runtime,
        named("request").spawn(with!(monitor => monitor.synchronized(|| lock.lock()))),
    );
    let line = line!() + 1;
    let enter = move || monitor.enter();
    asleep(&runtime, named("main\u{1b}[0m").platform().spawn(enter));
    named("late").spawn(|| ());

    let dump = runtime.dump().to_string();
    let states: Vec<_> = dump
        .lines()
        .filter_map(|it| it.split(" at ").next())
        .collect();
    assert_eq!(
        states,
        [
            "holder: parked",
            "request: pins carrier 0 (monitor), waits for queue, held by holder",
            "main\\u{1b}[0m: parked, waits for span, held by request",
            "late: needs a carrier",
        ]
    );
    assert!(dump.contains(&format!("held by request at {}:{line}:", file!())));
}

#[test]
fn a_dump_names_the_wait_of_the_moment_and_no_earlier_one() {
    let runtime = one_carrier();
    let [a, b] = ["a", "b"].map(|name| Semaphore::with(Some(name), Fairness::Barging, 0));
    let (turns, passed) = ([a.clone(), a, b], Log::default());
    let waiter = runtime.spawn(with!(turns, passed => {
        for turn in &turns {
            turn.acquire().unwrap();
            passed.note(0);
        }
        Thread::park();
    }));
    let waits_for = |after| {
        until(|| passed.entries().len() == after && state_of(&runtime, waiter.thread()).asleep);
        let label = state_of(&runtime, waiter.thread()).waits_for;
        label.map(|it| it.id)
    };
    for (after, turn) in turns.iter().enumerate() {
        assert_eq!(waits_for(after), Some(turn.label().id));
        turn.release();
    }
    assert_eq!(waits_for(turns.len()), None);
}

#[test]
fn a_dump_names_who_reads_now_and_who_runs_an_initialiser() {
    let runtime = runtime(Config::default().carriers(3));
    let (lock, class, monitor) = (ReadWriteLock::new(), ClassInit::new(), Monitor::new());
    lock.read_lock();
    lock.read_unlock().unwrap();
    assert_eq!(monitor.holder(), None);
    let holder = blocked(
        &runtime,
        with!(lock, class, monitor => {
            lock.read_lock();
            monitor.synchronized(|| class.init(Thread::park))
        }),
    );
    let holder = holder.thread().id();
    assert_eq!(monitor.holder(), Some(holder));
    let writer = blocked(&runtime, move || lock.write_lock());
    let user = blocked(&runtime, move || class.init(|| ()));
    for waiter in [writer.thread(), user.thread()] {
        assert_eq!(state_of(&runtime, waiter).holders, [holder]);
    }
}

#[test]
fn a_refusal_says_why() {
    assert_eq!(Misuse::NotOwner.to_string(), "the caller is not the owner");
    assert_eq!(Rejected::Full(()).to_string(), "the queue is full");
}

#[test]
fn a_thread_that_is_being_frozen_shows_as_asleep() {
    let runtime = one_carrier();
    let parked = blocked(&runtime, Thread::park);
    let thread = parked.thread().clone();
    let freezer =
        std::thread::spawn(move || (0..200_000).filter(|_| thread.freeze(Pages::Keep)).count());
    while !freezer.is_finished() {
        assert!(state_of(&runtime, parked.thread()).asleep);
    }
    assert!(freezer.join().unwrap() > 0);
}

#[test]
fn a_long_pin_is_kept_with_no_listener_and_a_long_unmounted_wait_is_not() {
    let (runtime, nap) = (one_carrier(), Duration::from_millis(20));
    let line = line!() + 1;
    let sleep = move || Thread::sleep(nap);
    let driver = runtime.builder().name("driver");
    driver
        .spawn(move || sleep().and(Thread::native(sleep)))
        .join()
        .unwrap()
        .unwrap();

    let [event] = &runtime.pinned_events()[..] else {
        panic!("expected one event");
    };
    assert_eq!(
        (event.op, event.reason, event.site.line()),
        (Op::Sleep, PinReason::Native, line)
    );
    assert!(event.duration >= nap && !event.compensated);
    let text = event.to_string();
    assert!(text.starts_with("driver pinned carrier 0 for "), "{text}");
    assert!(
        text.ends_with(&format!("(native frame) at {}", event.site)),
        "{text}"
    );
}

#[test]
fn a_listener_hears_every_pin_over_the_threshold_and_the_latest_are_kept() {
    for (threshold, heard, kept) in [(Duration::ZERO, 1100, 1024), (AGES, 0, 0)] {
        let log = Log::default();
        let listener = log.clone();
        let config = Config::default().carriers(1).pin_threshold(threshold);
        let runtime = runtime(config.on_pinned(move |event| listener.note(event.carrier)));
        runtime
            .spawn(|| (0..1100).for_each(|_| Thread::file_io(|| ())))
            .join()
            .unwrap();
        assert_eq!(
            (log.entries().len(), runtime.pinned_events().len()),
            (heard, kept)
        );
    }
}

#[test]
fn a_listener_that_panics_leaves_no_lock_held() {
    let config = Config::default().carriers(1).pin_threshold(Duration::ZERO);
    let (runtime, lock) = (runtime(config.on_pinned(|_| fail())), ReentrantLock::new());
    lock.lock();
    let waiter = blocked(
        &runtime,
        with!(lock => Thread::native(|| lock.locked(|| 7))),
    );
    lock.unlock().unwrap();
    assert_eq!(waiter.join().unwrap(), Ok(7));
    assert!(lock.try_lock());
}

#[test]
fn a_listener_that_blocks_keeps_the_carrier_that_owns_its_monitor_and_makes_no_event() {
    let log = Log::default();
    let listener = {
        let log = log.clone();
        move |_: &_| {
            log.note(usize::from(Thread::is_pinned()));
            Thread::sleep(Duration::from_millis(1)).unwrap();
        }
    };
    let config = Config::new(Policy::JDK21).pin_threshold(Duration::ZERO);
    let runtime = runtime(config.on_pinned(listener));
    let monitor = Monitor::new();
    monitor.enter();
    let contender = blocked(&runtime, with!(monitor => monitor.synchronized(|| ())));
    monitor.exit().unwrap();
    assert_eq!(contender.join().unwrap(), Ok(()));
    assert_eq!(log.entries(), [1]);
}

#[test]
fn a_dump_finds_a_cycle_of_waits_and_leaves_out_the_thread_behind_it() {
    let (runtime, locks) = (one_carrier(), [(); 2].map(|()| ReentrantLock::new()));
    let pair = [0, 1].map(|own| {
        let cross = with!(locks => {
            locks[own].lock();
            Thread::park();
            locks[1 - own].lock();
        });
        blocked(&runtime, cross).thread().clone()
    });
    blocked(&runtime, move || locks[0].lock());
    assert!(runtime.dump().cycles().is_empty());
    pair.iter().for_each(Thread::unpark);
    crate::until(|| !runtime.dump().cycles().is_empty());
    assert_eq!(runtime.dump().cycles(), [pair.map(|it| it.id())]);
}
