//! Theorem 3. Pinning deadlocks a program that has no lock cycle, once every carrier is pinned.
//!
//! There is one request for each carrier. Each takes a guard of its own and then a shared lock,
//! which a background thread holds while it sleeps. Locks are always taken in that order.

use std::time::Duration;

use pinproof_models::report::{CarrierEffect, PinReason, Wait};
use pinproof_proofs::{
    Cause, Check, Monitor, Outcome, Policy, ReentrantLock, Search, Thread, Verdict, interchangeable,
};
use pinproof_runtime::sync::Fairness;

/// What a request is inside when it asks for the shared lock.
#[derive(Clone, Copy)]
enum Guard {
    Monitor,
    Lock,
    NativeFrame,
}

/// The fourth combination: the virtual thread owns the monitor, and pins all the same.
const OWNS_AND_PINS: Policy = Policy {
    monitors_pin: true,
    ..Policy::JDK25
};

fn check(policy: Policy, guard: Guard, carriers: usize, passes: &[Search]) -> Outcome {
    Check::new(policy)
        .carriers(carriers)
        .run_threads(passes, move |runtime| {
            let shared = ReentrantLock::with(Some("shared"), Fairness::Barging);
            let request = |index| {
                let shared = shared.clone();
                let report = move || shared.locked(|| ()).unwrap();
                let request = runtime.builder().name(format!("request[{index}]"));
                let request = request.spawn(move || match guard {
                    Guard::Monitor => Monitor::new().synchronized(report).unwrap(),
                    Guard::Lock => ReentrantLock::new().locked(report).unwrap(),
                    Guard::NativeFrame => Thread::native(report),
                });
                request.thread().clone()
            };
            interchangeable(&(0..carriers).map(request).collect::<Vec<_>>());
            let nap = || Thread::sleep(Duration::from_millis(1));
            (runtime.builder().name("background")).spawn(move || shared.locked(nap));
        })
}

/// loom on two carriers, and shuttle on four.
fn both(policy: Policy, guard: Guard) -> [(usize, Outcome); 2] {
    let sizes = [(2, &Search::loom(3)[..]), (4, &Search::shuttle(4_000))];
    sizes.map(|(carriers, passes)| (carriers, check(policy, guard, carriers, passes)))
}

fn hangs(policy: Policy, guard: Guard, reason: PinReason) {
    for (carriers, outcome) in both(policy, guard) {
        let hang = outcome.assert_found(Verdict::Deadlock, Some(Cause::CarriersExhausted));
        let (background, requests) = hang.stuck.split_last().unwrap();
        assert_eq!(
            (&*background.thread, &background.wait),
            ("background", &Wait::Carrier)
        );
        assert_eq!(requests.len(), carriers);
        for request in requests {
            let last = hang
                .trace
                .iter()
                .rfind(|step| step.thread == request.thread);
            assert_eq!(last.unwrap().effect, Some(CarrierEffect::Pinned(reason)));
            assert_eq!(
                request.wait,
                Wait::Lock {
                    object: "shared".into()
                }
            );
        }
    }
}

fn finishes(policy: Policy, guard: Guard) {
    for (_, outcome) in both(policy, guard) {
        outcome.assert_passed();
        assert!(outcome.witnessed(Outcome::CONTENDED) > 0);
    }
}

#[test]
fn monitors_pin_every_carrier_on_jdk_21() {
    hangs(Policy::JDK21, Guard::Monitor, PinReason::Monitor);
}

#[test]
fn it_is_the_pinning_that_hangs_and_not_the_ownership() {
    hangs(OWNS_AND_PINS, Guard::Monitor, PinReason::Monitor);
}

#[test]
fn it_finishes_when_the_thread_owns_and_unmounts() {
    finishes(Policy::JDK25, Guard::Monitor);
}

#[test]
fn it_finishes_on_jdk_21_with_locks_in_place_of_monitors() {
    finishes(Policy::JDK21, Guard::Lock);
}

#[test]
fn a_native_frame_brings_the_hang_back() {
    hangs(Policy::JDK25, Guard::NativeFrame, PinReason::Native);
}
