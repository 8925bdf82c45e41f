//! A count of permits, and a futex to sleep on while it is zero. Every release wakes a sleeper,
//! since the one that an earlier release woke may not have taken its permit yet.

use std::{
    sync::atomic::Ordering::{Acquire, Relaxed, Release},
    time::Duration,
};

use super::deadline::left;
use crate::kit::{primitives::Futex, *};

/// A barging semaphore.
pub struct Semaphore<P: Platform> {
    pub(super) permits: P::Atomic,
    pub(super) sleepers: Futex<P>,
}

impl<P: Platform> CountingSemaphore<P> for Semaphore<P> {
    const CLAIMS: &[Property] = &[Property::TryLock, Property::Timeouts];

    fn new(initial: u32) -> Self {
        Self { permits: Atomic::new(initial.into()), sleepers: Futex::new() }
    }

    fn acquire(&self) {
        while !self.try_acquire() {
            self.sleepers.wait(&self.permits, 0);
        }
    }

    fn release(&self) {
        // Release, paired with `try_acquire`: the taker sees what this thread wrote.
        self.permits.fetch_add(1, Release);
        self.sleepers.wake(1);
    }

    fn try_acquire(&self) -> bool {
        self.permits.fetch_update(Acquire, Relaxed, |permits| permits.checked_sub(1)).is_ok()
    }

    fn try_acquire_for(&self, timeout: Duration) -> bool {
        let deadline = P::now().checked_add(timeout);
        // A thread that was woken always tries once more, or it would swallow the wake-up.
        while !self.try_acquire() {
            let left = left::<P>(deadline).unwrap_or(timeout);
            if left.is_zero() || !self.sleepers.wait_timeout(&self.permits, 0, left) {
                return false;
            }
        }
        true
    }
}
