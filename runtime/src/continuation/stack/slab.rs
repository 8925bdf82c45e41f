//! One mapping, cut into ranges of one size, which gives back the memory of neighbours together.
//!
//! A range's user marks it vacant, and later occupied again. Whoever releases holds the slab's lock
//! from reading those marks until its system calls return, so it never takes an occupied range.

use std::{io, mem, sync};

use crossbeam_utils::atomic::AtomicCell;

use super::{
    cache_lines::LINE,
    lock,
    memory::{self, Guard, PAGE},
};

/// Linux allows about 65,000 mappings, so each holds many ranges.
const LENGTH: usize = 64 << 20;

pub struct Slab {
    start: usize,
    range_size: usize,
    ranges: usize,
    ledger: sync::Mutex<Ledger>,
    older: Option<&'static Slab>,
}

struct Ledger {
    states: Box<[State]>,
    /// A guard that is a mapping might not be had again, so none of this slab's is ever dropped.
    keeps_guards: bool,
    /// Whether it is in [`UNTIDY`].
    untidy: bool,
}

/// What a range holds, from most to least.
#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Occupied,
    /// Its guard, and pages that nobody needs.
    Vacant,
    /// Its guard.
    Released,
    /// Nothing.
    Bare,
}

/// The head of the list of all slabs, which a signal handler can walk.
static NEWEST: AtomicCell<Option<&'static Slab>> = AtomicCell::new(None);
/// The slabs that may have vacant ranges.
static UNTIDY: sync::Mutex<Vec<&'static Slab>> = sync::Mutex::new(Vec::new());

impl Slab {
    /// Maps a slab, and returns its ranges, none of them occupied.
    pub fn map(range_size: usize) -> io::Result<impl DoubleEndedIterator<Item = Range>> {
        static ADDING: sync::Mutex<()> = sync::Mutex::new(());
        let length = LENGTH.max(range_size);
        // Aligned, so that a few neighbours have a page table to themselves.
        let alignment = memory::page_table_span().min(length);
        let start = memory::reserve(length + alignment)?.next_multiple_of(alignment);
        let ranges = length / range_size;
        let _adding = lock(&ADDING);
        let slab = &*Box::leak(Box::new(Self {
            start,
            range_size,
            ranges,
            ledger: sync::Mutex::new(Ledger {
                states: vec![State::Bare; ranges].into(),
                keeps_guards: false,
                untidy: false,
            }),
            older: NEWEST.load(),
        }));
        NEWEST.store(Some(slab));
        super::overflow::watch();
        Ok((0..ranges as u32).map(move |index| Range { slab, index }))
    }

    /// The size of the stack whose guard holds `address`. It takes no lock.
    pub fn guarded_by(address: usize) -> Option<usize> {
        const { assert!(AtomicCell::<Option<&Slab>>::is_lock_free()) };
        let mut slabs = std::iter::successors(NEWEST.load(), |slab| slab.older);
        slabs.find_map(|slab| {
            let offset = address.checked_sub(slab.start)?;
            let in_guard =
                offset / slab.range_size < slab.ranges && offset % slab.range_size < *PAGE;
            in_guard.then_some(slab.range_size)
        })
    }

    fn release_vacant(&self, ledger: &mut Ledger) {
        ledger.untidy = false;
        if !ledger.keeps_guards {
            let per_table = (memory::page_table_span() / self.range_size).clamp(1, self.ranges);
            // SAFETY: no range of a run is occupied, and each is guarded anew before it is.
            let renew = |start, length| unsafe { memory::renew(start, length) };
            self.clear(&mut ledger.states, per_table, State::Bare, renew);
        }
        // SAFETY: no range of a run is occupied.
        let release = |start, length| unsafe { memory::release(start, length, self.range_size) };
        self.clear(&mut ledger.states, 1, State::Released, release);
    }

    /// Calls `clear` on each longest run of whole `group`s with no occupied range, if it has a
    /// vacant one. That leaves no range of the run with more than `left`.
    fn clear(&self, states: &mut [State], group: usize, left: State, clear: impl Fn(usize, usize)) {
        let mut first = 0;
        while first < states.len() {
            let groups = states[first..].chunks(group);
            let count = group
                * groups
                    .take_while(|it| !it.contains(&State::Occupied))
                    .count();
            let run = &mut states[first..first + count];
            if run.contains(&State::Vacant) {
                clear(
                    self.start + first * self.range_size,
                    count * self.range_size,
                );
                (run.iter_mut().filter(|state| **state != State::Bare)).for_each(|it| *it = left);
            }
            first += count + group;
        }
    }
}

/// Gives back the pages of every vacant range, and the page tables that only such ranges use.
pub fn release_vacant() {
    /// Held throughout, so that nobody returns while another is still at work on its ranges.
    static RELEASING: sync::Mutex<()> = sync::Mutex::new(());
    let _releasing = lock(&RELEASING);
    let untidy = mem::take(&mut *lock(&UNTIDY));
    for slab in untidy {
        slab.release_vacant(&mut lock(&slab.ledger));
    }
}

/// One stack's share of a slab.
#[derive(Clone, Copy)]
pub struct Range {
    slab: &'static Slab,
    index: u32,
}

impl Range {
    #[inline]
    pub fn start(self) -> usize {
        self.slab.start + self.index() * self.size()
    }

    #[inline]
    pub fn size(self) -> usize {
        self.slab.range_size
    }

    /// Where its stack begins. Neighbours differ, so that they do not share cache sets.
    #[inline]
    pub fn top(self) -> usize {
        self.start() + self.size() - self.index() % 32 * LINE
    }

    #[inline]
    fn index(self) -> usize {
        self.index as usize
    }

    /// Sees that it has a guard, and that nobody takes its pages.
    pub fn occupy(self) -> io::Result<()> {
        let mut ledger = lock(&self.slab.ledger);
        if ledger.states[self.index()] == State::Bare {
            // SAFETY: no stack ever uses the first page of its range.
            ledger.keeps_guards |= unsafe { memory::guard(self.start()) }? == Guard::Mapping;
        }
        ledger.states[self.index()] = State::Occupied;
        Ok(())
    }

    /// # Safety
    ///
    /// The caller occupies it, and nothing needs its contents or touches it until it is occupied
    /// again.
    pub unsafe fn vacate(self) {
        let mut ledger = lock(&self.slab.ledger);
        ledger.states[self.index()] = State::Vacant;
        if !mem::replace(&mut ledger.untidy, true) {
            lock(&UNTIDY).push(self.slab);
        }
    }
}
