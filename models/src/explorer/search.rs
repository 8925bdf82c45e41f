//! Visits every state of a space, nearest first. It knows no Java.
//!
//! Distance is counted in the machine's steps, however they are fused. Workers expand a batch
//! against a store that does not change meanwhile, and their results are merged in order. So the
//! numbering of states, and all that follows from it, is the same for any number of workers.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::thread;

use super::expansion::{Candidates, Expansion, Target};
use super::options::{Budget, Progress};
use super::space::{Packer, Space, Stride};
use super::store::{Key, StateId, Store};
use crate::machine::{Judgement, Pc, State, Sureness};
use crate::report::Limit;
use pinproof_core::graph::components::{self, Graph, OUTSIDE};

/// A batch smaller than this is not worth a thread.
const LEAST_SHARE: usize = 128;

/// A state has about one edge for each thread. Where it has far more, as when many favoured threads
/// can each lose their favour, so many of them count against a budget as a state does.
const EDGES_PER_THREAD: usize = 4;

/// The shortest known way to a state.
#[derive(Clone, Copy)]
pub(super) struct Way {
    pub from: StateId,
    pub length: u32,
}

pub(super) struct Search<'a> {
    pub space: &'a Space,
    pub stride: Stride,
    pub budget: Budget<'a>,
    pub store: Store,
    pub ways: Vec<Way>,
    /// For each instruction, whether a thread has been seen blocked in it on its carrier.
    pub pinned: Vec<bool>,
    /// The states still to expand, by distance. One that has since come nearer is skipped.
    waiting: BTreeMap<u32, Vec<StateId>>,
    expanded: usize,
    followed: usize,
    /// Kept only if the space can have cycles.
    edges: Option<Edges>,
    expansions: Vec<Expansion>,
}

/// The edges that are sure under some judgement.
#[derive(Default)]
struct Edges {
    /// Where each expanded state's list starts.
    starts: Vec<Option<std::num::NonZeroUsize>>,
    /// Each list follows its length. An edge is its target above its sureness.
    lists: Vec<u32>,
}

impl<'a> Search<'a> {
    pub fn new(space: &'a Space, stride: Stride, budget: Budget<'a>, workers: usize) -> Self {
        let (mut store, mut bytes) = (Store::default(), Vec::new());
        Packer::new(space).pack(&space.machine.initial(), &mut bytes);
        store.add(Key::new(&bytes));
        Self {
            space,
            stride,
            budget,
            store,
            ways: vec![Way { from: 0, length: 0 }],
            pinned: vec![false; space.machine.code.len()],
            waiting: BTreeMap::from([(0, vec![0])]),
            expanded: 0,
            followed: 0,
            edges: space.machine.has_loops().then(Edges::default),
            expansions: (0..workers).map(|_| Expansion::default()).collect(),
        }
    }

    pub fn keeps_edges(&self) -> bool {
        self.edges.is_some()
    }

    pub fn pinned_at(&self) -> impl Iterator<Item = Pc> {
        (0..)
            .zip(&self.pinned)
            .filter_map(|(pc, &is)| is.then_some(pc))
    }

    pub fn expanded(&self) -> usize {
        self.expanded
    }

    /// The distance of the nearest state still to expand.
    pub fn depth(&self) -> Option<u32> {
        self.waiting.keys().next().copied()
    }

    pub fn progress(&self) -> Progress {
        Progress {
            states: self.store.len() as u64,
            waiting: (self.store.len() - self.expanded) as u64,
            depth: self.depth().unwrap_or(0),
            bytes: self.bytes() as u64,
        }
    }

    fn bytes(&self) -> usize {
        let edges = self.edges.as_ref().map_or(0, |edges| {
            size_of_val(&edges.lists[..])
                + self.store.len() * (size_of::<usize>() + components::BYTES_PER_NODE)
        });
        let waiting = (self.store.len() - self.expanded) * 2 * size_of::<StateId>();
        self.store.bytes() + size_of_val(&self.ways[..]) + waiting + edges
    }

    pub fn state(&self, id: StateId) -> State {
        let mut state = self.space.machine.initial();
        self.space.unpack(self.store.get(id), &mut state);
        state
    }

    /// Expands one batch of the nearest states, and says what it saw.
    pub fn advance(&mut self) -> Result<Candidates, Limit> {
        let edges_per_state = EDGES_PER_THREAD * self.space.machine.threads.len().max(1);
        let states = self.store.len().max(self.followed / edges_per_state);
        (self.budget.capped((OUTSIDE / 2).into())).check(states, self.bytes())?;
        let batch = self.next_batch();
        let mut expansions = std::mem::take(&mut self.expansions);
        let share = batch.len().div_ceil(expansions.len()).max(LEAST_SHARE);
        let mut shares = batch.chunks(share).zip(&mut expansions);
        thread::scope(|scope| {
            let (this, own) = (&*self, shares.next());
            for (states, expansion) in shares {
                scope.spawn(move || expansion.expand(this, states));
            }
            own.into_iter()
                .for_each(|(states, expansion)| expansion.expand(this, states));
        });
        let mut candidates = Candidates::default();
        let merged = expansions
            .iter_mut()
            .try_for_each(|it| self.merge(it, &mut candidates));
        self.expansions = expansions;
        merged.map(|()| candidates)
    }

