//! The design of Java's `ReentrantLock`: a newcomer may take a free lock, and an unlock wakes only
//! the head of the queue. Fast, but a head with no carrier strands all behind it, as at Netflix.

use std::{
    collections::VecDeque,
    sync::atomic::Ordering::{AcqRel, Acquire, Relaxed},
};

use crate::kit::*;

const HELD: u64 = 1;
/// The rest of the word counts the queue.
const WAITER: u64 = 2;

/// A barging queue lock.
pub struct Barging<P: Platform> {
    state: P::Atomic,
    queue: P::Mutex<VecDeque<Thread<P>>>,
}

impl<P: Platform> Lock<P> for Barging<P> {
    const CLAIMS: &[Property] = &[Property::TryLock];

    fn new() -> Self {
        Self { state: Atomic::new(0), queue: Mutex::new(VecDeque::new()) }
    }

    fn lock(&self) {
        if self.try_lock() {
            return;
        }
        self.queue.with(|queue| queue.push_back(Thread::current()));
        // One word orders this with the unlock: either it sees us, or we see the lock free.
        self.state.fetch_add(WAITER, AcqRel);
        let me = Thread::<P>::current_id();
        let is_head = |queue: &mut VecDeque<Thread<P>>| queue[0].id() == me;
        while !(self.queue.with(is_head) && self.try_lock()) {
            Thread::<P>::park();
        }
        self.queue.with(VecDeque::pop_front);
        self.state.fetch_sub(WAITER, Relaxed);
    }

    fn unlock(&self) {
        // Release, paired with `try_lock`. Acquire, paired with a waiter's count: it is in the queue.
        if self.state.fetch_and(!HELD, AcqRel) >= WAITER
            && let Some(head) = self.queue.with(|queue| queue.front().cloned())
        {
            head.unpark();
        }
    }

    fn try_lock(&self) -> bool {
        self.state.fetch_or(HELD, Acquire) & HELD == 0
    }
}
