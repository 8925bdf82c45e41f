//! One worker's share of a batch.

use super::search::Search;
use super::space::{Packer, Walker};
use super::store::{Key, StateId};
use crate::machine::{Halt, Pc, Phase, Sureness, Thread, ThreadId};
use crate::report::{Limit, Verdict};
use pinproof_core::graph::components::OUTSIDE;

#[derive(Default)]
pub(super) struct Expansion {
    /// Each state expanded, and how many of `found` leave it.
    pub sources: Vec<(StateId, u32)>,
    pub found: Vec<Found>,
    /// How many edges it has followed, whether or not they were news.
    pub followed: usize,
    /// The state of each [`Target::Packed`], in order.
    pub packed: Vec<u8>,
    pub candidates: Candidates,
    /// The instructions in which a thread was first seen blocked on its carrier.
    pub pinned: Vec<Pc>,
    /// What stopped it part of the way.
    pub limit: Option<Limit>,
}

pub(super) struct Found {
    pub target: Target,
    /// The distance of the target by this edge.
    pub length: u32,
    pub sureness: Sureness,
}

pub(super) enum Target {
    Known(StateId),
    /// It was not in the store when the batch began.
    Packed {
        hash: u32,
    },
}

/// What may be violations.
#[derive(Default)]
pub(super) struct Candidates {
    pub faults: Vec<FaultEdge>,
    /// States with a live thread that have no sure step under some judgement, with the judgements under
    /// which they have one.
    pub dead_ends: Vec<(StateId, Sureness)>,
    /// The first limit at which a schedule ended.
    pub cut: Option<Limit>,
}

#[derive(Clone, Copy)]
pub(super) struct FaultEdge {
    pub from: StateId,
    pub length: u32,
    pub thread: ThreadId,
    pub pc: Pc,
    pub verdict: Verdict,
}

impl Candidates {
    pub fn append(&mut self, later: &mut Self) {
        self.faults.append(&mut later.faults);
        self.dead_ends.append(&mut later.dead_ends);
        self.cut = self.cut.take().or(later.cut.take());
    }
}

impl Expansion {
    pub fn expand(&mut self, search: &Search<'_>, states: &[StateId]) {
        let (space, keeps_edges) = (search.space, search.keeps_edges());
        let (mut walker, mut packer) = (Walker::new(space, search.stride), Packer::new(space));
        let mut state = space.machine.initial();
        for (count, &from) in states.iter().enumerate() {
            if count % 64 == 63
                && let Err(limit) = search.budget.check_time()
            {
                self.limit = Some(limit);
                return;
            }
            space.unpack(search.store.get(from), &mut state);
            let (first, distance) = (self.found.len(), search.ways[from as usize].length);
            let pinned = (state.threads.iter())
                .filter(|it| it.phase == Phase::Blocked && it.carrier.is_some());
            (self.pinned).extend(
                pinned
                    .map(|it| it.pc)
                    .filter(|&pc| !search.pinned[pc as usize]),
            );
            let mut goes_on = Sureness::OPTIONAL;
            walker.distinct_edges(&state, |edge| {
                let (length, sureness) = (distance + edge.moves.len() as u32, edge.sureness);
                goes_on.0 |= sureness.0;
                self.followed += 1;
                let target = match edge.halt {
                    None => self.look_up(search, |bytes| packer.pack(edge.state, bytes)),
                    Some(Halt::Limit(limit)) => {
                        self.candidates.cut.get_or_insert_with(|| limit.clone());
                        Target::Known(OUTSIDE)
                    }
                    Some(Halt::Fault(fault)) => {
                        let thread = edge.moves[0].thread;
                        let (pc, verdict) = (edge.state.threads[thread].pc, fault.verdict());
                        self.candidates.faults.push(FaultEdge {
                            from,
                            length,
                            thread,
                            pc,
                            verdict,
                        });
                        Target::Known(OUTSIDE)
                    }
                };
                let is_news = match target {
                    _ if keeps_edges && sureness != Sureness::OPTIONAL => true,
                    Target::Known(id) => search
                        .ways
                        .get(id as usize)
                        .is_some_and(|way| length < way.length),
                    Target::Packed { .. } => true,
                };
                self.found.extend(is_news.then_some(Found {
                    target,
                    length,
                    sureness,
                }));
            });
            self.sources.push((from, (self.found.len() - first) as u32));
            if goes_on != Sureness::SURE && state.threads.iter().any(Thread::is_alive) {
                self.candidates.dead_ends.push((from, goes_on));
            }
        }
    }

    #[inline]
    fn look_up(&mut self, search: &Search<'_>, pack: impl FnOnce(&mut Vec<u8>)) -> Target {
        let start = self.packed.len();
        pack(&mut self.packed);
        let key = Key::new(&self.packed[start..]);
        let Some(id) = search.store.find(key) else {
            return Target::Packed { hash: key.hash };
        };
        self.packed.truncate(start);
        Target::Known(id)
    }
}
