//! A frozen stack, stored as its differences from another.
//!
//! Threads that wait at the same place have nearly the same frames: the same return addresses, and
//! pointers into themselves at the same offsets. So one of them becomes a *pattern*, and the others
//! keep a bit for each word, and only the words that the pattern does not predict.

use std::{collections::HashMap, sync::Arc};

const BITS: usize = usize::BITS as usize;

/// One stack's live words, and where they ended.
struct Pattern {
    words: Box<[usize]>,
    top: usize,
}

impl Pattern {
    /// Its words as they would be on a stack that ends at `top`.
    fn moved_to(&self, top: usize) -> impl Iterator<Item = usize> {
        let own = self.top - size_of_val(&*self.words)..=self.top;
        self.words.iter().map(move |word| match own.contains(word) {
            true => top - (self.top - word),
            false => *word,
        })
    }
}

/// The latest pattern of each length.
#[derive(Default)]
pub(crate) struct Patterns {
    by_length: HashMap<usize, Arc<Pattern>>,
    scratch: Vec<usize>,
}

pub(super) struct Packed {
    pattern: Arc<Pattern>,
    /// The bits, set where a word differs, and then those words.
    differences: Box<[usize]>,
}

impl Patterns {
    /// Packs the `live` words of the stack that ends at `top`.
    pub(super) fn pack(&mut self, live: &[usize], top: usize) -> Packed {
        let bit_words = live.len().div_ceil(BITS);
        let differences = &mut self.scratch;
        differences.clear();
        differences.resize(bit_words, 0);
        let fitting = self.by_length.get(&live.len()).filter(|pattern| {
            for (index, (&word, expected)) in live.iter().zip(pattern.moved_to(top)).enumerate() {
                if word != expected {
                    differences[index / BITS] |= 1 << (index % BITS);
                    differences.push(word);
                }
            }
            differences.len() <= live.len() / 2
        });
        let pattern = fitting.cloned().unwrap_or_else(|| {
            differences.clear();
            differences.resize(bit_words, 0);
            let words = live.into();
            let pattern = Arc::new(Pattern { words, top });
            self.by_length.insert(live.len(), pattern.clone());
            pattern
        });
        Packed {
            pattern,
            differences: differences.as_slice().into(),
        }
    }
}

impl Packed {
    /// How many words were live.
    pub fn len(&self) -> usize {
        self.pattern.words.len()
    }

    /// The words that were packed, given the same `top`.
    pub fn unpack(&self, top: usize) -> impl Iterator<Item = usize> {
        let (bits, words) = self.differences.split_at(self.len().div_ceil(BITS));
        let mut words = words.iter();
        (self.pattern.moved_to(top).enumerate()).map(move |(index, expected)| {
            match bits[index / BITS] >> (index % BITS) & 1 {
                0 => expected,
                _ => *words.next().expect("each bit that is set has a word"),
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    /// A word of a stack that ends at `top`: a small number, or a pointer in or near the stack.
    fn word((pointer, value): (bool, usize), top: usize) -> usize {
        if pointer { top + 16 - 8 * value } else { value }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(610),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn stacks_come_back_whole(
            first in prop::collection::vec((any::<bool>(), 0..200_usize), 1..150),
            edits in prop::collection::vec(
                prop::collection::vec(any::<(prop::sample::Index, usize)>(), 0..100), 1..5),
        ) {
            let mut patterns = Patterns::default();
            for (n, edits) in edits.into_iter().enumerate() {
                let top = (n + 1) << 18;
                let mut live: Vec<_> = first.iter().map(|&it| word(it, top)).collect();
                edits.into_iter().for_each(|(place, value)| *place.get_mut(&mut live) = value);
                let packed = patterns.pack(&live, top);
                prop_assert_eq!(packed.unpack(top).collect::<Vec<_>>(), &live[..]);
                prop_assert!(packed.differences.len() <= live.len().div_ceil(2));
            }
        }
    }

    #[test]
    fn a_stack_that_differs_in_one_word_keeps_one_word() {
        let stack = |top: usize, id| [7, top - 16, id, 0, top - 48, 9];
        let mut patterns = Patterns::default();
        patterns.pack(&stack(0x1000, 1), 0x1000);
        let packed = patterns.pack(&stack(0x5040, 2), 0x5040);
        assert_eq!(*packed.differences, [0b100, 2]);
    }
}
