//! `wait` and `notify`, conditions, and the blocking queue.

use std::{num::NonZero, sync::Arc, time::Duration};

use pinproof_runtime::{
    BlockingQueue, Condition, Config, Interrupted, Misuse, Monitor, Policy, ReentrantLock, Thread,
    sync::Rejected,
};

use crate::{AGES, BRIEFLY, blocked, join_all, one_carrier, runtime, state_of, until, with};

/// A monitor, or a lock with a condition: they promise the same.
enum Room {
    Monitor(Monitor),
    Lock(ReentrantLock, Condition),
}

type Waited = Result<Result<bool, Interrupted>, Misuse>;

impl Room {
    fn inside<R>(&self, body: impl FnOnce() -> R) -> Result<R, Misuse> {
        match self {
            Self::Monitor(monitor) => monitor.synchronized(body),
            Self::Lock(lock, _) => lock.locked(body),
        }
    }

    fn wait(&self, timeout: Duration) -> Waited {
        match self {
            Self::Monitor(monitor) => monitor.wait_for(timeout),
            Self::Lock(_, condition) => condition.wait_for(timeout),
        }
    }

    fn notify(&self, all: bool) -> Result<(), Misuse> {
        match (self, all) {
            (Self::Monitor(monitor), false) => monitor.notify(),
            (Self::Monitor(monitor), true) => monitor.notify_all(),
            (Self::Lock(_, condition), false) => condition.signal(),
            (Self::Lock(_, condition), true) => condition.signal_all(),
        }
    }

    /// Waits with two holds, and fails unless it has both again afterwards.
    fn visit(&self, timeout: Duration) -> Result<bool, Interrupted> {
        let waited = self.inside(|| self.inside(|| self.wait(timeout)));
        waited.flatten().flatten().unwrap()
    }

    fn ring(&self, all: bool) {
        self.inside(|| self.notify(all)).flatten().unwrap();
    }
}

fn in_each_room(test: impl Fn(&pinproof_runtime::Runtime, Arc<Room>)) {
    for policy in [Policy::JDK21, Policy::JDK25] {
        let (runtime, lock) = (
            runtime(Config::new(policy).carriers(1)),
            ReentrantLock::new(),
        );
        test(&runtime, Arc::new(Room::Monitor(Monitor::new())));
        test(
            &runtime,
            Arc::new(Room::Lock(lock.clone(), lock.condition(None))),
        );
    }
}

#[test]
fn only_the_owner_waits_or_notifies() {
    in_each_room(|_, room| {
        // To have been the last owner is not enough.
        room.ring(false);
        assert_eq!(room.wait(BRIEFLY), Err(Misuse::NotOwner));
        assert_eq!(
            [room.notify(false), room.notify(true)],
            [Err(Misuse::NotOwner); 2]
        );
    });
}

#[test]
fn a_notify_takes_the_oldest_waiter_and_notify_all_the_rest() {
    in_each_room(|runtime, room| {
        let [oldest, rest @ ..] =
            [(); 3].map(|()| blocked(runtime, with!(room => room.visit(AGES))));
        room.ring(false);
        assert_eq!(oldest.join().unwrap(), Ok(true));
        assert!(rest.iter().all(|it| state_of(runtime, it.thread()).asleep));
        room.ring(true);
        assert_eq!(join_all(rest), [Ok(true); 2]);
    });
}

#[test]
fn an_early_notify_is_not_kept_and_an_unpark_does_not_end_a_wait() {
    in_each_room(|runtime, room| {
        room.ring(true);
        let waiter = runtime.spawn(move || {
            Thread::current().unpark();
            (room.visit(BRIEFLY), Thread::park_timeout(BRIEFLY))
        });
        assert_eq!(waiter.join().unwrap(), (Ok(false), true));
    });
}

#[test]
fn an_interrupted_waiter_takes_its_holds_back_first_and_uses_up_no_notify() {
    in_each_room(|runtime, room| {
        let [first, second] = [(); 2].map(|()| blocked(runtime, with!(room => room.visit(AGES))));
        let while_held = room.inside(|| {
            first.thread().interrupt();
            until(|| state_of(runtime, first.thread()).asleep);
            room.notify(false)
        });
        assert_eq!(while_held, Ok(Ok(())));
        assert_eq!(join_all([first, second]), [Err(Interrupted), Ok(true)]);
    });
}

#[test]
fn an_interrupt_after_a_notify_is_left_for_later() {
    in_each_room(|runtime, room| {
        let waiter = blocked(
            runtime,
            with!(room => (room.visit(AGES), Thread::check_interrupt())),
        );
        room.inside(|| room.notify(false).map(|()| waiter.thread().interrupt()))
            .flatten()
            .unwrap();
        assert_eq!(waiter.join().unwrap(), (Ok(true), Err(Interrupted)));
    });
}

#[test]
fn a_queue_keeps_its_order_and_its_bound() {
    let (runtime, queue) = (one_carrier(), BlockingQueue::new(NonZero::new(2).unwrap()));
    assert_eq!((queue.poll(), queue.poll_for(BRIEFLY)), (None, Ok(None)));
    let taker = blocked(&runtime, with!(queue => queue.take()));
    queue.put(0).unwrap();
    assert_eq!(taker.join().unwrap(), Ok(0));

    assert_eq!(
        [1, 2, 3].map(|item| queue.offer(item)),
        [Ok(()), Ok(()), Err(Rejected::Full(3))]
    );
    assert_eq!(queue.offer_for(3, BRIEFLY), Err(Rejected::Full(3)));
    let [unlucky, putter] = [3, 4].map(|item| blocked(&runtime, with!(queue => queue.put(item))));
    unlucky.thread().interrupt();
    assert_eq!(unlucky.join().unwrap(), Err(Rejected::Interrupted(3)));
    assert_eq!([(); 3].map(|()| queue.take().unwrap()), [1, 2, 4]);
    assert_eq!(putter.join().unwrap(), Ok(()));
    queue.put(5).unwrap();
    assert_eq!([queue.poll(), queue.poll()], [Some(5), None]);
}
