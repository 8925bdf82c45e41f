//! An OS thread that rings alarms, for the checks that are about them.
//!
//! Without it an alarm rings as soon as it is set. A timed wait then never sleeps, so no alarm
//! races a waker for a sleeping thread, or its own cancellation, and no timed waiter is woken,
//! loses and waits again. This thread rings under a lock, as the operating system's timer does,
//! whenever the checker lets it run.

use std::{
    cell::RefCell,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use pinproof_runtime::{
    Platform,
    platform::{Mutex as _, Parker as _},
    thread::{Alarm, ThreadId},
};

use super::{
    Checker, execution,
    mutex::Mutex,
    parker::Parker,
    state::{DRIVER, Sabotage},
    step, tasks,
};
use crate::Thread;

struct Timer {
    alarms: Mutex<Vec<(ThreadId, Alarm<Checker>)>>,
    parker: Parker,
    dismissed: AtomicBool,
    /// An execution that is abandoned leaves its timer behind.
    serial: u64,
}

thread_local! {
    static TIMER: RefCell<Option<Arc<Timer>>> = const { RefCell::new(None) };
}

struct Dismissal;

impl Drop for Dismissal {
    fn drop(&mut self) {
        if let Some(timer) = TIMER.take() {
            timer.dismissed.store(true, Relaxed);
            timer.parker.unpark();
        }
    }
}

/// Has this execution's alarms rung by an OS thread, at any moment and in any order, where
/// otherwise each rings as soon as it is set. It takes one of loom's threads.
///
/// # Panics
///
/// Outside the closure that is given to [`Check::run_threads`](crate::Check::run_threads).
pub fn timer_thread() {
    assert!(
        execution::with(|it| it.current == DRIVER),
        "start the timer thread in the closure that sets up the check"
    );
    if timer().is_some() {
        return;
    }
    let timer = Arc::new(Timer {
        alarms: Mutex::new(Vec::new()),
        parker: Parker::new(),
        dismissed: AtomicBool::new(false),
        serial: execution::with(|it| it.serial),
    });
    TIMER.set(Some(timer.clone()));
    Checker::keep_until_exit(Box::new(Dismissal));
    // A refusal has ended the execution already.
    let _ = tasks::spawn(Box::new(move || timer.run()));
}

fn timer() -> Option<Arc<Timer>> {
    TIMER
        .with_borrow(Clone::clone)
        .filter(|timer| execution::with(|it| it.serial) == timer.serial)
}

impl Timer {
    fn run(&self) {
        while !self.dismissed.load(Relaxed) {
            self.parker.park();
            self.ring_one();
        }
    }

    /// Returns whether there was one.
    fn ring_one(&self) -> bool {
        let wake_up = self.alarms.with(|alarms| {
            if alarms.len() > 1 {
                self.parker.unpark();
            }
            let due = step::choose(alarms.len());
            (due < alarms.len()).then(|| alarms.remove(due).1.ring())
        });
        wake_up.is_some()
    }
}

/// A carrier of the stealing queue rings an alarm, ahead of the timer thread.
pub fn poll() {
    if timer().is_some_and(|timer| timer.ring_one()) {
        crate::witness("a carrier rang an alarm");
    }
}

/// Sets the current thread's alarm.
pub fn set(alarm: Alarm<Checker>) {
    let Some(timer) = timer() else {
        return drop(alarm.ring());
    };
    let me = Thread::current_id();
    timer.alarms.with(|alarms| alarms.push((me, alarm)));
    timer.parker.unpark();
}

/// Cancels it, unless it has rung.
pub fn cancel() {
    let cancels = execution::with(|it| it.settings.sabotage != Some(Sabotage::NeverCancel));
    if let Some(timer) = timer().filter(|_| cancels) {
        let me = Thread::current_id();
        (timer.alarms).with(|alarms| alarms.retain(|&(thread, _)| thread != me));
    }
}
