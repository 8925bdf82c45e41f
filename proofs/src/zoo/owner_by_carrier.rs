//! A re-entrant lock that knows its owner by the OS thread, as native locks do. The next virtual
//! thread on that carrier passes for the owner.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::kit::*;

/// A mistake: the owner is a carrier.
pub struct OwnerByCarrier<P: Platform> {
    owner: P::Atomic,
    depth: P::Atomic,
}

impl<P: Platform> Lock<P> for OwnerByCarrier<P> {
    const CLAIMS: &[Property] = &[Property::Reentrant];

    fn new() -> Self {
        Self { owner: Atomic::new(0), depth: Atomic::new(0) }
    }

    fn lock(&self) {
        loop {
            // The mistake. `Thread::current_id` would be right.
            let me = Thread::<P>::current_carrier_id();
            match self.owner.compare_exchange(0, me, Acquire, Relaxed) {
                Err(owner) if owner != me => Thread::<P>::yield_now(),
                _ => break,
            }
        }
        self.depth.fetch_add(1, Relaxed);
    }

    fn unlock(&self) {
        if self.depth.fetch_sub(1, Relaxed) == 1 {
            self.owner.store(0, Release);
        }
    }
}
