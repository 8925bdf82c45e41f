//! One carrier's queue, pushed by its owner. Anyone can take the oldest threads, and the owner the newest.
//!
//! The positions from `front` up to `back` hold threads, each in the slot at its position modulo the
//! buffer's length.
//!
//! 1. Only the owner writes slots, `back` and `level`.
//! 2. A taker reads `front`, `back` and slots in that order, and owns what it read only if it then
//!    moves `front` from that same word. The owner reuses a slot only after changing that word or
//!    seeing it changed, so such a taker read the right one.
//! 3. To take the newest, the owner moves `back` below it and then *claims* it, by changing the
//!    word of `front`. A taker that read the old `back` has either won already, which the claim
//!    shows, or will fail.
//! 4. A full buffer is copied to one twice as long, and kept, since a taker may still be reading it.
//!
//! Proved by `stealing::no_thread_is_lost_or_run_twice` and
//! `stealing::the_newest_thread_goes_to_its_carrier_or_to_a_thief`.

use std::{
    marker::PhantomData,
    ops::{Deref, Range},
    sync::{
        OnceLock,
        atomic::{
            AtomicU64, AtomicUsize,
            Ordering::{Acquire, Relaxed, Release},
        },
    },
};

use crossbeam_utils::CachePadded;

use super::prefetch;
use crate::{Platform, platform::Atomic, thread::Runnable};

/// The most threads that one steal takes.
const BATCH: usize = 32;
const BURST: u64 = prefetch::BURST as u64;

/// The position of the oldest thread, and below it a count of the claims since that last moved.
/// The word only grows.
#[derive(Clone, Copy)]
struct Front(u64);

impl Front {
    const CLAIM_BITS: u32 = 7;

    #[inline]
    fn position(self) -> u64 {
        self.0 >> Self::CLAIM_BITS
    }

    #[inline]
    fn past(self, taken: u64) -> Self {
        Self((self.position() + taken) << Self::CLAIM_BITS)
    }

    #[inline]
    fn has_room_for_a_claim(self) -> bool {
        Self(self.0 + 1).position() == self.position()
    }
}

#[repr(C)]
pub(super) struct Ring<P: Platform> {
    front: P::Atomic,
    back: P::Atomic,
    /// Which buffer is in use.
    level: P::Atomic,
    /// The one at `level` has `2 << level` slots. Starting so small lets checkers see it grow.
    buffers: [OnceLock<Box<[Slot<P>]>>; 40],
    last_seen: CachePadded<LastSeen>,
}

struct Slot<P: Platform> {
    record: P::Atomic,
    /// Only ever prefetched, so checkers need not see it.
    stack_hint: AtomicUsize,
}

impl<P: Platform> Slot<P> {
    fn new((record, stack_hint): (u64, usize)) -> Self {
        Self {
            record: Atomic::new(record),
            stack_hint: AtomicUsize::new(stack_hint),
        }
    }
}

/// What other carriers saw at their last look. It decides only how soon they steal, so checkers
/// need not see it.
#[derive(Default)]
struct LastSeen {
    front: AtomicU64,
    back: AtomicU64,
}

/// A ring as its owner has it, on the owner's OS thread.
pub(super) struct OwnRing<'a, P: Platform>(&'a Ring<P>, PhantomData<*const ()>);

impl<'a, P: Platform> OwnRing<'a, P> {
    /// # Safety
    ///
    /// Only one OS thread ever calls this for `ring`.
    #[inline]
    pub unsafe fn new(ring: &'a Ring<P>) -> Self {
        Self(ring, PhantomData)
    }

    #[inline]
    pub fn push(&self, thread: Runnable<P>) {
        self.0.push(thread);
    }

    /// About the position after the newest thread.
    #[inline]
    pub fn guess_back(&self) -> u64 {
        self.0.back.guess()
    }

    /// Takes the newest thread, unless the oldest has been passed over too often.
    pub fn pop_newest(&self) -> Option<Runnable<P>> {
        let Ring {
            front, back, level, ..
        } = self.0;
        let newest = back.load(Relaxed).checked_sub(1)?;
        // Others can only make room, so a stale word will do.
        if !Front(front.load(Relaxed)).has_room_for_a_claim() {
            return None;
        }
        // Release, like every store to it: a taker that reads this one sees the older slots.
        back.store(newest, Release);
        // Release, paired with the Acquire in `take`: a taker that sees the claim sees that store.
        if Front(front.fetch_add(1, Release)).position() > newest {
            back.store(newest + 1, Release);
            return None;
        }
        let slot = slot(self.buffer(level.load(Relaxed)), newest);
        // SAFETY: by rule 3 this word is ours alone, and `push` made it.
        Some(unsafe { Runnable::from_word(slot.record.load(Relaxed)) })
    }
}

