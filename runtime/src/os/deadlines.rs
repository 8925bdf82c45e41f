//! Values in order of their keys, where most keys are larger than all before them.
//!
//! That is how deadlines come when the timeouts are alike. Such a key goes on the end of a sorted
//! run in constant time. A smaller one first moves the larger keys from the run to a tree.

use std::collections::{BTreeMap, VecDeque};

pub struct Deadlines<K, V> {
    /// A removal leaves a gap, except at the front.
    run: VecDeque<(K, Option<V>)>,
    gaps: usize,
    tree: BTreeMap<K, V>,
}

impl<K: Ord + Copy, V> Deadlines<K, V> {
    pub const fn new() -> Self {
        Self {
            run: VecDeque::new(),
            gaps: 0,
            tree: BTreeMap::new(),
        }
    }

    /// No key comes twice.
    #[inline]
    pub fn insert(&mut self, key: K, value: V) {
        while let Some((later, value)) = self.run.pop_back_if(|last| last.0 > key) {
            match value {
                Some(value) => _ = self.tree.insert(later, value),
                None => self.gaps -= 1,
            }
        }
        self.run.push_back((key, Some(value)));
    }

    #[inline]
    pub fn first(&self) -> Option<K> {
        let in_run = self.run.front().map(|first| first.0);
        in_run
            .into_iter()
            .chain(self.tree.keys().next().copied())
            .min()
    }

    /// The value that is about so many places from the first.
    #[inline]
    pub fn peek(&self, places: usize) -> Option<&V> {
        self.run.get(places)?.1.as_ref()
    }

    #[inline]
    pub fn remove(&mut self, key: K) -> Option<V> {
        let place = match self.run.front() {
            Some(first) if first.0 == key => Ok(0),
            Some(first) if first.0 < key => self.run.binary_search_by_key(&key, |it| it.0),
            _ => Err(0),
        };
        let Ok(place) = place else {
            return self.tree.remove(&key);
        };
        let value = self.run[place].1.take()?;
        self.gaps += 1;
        while self.run.pop_front_if(|first| first.1.is_none()).is_some() {
            self.gaps -= 1;
        }
        if self.gaps > self.run.len() / 2 {
            self.run.retain(|it| it.1.is_some());
            self.gaps = 0;
        }
        Some(value)
    }

    /// Gives back the memory of a crowd that has gone.
    pub fn shrink(&mut self) {
        self.run.shrink_to(4 * self.run.len().max(256));
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 128,
            rng_seed: RngSeed::Fixed(20),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn it_agrees_with_a_plain_map(
            spread in 1..50_usize,
            moves in prop::collection::vec((0..5, any::<u16>()), 0..300),
        ) {
            let (mut deadlines, mut map, mut issued) = (Deadlines::new(), BTreeMap::new(), Vec::new());
            for (now, (kind, n)) in moves.into_iter().enumerate() {
                let n = usize::from(n);
                let leaver = match kind {
                    0 => map.keys().next().copied(),
                    1 => issued.get(n % issued.len().max(1)).copied(),
                    _ => None,
                };
                if let Some(key) = leaver {
                    prop_assert_eq!(deadlines.remove(key), map.remove(&key));
                } else {
                    let key = (now + n % spread, now);
                    deadlines.insert(key, n);
                    map.insert(key, n);
                    issued.push(key);
                }
                prop_assert_eq!(deadlines.first(), map.keys().next().copied());
                prop_assert_eq!(deadlines.run.len() - deadlines.gaps + deadlines.tree.len(), map.len());
            }
        }
    }

    #[test]
    fn cancelled_timeouts_do_not_pile_up_behind_one_that_stays() {
        let mut deadlines = Deadlines::new();
        deadlines.insert(0, ());
        for key in 1..1000 {
            deadlines.insert(key, ());
            deadlines.remove(key);
        }
        assert!(deadlines.run.len() <= 2);
    }
}
