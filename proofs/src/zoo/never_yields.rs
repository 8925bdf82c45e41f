//! A plain spin lock. The operating system preempts a spinning OS thread, but nothing preempts a
//! virtual one: it keeps the very carrier that the holder needs.

use std::sync::atomic::Ordering::{Acquire, Release};

use crate::kit::*;

/// A mistake: a waiter never gives up its carrier.
pub struct NeverYields<P: Platform> {
    held: P::Atomic,
}

impl<P: Platform> Lock<P> for NeverYields<P> {
    fn new() -> Self {
        Self { held: Atomic::new(0) }
    }

    fn lock(&self) {
        while self.held.swap(1, Acquire) == 1 {
            // The mistake. Sooner or later it must yield or park.
            P::spin_loop();
        }
    }

    fn unlock(&self) {
        self.held.store(0, Release);
    }
}
