//! Decides whether one state is in a stuck set, by single steps of the machine.
//!
//! The search only proposes states. So no fused edge can cause a false alarm.

use std::ops::ControlFlow::{self, Break, Continue};

use super::options::Budget;
use super::space::{Packer, Space, Stride, Walker};
use super::store::{Key, StateId, Store};
use crate::machine::{Judgement, Load, State};
use crate::report::Limit;
use pinproof_core::graph::components::{self, Graph, OUTSIDE};

/// If `state` is in a stuck set: for each thread, whether it takes sure steps there.
pub(super) fn judge(
    space: &Space,
    state: &State,
    judgement: Judgement,
    budget: Budget<'_>,
) -> Result<Option<Vec<bool>>, Limit> {
    let (machine, load, count) = (&space.machine, Load::of(state), state.threads.len());
    if !machine.is_unfinished(state) {
        return Ok(None);
    }
    let mut moves = (0..count)
        .flat_map(|id| machine.moves(state, load, id))
        .flatten();
    if !moves.any(|(_, sureness)| sureness.under(judgement)) {
        return Ok(Some(vec![false; count]));
    }
    let closure = || Closure::new(space, state, judgement, budget);
    match machine.has_loops() && closure().closes()? {
        true => closure().moving().map(Some),
        false => Ok(None),
    }
}

/// The states that sure steps reach from one state, which is number 0.
struct Closure<'a> {
    space: &'a Space,
    judgement: Judgement,
    budget: Budget<'a>,
    walker: Walker<'a>,
    packer: Packer<'a>,
    store: Store,
    state: State,
    bytes: Vec<u8>,
}

impl<'a> Closure<'a> {
    fn new(space: &'a Space, state: &State, judgement: Judgement, budget: Budget<'a>) -> Self {
        Self {
            space,
            judgement,
            budget,
            walker: Walker::new(space, Stride::Single),
            packer: Packer::new(space),
            store: Store::default(),
            state: state.clone(),
            bytes: Vec::new(),
        }
    }

    fn visit(&mut self, node: StateId) -> Result<(), Limit> {
        self.space.unpack(self.store.get(node), &mut self.state);
        let bytes = self.store.bytes() + self.store.len() * components::BYTES_PER_NODE;
        self.budget.check(self.store.len(), bytes)
    }

    /// Whether they all lead back to the first, and none leads out.
    fn closes(mut self) -> Result<bool, Limit> {
        self.packer.pack(&self.state, &mut self.bytes);
        self.store.add(Key::new(&self.bytes));
        let walked = components::walk(&mut self, 0..1);
        walked
            .break_value()
            .expect("the first component ends the walk")
    }

    /// Which threads take sure steps. Only threads already seen to do so may change places, so
    /// every other thread keeps its identity.
    fn moving(mut self) -> Result<Vec<bool>, Limit> {
        let mut moving = vec![false; self.state.threads.len()];
        self.store
            .add(Key::new(&self.packer.pack_unsorted(&self.state)));
        let mut next = 0;
        while (next as usize) < self.store.len() {
            self.visit(next)?;
            self.walker.all_edges(&self.state, |edge| {
                if edge.sureness.under(self.judgement) {
                    moving[edge.moves[0].thread] = true;
                    self.bytes.clear();
                    self.packer
                        .pack_sorting(edge.state, |id| moving[id], &mut self.bytes);
                    self.store.add(Key::new(&self.bytes));
                }
            });
            let mut threads = self.state.threads.iter().zip(&moving);
            if threads.all(|(thread, &moves)| moves || !thread.is_alive()) {
                break;
            }
            next += 1;
        }
        Ok(moving)
    }
}

impl Graph for Closure<'_> {
    type Break = Result<bool, Limit>;

    fn targets(&mut self, node: StateId, targets: &mut Vec<StateId>) -> ControlFlow<Self::Break> {
        if let Err(limit) = self.visit(node) {
            return Break(Err(limit));
        }
        let first = targets.len();
        self.walker
            .distinct_edges(&self.state, |edge| match edge.halt {
                _ if !edge.sureness.under(self.judgement) => {}
                Some(_) => targets.push(OUTSIDE),
                None => {
                    self.bytes.clear();
                    self.packer.pack(edge.state, &mut self.bytes);
                    targets.push(self.store.add(Key::new(&self.bytes)).0);
                }
            });
        match targets[first..].contains(&OUTSIDE) {
            true => Break(Ok(false)),
            false => Continue(()),
        }
    }

    /// The first component to be complete leads to no other.
    fn component(&mut self, members: &[StateId], _: bool) -> ControlFlow<Self::Break> {
        Break(Ok(members[0] == 0))
    }
}
