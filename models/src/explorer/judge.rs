//! Decides whether one state is in a stuck set, by single steps of the machine.
//!
//! The search only proposes states. So no fused edge can cause a false alarm.

use std::collections::HashSet;
use std::ops::ControlFlow::{self, Break, Continue};

use pinproof_core::graph::components::{self, Graph, OUTSIDE};

use super::options::Budget;
use super::space::{Edge, Packer, Space, Stride, Walker};
use super::store::{Key, StateId, Store};
use crate::machine::{Judgement, Load, Machine, Motion, ObjectId, State};
use crate::report::{Limit, Outcome};

/// If `state` is in a stuck set: what each thread does there.
pub(super) fn judge(
    space: &Space,
    state: &State,
    judgement: Judgement,
    budget: Budget<'_>,
) -> Result<Option<Vec<Motion>>, Limit> {
    let motions = motions(space, state, Stride::Single, judgement, budget)?;
    Ok(motions.filter(|it| space.machine.hangs(state, it, judgement)))
}

/// If sure edges always lead back to `state`: what each thread does on them.
pub(super) fn motions(
    space: &Space,
    state: &State,
    stride: Stride,
    judgement: Judgement,
    budget: Budget<'_>,
) -> Result<Option<Vec<Motion>>, Limit> {
    let (machine, load, count) = (&space.machine, Load::of(state), state.threads.len());
    let mut moves = (0..count)
        .flat_map(|id| machine.moves(state, load, id))
        .flatten();
    if !moves.any(|(_, sureness)| sureness.under(judgement)) {
        return Ok(Some(vec![Motion::Still; count]));
    }
    if !machine.has_loops() {
        return Ok(None);
    }
    let mut closure = Closure {
        space,
        judgement,
        budget,
        walker: Walker::new(space, stride),
        packer: Packer::new(space),
        store: Store::default(),
        state: state.clone(),
        bytes: Vec::new(),
        histories: Histories::default(),
    };
    closure.packer.pack(state, &mut closure.bytes);
    closure.store.add(Key::new(&closure.bytes));
    let order = closure.packer.order().clone();
    let walked = components::walk(&mut closure, 0..1);
    if !walked
        .break_value()
        .expect("the first component ends the walk")?
    {
        return Ok(None);
    }
    let mut motions = vec![Motion::Still; count];
    for (id, motion) in order.into_iter().zip(closure.histories.motions(machine)) {
        motions[id] = motion;
    }
    Ok(Some(motions))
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
    histories: Histories,
}

impl Graph for Closure<'_> {
    type Break = Result<bool, Limit>;

    fn targets(&mut self, node: StateId, targets: &mut Vec<StateId>) -> ControlFlow<Self::Break> {
        let (space, histories, count) = (self.space, &mut self.histories, self.state.threads.len());
        let bytes = self.store.bytes() + self.store.len() * components::BYTES_PER_NODE;
        let budget = self.budget.capped(u64::from(u32::MAX / 2) / count as u64);
        if let Err(limit) = budget.check(self.store.len(), bytes + histories.bytes()) {
            return Break(Err(limit));
        }
        space.unpack(self.store.get(node), &mut self.state);
        let (first, here) = (targets.len(), node as usize * count);
        histories.grow(self.store.len() * count);
        for (id, twin) in (0..count).filter_map(|id| Some((id, space.twin(&self.state, id)?))) {
            histories.join(here + id, here + twin);
        }
        self.walker
            .distinct_edges(&self.state, |edge| match edge.halt {
                _ if !edge.sureness.under(self.judgement) => {}
                Some(_) => targets.push(OUTSIDE),
                None => {
                    self.bytes.clear();
                    self.packer.pack(edge.state, &mut self.bytes);
                    let target = self.store.add(Key::new(&self.bytes)).0;
                    targets.push(target);
                    histories.grow(self.store.len() * count);
                    for (place, id) in self.packer.order().iter().enumerate() {
                        histories.join(here + id, target as usize * count + place);
                    }
                    histories.record(&space.machine, here, &edge);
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

/// Follows each thread through states in which alike threads are sorted. A *place* is a state's
/// number times the number of threads, plus a position in it. Edges join the places that one thread
/// passes through into one set, its history.
#[derive(Default)]
struct Histories {
    /// A union-find forest, in which the least place of a set is its root.
    parents: Vec<u32>,
    /// For each root, whether its thread takes a step, and whether it goes round a service loop.
    progress: Vec<(bool, bool)>,
    /// Each try of a daemon for a monitor or lock, and whether it got it.
    tries: Vec<(u32, ObjectId, bool)>,
}

impl Histories {
    fn bytes(&self) -> usize {
        size_of_val(&self.parents[..])
            + size_of_val(&self.progress[..])
            + size_of_val(&self.tries[..])
    }

    fn grow(&mut self, places: usize) {
        self.parents
            .extend(self.parents.len() as u32..places as u32);
        self.progress.resize(places, (false, false));
    }

    fn root(&mut self, mut place: usize) -> usize {
        while self.parents[place] as usize != place {
            self.parents[place] = self.parents[self.parents[place] as usize];
            place = self.parents[place] as usize;
        }
        place
    }

    fn join(&mut self, one: usize, other: usize) {
        let (one, other) = (self.root(one), self.root(other));
        let (root, child) = (one.min(other), one.max(other));
        self.parents[child] = root as u32;
        self.add(root, self.progress[child]);
    }

    fn add(&mut self, root: usize, (moves, goes_round): (bool, bool)) {
        self.progress[root].0 |= moves;
        self.progress[root].1 |= goes_round;
    }

    fn record(&mut self, machine: &Machine, state: usize, edge: &Edge<'_>) {
        let thread = edge.moves[0].thread;
        let root = self.root(state + thread);
        self.add(root, (true, edge.went_round));
        if let Some((pc, outcome)) = edge.seen.filter(|_| machine.threads[thread].daemon)
            && machine.code[pc as usize].op.takes_lock()
            && !self.progress[root].1
        {
            let lock = machine.code[pc as usize].object();
            self.tries
                .push((root as u32, lock, outcome == Outcome::Succeeded));
        }
    }

    /// What the thread in each place of the first state does.
    fn motions(mut self, machine: &Machine) -> impl Iterator<Item = Motion> {
        let tries = std::mem::take(&mut self.tries).into_iter();
        let tries: HashSet<_> = tries
            .map(|(place, lock, got)| (self.root(place as usize), lock, got))
            .collect();
        let never_got = tries
            .iter()
            .filter(|&&(root, lock, _)| !tries.contains(&(root, lock, true)));
        let locked_out: HashSet<_> = never_got.map(|it| it.0).collect();
        machine
            .threads
            .iter()
            .enumerate()
            .map(move |(place, thread)| {
                let root = self.root(place);
                match self.progress[root] {
                    (false, _) => Motion::Still,
                    (true, true) => Motion::Runs,
                    (true, false) if thread.daemon && !locked_out.contains(&root) => Motion::Runs,
                    (true, false) => Motion::Spins,
                }
            })
    }
}
