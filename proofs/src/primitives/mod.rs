//! What real lock designs are built from, beside `P::Atomic`. Each is generic over the platform, so
//! one design is both checked and timed.
//!
//! ```
//! use std::sync::atomic::Ordering::{Acquire, Release};
//! use pinproof_proofs::{Checker, Thread, primitives::{AtomicPtr, Node}};
//!
//! pinproof_proofs::check(|| {
//!     let slot = std::sync::Arc::new(AtomicPtr::<Checker, u64>::new(std::ptr::null_mut()));
//!     let shared = slot.clone();
//!     Thread::spawn(move || shared.store(Node::<Checker, _>::new(491).as_ptr(), Release));
//!     if let Some(node) = Node::<Checker, _>::from_ptr(slot.load(Acquire)) {
//!         // SAFETY: it has been handed over, and nobody else frees it.
//!         unsafe {
//!             assert_eq!(*node.get(), 491);
//!             node.free();
//!         }
//!     }
//! });
//! ```

mod atomic;
mod futex;
mod node;

use std::{any::TypeId, panic::Location};

pub use atomic::*;
pub use futex::{Futex, FutexWord};
pub use node::Node;
use pinproof_runtime::Platform;

use crate::{Checker, checker};

/// A random number under `bound`, as for a back-off.
///
/// A check tries each number if `bound` is at most 4, and else 0, 1, the highest and one more. So ask
/// for the range that you need, and do not take a remainder of a larger one.
///
/// # Panics
///
/// If `bound` is 0.
#[track_caller]
pub fn random<P: Platform>(bound: u64) -> u64 {
    /// Inlined, the address of the generator's thread-local could be kept across a move to another carrier.
    #[inline(never)]
    fn draw(bound: u64) -> u64 {
        fastrand::u64(..bound)
    }
    assert!(bound > 0, "no number is under 0");
    match is_checked::<P>() {
        true => checker::random::below(bound, Location::caller()),
        false => draw(bound),
    }
}

/// The compiler folds this away.
#[inline]
fn is_checked<P: Platform>() -> bool {
    TypeId::of::<P>() == TypeId::of::<Checker>()
}
