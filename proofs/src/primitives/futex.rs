//! A futex for virtual threads: one that waits parks, and so gives up its carrier.

use std::{collections::VecDeque, sync::atomic::Ordering::Relaxed, time::Duration};

use pinproof_runtime::{
    Platform,
    platform::{Atomic, Mutex},
    thread::Thread,
};

use super::{AtomicOf, Scalar};

/// The threads that wait on one word.
///
/// As with the kernel's, a wait can end with no wake: here, for a permit that some earlier `unpark`
/// has left, or for an interrupt. So wait in a loop.
pub struct Futex<P: Platform> {
    waiters: P::Mutex<VecDeque<Thread<P>>>,
}

/// An atomic that a [`Futex`] can compare.
pub trait FutexWord<T> {
    /// Whether a relaxed load gives `expected`.
    #[track_caller]
    fn holds(&self, expected: T) -> bool;
}

impl<A: Atomic> FutexWord<u64> for A {
    fn holds(&self, expected: u64) -> bool {
        self.load(Relaxed) == expected
    }
}

impl<P: Platform, T: Scalar> FutexWord<T> for AtomicOf<P, T> {
    fn holds(&self, expected: T) -> bool {
        self.load(Relaxed) == expected
    }
}

impl<P: Platform> Futex<P> {
    /// One with no waiter.
    #[track_caller]
    pub fn new() -> Self {
        Self {
            waiters: Mutex::new(VecDeque::new()),
        }
    }

    /// Waits for a [`wake`](Self::wake), unless `word` no longer holds `expected`. The comparison and
    /// the start of the wait are one step.
    #[track_caller]
    pub fn wait<T>(&self, word: &impl FutexWord<T>, expected: T) {
        if self.enqueue(word, expected) {
            Thread::<P>::park();
            self.dequeue();
        }
    }

    /// The same for at most `timeout`. Returns false if that ran out, and no wake counted this thread.
    #[track_caller]
    pub fn wait_timeout<T>(
        &self,
        word: &impl FutexWord<T>,
        expected: T,
        timeout: Duration,
    ) -> bool {
        !self.enqueue(word, expected) || Thread::<P>::park_timeout(timeout) | !self.dequeue()
    }

    /// Wakes up to `most` threads, longest waiting first, and returns how many.
    #[track_caller]
    pub fn wake(&self, most: usize) -> usize {
        let woken = (self.waiters).with(|it| Vec::from_iter(it.drain(..most.min(it.len()))));
        for thread in &woken {
            thread.unpark();
        }
        woken.len()
    }

    #[track_caller]
    fn enqueue<T>(&self, word: &impl FutexWord<T>, expected: T) -> bool {
        self.waiters.with(|waiters| {
            let waits = word.holds(expected);
            waiters.extend(waits.then(Thread::current));
            waits
        })
    }

    /// Returns whether the caller was still waiting.
    #[track_caller]
    fn dequeue(&self) -> bool {
        let me = Thread::<P>::current_id();
        let left = self
            .waiters
            .with(|it| it.remove(it.iter().position(|it| it.id() == me)?));
        left.is_some()
    }
}

impl<P: Platform> Default for Futex<P> {
    #[track_caller]
    fn default() -> Self {
        Self::new()
    }
}
