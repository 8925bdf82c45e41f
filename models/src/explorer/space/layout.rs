//! Which bits of a packed state hold what, and how to read them back.

use std::cmp::Ordering;

use pinproof_core::policy::Blocking;

use super::bits::{Reader, bits_for};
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
const FLAG_BITS: u32 = 6;

/// Where the bits of a packed state go: each thread with its private objects, then the rest.
#[derive(Debug)]
pub(super) struct Layout {
    pub threads: Vec<Record>,
    pub shared: Vec<Field>,
    pub carrier_bits: u32,
    pub spare_bits: u32,
}

#[derive(Debug)]
pub(super) struct Record {
    start: Pc,
    pc_bits: u32,
    rank_bits: u32,
    /// All of the record, with `saved` on top if the thread uses it.
    pub bits: u32,
    pub private: Vec<Field>,
}

#[derive(Debug)]
pub(super) struct Field {
    pub object: ObjectId,
    pub is_monitor: bool,
    pub least: i32,
    pub value_bits: u32,
    /// One for a private object: it has its owner or none.
    pub owner_bits: u32,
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

impl Space {
    /// All of a thread but its carrier, in a form that does not depend on which thread it is.
    #[inline]
    pub(super) fn record(&self, state: &State, id: ThreadId) -> u64 {
        let (thread, layout) = (&state.threads[id], &self.layout.threads[id]);
        let flags = [
            thread.carrier.is_some(),
            thread.woken,
            thread.timer,
            thread.overdue,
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
    pub(super) fn compare_private(&self, state: &State, a: ThreadId, b: ThreadId) -> Ordering {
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

    /// The thread before `id` in its group, if the two are so alike that their steps lead to
    /// symmetric states.
    #[inline]
    pub(in crate::explorer) fn twin(&self, state: &State, id: ThreadId) -> Option<ThreadId> {
        let twin = self.twins[id]?;
        let holds = |field: &Field| {
            state.cells[field.object]
                .holder()
                .is_some_and(|it| it == id || it == twin)
        };
        let private = &self.layout.threads[id].private;
        let has_carrier_id = || {
            state.threads[id].carrier.is_some()
                || private.iter().any(|it| it.is_monitor && holds(it))
        };
        let is_alike = self.record(state, id) == self.record(state, twin)
            && self.compare_private(state, id, twin).is_eq()
            && !self.layout.shared.iter().any(holds)
            && (self.carriers == Carriers::Counted || !has_carrier_id());
        is_alike.then_some(twin)
    }

    /// Overwrites `state`, which must be one of this machine's, with a packed one.
    pub(in crate::explorer) fn unpack(&self, bytes: &[u8], state: &mut State) {
        let (layout, mut input, mut mounted) = (&self.layout, Reader::new(bytes), 0);
        let get_cell =
            |input: &mut Reader<'_>, field: &Field, threads: &[Thread], first: ThreadId| {
                let owner = (input.get(field.owner_bits) as usize)
                    .checked_sub(1)
                    .map(|it| first + it);
                let value = match (field.is_monitor, self.carriers) {
                    (false, _) => field.least.wrapping_add(input.get(field.value_bits) as i32),
                    (true, Carriers::Counted) => {
                        owner.map_or(0, |id| self.machine.carrier_id(&threads[id]))
                    }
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
            let [spare, favoured, overdue, timer, woken, is_mounted] =
                [(); FLAG_BITS as usize].map(|()| take(1) == 1);
            mounted += u16::from(is_mounted);
            let carrier_id = match self.carriers {
                Carriers::Counted => mounted,
                _ => input.get(layout.carrier_bits) as u16,
            };
            state.threads[id] = Thread {
                pc: record.start + take(record.pc_bits) as Pc,
                rank: take(record.rank_bits) as u16,
                saved: take(i8::BITS) as i8,
                carrier: is_mounted.then(|| carrier_id - 1),
                phase,
                woken,
                timer,
                overdue,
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