impl<P: Platform> Deref for OwnRing<'_, P> {
    type Target = Ring<P>;

    #[inline]
    fn deref(&self) -> &Ring<P> {
        self.0
    }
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
            last_seen: CachePadded::default(),
        };
        ring.buffers[0].get_or_init(|| Box::new([(0, 0); 2].map(Slot::new)));
        ring
    }

    #[inline]
    fn buffer(&self, level: u64) -> &[Slot<P>] {
        let buffer = self.buffers[level as usize].get();
        buffer.expect("a level is published after its buffer")
    }

    #[inline]
    fn push(&self, thread: Runnable<P>) {
        let (back, level) = (self.back.load(Relaxed), self.level.load(Relaxed));
        // Acquire, paired with the Release in `take`: a taker has read a slot before we reuse it.
        let front = Front(self.front.load(Acquire)).position();
        let mut buffer = self.buffer(level);
        if back - front >= buffer.len() as u64 {
            buffer = self.grow(level, front..back);
        }
        let (slot, (record, stack_hint)) = (slot(buffer, back), thread.into_words());
        slot.stack_hint.store(stack_hint, Relaxed);
        slot.record.store(record, Relaxed);
        // Release, paired with the Acquire in `take`: the taker sees the slot, and the thread's stack.
        self.back.store(back + 1, Release);
    }

    #[cold]
    fn grow(&self, level: u64, live: Range<u64>) -> &[Slot<P>] {
        let old = self.buffer(level);
        let mut words = vec![(0, 0); 2 * old.len()];
        for position in live {
            let Slot { record, stack_hint } = slot(old, position);
            words[position as usize % (2 * old.len())] =
                (record.load(Relaxed), stack_hint.load(Relaxed));
        }
        let new = words.into_iter().map(Slot::new).collect();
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
        // Acquire, here and on a failure, paired with a claim: we see the `back` that it moved.
        let mut seen = Front(self.front.load(Acquire));
        let mut words = [0; MOST];
        let taken = loop {
            let front = seen.position();
            let queued = self.back.load(Acquire).saturating_sub(front);
            if queued == 0 {
                return;
            }
            let count = queued.div_ceil(2).clamp(1, MOST as u64);
            let buffer = self.buffer(self.level.load(Acquire));
            for index in 0..count {
                words[index as usize] = slot(buffer, front + index).record.load(Relaxed);
            }
            if MOST > 1 {
                words[..count as usize]
                    .iter()
                    .copied()
                    .for_each(prefetch::whole_record);
            } else if front.is_multiple_of(BURST) && queued > BURST {
                Self::prefetch(buffer, front + BURST..front + queued.min(2 * BURST), queued);
            }
            match (self.front).compare_exchange(seen.0, seen.past(count).0, Release, Acquire) {
                Ok(_) => break count as usize,
                Err(changed) => seen = Front(changed),
            }
        };
        for &word in &words[..taken] {
            // SAFETY: by rule 2 these words are ours alone, and `push` made them.
            receive(unsafe { Runnable::from_word(word) });
        }
    }

    #[inline(never)]
    fn prefetch(buffer: &[Slot<P>], positions: Range<u64>, queued: u64) {
        for position in positions {
            let slot = slot(buffer, position);
            prefetch::record(slot.record.guess());
            prefetch::stack(
                slot.stack_hint.load(Relaxed),
                queued as usize >= prefetch::CROWD,
            );
        }
    }

    /// About how many threads it holds.
    pub fn guess_len(&self) -> u64 {
        let front = self.guess_taken();
        self.back.guess().saturating_sub(front)
    }

    /// About how many threads have ever been taken from the front.
    #[inline]
    pub fn guess_taken(&self) -> u64 {
        Front(self.front.guess()).position()
    }

    /// Whether the oldest thread was here at the last call already.
    pub fn keeps_one_waiting(&self) -> bool {
        self.guess_taken() < self.last_seen.back.swap(self.back.guess(), Relaxed)
    }

    /// Whether nothing has been taken since the last call.
    pub fn stands_still(&self) -> bool {
        let front = self.front.guess();
        front == self.last_seen.front.swap(front, Relaxed)
    }

    pub fn is_empty(&self) -> bool {
        // `front` first: a ring that is never empty must never look so.
        let front = Front(self.front.load(Acquire)).position();
        self.back.load(Relaxed) <= front
    }
}
