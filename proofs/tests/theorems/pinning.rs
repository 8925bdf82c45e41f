//! Theorem 3: pinning can deadlock a program that takes its locks in one order.
//!
//! ```java
//! // A background thread:
//! shared.lock(); Thread.sleep(1); shared.unlock();
//! // One request for each carrier, each with a monitor of its own:
//! synchronized (own) { shared.lock(); shared.unlock(); }
//! ```
//!
//! The background thread unmounts while it holds `shared`. Each request waits for `shared` inside
//! its monitor, so on JDK 21 it keeps its carrier. No carrier is left on which the background thread
//! could wake and unlock. The other tests change one thing each, to show that pinning is the cause.

use std::time::Duration;

use pinproof_core::{CarrierEffect, PinReason, Wait};
use pinproof_proofs::{
    Cause, Check, Monitor, Outcome, Policy, ReentrantLock, Search, Thread, Verdict, interchangeable,
};
use pinproof_runtime::sync::Fairness;

use crate::claim;

const THEOREM: &str = "Theorem 3. Pinning every carrier deadlocks a program with no lock cycle.";

#[test]
fn monitors_pin_every_carrier_on_jdk_21() {
    claim(THEOREM, "on JDK 21 the holder of `shared` gets no carrier.");
    hangs(Policy::JDK21, Guard::Monitor, PinReason::Monitor);
}

#[test]
fn it_is_the_pinning_that_hangs_and_not_the_ownership() {
    claim(
        THEOREM,
        "it hangs too if the thread owns the monitor but pins.",
    );
    let owns_and_pins = Policy {
        monitors_pin: true,
        ..Policy::JDK25
    };
    hangs(owns_and_pins, Guard::Monitor, PinReason::Monitor);
}

#[test]
fn it_finishes_when_the_thread_owns_and_unmounts() {
    claim(THEOREM, "on JDK 25 monitors do not pin, so it finishes.");
    finishes(Policy::JDK25, Guard::Monitor);
}

#[test]
fn it_finishes_on_jdk_21_with_locks_in_place_of_monitors() {
    claim(THEOREM, "a `ReentrantLock` does not pin, even on JDK 21.");
    finishes(Policy::JDK21, Guard::Lock);
}

#[test]
fn a_native_frame_brings_the_hang_back() {
    claim(THEOREM, "a native frame pins even on JDK 25, so it hangs.");
    hangs(Policy::JDK25, Guard::NativeFrame, PinReason::Native);
}

/// What a request is inside when it asks for the shared lock.
#[derive(Clone, Copy)]
enum Guard {
    Monitor,
    Lock,
    NativeFrame,
}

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

/// The outcomes of loom on two carriers, and of shuttle on four.
fn both(policy: Policy, guard: Guard) -> [(usize, Outcome); 2] {
    let sizes = [(2, &Search::loom(3)[..]), (4, &Search::shuttle(4_000))];
    sizes.map(|(carriers, search)| (carriers, check(policy, guard, carriers, search)))
}

fn hangs(policy: Policy, guard: Guard, reason: PinReason) {
    for (carriers, outcome) in both(policy, guard) {
        let hang = outcome.assert_found(Verdict::Deadlock, Some(Cause::CarriersExhausted));

        // It hangs for the reason claimed: the background thread lacks only a carrier,
        let (background, requests) = hang.stuck.split_last().unwrap();
        assert_eq!(background.thread, "background");
        assert_eq!(background.wait, Wait::Carrier);

        // and each carrier is pinned by a request that waits for `shared`.
        assert_eq!(requests.len(), carriers);
        for request in requests {
            let last = hang.trace.iter().rfind(|it| it.thread == request.thread);
            assert_eq!(last.unwrap().effect, Some(CarrierEffect::Pinned(reason)));
            assert!(matches!(&request.wait, Wait::Lock { object } if object == "shared"));
        }
    }
}

fn finishes(policy: Policy, guard: Guard) {
    for (_, outcome) in both(policy, guard) {
        outcome.assert_passed();
        assert!(outcome.witnessed(Outcome::CONTENDED) > 0);
    }
}
