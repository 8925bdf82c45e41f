//! What the threads of a trial do.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use super::{
    Mutex as _,
    guarded::{Guarded, require},
};
use crate::{Builder, Thread, checker::spin::settle, witness};

/// Witnessed when a thread released the lock on another carrier than it took it on.
pub const MOVED: &str = "moved while holding";
/// Witnessed when a try went without the lock.
pub const GAVE_UP: &str = "gave up";

const A_WHILE: Duration = Duration::from_millis(1);

pub fn numbered(name: &str, index: usize, count: usize) -> String {
    match count {
        1 => name.to_owned(),
        _ => format!("{name}[{index}]"),
    }
}

#[track_caller]
pub fn start(
    builder: Builder,
    lock: &Guarded,
    part: impl FnOnce(&Guarded) + Send + 'static,
) -> Thread {
    let lock = lock.clone();
    builder.spawn(move || part(&lock)).thread().clone()
}

pub fn once(lock: &Guarded) {
    lock.pass();
}

pub fn twice(lock: &Guarded) {
    lock.pass();
    lock.pass();
}

/// Any code that the thread has run before may have left it one.
pub fn has_a_permit(lock: &Guarded) {
    Thread::current().unpark();
    lock.pass();
}

pub fn yields(lock: &Guarded) {
    lock.hold(|| {
        let carrier = Thread::current_carrier_id();
        Thread::yield_now();
        if Thread::current_carrier_id() != carrier {
            witness(MOVED);
        }
    });
}

pub fn pinned(lock: &Guarded) {
    Thread::native(|| lock.pass());
}

pub fn nests(lock: &Guarded) {
    lock.hold(|| {
        lock.hold(|| lock.pass());
        Thread::yield_now();
    });
}

/// Lets each waiter come to rest before it starts the next, and then asks again behind them all.
pub fn lets_queue<const WAITERS: usize>(lock: &Guarded) {
    let served = Arc::new(Mutex::new(0));
    let takes_turn = move |lock: &Guarded, place: usize| {
        lock.hold(|| {
            let ahead = served.with(|served| std::mem::replace(served, *served + 1));
            require(ahead == place, "has overtaken a thread that was waiting");
        });
    };
    lock.hold(|| {
        for place in 0..WAITERS {
            let takes_turn = takes_turn.clone();
            let waiter = Thread::builder().name(numbered("waiter", place, WAITERS));
            start(waiter, lock, move |lock| takes_turn(lock, place));
            settle();
        }
    });
    takes_turn(lock, WAITERS);
}

pub fn tries<const TIMED: bool>(lock: &Guarded) {
    if !lock.try_pass(TIMED.then_some(A_WHILE)) {
        witness(GAVE_UP);
    }
}

/// Holds the lock until a try has ended, so one that waits for it never does.
pub fn outlasts<const TIMED: bool>(lock: &Guarded) {
    let timeout = TIMED.then_some(A_WHILE);
    require(
        lock.try_lock(timeout),
        "was refused a lock that nobody else wants",
    );
    let trier = start(Thread::builder().name("trier"), lock, tries::<TIMED>);
    trier.join().expect("nobody interrupts");
    lock.unlock();
    require(
        lock.try_pass(timeout),
        "was refused a lock that nobody else wants",
    );
}
