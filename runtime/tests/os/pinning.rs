//! What each way of blocking does to its carrier: the table that was measured on real JDKs.

use std::{
    io::Read,
    num::NonZero,
    sync::{Arc, Mutex, mpsc},
    time::Duration,
};

use pinproof_runtime::{
    BlockingQueue, ClassInit, Config, Latch, Monitor, Policy, ReadWriteLock, ReentrantLock,
    Runtime, Semaphore, Thread,
    event::{Op, PinReason},
    policy::Blocking::{self, Pin, Spare, Unmount},
};

use crate::{AGES, Log, asleep, blocked, io::connection, join_all, runtime, state_of, until, with};

#[derive(Clone, Copy, Debug)]
enum Context {
    Plain,
    Synchronized,
    Native,
    Initialiser,
}

impl Context {
    const ALL: [Self; 4] = [
        Self::Plain,
        Self::Synchronized,
        Self::Native,
        Self::Initialiser,
    ];

    fn run(self, body: impl FnOnce()) {
        match self {
            Self::Plain => body(),
            Self::Synchronized => Monitor::new().synchronized(body).unwrap(),
            Self::Native => Thread::native(body),
            Self::Initialiser => ClassInit::new().init(body).unwrap(),
        }
    }
}

/// JDK 21 in each context, then JDK 25 in each.
type Row = [[Blocking; 4]; 2];

const ENTER: Row = [[Pin; 4], [Unmount, Unmount, Pin, Pin]];
const WAIT: Row = [[Spare; 4], [Unmount, Unmount, Pin, Pin]];
const PARK: Row = [[Unmount, Pin, Pin, Pin], [Unmount, Unmount, Pin, Pin]];
const FILE: Row = [[Spare; 4], [Pin; 4]];
const CLASS: Row = [[Pin; 4]; 2];

/// Long enough that a thread which could run nearly always has. Too short only weakens a test.
const CHANCE_TO_RUN: Duration = Duration::from_millis(3);

fn cells(row: Row) -> impl Iterator<Item = (Policy, Context, Blocking)> {
    let jdks = [Policy::JDK21, Policy::JDK25].into_iter().zip(row);
    jdks.flat_map(|(policy, row)| {
        (Context::ALL.into_iter().zip(row)).map(move |(context, cell)| (policy, context, cell))
    })
}

/// On one carrier, `prepare` gives a statement that blocks and what keeps it blocked. A probe must
/// run unless the statement pins, and the pinned event must agree.
#[track_caller]
fn check<S: FnOnce() + Send + 'static, K>(row: Row, prepare: impl Fn(&Runtime) -> (S, K)) {
    check_after(row, prepare, |_| ());
}

/// The same, looking only once `settle` has returned.
#[track_caller]
fn check_after<S: FnOnce() + Send + 'static, K>(
    row: Row,
    prepare: impl Fn(&Runtime) -> (S, K),
    settle: fn(&K),
) {
    for (policy, context, expected) in cells(row) {
        let events = Arc::new(Mutex::new(Vec::new()));
        let heard = events.clone();
        let config = Config::new(policy)
            .carriers(1)
            .pin_threshold(Duration::ZERO);
        let runtime =
            runtime(config.on_pinned(move |event| heard.lock().unwrap().push(event.clone())));
        let (statement, keeper) = prepare(&runtime);
        let subject = runtime.spawn(move || context.run(statement));
        settle(&keeper);
        let state = || state_of(&runtime, subject.thread());
        until(|| state().asleep || state().op == Some(Op::FileIo));

        let cell = format!("{context:?} with {policy:?}");
        assert_eq!(state().carrier.is_none(), expected == Unmount, "{cell}");
        let probe = runtime.spawn(|| ());
        if expected == Pin {
            std::thread::sleep(CHANCE_TO_RUN);
            assert!(probe.thread().is_alive(), "{cell}");
        } else {
            until(|| !probe.thread().is_alive());
        }

        drop((keeper, runtime));
        let seen =
            events
                .lock()
                .unwrap()
                .first()
                .map_or(Unmount, |event| match event.compensated {
                    true => Spare,
                    false => Pin,
                });
        assert_eq!(seen, expected, "{cell}");
    }
}

