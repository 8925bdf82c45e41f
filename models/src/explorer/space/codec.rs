//! Packs a state into a few bytes, with interchangeable threads sorted.

use std::cmp::Ordering;

use pinproof_runtime::policy::Blocking;

use super::bits::{Reader, Writer, bits_for};
use super::sharing::{Sharing, Users};
use super::{Carriers, Space};
use crate::machine::{Cell, Kind, Machine, ObjectId, Op, Pc, Phase, State, Thread, ThreadId};

const PHASES: [Phase; 5] = [
    Phase::Unstarted,
    Phase::Ready,
    Phase::Away,
    Phase::Blocked,
    Phase::Ended,
];
const PHASE_BITS: u32 = 3;
const FLAG_BITS: u32 = 5;

/// Where the bits of a packed state go: each thread with its private objects, then the rest.
#[derive(Debug)]
pub(super) struct Layout {
    threads: Vec<Record>,
    shared: Vec<Field>,
    carrier_bits: u32,
    spare_bits: u32,
}

#[derive(Debug)]
struct Record {
    start: Pc,
    pc_bits: u32,
    rank_bits: u32,
    /// All of the record, with `saved` on top if the thread uses it.
    bits: u32,
    private: Vec<Field>,
}

#[derive(Debug)]
struct Field {
    object: ObjectId,
    is_monitor: bool,
    least: i32,
    value_bits: u32,
    /// One for a private object: it has its owner or none.
    owner_bits: u32,
}

impl Layout {
    pub(super) fn new(machine: &Machine, sharing: &Sharing, carriers: Carriers) -> Self {
        let count = machine.threads.len();
        let field = |object: ObjectId, owners: usize| {
            let spec = &machine.objects[object];
            Field {
                object,
                is_monitor: spec.kind == Kind::Monitor,
                least: spec.least,
                value_bits: bits_for(spec.most.abs_diff(spec.least) as usize),
                owner_bits: if spec.kind.has_owner() {
                    bits_for(owners)
                } else {
                    0
                },
            }
        };
        let record = |id: ThreadId| {
            let code = machine.code_of(id);
            let bits_if = |bits, needs: fn(&Op) -> bool| {
                if code.iter().any(|at| needs(&at.op)) {
                    bits
                } else {
                    0
                }
            };
            let pc_bits = bits_for(code.len() - 1);
            let rank_bits = bits_if(bits_for(count - 1), |op| {
                matches!(op, Op::Acquire(..) | Op::Await { .. })
            });
            let saved_bits = bits_if(i8::BITS, |op| matches!(op, Op::Read(_) | Op::Await { .. }));
            Record {
                start: machine.threads[id].code.start as Pc,
                pc_bits,
                rank_bits,
                bits: PHASE_BITS + FLAG_BITS + pc_bits + rank_bits + saved_bits,
                private: sharing.private[id].iter().map(|&it| field(it, 1)).collect(),
            }
        };
        let shared = (0..machine.objects.len()).filter(|&it| sharing.users[it] == Users::Several);
        let has_spares = machine.code.iter().any(|at| at.blocking == Blocking::Spare);
        Self {
            threads: (0..count).map(record).collect(),
            shared: shared.map(|object| field(object, count)).collect(),
            carrier_bits: match carriers {
                Carriers::Counted => 0,
                _ => bits_for(machine.pool.parallelism() + count),
            },
            spare_bits: if has_spares { bits_for(count) } else { 0 },
        }
    }
}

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
    seats: Vec<i32>,
}

