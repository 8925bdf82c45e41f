//! Packs a state into a few bytes, with interchangeable threads sorted.

use super::bits::Writer;
use super::layout::Field;
use super::{Carriers, Space};
use crate::machine::{Phase, State, ThreadId};

/// For each place in a packed state, the thread that goes there.
pub(in crate::explorer) type Order = Vec<ThreadId>;

/// Packs states of one [`Space`], and keeps the scratch memory for it.
pub(in crate::explorer) struct Packer<'a> {
    space: &'a Space,
    /// Each thread's record, and one more than the first shared object that it holds.
    keys: Vec<(u64, usize)>,
    order: Order,
    places: Vec<ThreadId>,
    sorted: Vec<ThreadId>,
    carrier_ids: Vec<i32>,
}

impl<'a> Packer<'a> {
    pub fn new(space: &'a Space) -> Self {
        Self {
            space,
            keys: Vec::new(),
            order: Vec::new(),
            places: vec![0; space.machine.threads.len()],
            sorted: Vec::new(),
            carrier_ids: Vec::new(),
        }
    }

    /// Appends the form that `state` shares with the states symmetric to it.
    #[inline]
    pub fn pack(&mut self, state: &State, bytes: &mut Vec<u8>) {
        self.pack_sorting(state, |_| true, bytes);
    }

    /// The same, but only threads for which `may_move` holds change places.
    #[inline]
    pub fn pack_sorting(
        &mut self,
        state: &State,
        may_move: impl Fn(ThreadId) -> bool,
        bytes: &mut Vec<u8>,
    ) {
        self.make_keys(state);
        self.order.clear();
        self.order.extend(0..state.threads.len());
        for group in &self.space.groups {
            // A `start` still names each thread that has not started.
            let movable = (group.iter().copied())
                .filter(|&id| state.threads[id].phase != Phase::Unstarted && may_move(id));
            self.sorted.clear();
            self.sorted.extend(movable.clone());
            self.sorted.sort_unstable_by(|&a, &b| {
                (self.keys[a].cmp(&self.keys[b]))
                    .then_with(|| self.space.compare_private(state, a, b))
            });
            movable
                .zip(&self.sorted)
                .for_each(|(place, &id)| self.order[place] = id);
        }
        self.write(state, bytes);
    }

    /// The packed form of `state` with its threads in `order`.
    pub fn pack_in_order(
        &mut self,
        state: &State,
        order: impl IntoIterator<Item = ThreadId>,
    ) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.make_keys(state);
        self.order = order.into_iter().collect();
        self.write(state, &mut bytes);
        bytes
    }

    /// The packed form of `state` with every thread in its own place.
    pub fn pack_unsorted(&mut self, state: &State) -> Vec<u8> {
        self.pack_in_order(state, 0..state.threads.len())
    }

    /// The order of the state packed last.
    pub fn order(&self) -> &Order {
        &self.order
    }

    #[inline]
    fn make_keys(&mut self, state: &State) {
        let space = self.space;
        self.keys.clear();
        self.keys
            .extend((0..state.threads.len()).map(|id| (space.record(state, id), 0)));
        for field in space.layout.shared.iter().rev() {
            if let Some(owner) = state.cells[field.object].holder() {
                self.keys[owner].1 = field.object + 1;
            }
        }
    }

    fn write(&mut self, state: &State, bytes: &mut Vec<u8>) {
        let Space {
            layout,
            carriers,
            machine,
            ..
        } = self.space;
        let mut out = Writer::new(bytes);
        self.carrier_ids.clear();
        // A carrier's id is one more than its number, and 0 stands for none.
        let mut put_carrier_id = |out: &mut Writer<'_>, carrier_id: i32| {
            let stored = match carriers {
                Carriers::Counted => return,
                Carriers::Renamed if carrier_id != 0 => {
                    let known = self.carrier_ids.iter().position(|&it| it == carrier_id);
                    1 + known.unwrap_or_else(|| {
                        self.carrier_ids.push(carrier_id);
                        self.carrier_ids.len() - 1
                    }) as u64
                }
                _ => carrier_id as u64,
            };
            out.put(stored, layout.carrier_bits);
        };
        let mut put_value = |out: &mut Writer<'_>, field: Option<&Field>, value: i32| match field {
            Some(field) if !field.is_monitor => {
                out.put(value.abs_diff(field.least).into(), field.value_bits)
            }
            _ => put_carrier_id(out, value),
        };
        for (place, &id) in self.order.iter().enumerate() {
            self.places[id] = place;
            let record = &layout.threads[id];
            out.put(self.keys[id].0, record.bits);
            put_value(
                &mut out,
                None,
                state.threads[id].carrier.map_or(0, |it| i32::from(it) + 1),
            );
            for field in &record.private {
                let cell = state.cells[field.object];
                out.put(cell.owner.is_some().into(), field.owner_bits);
                put_value(&mut out, Some(field), cell.value);
            }
        }
        for field in &layout.shared {
            let cell = state.cells[field.object];
            out.put(
                cell.holder().map_or(0, |id| self.places[id] as u64 + 1),
                field.owner_bits,
            );
            put_value(&mut out, Some(field), cell.value);
        }
        out.put(
            u64::from(state.carriers) - machine.pool.parallelism() as u64,
            layout.spare_bits,
        );
        out.finish();
    }
}
