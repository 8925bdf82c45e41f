//! Three states, so that an unlock wakes somebody only if somebody may be asleep. The futex makes
//! one step of a sleeper's last look at the word and its joining the queue.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::kit::*;

const FREE: u64 = 0;
const HELD: u64 = 1;
const CONTENDED: u64 = 2;

/// A futex lock.
pub struct Futex<P: Platform> {
    state: P::Atomic,
    sleepers: primitives::Futex<P>,
}

impl<P: Platform> Lock<P> for Futex<P> {
    const CLAIMS: &[Property] = &[Property::TryLock];

    fn new() -> Self {
        Self { state: Atomic::new(FREE), sleepers: primitives::Futex::new() }
    }

    fn lock(&self) {
        if self.try_lock() {
            return;
        }
        // Whoever has had to wait cannot know that it was the last, so it leaves `CONTENDED`.
        while self.state.swap(CONTENDED, Acquire) != FREE {
            self.sleepers.wait(&self.state, CONTENDED);
        }
    }

    fn unlock(&self) {
        // Release, paired with each Acquire of `state`: the next holder sees what this one wrote.
        if self.state.swap(FREE, Release) == CONTENDED {
            self.sleepers.wake(1);
        }
    }

    fn try_lock(&self) -> bool {
        self.state.compare_exchange(FREE, HELD, Acquire, Relaxed).is_ok()
    }
}
