//! Threads in order of arrival, any of which can leave in constant time.
//!
//! A million waiters may time out, or be interrupted, in any order, so none may search for itself.
//! Each keeps its position in its record. One that leaves from the middle leaves a gap, and
//! the list closes up once more than half of it is gaps.

use std::{
    collections::VecDeque,
    sync::{Arc, atomic::Ordering::Relaxed},
};

use crate::{
    Platform,
    thread::{Thread, ThreadId},
    tuning::prefetch::{self, BURST},
};

/// Each thread comes with a `T`. A thread is on at most one list.
pub(super) struct WaitList<P: Platform, T> {
    /// Neither end is a gap.
    slots: VecDeque<Option<(Thread<P>, T)>>,
    /// The number of the first slot. Numbers wrap.
    first: u32,
    gaps: u32,
}

impl<P: Platform, T> WaitList<P, T> {
    pub fn new() -> Self {
        Self {
            slots: VecDeque::new(),
            first: 0,
            gaps: 0,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.slots.is_empty()
    }

    pub fn ids(&self) -> impl Iterator<Item = ThreadId> + Clone {
        self.slots.iter().flatten().map(|(thread, _)| thread.id())
    }

    pub fn front_mut(&mut self) -> Option<&mut (Thread<P>, T)> {
        self.slots.front_mut()?.as_mut()
    }

    pub fn is_first(&self, thread: &Thread<P>) -> bool {
        self.slot_of(thread) == Some(0)
    }

    pub fn push_back(&mut self, thread: Thread<P>, value: T) {
        self.note_position(&thread, self.slots.len());
        self.slots.push_back(Some((thread, value)));
    }

    pub fn push_front(&mut self, thread: Thread<P>, value: T) {
        self.first = self.first.wrapping_sub(1);
        self.note_position(&thread, 0);
        self.slots.push_front(Some((thread, value)));
    }

    #[inline]
    pub fn pop_front(&mut self) -> Option<(Thread<P>, T)> {
        if self.gaps > 0 {
            return self.empty(0);
        }
        let entry = self.slots.pop_front()?;
        if self.slots.len() >= prefetch::CROWD && self.first.is_multiple_of(BURST as u32) {
            self.prefetch();
        }
        self.first = self.first.wrapping_add(1);
        entry
    }

    /// Takes out the thread that has `n` before it.
    #[inline]
    pub fn remove_nth(&mut self, n: usize) -> Option<(Thread<P>, T)> {
        if n == 0 {
            return self.pop_front();
        }
        let mut filled = (0..self.slots.len()).filter(|&slot| self.slots[slot].is_some());
        let slot = filled.nth(n)?;
        self.empty(slot)
    }

    /// Takes `thread` out, if it is here.
    #[inline]
    pub fn remove(&mut self, thread: &Thread<P>) -> Option<(Thread<P>, T)> {
        match self.slot_of(thread)? {
            0 => self.pop_front(),
            slot => self.empty(slot),
        }
    }

    /// The records of one burst, and the stacks of the one before it, which their records name.
    #[inline(never)]
    fn prefetch(&self) {
        let burst = |n| self.slots.range(n * BURST..(n + 1) * BURST).flatten();
        burst(1).for_each(|(thread, _)| prefetch::whole_stack(thread.0.stack_hint.load(Relaxed)));
        burst(2).for_each(|(thread, _)| thread.prefetch());
    }

    fn note_position(&self, thread: &Thread<P>, slot: usize) {
        let number = self.first.wrapping_add(slot as u32);
        thread.0.position.store(number, Relaxed);
    }

    fn slot_of(&self, thread: &Thread<P>) -> Option<usize> {
        let slot = thread.0.position.load(Relaxed).wrapping_sub(self.first) as usize;
        let (found, _) = self.slots.get(slot)?.as_ref()?;
        Arc::ptr_eq(&found.0, &thread.0).then_some(slot)
    }

    #[cold]
    fn empty(&mut self, slot: usize) -> Option<(Thread<P>, T)> {
        let entry = self.slots[slot].take();
        self.gaps += 1;
        while self.slots.pop_front_if(|slot| slot.is_none()).is_some() {
            (self.first, self.gaps) = (self.first.wrapping_add(1), self.gaps - 1);
        }
        while self.slots.pop_back_if(|slot| slot.is_none()).is_some() {
            self.gaps -= 1;
        }
        if self.gaps as usize > self.slots.len() / 2 {
            self.slots.retain(Option::is_some);
            self.gaps = 0;
            for (slot, (thread, _)) in self.slots.iter().flatten().enumerate() {
                self.note_position(thread, slot);
            }
        }
        entry
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;
    use crate::{Config, Os, Runtime};

    /// To close up at each gap would make a list's leavers take quadratic time.
    #[test]
    fn it_closes_up_only_when_most_of_it_is_gaps() {
        // SAFETY: nothing runs on it.
        let runtime = unsafe { Runtime::new(Config::default().carriers(1)) }.unwrap();
        let threads = [(); 8].map(|()| runtime.builder().unstarted());
        let mut list = WaitList::<Os, ()>::new();
        threads.iter().for_each(|it| list.push_back(it.clone(), ()));
        let lengths = [1, 2, 3, 4, 5].map(|leaver| {
            list.remove(&threads[leaver]);
            list.slots.len()
        });
        assert_eq!(lengths, [8, 8, 8, 8, 3]);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 64,
            rng_seed: RngSeed::Fixed(5),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn it_keeps_the_order_of_a_plain_list(
            moves in prop::collection::vec((0..6, 0..24_usize), 0..400),
        ) {
            // SAFETY: nothing runs on it.
            let runtime = unsafe { Runtime::new(Config::default().carriers(1)) }.unwrap();
            let threads: Vec<_> = (0..24).map(|_| runtime.builder().unstarted()).collect();
            let (mut list, mut plain) = (WaitList::<Os, ()>::new(), VecDeque::new());
            let id_of = |entry: Option<(Thread<Os>, ())>| entry.map(|(thread, ())| thread.id());
            for (kind, n) in moves {
                let thread = &threads[n];
                let place = plain.iter().position(|&id| id == thread.id());
                prop_assert_eq!(list.is_first(thread), place == Some(0));
                match (kind, place) {
                    (0, None) => {
                        list.push_front(thread.clone(), ());
                        plain.push_front(thread.id());
                    }
                    (1 | 2, None) => {
                        list.push_back(thread.clone(), ());
                        plain.push_back(thread.id());
                    }
                    (3, _) => prop_assert_eq!(id_of(list.remove_nth(n)), plain.remove(n)),
                    _ => {
                        let expected = place.and_then(|place| plain.remove(place));
                        prop_assert_eq!(id_of(list.remove(thread)), expected);
                    }
                }
                prop_assert_eq!(&list.ids().collect::<VecDeque<_>>(), &plain);
                prop_assert_eq!(list.gaps as usize, list.slots.len() - plain.len());
                prop_assert!(list.slots.len() <= 2 * plain.len() + 1);
            }
        }
    }
}
