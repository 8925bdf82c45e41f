//! One carrier's queue: first in, first out, pushed by its owner and taken from by anyone.
//!
//! Positions only grow. Those from `front` up to `back` hold threads, each in the slot at its
//! position modulo the buffer's length.
//!
//! 1. Only the owner writes slots, `back` and `level`.
//! 2. A taker reads slots first and owns what it read only if it then moves `front` past them.
//!    The owner reuses a slot only after `front` has passed it, so such a taker read the right one.
//! 3. A full buffer is copied to one twice as long, and kept, since a taker may still be reading it.
//!
//! Proved by `stealing::no_thread_is_lost_or_run_twice`.

use std::sync::{
    OnceLock,
    atomic::Ordering::{Acquire, Relaxed, Release},
};

use crate::{Platform, platform::Atomic, thread::Runnable};

/// The most threads that one theft takes.
const BATCH: usize = 32;

pub(super) struct Ring<P: Platform> {
    front: P::Atomic,
    back: P::Atomic,
    /// Which buffer is in use.
    level: P::Atomic,
    /// The one at `level` has `2 << level` slots. Starting so small lets checkers see it grow.
    buffers: [OnceLock<Box<[P::Atomic]>>; 40],
}

#[inline]
fn slot<A>(buffer: &[A], position: u64) -> &A {
    &buffer[position as usize & (buffer.len() - 1)]
}

impl<P: Platform> Ring<P> {
    pub fn new() -> Self {
        let ring = Self {
            front: Atomic::new(0),
            back: Atomic::new(0),
            level: Atomic::new(0),
            buffers: [const { OnceLock::new() }; _],
        };
        ring.buffers[0].get_or_init(|| Box::new([Atomic::new(0), Atomic::new(0)]));
        ring
    }

    #[inline]
    fn buffer(&self, level: u64) -> &[P::Atomic] {
        let buffer = self.buffers[level as usize].get();
        buffer.expect("a level is published after its buffer")
    }

    /// # Safety
    ///
    /// Only one OS thread, the owner, ever pushes.
    #[inline]
    pub unsafe fn push(&self, thread: Runnable<P>) {
        let (back, level) = (self.back.load(Relaxed), self.level.load(Relaxed));
        // Acquire, paired with the Release in `take`: a taker has read a slot before we reuse it.
        let front = self.front.load(Acquire);
        let mut buffer = self.buffer(level);
        if back - front >= buffer.len() as u64 {
            buffer = self.grow(level, front..back);
        }
        slot(buffer, back).store(thread.into_word(), Relaxed);
        // Release, paired with the Acquire in `take`: the taker sees the slot, and the thread's stack.
        self.back.store(back + 1, Release);
    }

    #[cold]
    fn grow(&self, level: u64, live: std::ops::Range<u64>) -> &[P::Atomic] {
        let old = self.buffer(level);
        let mut words = vec![0; 2 * old.len()];
        for position in live {
            words[position as usize % (2 * old.len())] = slot(old, position).load(Relaxed);
        }
        let new = words.into_iter().map(Atomic::new).collect();
        let new = self.buffers[level as usize + 1].get_or_init(|| new);
        // Release, paired with the Acquire in `take`: a taker that sees the level sees the copy.
        self.level.store(level + 1, Release);
        new
    }

    /// Takes the oldest thread.
    #[inline]
    pub fn pop(&self) -> Option<Runnable<P>> {
        let mut oldest = None;
        self.take::<1>(|thread| oldest = Some(thread));
        oldest
    }

    /// Takes the older half, up to a batch, oldest first.
    pub fn steal(&self, receive: impl FnMut(Runnable<P>)) {
        self.take::<BATCH>(receive);
    }

    #[inline]
    fn take<const MOST: usize>(&self, mut receive: impl FnMut(Runnable<P>)) {
        let mut front = self.front.load(Relaxed);
        let mut words = [0; MOST];
        let taken = loop {
            let queued = self.back.load(Acquire).saturating_sub(front);
            if queued == 0 {
                return;
            }
            let count = queued.div_ceil(2).min(MOST as u64);
            let buffer = self.buffer(self.level.load(Acquire));
            for (word, position) in words.iter_mut().zip(front..front + count) {
                *word = slot(buffer, position).load(Relaxed);
            }
            match (self.front).compare_exchange(front, front + count, Release, Relaxed) {
                Ok(_) => break count as usize,
                Err(moved) => front = moved,
            }
        };
        for &word in &words[..taken] {
            // SAFETY: by rule 2 these words are ours alone, and `push` made them.
            receive(unsafe { Runnable::from_word(word) });
        }
    }

    pub fn is_empty(&self) -> bool {
        // `front` first: a ring that is never empty must never look so.
        let front = self.front.load(Acquire);
        self.back.load(Relaxed) <= front
    }
}
