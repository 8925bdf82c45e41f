//! A panic while a lock is held, and a wait while a thread unwinds.

use std::panic::{self, AssertUnwindSafe};

use pinproof_proofs::{
    Monitor, Outcome, Plain, Policy, ReentrantLock, Sabotage::*, Thread, Verdict::*,
};

use crate::{bits::*, cast::*, proof::Proof};

/// Panics inside `around`, and goes on.
pub fn unwind_through(around: impl FnOnce(&dyn Fn())) {
    let run = || around(&|| panic::resume_unwind(Box::new(())));
    assert!(panic::catch_unwind(AssertUnwindSafe(run)).is_err());
}

/// Runs a closure when it is dropped.
pub struct OnDrop<F: FnMut()>(pub F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}

type Guard = fn(&Monitor, &ReentrantLock, &dyn Fn());

const IN_MONITOR: Guard = |monitor, _, body| monitor.synchronized(body).unwrap();
const IN_LOCK: Guard = |_, lock, body| lock.locked(body).unwrap();

fn a_holder_that_panics(policy: Policy, guard: Guard) -> Proof {
    Proof::on(policy, move |runtime| {
        let cast = Cast::sharing((Monitor::new(), ReentrantLock::new(), Plain::new("n", 0)));
        cast.add(runtime, "failing", move |(monitor, lock, n), _| {
            unwind_through(|panic| {
                guard(monitor, lock, &|| {
                    n.set(n.get() + 1);
                    // A step at which the other can arrive.
                    lock.hold_count();
                    panic();
                });
            });
            assert!(!Thread::is_pinned());
        });
        cast.add(runtime, "other", move |(monitor, lock, n), _| {
            guard(monitor, lock, &|| n.set(n.get() + 1));
        });
    })
}

#[test]
fn a_panic_frees_the_lock_and_wakes_its_waiter() {
    a_holder_that_panics(Policy::JDK25, IN_LOCK).holds(&[Outcome::CONTENDED]);
    for policy in [Policy::JDK21, Policy::JDK25] {
        a_holder_that_panics(policy, IN_MONITOR).holds(&[Outcome::CONTENDED]);
    }
}

#[test]
fn twin_a_waiter_that_the_unwinding_does_not_see() {
    let twin = |guard| a_holder_that_panics(Policy::JDK25, guard);
    twin(IN_LOCK).breaks(LoseBits(WAIT_QUEUE, HEAD_ASLEEP), Deadlock);
    twin(IN_MONITOR).breaks(LoseBits(MONITOR, WAKE), Deadlock);
}

/// The holder is unmounted, and the destructor has the only carrier that `max_pool` allows.
#[test]
fn a_destructor_that_waits_does_not_starve_the_holder() {
    let proof = Proof::of(|runtime| {
        let cast = Cast::sharing(ReentrantLock::new());
        cast.add(runtime, "holder", |lock, _| {
            lock.locked(Thread::yield_now).unwrap();
        });
        cast.add(runtime, "failing", |lock, _| {
            unwind_through(|panic| {
                let _tidy = OnDrop(|| lock.locked(|| ()).unwrap());
                panic();
            });
        });
    });
    proof.carriers(1).max_pool(1).holds(&[Outcome::CONTENDED]);
}
