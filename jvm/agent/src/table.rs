//! The memory that the hook and the agent share, and that `pinproof watch` reads from outside.
//!
//! All accesses are relaxed. A slot is written by its own thread, or by its starter before
//! `Thread.start` publishes it. Any other race can only make a time or a count a little stale.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::{event::ROOTS, log::Entry};

pub(crate) const SLOTS: usize = 1 << 16;
pub(crate) const SLOT_WORDS: usize = 8;
pub(crate) const FIRST_SLOT: usize = 16;
pub(crate) const FIRST_NODE: usize = FIRST_SLOT + SLOTS * SLOT_WORDS;
/// The most nodes of one JVM's tree.
pub const NODES: usize = 1 << 18;
/// The size of a table.
pub const WORDS: usize = FIRST_NODE + 2 * NODES;
/// From one thread's slot to the next's. A core fetches the lines beside those that it writes.
pub(crate) const STRIDE: usize = 17;
/// How many slots a thread may choose from. The hook looks only at the first.
const CHOICES: usize = 8;

/// One word that any thread may read.
#[derive(Clone, Copy)]
pub(crate) struct Word<'a>(&'a AtomicU64);

impl Word<'_> {
    pub fn get(self) -> u64 {
        self.0.load(Relaxed)
    }

    pub fn set(self, value: u64) {
        self.0.store(value, Relaxed);
    }

    pub fn raise(self, value: u64) {
        if self.get() < value {
            self.0.fetch_max(value, Relaxed);
        }
    }

    /// Adds one, and gives the sum.
    pub fn tick(self) -> u64 {
        self.0.fetch_add(1, Relaxed) + 1
    }
}

/// The words at the start of a table. The clock has a cache line to itself.
#[derive(Clone, Copy)]
pub(crate) enum Global {
    /// Ticks whenever threads are put in order.
    Clock = 0,
    /// When the main thread last joined before it gave a pool a task.
    Submitted = 8,
    VirtualThreads,
    Carriers,
    /// Threads that found no slot.
    Unwatched,
    /// Not 0 once the tree or the disk is full.
    Full,
    /// Not 0 once some thread has had another slot than its first choice.
    Displaced,
}

/// The words of a thread's slot.
#[derive(Clone, Copy)]
pub(crate) enum Field {
    /// Its id, or 0 if the slot is free.
    Thread,
    /// Its node in the high half, and its last `at` in the low.
    Context,
    /// All that it does comes after what was done before this time.
    Since,
    /// The same for the threads that it starts from now on.
    Joined,
    Born,
    Starter,
    /// Not 0 once it has started a thread or a task. Until then its joins order nothing.
    Delegates,
    /// Its `Lives` node.
    Cohort,
}

#[derive(Clone, Copy)]
pub(crate) struct Slot<'a>(&'a [AtomicU64]);

impl<'a> Slot<'a> {
    pub fn word(self, field: Field) -> Word<'a> {
        Word(&self.0[field as usize])
    }

    pub fn context(self) -> u32 {
        (self.word(Field::Context).get() >> 32) as u32
    }

    pub fn move_to(self, node: u32) {
        self.word(Field::Context).set(u64::from(node) << 32);
    }

    pub fn free(self) {
        self.0[1..].iter().for_each(|it| it.store(0, Relaxed));
        // Release, paired with the Acquire in `claim`: the next thread finds the slot clean.
        self.0[0].store(0, std::sync::atomic::Ordering::Release);
    }
}

/// A slot for each live thread, and two words for each node.
#[derive(Clone, Copy)]
pub struct Table<'a>(&'a [AtomicU64]);

impl<'a> Table<'a> {
    /// The table in `words`, if there are [`WORDS`] of them.
    pub fn new(words: &'a [AtomicU64]) -> Option<Self> {
        (words.len() == WORDS).then_some(Self(words))
    }

    /// What it holds now, as the entries that end a log.
    pub fn entries(self) -> Vec<Entry> {
        let last = (ROOTS..NODES as u32).map(|node| self.last(node).get());
        let slots = (0..SLOTS).map(|index| self.slot(index));
        let alive = slots.filter(|it| it.word(Field::Thread).get() != 0);
        let alive = alive.map(|slot| Entry::Alive {
            thread: slot.word(Field::Thread).get(),
            node: slot.context(),
            cohort: slot.word(Field::Cohort).get() as u32,
        });
        let totals = Entry::Totals {
            virtual_threads: self.global(Global::VirtualThreads).get(),
            carriers: self.global(Global::Carriers).get(),
            unwatched: self.global(Global::Unwatched).get(),
            full: self.global(Global::Full).get() != 0,
            last: last.take_while(|&it| it != 0).collect(),
        };
        [totals].into_iter().chain(alive).collect()
    }

    pub(crate) fn address(self) -> usize {
        self.0.as_ptr().expose_provenance()
    }

    pub(crate) fn global(self, which: Global) -> Word<'a> {
        Word(&self.0[which as usize])
    }

    /// The thread that was at `node` last, or 0 once two have been there in no fixed order.
    pub(crate) fn only_thread(self, node: u32) -> Word<'a> {
        Word(&self.0[FIRST_NODE + 2 * node as usize])
    }

    /// When a thread was last at `node`.
    pub(crate) fn last(self, node: u32) -> Word<'a> {
        Word(&self.0[FIRST_NODE + 2 * node as usize + 1])
    }

    pub(crate) fn find(self, thread: u64) -> Option<Slot<'a>> {
        let is_its = |it: &Slot<'_>| it.word(Field::Thread).get() == thread;
        let mut choices = self.choices(thread);
        // Each choice misses the caches, and a thread that is starting has none of them yet.
        let may_be_later = || self.global(Global::Displaced).get() != 0;
        (choices.next().filter(is_its)).or_else(|| may_be_later().then(|| choices.find(is_its))?)
    }

    pub(crate) fn claim(self, thread: u64) -> Option<Slot<'a>> {
        let acquire = std::sync::atomic::Ordering::Acquire;
        (self.choices(thread)).find(|it| {
            let is_free = it.0[0]
                .compare_exchange(0, thread, acquire, Relaxed)
                .is_ok();
            if !is_free {
                self.global(Global::Displaced).set(1);
            }
            is_free
        })
    }

    /// Far apart, so that a thread that is displaced does not displace the next to start.
    fn choices(self, thread: u64) -> impl Iterator<Item = Slot<'a>> {
        let first = (thread as usize).wrapping_mul(STRIDE);
        let index = move |choice| first.wrapping_add(choice * (SLOTS / CHOICES + STRIDE));
        (0..CHOICES).map(move |choice| self.slot(index(choice) % SLOTS))
    }

    fn slot(self, index: usize) -> Slot<'a> {
        Slot(&self.0[FIRST_SLOT + index * SLOT_WORDS..][..SLOT_WORDS])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thread_is_found_though_another_had_its_first_slot() {
        let words = Vec::from_iter((0..WORDS).map(|_| AtomicU64::new(0)));
        let (table, rival) = (Table::new(&words).unwrap(), 7 + SLOTS as u64);
        let first = table.claim(7).unwrap();
        assert!(table.find(rival).is_none());
        table.claim(rival).unwrap();
        first.free();
        let found = [7, rival].map(|it| table.find(it).is_some());
        assert_eq!(found, [false, true]);
    }
}
