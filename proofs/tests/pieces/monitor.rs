//! `wait` and `notify`, and whom an exit wakes. Exclusion itself is the first theorem.

use pinproof_proofs::{
    Cause, Latch, Monitor, Outcome, Policy, Room, Sabotage::*, Thread, Verdict::*,
};

use crate::{bits::*, cast::*, proof::Proof, wait_set::*};

const JDKS: [Policy; 2] = [Policy::JDK21, Policy::JDK25];

/// `naive` too: it breaks only a thread that unmounts while it is the owner.
#[test]
fn no_notify_is_lost() {
    for policy in [Policy::JDK21, Policy::JDK25, Policy::NAIVE] {
        a_gate::<Monitor>(policy, 1).holds(&[WAITED]);
    }
}

#[test]
fn notify_all_reaches_every_waiter() {
    for policy in JDKS {
        a_gate::<Monitor>(policy, 2).bound(2).holds(&[ALL_WAITED]);
        (a_gate::<Monitor>(policy, 4).carriers(3).shuttle_only()).holds(&[ALL_WAITED]);
    }
}

#[test]
fn twin_a_notify_that_does_not_tell_the_exit() {
    for policy in JDKS {
        a_gate::<Monitor>(policy, 1).breaks(LoseBits(MONITOR_WAIT, WAKE), Deadlock);
    }
}

#[test]
fn a_timeout_never_swallows_a_notify() {
    for policy in JDKS {
        for cancellation in [Cancellation::Timeout, Cancellation::Alarm] {
            let proof = a_hasty_and_a_patient_waiter::<Monitor>(policy, cancellation);
            proof.bound(2).holds(&[GAVE_UP, TOOK_IT]);
        }
        a_wake_up_at_the_deadline::<Monitor>(policy).holds(&[GAVE_UP, TOOK_IT]);
    }
}

#[test]
fn an_interrupt_never_swallows_a_notify() {
    for policy in JDKS {
        let proof = a_hasty_and_a_patient_waiter::<Monitor>(policy, Cancellation::Interrupt);
        proof.bound(2).holds(&[GAVE_UP, TOOK_IT]);
    }
}

#[test]
fn twin_a_notify_at_the_deadline_leaves_a_wake_up_over() {
    let proof = a_wake_up_at_the_deadline::<Monitor>(Policy::JDK25);
    proof.breaks(KeepBits(PARK_WORD, READY_SIGNAL), AssertionFailed);
}

/// The pinned one may have the only carrier while the successor waits for it.
fn contenders_of_every_kind(policy: Policy) -> Proof {
    let proof = Proof::on(policy, |runtime| {
        let cast = Cast::sharing((Monitor::new(), Room::new("the monitor")));
        for (kind, name) in Kind::ALL.into_iter().zip(["virtual", "pinned", "platform"]) {
            cast.add_as(kind, runtime, name, |(monitor, room), _| {
                monitor.synchronized(|| room.visit(|| ())).unwrap();
            });
        }
    });
    proof.carriers(1)
}

#[test]
fn a_pinned_contender_gets_past_a_successor_that_has_no_carrier() {
    for policy in JDKS {
        contenders_of_every_kind(policy).holds(&[Outcome::CONTENDED]);
    }
}

#[test]
fn twin_a_contender_that_does_not_tell_the_exit() {
    contenders_of_every_kind(Policy::JDK25).breaks(LoseBits(MONITOR, WAKE), Deadlock);
}

/// The holder leaves, and pins the only carrier until a platform thread has been in.
fn a_platform_thread_behind_a_virtual_one(policy: Policy) -> Proof {
    let proof = Proof::on(policy, |runtime| {
        let cast = Cast::sharing((Monitor::new(), Latch::new(1)));
        cast.add(runtime, "holder", |(monitor, been_in), cast| {
            monitor.enter();
            cast.spawn("virtual", |(monitor, _), _| {
                monitor.synchronized(|| ()).unwrap();
            });
            cast.spawn_as(Kind::Platform, "platform", |(monitor, been_in), _| {
                monitor.synchronized(|| ()).unwrap();
                been_in.count_down();
            });
            Thread::yield_now();
            monitor.exit().unwrap();
            Thread::native(|| been_in.wait()).unwrap();
        });
    });
    proof.carriers(1)
}

#[test]
fn a_successor_with_no_carrier_strands_a_platform_thread_on_jdk_25_alone() {
    a_platform_thread_behind_a_virtual_one(Policy::JDK25).hangs(Cause::CarriersExhausted);
    a_platform_thread_behind_a_virtual_one(Policy::JDK21).holds(&[Outcome::CONTENDED]);
}
