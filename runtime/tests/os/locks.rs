//! Ownership, order, timeouts and panics, for each kind of lock.

use std::sync::Arc;

use pinproof_runtime::{
    ClassInit, Config, JoinError, Latch, Misuse, Monitor, Policy, ReadWriteLock, ReentrantLock,
    Semaphore, Thread, sync::Fairness,
};

use crate::{
    AGES, BRIEFLY, Log, OnDrop, blocked, fail, join_all, one_carrier, runtime, until, with,
};

#[test]
fn only_the_owner_gives_up_a_lock_and_only_as_often_as_it_took_it() {
    let (monitor, lock, shared) = (Monitor::new(), ReentrantLock::new(), ReadWriteLock::new());
    for _ in 0..2 {
        monitor.enter();
        lock.lock();
        shared.write_lock();
        shared.read_lock();
    }
    assert_eq!(lock.hold_count(), 2);
    let give_up = move || {
        [
            monitor.exit(),
            lock.unlock(),
            shared.read_unlock(),
            shared.write_unlock(),
        ]
    };
    let refused = [Err(Misuse::NotOwner); 4];
    assert_eq!(
        one_carrier().spawn(give_up.clone()).join().unwrap(),
        refused
    );
    assert_eq!(
        [give_up(), give_up(), give_up()],
        [[Ok(()); 4], [Ok(()); 4], refused]
    );
}

#[test]
fn waiters_get_a_lock_or_a_monitor_in_order_of_arrival() {
    let (runtime, log) = (one_carrier(), Log::default());
    let (lock, monitor) = (ReentrantLock::new(), Monitor::new());
    lock.lock();
    let waiters =
        [0, 1, 2].map(|n| blocked(&runtime, with!(lock, log => lock.locked(|| log.note(n)))));
    lock.unlock().unwrap();
    join_all(waiters);
    monitor.enter();
    let waiters = [3, 4, 5].map(|n| {
        blocked(
            &runtime,
            with!(monitor, log => monitor.synchronized(|| log.note(n))),
        )
    });
    monitor.exit().unwrap();
    join_all(waiters);
    assert_eq!(log.entries(), [0, 1, 2, 3, 4, 5]);
}

/// The holder gives back what a waiter wants and asks again, while it has the only carrier.
/// Returns whether it came first.
fn barges(
    take: impl Fn() + Send + Sync + 'static,
    retake: impl Fn() + Send + 'static,
    give: impl Fn() + Send + Sync + 'static,
) -> bool {
    let (log, take, give) = (Log::default(), Arc::new(take), Arc::new(give));
    let runtime = one_carrier();
    let holder = runtime.spawn(with!(log => {
        take();
        let waiter = Thread::spawn(with!(log, give => {
            take();
            log.note(2);
            give();
        }));
        Thread::yield_now();
        give();
        retake();
        log.note(1);
        give();
        waiter.join().unwrap();
    }));
    holder.join().unwrap();
    log.entries() == [1, 2]
}

#[test]
fn a_newcomer_barges_unless_the_lock_is_fair_and_it_is_willing_to_wait() {
    for (fairness, expected) in [
        (Fairness::Barging, [true; 3]),
        (Fairness::Fair, [false, false, true]),
    ] {
        let retakes: [fn(&ReentrantLock) -> bool; 3] = [
            |lock| lock.lock_interruptibly().is_ok(),
            |lock| lock.try_lock_for(AGES).unwrap(),
            |lock| lock.try_lock(),
        ];
        let barged = retakes.map(|retake| {
            let lock = ReentrantLock::with(None, fairness);
            barges(
                with!(lock => lock.lock()),
                with!(lock => assert!(retake(&lock))),
                with!(lock => lock.unlock().unwrap()),
            )
        });
        assert_eq!(barged, expected);

        let retakes: [fn(&Semaphore) -> bool; 3] = [
            |permits| permits.acquire().is_ok(),
            |permits| permits.try_acquire_for(AGES).unwrap(),
            |permits| permits.try_acquire(),
        ];
        let barged = retakes.map(|retake| {
            let permits = Semaphore::with(None, fairness, 1);
            let take = with!(permits => permits.acquire().unwrap());
            barges(
                take,
                with!(permits => assert!(retake(&permits))),
                with!(permits => permits.release()),
            )
        });
        assert_eq!(barged, expected);
    }
}

#[test]
fn a_waiter_that_times_out_leaves_the_others_their_turn() {
    let (runtime, lock) = (one_carrier(), ReentrantLock::new());
    let impatient = with!(lock => (lock.try_lock(), lock.try_lock_for(BRIEFLY)));
    lock.lock();
    let as_head = runtime.spawn(impatient.clone());
    let patient = runtime.spawn(with!(lock => lock.locked(|| ())));
    let behind = runtime.spawn(impatient);
    assert_eq!(join_all([as_head, behind]), [(false, Ok(false)); 2]);
    lock.unlock().unwrap();
    assert_eq!(patient.join().unwrap(), Ok(()));
}