/// The same for a statement that blocks on its own.
#[track_caller]
fn check_alone<R: 'static>(row: Row, statement: fn() -> R) {
    check(row, |_| (move || drop(statement()), ()));
}

/// The same for a statement that blocks because the test's own thread has done `hold`.
#[track_caller]
fn check_held<L: Default + Send + 'static, R: 'static>(
    row: Row,
    hold: fn(&L),
    statement: fn(&L) -> R,
) {
    check(row, |_| {
        let lock = L::default();
        hold(&lock);
        (move || drop(statement(&lock)), ())
    });
}

fn wait_in(monitor: &Monitor) {
    let _ = monitor.synchronized(|| monitor.wait());
}

#[test]
fn monitor_enter() {
    check_held(ENTER, Monitor::enter, Monitor::enter);
}

#[test]
fn monitor_wait() {
    check_alone(WAIT, || wait_in(&Monitor::new()));
    check_held(
        WAIT,
        |_| (),
        |monitor: &Monitor| monitor.synchronized(|| monitor.wait_for(AGES)),
    );
}

#[test]
fn re_entry_after_wait() {
    let prepare = |runtime: &Runtime| {
        let (monitor, notified) = (Monitor::new(), Latch::new(1));
        let (barger, done) = (runtime.builder().platform(), notified.clone());
        let statement = move || {
            monitor.enter();
            barger.spawn(with!(monitor => {
                monitor.enter();
                monitor.notify().map(|()| done.count_down())
            }));
            let _ = monitor.wait();
        };
        (statement, notified)
    };
    check_after(WAIT, prepare, |notified| notified.wait().unwrap());
}

#[test]
fn everything_that_parks() {
    check_held(PARK, ReentrantLock::lock, ReentrantLock::lock);
    check_held(PARK, ReentrantLock::lock, |lock| lock.try_lock_for(AGES));
    check_held(
        PARK,
        |_| (),
        |lock: &ReentrantLock| lock.locked(|| lock.condition(None).wait()),
    );
    check_held(PARK, ReadWriteLock::write_lock, ReadWriteLock::read_lock);
    check_held(PARK, ReadWriteLock::read_lock, ReadWriteLock::write_lock);
    check_alone(PARK, || Semaphore::new(0).acquire());
    check_alone(PARK, || Latch::new(1).wait());
    check_alone(PARK, || {
        BlockingQueue::<()>::new(NonZero::<usize>::MIN).take()
    });
    check_alone(PARK, || Thread::sleep(AGES));
    check_alone(PARK, Thread::park);
    check_alone(PARK, || connection()[0].read(&mut [0]));
}

#[test]
fn join() {
    check(PARK, |runtime| {
        let target = blocked(runtime, Thread::park);
        (|| drop(target.join()), ())
    });
    check(WAIT, |runtime| {
        let target = asleep(runtime, runtime.builder().platform().spawn(Thread::park));
        (|| drop(target.join()), ())
    });
}

#[test]
fn file_io() {
    check(FILE, |_| {
        let (keeper, disk) = mpsc::channel::<()>();
        (
            move || Thread::file_io(|| disk.recv()).unwrap_or_default(),
            keeper,
        )
    });
}

#[test]
fn waiting_for_an_initialiser() {
    check(CLASS, |runtime| {
        let class = ClassInit::new();
        let first = runtime
            .builder()
            .platform()
            .spawn(with!(class => class.init(Thread::park)));
        (
            move || class.init(|| ()).unwrap_or_default(),
            asleep(runtime, first),
        )
    });
}

#[test]
fn a_yield_does_nothing_where_a_park_would_pin() {
    for (policy, context, expected) in cells(PARK) {
        let (runtime, log) = (runtime(Config::new(policy).carriers(1)), Log::default());
        let yielder = runtime.spawn(with!(log => {
            let other = Thread::spawn(with!(log => log.note(2)));
            context.run(Thread::yield_now);
            log.note(1);
            other.join().unwrap();
        }));
        yielder.join().unwrap();
        assert_eq!(log.entries(), if expected == Pin { [1, 2] } else { [2, 1] });
    }
}

