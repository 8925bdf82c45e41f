//! A lock's conditions.

use pinproof_proofs::{Policy, Sabotage::*, Verdict::*};

use crate::{bits::*, cast::Cancellation, proof::Proof, wait_set::*};

fn gate(waiters: usize) -> Proof {
    a_gate::<LockAndCondition>(Policy::JDK25, waiters)
}

fn two_waiters(cancellation: Cancellation) -> Proof {
    a_hasty_and_a_patient_waiter::<LockAndCondition>(Policy::JDK25, cancellation)
}

#[test]
fn no_signal_is_lost() {
    gate(1).holds(&[WAITED]);
    gate(2).bound(2).holds(&[ALL_WAITED]);
    gate(4).carriers(3).shuttle_only().holds(&[ALL_WAITED]);
}

#[test]
fn a_timeout_never_swallows_a_signal() {
    for cancellation in [Cancellation::Timeout, Cancellation::Alarm] {
        two_waiters(cancellation).holds(&[GAVE_UP, TOOK_IT]);
    }
    a_wake_up_at_the_deadline::<LockAndCondition>(Policy::JDK25).holds(&[GAVE_UP, TOOK_IT]);
}

#[test]
fn an_interrupt_never_swallows_a_signal() {
    two_waiters(Cancellation::Interrupt).holds(&[GAVE_UP, TOOK_IT]);
}

#[test]
fn twin_a_signal_that_does_not_tell_the_lock() {
    gate(1).breaks(LoseBits(WAIT_QUEUE, HEAD_ASLEEP), Deadlock);
    two_waiters(Cancellation::Timeout).breaks(LoseBits(WAIT_QUEUE, HEAD_ASLEEP), Deadlock);
}

#[test]
fn twin_a_waiter_that_does_not_tell_the_signal() {
    gate(1).breaks(LoseBits(CONDITION, MAY_HAVE_WAITERS), Deadlock);
}
