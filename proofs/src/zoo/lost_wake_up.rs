//! A waiter sees the lock held, joins the queue and parks. An unlock between the first two finds
//! nobody to wake, and the waiter sleeps beside a free lock.

use std::{
    mem,
    sync::atomic::Ordering::{Acquire, Release},
};

use crate::kit::*;

/// A mistake: nothing is checked between queueing and parking.
pub struct LostWakeUp<P: Platform> {
    held: P::Atomic,
    sleepers: P::Mutex<Vec<Thread<P>>>,
}

impl<P: Platform> Lock<P> for LostWakeUp<P> {
    fn new() -> Self {
        Self { held: Atomic::new(0), sleepers: Mutex::new(Vec::new()) }
    }

    fn lock(&self) {
        while self.held.swap(1, Acquire) == 1 {
            self.sleepers.with(|sleepers| sleepers.push(Thread::current()));
            // The mistake. It must look at `held` once more, now that an unlock would find it.
            Thread::<P>::park();
        }
    }

    fn unlock(&self) {
        self.held.store(0, Release);
        for sleeper in self.sleepers.with(mem::take) {
            sleeper.unpark();
        }
    }
}