#[test]
fn readers_share_and_a_new_one_queues_behind_a_writer() {
    let (runtime, lock, log) = (one_carrier(), ReadWriteLock::new(), Log::default());
    let read = with!(lock, log => {
        lock.read_lock();
        log.note(0);
        lock.read_unlock().unwrap();
    });
    lock.read_lock();
    runtime.spawn(read.clone()).join().unwrap();
    let writer = blocked(
        &runtime,
        with!(lock, log => {
            lock.write_lock();
            log.note(1);
            lock.write_unlock().unwrap();
        }),
    );
    let reader = blocked(&runtime, read.clone());
    // One that holds the lock already does not queue.
    read();
    lock.read_unlock().unwrap();
    join_all([writer, reader]);
    assert_eq!(log.entries(), [0, 0, 1, 0]);
}

#[test]
fn a_semaphore_lets_in_one_waiter_for_each_permit() {
    let (runtime, permits, log) = (one_carrier(), Semaphore::new(-1), Log::default());
    assert_eq!(
        (permits.try_acquire(), permits.try_acquire_for(BRIEFLY)),
        (false, Ok(false))
    );
    let [first, second, third] = [0, 1, 2].map(|n| {
        blocked(
            &runtime,
            with!(permits, log => permits.acquire().map(|()| log.note(n))),
        )
    });
    (0..3).for_each(|_| permits.release());
    join_all([first, second]);
    assert_eq!(
        (log.entries(), permits.available_permits()),
        (vec![0, 1], 0)
    );
    permits.release();
    third.join().unwrap().unwrap();
}

#[test]
fn a_latch_opens_at_zero_for_everyone_and_for_good() {
    let (runtime, latch) = (one_carrier(), Latch::new(2));
    let waiters = [(); 3].map(|()| blocked(&runtime, with!(latch => latch.wait())));
    latch.count_down();
    assert_eq!((latch.count(), latch.wait_for(BRIEFLY)), (1, Ok(false)));
    (0..2).for_each(|_| latch.count_down());
    assert_eq!(join_all(waiters), [Ok(()); 3]);
    assert_eq!((latch.count(), latch.wait_for(BRIEFLY)), (0, Ok(true)));
}

#[test]
fn an_initialiser_runs_once_and_one_that_panics_fails_its_waiters() {
    let runtime = runtime(Config::default().carriers(2));
    for (ending, expected) in [
        ((|| ()) as fn(), Ok(())),
        (fail, Err(Misuse::InitialiserFailed)),
    ] {
        let class = ClassInit::new();
        let again = with!(class => class.init(|| unreachable!("it runs once")));
        let first = blocked(
            &runtime,
            with!(again => class.init(|| {
                assert_eq!(again(), Ok(()));
                Thread::park();
                ending();
            })),
        );
        let second = blocked(&runtime, again.clone());
        first.thread().unpark();
        assert_eq!(first.join().is_ok(), expected.is_ok());
        assert_eq!((second.join().unwrap(), again()), (expected, expected));
    }
}

#[test]
fn a_panic_frees_what_a_closure_holds_and_poisons_nothing() {
    for policy in [Policy::JDK21, Policy::JDK25] {
        let runtime = runtime(Config::new(policy).carriers(2));
        let (monitor, lock) = (Monitor::new(), ReentrantLock::new());
        let inside_both = move |body: fn()| monitor.synchronized(|| lock.locked(body));
        let holder = blocked(
            &runtime,
            with!(inside_both => inside_both(|| {
                Thread::park();
                fail();
            })),
        );
        let next = blocked(&runtime, move || inside_both(|| ()));
        holder.thread().unpark();
        assert!(matches!(holder.join(), Err(JoinError::Panicked(_))));
        assert_eq!(next.join().unwrap(), Ok(Ok(())));
    }
}

#[test]
fn a_panic_leaves_a_bare_lock_held_and_a_dump_says_so() {
    let (runtime, lock) = (
        one_carrier(),
        ReentrantLock::with(Some("till"), Fairness::Barging),
    );
    let holder = runtime.spawn(with!(lock => {
        lock.lock();
        fail();
    }));
    let id = holder.thread().id().get();
    holder.join().unwrap_err();
    blocked(&runtime, move || lock.lock());
    let expected = format!("waits for till, held by #{id}, which ended");
    until(|| runtime.dump().to_string().contains(&expected));
}

#[test]
fn a_destructor_that_waits_during_a_panic_lets_the_holder_run() {
    let (runtime, lock) = (
        runtime(Config::default().carriers(1).max_pool(1)),
        ReentrantLock::new(),
    );
    let holder = blocked(
        &runtime,
        with!(lock => lock.locked(|| {
            Thread::park();
            std::thread::panicking()
        })),
    );
    let failing = blocked(&runtime, move || {
        let _guard = OnDrop(|| lock.locked(|| ()).unwrap());
        fail();
    });
    holder.thread().unpark();
    assert_eq!(holder.join().unwrap(), Ok(false));
    assert!(matches!(failing.join(), Err(JoinError::Panicked(_))));
}
