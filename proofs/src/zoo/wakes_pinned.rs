//! The barging lock, but an unlock also wakes the oldest pinned waiter, which has a carrier. That
//! ends Netflix's hang on a free lock. It cannot help when the holder itself has no carrier.

use std::{
    collections::VecDeque,
    sync::atomic::Ordering::{AcqRel, Acquire, Relaxed},
};

use crate::kit::*;

const HELD: u64 = 1;
/// The rest of the word counts both queues.
const WAITER: u64 = 2;

/// A barging queue lock that no waiter without a carrier can block.
pub struct WakesPinned<P: Platform> {
    state: P::Atomic,
    /// Those that unmount, and those that keep an OS thread. The head of each may try.
    queues: P::Mutex<[VecDeque<Thread<P>>; 2]>,
}

impl<P: Platform> Lock<P> for WakesPinned<P> {
    const CLAIMS: &[Property] = &[Property::TryLock, Property::AllPinned];

    fn new() -> Self {
        Self { state: Atomic::new(0), queues: Mutex::new(Default::default()) }
    }

    fn lock(&self) {
        if self.try_lock() {
            return;
        }
        let mine = usize::from(Thread::<P>::is_pinned());
        self.queues.with(|queues| queues[mine].push_back(Thread::current()));
        // One word orders this with the unlock: either it sees us, or we see the lock free.
        self.state.fetch_add(WAITER, AcqRel);
        let me = Thread::<P>::current_id();
        while !(self.queues.with(|queues| queues[mine][0].id() == me) && self.try_lock()) {
            Thread::<P>::park();
        }
        self.queues.with(|queues| queues[mine].pop_front());
        self.state.fetch_sub(WAITER, Relaxed);
    }

    fn unlock(&self) {
        // Release, paired with `try_lock`. Acquire, paired with a waiter's count: it is in a queue.
        if self.state.fetch_and(!HELD, AcqRel) >= WAITER {
            let heads = self.queues.with(|queues| queues.each_ref().map(|it| it.front().cloned()));
            for head in heads.into_iter().flatten() {
                head.unpark();
            }
        }
    }

    fn try_lock(&self) -> bool {
        self.state.fetch_or(HELD, Acquire) & HELD == 0
    }
}
