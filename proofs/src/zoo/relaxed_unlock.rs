//! An unlock that does not release. It excludes, and an x86 processor hides the fault; but the next
//! holder may not see what the last one wrote.

use std::sync::atomic::Ordering::{Acquire, Relaxed};

use crate::kit::*;

/// A mistake: the unlock orders no memory.
pub struct RelaxedUnlock<P: Platform> {
    held: P::Atomic,
}

impl<P: Platform> Lock<P> for RelaxedUnlock<P> {
    fn new() -> Self {
        Self { held: Atomic::new(0) }
    }

    fn lock(&self) {
        while self.held.swap(1, Acquire) == 1 {
            Thread::<P>::yield_now();
        }
    }

    fn unlock(&self) {
        // The mistake. `Release` would be right.
        self.held.store(0, Relaxed);
    }
}
