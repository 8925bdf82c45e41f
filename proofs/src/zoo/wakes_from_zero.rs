//! A release wakes a sleeper only if there was no permit. Two releases in a row then wake one of two
//! sleepers. With one permit, as a lock, it is right.

use std::sync::atomic::Ordering::Release;

use super::Semaphore;
use crate::kit::*;

/// A mistake: the semaphore with a wake-up saved.
pub struct WakesFromZero<P: Platform>(Semaphore<P>);

impl<P: Platform> CountingSemaphore<P> for WakesFromZero<P> {
    fn new(permits: u32) -> Self {
        Self(Semaphore::new(permits))
    }

    fn acquire(&self) {
        self.0.acquire();
    }

    fn release(&self) {
        // The mistake. There can be sleepers while there are permits.
        if self.0.permits.fetch_add(1, Release) == 0 {
            self.0.sleepers.wake(1);
        }
    }
}
