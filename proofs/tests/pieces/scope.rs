//! The structured scope.

use pinproof_proofs::{
    Outcome, Plain, Sabotage::*, Scope, ScopedValue, Thread, Verdict::*, witness,
};
use pinproof_runtime::scope::Failure;

use crate::{bits::*, cast::*, proof::Proof};

const CANCELLED: &str = "the sleeper was interrupted";
const NEVER_RAN: &str = "the sleeper never ran";

/// Forks a child that ends only if it is cancelled.
fn fork_a_sleeper(scope: &Scope<&'static str>, state: &Plain<&'static str>) {
    let state = state.clone();
    scope.fork(move || {
        state.set("still running");
        assert!(Thread::sleep(NEVER).is_err());
        state.set(CANCELLED);
        Err::<(), _>("cancelled")
    });
}

fn assert_it_is_over(state: &Plain<&'static str>) {
    assert!([CANCELLED, NEVER_RAN].contains(&state.get()));
    witness(state.get());
}

fn a_failure_and_a_fork() -> Proof {
    Proof::of(|runtime| {
        Cast::sharing(Plain::new("sleeper", NEVER_RAN)).add(runtime, "owner", |state, _| {
            let result = Scope::run(|scope| {
                scope.fork(|| Err::<(), _>("first"));
                fork_a_sleeper(scope, state);
                Ok(())
            });
            assert!(matches!(result, Err(Failure::Failed("first"))));
            assert_it_is_over(state);
        });
    })
}

#[test]
fn no_child_misses_a_cancellation() {
    a_failure_and_a_fork().holds(&[CANCELLED, NEVER_RAN]);
}

#[test]
fn twin_a_cancellation_that_is_not_kept() {
    a_failure_and_a_fork().breaks(LoseBits(PARK_WORD, INTERRUPT), Deadlock);
}

#[test]
fn an_interrupt_of_the_owner_cancels_the_children_and_waits_for_them() {
    let proof = Proof::of(|runtime| {
        let cast = Cast::sharing(Plain::new("sleeper", NEVER_RAN));
        let owner = cast.add(runtime, "owner", |state, _| {
            let result = Scope::run(|scope| {
                fork_a_sleeper(scope, state);
                Ok(())
            });
            assert!(matches!(result, Err(Failure::Interrupted)));
            assert_it_is_over(state);
        });
        cast.add_as(Kind::Platform, runtime, "interrupter", move |_, _| {
            owner.interrupt();
        });
    });
    proof.carriers(1).holds(&[CANCELLED, Outcome::CONTENDED]);
}

#[test]
fn a_child_has_its_owners_scoped_values_and_is_waited_for() {
    static USER: ScopedValue<&str> = ScopedValue::new();
    let proof = Proof::of(|runtime| {
        Cast::sharing(Plain::new("seen", None)).add(runtime, "owner", |seen, _| {
            let its_own = seen.clone();
            let child = move || {
                its_own.set(USER.get());
                Ok::<_, ()>(())
            };
            let result = Scope::run(|scope| Ok(USER.bind("duke", || scope.fork(child))));
            assert!(result.is_ok());
            assert_eq!(seen.get(), Some("duke"));
        });
    });
    proof.holds(&[Outcome::CONTENDED]);
}
