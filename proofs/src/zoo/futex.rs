//! Three states, so that an unlock wakes somebody only if somebody may be asleep. The test of the
//! word and the joining of the queue are one step, as they are in the kernel's futex.

use std::{
    collections::VecDeque,
    sync::atomic::Ordering::{Acquire, Relaxed, Release},
};

use crate::kit::*;

const FREE: u64 = 0;
const HELD: u64 = 1;
const CONTENDED: u64 = 2;

/// A futex-style lock.
pub struct Futex<P: Platform> {
    state: P::Atomic,
    sleepers: P::Mutex<VecDeque<Thread<P>>>,
}

impl<P: Platform> Lock<P> for Futex<P> {
    const CLAIMS: &[Property] = &[Property::TryLock];

    fn new() -> Self {
        Self { state: Atomic::new(FREE), sleepers: Mutex::new(VecDeque::new()) }
    }

    fn lock(&self) {
        if self.try_lock() {
            return;
        }
        // Whoever has had to wait cannot know that it was the last, so it leaves `CONTENDED`.
        while self.state.swap(CONTENDED, Acquire) != FREE {
            let me = Thread::current();
            let is_queued = |sleepers: &mut VecDeque<Thread<P>>| sleepers.iter().any(|it| it.id() == me.id());
            let mut sleeps = self.sleepers.with(|sleepers| {
                let sleeps = self.state.load(Relaxed) == CONTENDED;
                sleepers.extend(sleeps.then(|| me.clone()));
                sleeps
            });
            // A permit that was meant for some earlier wait ends a park too.
            while sleeps {
                Thread::<P>::park();
                sleeps = self.sleepers.with(is_queued);
            }
        }
    }

    fn unlock(&self) {
        // Release, paired with each Acquire of `state`: the next holder sees what this one wrote.
        if self.state.swap(FREE, Release) == CONTENDED
            && let Some(sleeper) = self.sleepers.with(VecDeque::pop_front)
        {
            sleeper.unpark();
        }
    }

    fn try_lock(&self) -> bool {
        self.state.compare_exchange(FREE, HELD, Acquire, Relaxed).is_ok()
    }
}
