//! A set of packed states. It keeps each whole, since a hash alone could give a wrong `safe`.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use rustc_hash::FxBuildHasher;

/// States are numbered in the order in which they are added.
pub(super) type StateId = u32;

/// A packed state with its hash.
#[derive(Clone, Copy)]
pub(super) struct Key<'a> {
    pub bytes: &'a [u8],
    pub hash: u32,
}

impl<'a> Key<'a> {
    #[inline]
    pub fn new(bytes: &'a [u8]) -> Self {
        let hash = FxBuildHasher.hash_one(bytes);
        let hash = (hash ^ hash >> 32) as u32;
        Self { bytes, hash }
    }
}

#[derive(Default)]
pub(super) struct Store {
    /// Every state has the same width.
    width: usize,
    arena: Vec<u8>,
    /// Each state with its hash, so that the table grows without reading the arena.
    table: HashTable<(StateId, u32)>,
}

/// The table takes its position from the low bits, and its tag from the high ones.
#[inline]
fn widen(hash: u32) -> u64 {
    u64::from(hash).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

impl Store {
    pub fn len(&self) -> usize {
        self.table.len()
    }

    /// The memory that it takes, with the larger table that it makes when it next grows.
    pub fn bytes(&self) -> usize {
        let is_nearly_full = self.len() > self.table.capacity() / 8 * 7;
        self.arena.len() + self.table.allocation_size() * if is_nearly_full { 3 } else { 1 }
    }

    #[inline]
    pub fn get(&self, id: StateId) -> &[u8] {
        &self.arena[id as usize * self.width..][..self.width]
    }

    #[inline]
    pub fn find(&self, key: Key<'_>) -> Option<StateId> {
        let is_it = |&(id, hash): &(StateId, u32)| hash == key.hash && self.get(id) == key.bytes;
        self.table.find(widen(key.hash), is_it).map(|&(id, _)| id)
    }

    /// Gives the number of the state, and whether it is new.
    #[inline]
    pub fn add(&mut self, key: Key<'_>) -> (StateId, bool) {
        self.width = key.bytes.len();
        let (new, arena) = (self.len() as StateId, &mut self.arena);
        let is_it = |&(id, hash): &(StateId, u32)| {
            hash == key.hash && arena[id as usize * self.width..][..self.width] == *key.bytes
        };
        match self
            .table
            .entry(widen(key.hash), is_it, |&(_, hash)| widen(hash))
        {
            Entry::Occupied(known) => (known.get().0, false),
            Entry::Vacant(vacant) => {
                vacant.insert((new, key.hash));
                arena.extend_from_slice(key.bytes);
                (new, true)
            }
        }
    }
}
