//! Which transitions can fire again and again for ever.

use std::convert::Infallible;
use std::ops::ControlFlow;

use pinproof_core::graph::components::{self, Graph, NodeId};

use super::classes::Classes;
use super::net::{Net, PlaceId, Transition};

pub(super) struct Recurrence {
    /// For each place, the transitions from it that may be on a cycle of markings.
    from: Vec<Vec<usize>>,
    /// For each place, whether a thread may come back to it for ever, and that is a livelock.
    pub spins: Vec<bool>,
    /// How many threads can take such transitions.
    threads: usize,
}

impl Recurrence {
    /// None if threads that never stop may keep others from the carriers: who then gets to run
    /// depends on what the net forgets. None too if they may pile up permits or items without end.
    pub fn of(net: &Net, classes: &Classes, fired: &[bool]) -> Option<Self> {
        let mut recurrent = Vec::from_iter((0..fired.len()).filter(|&it| fired[it]));
        while drop_transient(net, &mut recurrent) {}

        let mut from = vec![Vec::new(); net.places.len()];
        let mut recurs = vec![false; classes.all.len()];
        for &number in &recurrent {
            let place = net.transitions[number].from;
            from[place].push(number);
            recurs[net.places[place].class] = true;
        }
        let (mut threads, mut carriers) = (0usize, 0usize);
        for (class, recurs) in classes.all.iter().zip(recurs) {
            if recurs {
                threads = threads.saturating_add(class.size());
            }
            if class.pins || (recurs && class.is_virtual) {
                carriers = carriers.saturating_add(class.size());
            }
        }
        let transitions = recurrent.iter().map(|&it| &net.transitions[it]);
        let mut effects = transitions.clone().flat_map(|it| &it.effects);
        let may_grow = effects.any(|it| it.change > 0 && net.is_unbounded(it.variable));
        if may_grow || (threads > 0 && carriers >= classes.sure_carriers) {
            return None;
        }

        let futile = Vec::from_iter(transitions.flat_map(|it| moves(it, !it.went_round)));
        let component = components_of(net, futile.iter().copied());
        let mut spins = vec![false; net.places.len()];
        for (from, to) in futile {
            let may_spin = classes.all[net.places[from].class].may_spin;
            spins[from] |= component[from] == component[to] && !may_spin;
        }
        Some(Self {
            from,
            spins,
            threads,
        })
    }

    /// The transitions by which a thread that is enabled in `place` may keep the net in a cycle.
    /// None if it may also do so by waiting for its turn behind another that never stops.
    pub fn ways_to_stay<'a>(
        &self,
        net: &'a Net,
        place: PlaceId,
    ) -> Option<impl Iterator<Item = &'a Transition>> {
        let from = &self.from[place];
        let may_wait = net.places[place].queues && self.threads > 1 && !from.is_empty();
        (!may_wait).then(|| from.iter().map(|&it| &net.transitions[it]))
    }
}

/// Drops what no cycle of these `transitions` can have, and says if there was any. On a cycle each
/// thread comes back to its place, and each variable to its value.
fn drop_transient(net: &Net, transitions: &mut Vec<usize>) -> bool {
    let all = || transitions.iter().map(|&it| &net.transitions[it]);
    let component = components_of(net, all().flat_map(|it| moves(it, true)));
    // For each variable, whether it falls and whether it rises. One with no bound can rise for ever.
    let mut goes = Vec::from_iter((0..net.variables.len()).map(|it| [net.is_unbounded(it), false]));
    let mut is_left = vec![false; net.places.len()];
    for transition in all() {
        is_left[transition.from] |= !transition.is_partial;
        for effect in transition.effects.iter().filter(|it| it.change != 0) {
            goes[effect.variable][usize::from(effect.change > 0)] = true;
        }
    }
    let before = transitions.len();
    transitions.retain(|&number| {
        let it = &net.transitions[number];
        is_left[it.from]
            && moves(it, true).all(|(from, to)| component[from] == component[to])
            && (it.effects.iter()).all(|it| it.change == 0 || goes[it.variable] == [true; 2])
    });
    transitions.len() < before
}

/// Where `transition` takes other threads, and `with_own` its own.
fn moves(transition: &Transition, with_own: bool) -> impl Iterator<Item = (PlaceId, PlaceId)> {
    let own = (with_own && !transition.is_partial).then_some((transition.from, transition.to));
    own.into_iter().chain(transition.moved.iter().copied())
}

/// For each place, one that stands for its strongly connected component.
fn components_of(net: &Net, edges: impl Iterator<Item = (PlaceId, PlaceId)>) -> Vec<NodeId> {
    let count = net.places.len();
    let mut graph = Places {
        targets: vec![Vec::new(); count],
        component: vec![0; count],
    };
    edges.for_each(|(from, to)| graph.targets[from].push(to as NodeId));
    let ControlFlow::Continue(()) = components::walk(&mut graph, 0..count as NodeId);
    graph.component
}

struct Places {
    targets: Vec<Vec<NodeId>>,
    component: Vec<NodeId>,
}

impl Graph for Places {
    type Break = Infallible;

    fn targets(&mut self, node: NodeId, targets: &mut Vec<NodeId>) -> ControlFlow<Infallible> {
        targets.extend(&self.targets[node as usize]);
        ControlFlow::Continue(())
    }

    fn component(&mut self, members: &[NodeId], _: bool) -> ControlFlow<Infallible> {
        (members.iter()).for_each(|&it| self.component[it as usize] = members[0]);
        ControlFlow::Continue(())
    }
}
