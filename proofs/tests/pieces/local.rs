//! Locals and scoped values, across a move to another carrier.

use std::{cell::Cell, collections::BTreeMap, sync::Mutex};

use pinproof_proofs::{Local, Outcome, Plain, ScopedValue, Thread, Verdict::*};

use crate::{cast::*, proof::Proof};

static LOCAL: Local<Cell<u64>> = Local::new(Cell::default);
static SCOPED: ScopedValue<u64> = ScopedValue::new();

/// Runs its last argument with the variable set, and returns what the variable then is.
type Variable = fn(&ByCarrier, u64, fn()) -> Option<u64>;
type ByCarrier = Mutex<BTreeMap<u64, u64>>;

fn two_threads_keep(variable: Variable) -> Proof {
    let proof = Proof::of(move |runtime| {
        let cast = Cast::sharing(ByCarrier::default());
        cast.add_crowd(2, runtime, "worker", move |by_carrier, _| {
            let mine = Thread::current_id().get();
            assert_eq!(variable(by_carrier, mine, Thread::yield_now), Some(mine));
        });
    });
    proof.eager_freeze()
}

#[test]
fn a_value_follows_its_thread() {
    let local: Variable = |_, value, pause| {
        assert_eq!(LOCAL.with(|it| it.replace(value)), 0);
        pause();
        Some(LOCAL.with(Cell::get))
    };
    let scoped: Variable = |_, value, pause| {
        assert_eq!(SCOPED.get(), None);
        SCOPED.bind(value, || {
            pause();
            SCOPED.get()
        })
    };
    for variable in [local, scoped] {
        two_threads_keep(variable).holds(&[Outcome::MIGRATED]);
    }
}

/// A local uses nothing of the platform that could be broken safely, so this twin is the variable
/// that `thread_local!` would give.
#[test]
fn twin_a_value_that_stays_with_the_carrier() {
    let of_carrier: Variable = |values, value, pause| {
        let carrier = Thread::current_carrier_id;
        values.lock().unwrap().insert(carrier(), value);
        pause();
        values.lock().unwrap().get(&carrier()).copied()
    };
    two_threads_keep(of_carrier).fails(AssertionFailed);
}

struct Farewell(Plain<bool>);

impl Drop for Farewell {
    fn drop(&mut self) {
        Thread::yield_now();
        self.0.set(true);
    }
}

#[test]
fn a_local_is_dropped_before_a_join_returns() {
    static FAREWELL: Local<Cell<Option<Farewell>>> = Local::new(Cell::default);
    let proof = Proof::of(|runtime| {
        let cast = Cast::sharing(Plain::new("dropped", false));
        let child = cast.add(runtime, "child", |dropped, _| {
            FAREWELL.with(|it| it.set(Some(Farewell(dropped.clone()))));
        });
        cast.add(runtime, "parent", move |dropped, _| {
            child.join().unwrap();
            assert!(dropped.get());
        });
    });
    proof.holds(&[Outcome::CONTENDED, Outcome::MIGRATED]);
}