#[test]
fn spares_come_up_to_max_pool_and_the_last_is_a_plain_pin() {
    let runtime = runtime(Config::new(Policy::JDK21).carriers(1).max_pool(3));
    let monitor = Monitor::new();
    let waiters = [(); 3].map(|()| blocked(&runtime, with!(monitor => wait_in(&monitor))));
    let states = waiters.each_ref().map(|it| state_of(&runtime, it.thread()));
    let mut carriers = states.each_ref().map(|state| state.carrier.unwrap());
    carriers.sort_unstable();
    assert_eq!(carriers, [0, 1, 2]);
    let reasons = [PinReason::Monitor, PinReason::Monitor, PinReason::PoolFull];
    assert_eq!(states.map(|state| state.pinned.unwrap()), reasons);

    let probe = runtime.spawn(|| ());
    std::thread::sleep(CHANCE_TO_RUN);
    assert!(probe.thread().is_alive());
    monitor
        .synchronized(|| monitor.notify_all())
        .unwrap()
        .unwrap();
    join_all(waiters.into_iter().chain([probe]));
}

#[test]
fn a_spare_does_not_make_up_for_a_waiter_while_another_thread_pins() {
    let runtime = runtime(Config::new(Policy::JDK21).carriers(2));
    blocked(&runtime, || wait_in(&Monitor::new()));
    let pinner = blocked(&runtime, || Thread::native(Thread::park));
    let probe = runtime.spawn(|| ());
    std::thread::sleep(CHANCE_TO_RUN);
    assert!(probe.thread().is_alive());
    pinner.thread().unpark();
    probe.join().unwrap();
}

#[test]
fn a_thread_queued_on_a_pinned_carrier_is_stolen() {
    let runtime = runtime(Config::default().carriers(2));
    let parent = runtime.spawn(|| Thread::native(|| Thread::spawn(|| 7).join().unwrap()));
    assert_eq!(parent.join().unwrap(), 7);
}

#[test]
fn explicit_pins_nest_and_keep_the_carrier_under_jdk_25() {
    let runtime = crate::one_carrier();
    let subject = crate::blocked(&runtime, || {
        Thread::pin();
        Thread::pin();
        Thread::unpin();
        Thread::park();
        Thread::unpin();
        Thread::is_pinned()
    });
    let reason = state_of(&runtime, subject.thread()).pinned;
    assert_eq!(reason, Some(pinproof_runtime::event::PinReason::Monitor));
    subject.thread().unpark();
    assert!(!subject.join().unwrap());
    assert!(runtime.spawn(Thread::unpin).join().is_err());
}

#[test]
fn system_io_gets_a_spare_on_every_jdk() {
    for policy in [Policy::JDK21, Policy::JDK25] {
        let runtime = runtime(
            Config::new(policy)
                .carriers(1)
                .pin_threshold(Duration::ZERO),
        );
        runtime.spawn(|| Thread::system_io(|| ())).join().unwrap();
        let event = &runtime.pinned_events()[0];
        assert_eq!((event.op, event.compensated), (Op::SystemIo, true));
    }
}

#[test]
fn an_interpreted_wait_for_a_class_unmounts_where_the_policy_allows() {
    for class_wait_may_unmount in [false, true] {
        let policy = Policy {
            class_wait_may_unmount,
            ..Policy::JDK25
        };
        let (runtime, class) = (runtime(Config::new(policy).carriers(2)), ClassInit::new());
        let use_class = move || class.init_interpreted(Thread::park);
        let [_, waiter] = [(); 2].map(|()| crate::blocked(&runtime, use_class.clone()));
        let carrier = state_of(&runtime, waiter.thread()).carrier;
        assert_eq!(carrier.is_none(), class_wait_may_unmount);
    }
}

#[test]
fn a_wait_whose_timeout_never_comes_is_still_a_timed_wait() {
    let (runtime, monitor) = (crate::one_carrier(), Monitor::new());
    let wait = move || monitor.synchronized(|| monitor.wait_for(Duration::MAX));
    let waiter = crate::blocked(&runtime, wait);
    let op = state_of(&runtime, waiter.thread()).op;
    assert_eq!(op, Some(Op::Wait { timed: true }));
}
