//! Take a number and wait to be called. Fair, with two words and no list; but when the next in line
//! has no carrier, everyone behind it waits too.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::kit::*;

/// A ticket lock.
pub struct Ticket<P: Platform> {
    next: P::Atomic,
    serving: P::Atomic,
}

impl<P: Platform> Lock<P> for Ticket<P> {
    const CLAIMS: &[Property] = &[Property::FirstCome, Property::TryLock];

    fn new() -> Self {
        Self { next: Atomic::new(0), serving: Atomic::new(0) }
    }

    fn lock(&self) {
        let ticket = self.next.fetch_add(1, Relaxed);
        while self.serving.load(Acquire) != ticket {
            Thread::<P>::yield_now();
        }
    }

    fn unlock(&self) {
        // Release, paired with each load of `serving`: the next holder sees what this one wrote.
        self.serving.fetch_add(1, Release);
    }

    fn try_lock(&self) -> bool {
        let ticket = self.serving.load(Acquire);
        (self.next.compare_exchange(ticket, ticket + 1, Relaxed, Relaxed)).is_ok()
    }
}
