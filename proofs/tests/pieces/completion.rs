//! The completion of a future.

use pinproof_proofs::{Cause, Completion, Latch, Outcome, Runtime, Thread};

use crate::{cast::*, proof::Proof};

/// One waiter may unmount, and the other keeps the only carrier.
fn waiters<T: Send + Sync + 'static>(runtime: &Runtime, shared: T, wait: fn(&T), open: fn(&T)) {
    let cast = Cast::sharing((shared, wait, open));
    cast.add(runtime, "unmounted", |(it, wait, _), _| wait(it));
    cast.add(runtime, "pinned", |(it, wait, _), _| {
        Thread::native(|| wait(it))
    });
    cast.add_as(Kind::Platform, runtime, "opener", |(it, _, open), _| {
        open(it)
    });
}

#[test]
fn it_releases_every_waiter_though_one_has_no_carrier() {
    let proof = Proof::of(|runtime| {
        waiters(
            runtime,
            Completion::with(None),
            |it| it.wait().unwrap(),
            |it| it.complete(),
        );
    });
    proof.carriers(1).holds(&[Outcome::CONTENDED]);
}

#[test]
fn twin_a_latch_strands_the_waiter_behind() {
    let proof = Proof::of(|runtime| {
        waiters(
            runtime,
            Latch::new(1),
            |it| it.wait().unwrap(),
            |it| it.count_down(),
        );
    });
    proof.carriers(1).hangs(Cause::CarriersExhausted);
}