    fn next_batch(&mut self) -> Vec<StateId> {
        // A state has about one edge for each thread, and each costs as much as the state is large.
        let machine = &self.space.machine;
        let cost = machine.threads.len() * (machine.threads.len() + machine.objects.len());
        let size = ((1 << 23) / cost.max(1)).clamp(1, 1 << 14);
        let Some(mut nearest) = self.waiting.first_entry() else {
            return Vec::new();
        };
        let (length, states) = (*nearest.key(), nearest.get_mut());
        let mut batch = states.split_off(states.len().saturating_sub(size));
        if states.is_empty() {
            nearest.remove();
        }
        batch.retain(|&id| self.ways[id as usize].length == length);
        batch
    }

    fn merge(
        &mut self,
        expansion: &mut Expansion,
        candidates: &mut Candidates,
    ) -> Result<(), Limit> {
        expansion.limit.take().map_or(Ok(()), Err)?;
        self.followed += std::mem::take(&mut expansion.followed);
        let width = self.store.get(0).len();
        let (mut found, mut packed) = (
            expansion.found.drain(..),
            expansion.packed.chunks(width.max(1)),
        );
        for (from, count) in expansion.sources.drain(..) {
            self.expanded += 1;
            if let Some(edges) = &mut self.edges {
                edges.starts.resize(self.store.len(), None);
                edges.lists.push(count);
                edges.starts[from as usize] = std::num::NonZeroUsize::new(edges.lists.len());
            }
            for edge in found.by_ref().take(count as usize) {
                let to = match edge.target {
                    Target::Known(id) => id,
                    Target::Packed { hash } => {
                        let bytes = packed.next().expect("each such edge has its state");
                        let (id, is_new) = self.store.add(Key { bytes, hash });
                        self.ways.extend(is_new.then_some(Way {
                            from,
                            length: u32::MAX,
                        }));
                        id
                    }
                };
                if let Some(way) = self.ways.get_mut(to as usize)
                    && edge.length < way.length
                {
                    *way = Way {
                        from,
                        length: edge.length,
                    };
                    self.waiting.entry(edge.length).or_default().push(to);
                }
                if let Some(edges) = &mut self.edges {
                    edges
                        .lists
                        .push(to << Sureness::BITS | u32::from(edge.sureness.0));
                }
            }
        }
        expansion.packed.clear();
        (expansion.pinned.drain(..)).for_each(|pc| self.pinned[pc as usize] = true);
        candidates.append(&mut expansion.candidates);
        Ok(())
    }

    /// The nearest state of each set of expanded states that sure edges connect and never leave,
    /// nearest first. States with no sure edge are left out: a batch reports those.
    pub fn closed_sets(&self, judgement: Judgement) -> Result<Vec<StateId>, Limit> {
        let Some(edges) = &self.edges else {
            return Ok(Vec::new());
        };
        let mut graph = SureGraph {
            search: self,
            edges,
            judgement,
            nearest: Vec::new(),
        };
        if let ControlFlow::Break(limit) =
            components::walk(&mut graph, 0..self.store.len() as StateId)
        {
            return Err(limit);
        }
        graph
            .nearest
            .sort_by_key(|&id| (self.ways[id as usize].length, id));
        Ok(graph.nearest)
    }

    /// The states on the shortest way to `id`, from the first.
    pub fn path_to(&self, id: StateId) -> Vec<StateId> {
        let before = |&id: &StateId| (id != 0).then(|| self.ways[id as usize].from);
        let mut path: Vec<_> = std::iter::successors(Some(id), before).collect();
        path.reverse();
        path
    }
}

struct SureGraph<'a> {
    search: &'a Search<'a>,
    edges: &'a Edges,
    judgement: Judgement,
    nearest: Vec<StateId>,
}

impl SureGraph<'_> {
    fn sure_targets(&self, node: StateId) -> impl Iterator<Item = StateId> {
        /// A state that is not expanded yet may lead anywhere.
        const UNKNOWN: &[u32] = &[OUTSIDE << Sureness::BITS | Sureness::SURE.0 as u32];
        let Edges { starts, lists } = self.edges;
        let start = starts.get(node as usize).copied().flatten();
        let list = start.map_or(UNKNOWN, |at| {
            &lists[at.get()..][..lists[at.get() - 1] as usize]
        });
        let sure = list
            .iter()
            .filter(|&&edge| Sureness(edge as u8).under(self.judgement));
        sure.map(|edge| edge >> Sureness::BITS)
    }
}

impl Graph for SureGraph<'_> {
    type Break = Limit;

    fn targets(&mut self, node: StateId, targets: &mut Vec<StateId>) -> ControlFlow<Limit> {
        targets.extend(self.sure_targets(node));
        match node % (1 << 16) {
            0 => self
                .search
                .budget
                .check_time()
                .map_or_else(ControlFlow::Break, ControlFlow::Continue),
            _ => ControlFlow::Continue(()),
        }
    }

    fn component(&mut self, members: &[StateId], is_closed: bool) -> ControlFlow<Limit> {
        if is_closed && self.sure_targets(members[0]).next().is_some() {
            let nearest = members
                .iter()
                .min_by_key(|&&id| (self.search.ways[id as usize].length, id));
            self.nearest.extend(nearest);
        }
        ControlFlow::Continue(())
    }
}
