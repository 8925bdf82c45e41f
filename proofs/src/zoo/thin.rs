//! Bacon's thin lock, as under HotSpot's monitors: one word names the owning thread, until the first
//! contender inflates it for good. The owner is the thread and not its carrier, so it may move.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::HandOff;
use crate::kit::*;

const FREE: u64 = 0;
const INFLATED: u64 = u64::MAX;

/// A re-entrant lock that has no queue until it needs one.
pub struct Thin<P: Platform> {
    /// `FREE`, the id of the owner, or `INFLATED`.
    word: P::Atomic,
    /// The id of whoever holds `fat`.
    fat_owner: P::Atomic,
    fat: HandOff<P>,
    /// How many times the holder has come in again. Only the holder touches this.
    depth: P::Atomic,
}

impl<P: Platform> Lock<P> for Thin<P> {
    const CLAIMS: &[Property] = &[Property::Reentrant];

    fn new() -> Self {
        Self {
            word: Atomic::new(FREE),
            fat_owner: Atomic::new(FREE),
            fat: HandOff::new(),
            depth: Atomic::new(0),
        }
    }

    fn lock(&self) {
        let me = Thread::<P>::current_id().get();
        let Err(word) = self.word.compare_exchange(FREE, me, Acquire, Relaxed) else {
            return;
        };
        if word == me || self.fat_owner.load(Relaxed) == me {
            self.depth.fetch_add(1, Relaxed);
            return;
        }
        self.fat.lock();
        // Only a free word is inflated, so a thin owner needs no more than a store to leave.
        let inflate = || self.word.compare_exchange(FREE, INFLATED, Acquire, Relaxed);
        while inflate().is_err_and(|word| word != INFLATED) {
            Thread::<P>::yield_now();
        }
        self.fat_owner.store(me, Relaxed);
    }

    fn unlock(&self) {
        if self.depth.load(Relaxed) > 0 {
            self.depth.fetch_sub(1, Relaxed);
        } else if self.word.load(Relaxed) == INFLATED {
            self.fat_owner.store(FREE, Relaxed);
            self.fat.unlock();
        } else {
            // Release, paired with each exchange: the next holder sees what this one wrote.
            self.word.store(FREE, Release);
        }
    }
}
