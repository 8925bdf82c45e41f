//! The smallest lock: one word, swapped until it was clear. A waiter spins a little and then yields,
//! because the holder may need its carrier.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::kit::*;

const SPINS: usize = 32;

/// A test-and-set lock.
pub struct TestAndSet<P: Platform> {
    held: P::Atomic,
}

impl<P: Platform> Lock<P> for TestAndSet<P> {
    // With no queue, no waiter stands in another's way.
    const CLAIMS: &[Property] = &[Property::TryLock, Property::AllPinned];

    fn new() -> Self {
        Self { held: Atomic::new(0) }
    }

    fn lock(&self) {
        let mut spins = 0..SPINS;
        while !self.try_lock() {
            // Loads leave the cache line shared, and swaps would not.
            while self.held.load(Relaxed) == 1 {
                match spins.next() {
                    Some(_) => P::spin_loop(),
                    None => Thread::<P>::yield_now(),
                }
            }
        }
    }

    fn unlock(&self) {
        // Release, paired with `try_lock`: the next holder sees what this one wrote.
        self.held.store(0, Release);
    }

    fn try_lock(&self) -> bool {
        self.held.swap(1, Acquire) == 0
    }
}
