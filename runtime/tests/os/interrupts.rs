//! Which waits an interrupt ends, and what becomes of the flag.

use std::num::NonZero;

use pinproof_runtime::{
    BlockingQueue, Interrupted, Latch, Monitor, ReadWriteLock, ReentrantLock, Semaphore, Thread,
};

use crate::{AGES, asleep, blocked, join_all, one_carrier, state_of, with};

type Wait = fn(&ReentrantLock) -> Result<(), Interrupted>;

/// Each is given a lock that another thread holds.
const INTERRUPTIBLE: [Wait; 8] = [
    |_| Thread::sleep(AGES),
    |held| held.lock_interruptibly(),
    |held| held.try_lock_for(AGES).map(drop),
    |_| Semaphore::new(0).acquire(),
    |_| Semaphore::new(0).try_acquire_for(AGES).map(drop),
    |_| Latch::new(1).wait(),
    |_| BlockingQueue::new(NonZero::<usize>::MIN).take(),
    |_| Thread::current().join(),
];

#[test]
fn an_interrupt_before_or_during_a_wait_fails_it_and_is_used_up() {
    let (runtime, held) = (one_carrier(), ReentrantLock::new());
    held.lock();
    for wait in INTERRUPTIBLE {
        let attempt = with!(held => (wait(&held), Thread::current().is_interrupted()));
        let early = runtime.spawn(with!(attempt => {
            Thread::current().interrupt();
            attempt()
        }));
        let unmounted = blocked(&runtime, attempt.clone());
        let platform = asleep(
            &runtime,
            runtime.builder().platform().spawn(attempt.clone()),
        );
        let pinned = blocked(&runtime, || Thread::native(attempt));
        let late = [unmounted, platform, pinned];
        late.iter().for_each(|waiter| waiter.thread().interrupt());
        assert_eq!(
            join_all(late.into_iter().chain([early])),
            [(Err(Interrupted), false); 4]
        );
    }
}

#[test]
fn an_interrupt_ends_every_park_until_it_is_checked() {
    let runtime = one_carrier();
    let parker = blocked(&runtime, || {
        Thread::park();
        Thread::park();
        [Thread::check_interrupt(), Thread::check_interrupt()]
    });
    parker.thread().interrupt();
    assert_eq!(parker.join().unwrap(), [Err(Interrupted), Ok(())]);
}

#[test]
fn plain_locking_outlasts_an_interrupt_and_keeps_the_flag() {
    let runtime = one_carrier();
    let (monitor, lock, shared) = (Monitor::new(), ReentrantLock::new(), ReadWriteLock::new());
    let takes: [Box<dyn Fn() + Send>; 3] = [
        Box::new(with!(monitor => monitor.enter())),
        Box::new(with!(lock => lock.lock())),
        Box::new(with!(shared => shared.write_lock())),
    ];
    let waiters = takes.map(|take| {
        take();
        let waiter = blocked(&runtime, move || {
            take();
            Thread::check_interrupt()
        });
        waiter.thread().interrupt();
        assert!(state_of(&runtime, waiter.thread()).asleep);
        waiter
    });
    assert_eq!(
        [monitor.exit(), lock.unlock(), shared.write_unlock()],
        [Ok(()); 3]
    );
    assert_eq!(join_all(waiters), [Err(Interrupted); 3]);
}

#[test]
fn a_crowd_leaves_a_queue_in_any_order_and_the_rest_keep_their_places() {
    let (runtime, latch) = (one_carrier(), Latch::new(1));
    let waiters: Vec<_> = (0..2000)
        .map(|_| runtime.spawn(with!(latch => latch.wait())))
        .collect();
    runtime.spawn(|| ()).join().unwrap();
    let mut leavers: Vec<_> = waiters
        .iter()
        .enumerate()
        .filter(|(n, _)| n % 7 != 3)
        .collect();
    fastrand::Rng::with_seed(7).shuffle(&mut leavers);
    leavers
        .iter()
        .for_each(|(_, leaver)| leaver.thread().interrupt());
    latch.count_down();
    for (n, waited) in join_all(waiters).into_iter().enumerate() {
        assert_eq!(waited.is_ok(), n % 7 == 3);
    }
}
