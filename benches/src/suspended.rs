//! A continuation for a benchmark to resume, freeze and thaw.

use pinproof_runtime::continuation::{Continuation, Pages, Suspender};

use crate::frames::descend;

/// One that suspends again, in the same place, at each resume.
pub type Suspended = Continuation<(), ()>;

/// Runs `body` until it first suspends.
#[inline]
fn start(body: impl FnOnce(&Suspender<(), ()>, ()) + Send + 'static) -> Suspended {
    // SAFETY: the two bodies below use no thread-local, and lend nothing.
    let mut continuation = unsafe { Continuation::new(body) }.expect("there is room for a stack");
    continuation.resume(());
    continuation
}

/// Suspended `depth` frames down.
#[inline]
pub fn at_depth(depth: usize) -> Suspended {
    start(move |suspender, ()| _ = descend(&mut || suspender.suspend(()), depth, usize::MAX))
}

/// Suspended in one frame that holds so many `BYTES`.
pub fn holding<const BYTES: usize>() -> Suspended {
    start(|suspender, ()| {
        let mut held = [1_u8; BYTES];
        loop {
            std::hint::black_box(&mut held);
            suspender.suspend(());
        }
    })
}

/// How many bytes a freeze of it copies.
pub fn live_bytes(continuation: &mut Suspended) -> usize {
    continuation.freeze(Pages::Keep);
    let bytes = continuation.frozen_bytes();
    continuation.thaw();
    bytes.expect("it had just been frozen")
}
