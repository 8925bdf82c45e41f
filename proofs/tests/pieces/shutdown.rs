//! Dropping a runtime whose threads still run. The checker does not explore the end of its own
//! runtime, so each program makes a second one.

use std::sync::Arc;

use pinproof_proofs::{
    JoinHandle, Monitor, Outcome, Plain, Policy, Runtime, Sabotage::*, Thread, Verdict::*, choose,
    witness,
};
use pinproof_runtime::{Config, JoinError};

use crate::{
    bits::*,
    cast::*,
    freeze::keep_a_frame_across,
    panics::OnDrop,
    proof::Proof,
    wait_set::{LockAndCondition, WaitSet},
};

fn with_a_second_runtime(owner: fn(Runtime)) -> Proof {
    let proof = Proof::of(move |runtime| {
        Cast::sharing(()).add_as(Kind::Platform, runtime, "owner", move |(), _| {
            let config = Config::new(Policy::JDK25).carriers(1);
            // SAFETY: all of a checker's threads share one OS thread, and none lends its stack.
            owner(unsafe { Runtime::new(config.stack_size(1 << 20)) }.unwrap());
        });
    });
    proof.carriers(1)
}

fn assert_stopped(thread: JoinHandle<()>) {
    assert!(!thread.thread().is_alive(), "it outlived its runtime");
    assert!(matches!(thread.join(), Err(JoinError::Stopped)));
}

const UNWOUND: &str = "was unwound";
const NEVER_RAN: &str = "never ran";

/// A thread looks for a stop before it starts, in a read that loom does not see, and so never
/// reorders. This returns once `body` is past that, so that the stop races what `body` does.
fn start<T: Send + 'static>(
    runtime: &Runtime,
    body: impl FnOnce() -> T + Send + 'static,
) -> JoinHandle<T> {
    let owner = Thread::current();
    let thread = runtime.spawn(move || {
        owner.unpark();
        body()
    });
    Thread::park();
    thread
}

fn a_thread_on_its_way_to_park() -> Proof {
    with_a_second_runtime(|runtime| {
        let state = Plain::new("state", NEVER_RAN);
        let its_own = state.clone();
        let body = move || {
            its_own.set("still running");
            let _tidy = OnDrop(|| its_own.set(UNWOUND));
            Thread::park();
        };
        let sleeper = match choose(2) {
            0 => start(&runtime, body),
            _ => runtime.spawn(body),
        };
        drop(runtime);
        assert_ne!(state.get(), "still running");
        witness(state.get());
        assert_stopped(sleeper);
    })
}

#[test]
fn every_thread_has_ended_when_the_drop_returns() {
    a_thread_on_its_way_to_park().holds(&[UNWOUND, NEVER_RAN]);
}

#[test]
fn twin_a_stop_that_is_not_kept() {
    a_thread_on_its_way_to_park().breaks(LoseBits(PARK_WORD, STOP), Deadlock);
}

const SPAWNED: &str = "spawned a child";
const REFUSED: &str = "was refused a child";

#[test]
fn a_thread_that_is_spawned_meanwhile_is_stopped_too() {
    let proof = with_a_second_runtime(|runtime| {
        let parent = start(&runtime, || {
            let child = Thread::spawn(Thread::park);
            let listed = child.thread().is_alive();
            (child, listed)
        });
        drop(runtime);
        let (child, listed) = parent.join().unwrap();
        witness(if listed { SPAWNED } else { REFUSED });
        assert_stopped(child);
    });
    proof.holds(&[SPAWNED, REFUSED]);
}

/// The contender that is stopped may be the one that was woken, and another is behind it.
fn a_stopped_contender<W: WaitSet>(runtime: Runtime) {
    let lock = Arc::new(W::new());
    let contender = || {
        let lock = lock.clone();
        move || {
            lock.enter();
            lock.exit();
        }
    };
    lock.enter();
    start(&runtime, contender());
    Thread::spawn(contender());
    Thread::builder().platform().spawn(move || drop(runtime));
    lock.exit();
}

#[test]
fn a_contender_that_is_stopped_passes_its_wake_up_on() {
    for owner in [
        a_stopped_contender::<Monitor>,
        a_stopped_contender::<LockAndCondition>,
    ] {
        with_a_second_runtime(owner)
            .bound(2)
            .holds(&[Outcome::CONTENDED]);
    }
}

const MEANWHILE: &str = "unparked during the trim";

/// `trim` packs cold stacks, as the housekeeper does.
#[test]
fn a_trim_loses_neither_an_unpark_nor_a_frame() {
    let proof = with_a_second_runtime(|runtime| {
        let sleeper = runtime.spawn(|| keep_a_frame_across(Thread::park));
        let (thread, cast) = (sleeper.thread().clone(), Cast::sharing(()));
        cast.spawn_as(Kind::Platform, "waker", move |(), cast| {
            thread.unpark();
            cast.mark("unparked");
        });
        let before = cast.saw("unparked");
        runtime.trim();
        cast.mark_if(!before && cast.saw("unparked"), MEANWHILE);
        sleeper.join().unwrap();
    });
    proof.holds(&[MEANWHILE]);
}