impl<'a> Packer<'a> {
    pub fn new(space: &'a Space) -> Self {
        Self {
            space,
            keys: Vec::new(),
            order: Vec::new(),
            places: vec![0; space.machine.threads.len()],
            sorted: Vec::new(),
            seats: Vec::new(),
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
        self.seats.clear();
        // A seat is one more than a carrier, or 0 for none.
        let mut put_seat = |out: &mut Writer<'_>, seat: i32| {
            let stored = match carriers {
                Carriers::Counted => return,
                Carriers::Renamed if seat != 0 => {
                    let known = self.seats.iter().position(|&it| it == seat);
                    1 + known.unwrap_or_else(|| {
                        self.seats.push(seat);
                        self.seats.len() - 1
                    }) as u64
                }
                _ => seat as u64,
            };
            out.put(stored, layout.carrier_bits);
        };
        let mut put_value = |out: &mut Writer<'_>, field: Option<&Field>, value: i32| match field {
            Some(field) if !field.is_monitor => {
                out.put(value.abs_diff(field.least).into(), field.value_bits)
            }
            _ => put_seat(out, value),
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

impl Space {
    /// All of a thread but its carrier, in a form that does not depend on which thread it is.
    #[inline]
    fn record(&self, state: &State, id: ThreadId) -> u64 {
        let (thread, layout) = (&state.threads[id], &self.layout.threads[id]);
        let flags = [
            thread.carrier.is_some(),
            thread.woken,
            thread.timer,
            thread.favoured && self.keeps_favour,
            thread.spare,
        ];
        let record = u64::from(thread.saved as u8) << layout.rank_bits | u64::from(thread.rank);
        let record = record << layout.pc_bits | u64::from(thread.pc - layout.start);
        let record = flags
            .into_iter()
            .fold(record, |record, flag| record << 1 | u64::from(flag));
        record << PHASE_BITS | thread.phase as u64
    }

    /// Orders two threads of one group by their private objects, whatever their carriers.
    #[inline]
    fn compare_private(&self, state: &State, a: ThreadId, b: ThreadId) -> Ordering {
        let cells = |id: ThreadId| {
            self.layout.threads[id].private.iter().map(|field| {
                let cell = state.cells[field.object];
                (
                    cell.owner.is_some(),
                    if field.is_monitor { 0 } else { cell.value },
                )
            })
        };
        cells(a).cmp(cells(b))
    }

    /// Whether an earlier thread is so like `id` that their steps lead to symmetric states.
    #[inline]
    pub(in crate::explorer) fn has_twin(&self, state: &State, id: ThreadId) -> bool {
        let Some(twin) = self.twins[id] else {
            return false;
        };
        let holds = |field: &Field| {
            state.cells[field.object]
                .holder()
                .is_some_and(|it| it == id || it == twin)
        };
        let private = &self.layout.threads[id].private;
        let has_seat = || {
            state.threads[id].carrier.is_some()
                || private.iter().any(|it| it.is_monitor && holds(it))
        };
        self.record(state, id) == self.record(state, twin)
            && self.compare_private(state, id, twin).is_eq()
            && !self.layout.shared.iter().any(holds)
            && (self.carriers == Carriers::Counted || !has_seat())
    }

    /// Overwrites `state`, which must be one of this machine's, with a packed one.
    pub(in crate::explorer) fn unpack(&self, bytes: &[u8], state: &mut State) {
        let (layout, mut input, mut mounted) = (&self.layout, Reader::new(bytes), 0);
        let get_cell = |input: &mut Reader<'_>,
                        field: &Field,
                        threads: &[Thread],
                        first: ThreadId| {
            let owner = (input.get(field.owner_bits) as usize)
                .checked_sub(1)
                .map(|it| first + it);
            let value = match (field.is_monitor, self.carriers) {
                (false, _) => field.least.wrapping_add(input.get(field.value_bits) as i32),
                (true, Carriers::Counted) => owner.map_or(0, |id| self.machine.seat(&threads[id])),
                (true, _) => input.get(layout.carrier_bits) as i32,
            };
            Cell {
                value,
                owner: owner.map(|id| id as u16),
            }
        };
        for (id, record) in layout.threads.iter().enumerate() {
            let mut bits = input.get(record.bits);
            let mut take = |count: u32| {
                let field = bits & ((1 << count) - 1);
                bits >>= count;
                field
            };
            let phase = PHASES[take(PHASE_BITS) as usize];
            let [spare, favoured, timer, woken, is_mounted] =
                [(); FLAG_BITS as usize].map(|()| take(1) == 1);
            mounted += u16::from(is_mounted);
            let seat = match self.carriers {
                Carriers::Counted => mounted,
                _ => input.get(layout.carrier_bits) as u16,
            };
            state.threads[id] = Thread {
                pc: record.start + take(record.pc_bits) as Pc,
                rank: take(record.rank_bits) as u16,
                saved: take(i8::BITS) as i8,
                carrier: is_mounted.then(|| seat - 1),
                phase,
                woken,
                timer,
                favoured,
                spare,
            };
            for field in &record.private {
                state.cells[field.object] = get_cell(&mut input, field, &state.threads, id);
            }
        }
        for field in &layout.shared {
            state.cells[field.object] = get_cell(&mut input, field, &state.threads, 0);
        }
        state.carriers =
            (self.machine.pool.parallelism() as u64 + input.get(layout.spare_bits)) as u16;
    }
}
