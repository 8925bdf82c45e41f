//! Who waits for what at the end of a hang, with the carriers as one more resource.

use super::{Phase, Want, World};
use crate::{
    Cause, Finding, Name, Stuck, Wait,
    graph::{Edge, Graph},
    ring_in,
};

/// The wait-for graph of a hang.
#[derive(Debug, Default)]
pub struct WaitGraph<'a> {
    /// Every stuck thread, and all that it waits for.
    pub graph: Graph<Node<'a>, Relation>,
    /// The cycle that the hang's cause names, in order. Empty if there is none.
    pub cycle: Vec<Edge<Relation>>,
}

/// Something that waits, or is waited for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node<'a> {
    /// A thread.
    Thread(&'a Name),
    /// A monitor, a lock or the like.
    Object(&'a Name),
    /// All the carriers, since any one will do.
    Carriers,
    /// The virtual thread that polls sockets.
    Poller,
}

impl<'a> Node<'a> {
    /// Its name, if it is a thread.
    pub const fn thread(self) -> Option<&'a Name> {
        match self {
            Self::Thread(name) => Some(name),
            _ => None,
        }
    }
}

/// How one node depends on the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Relation {
    /// A thread waits for an object, or for the poller.
    WaitsFor,
    /// A thread waits for another to end.
    Joins,
    /// It needs a carrier.
    Needs,
    /// A thread holds the object, or keeps a carrier and has asked for a spare.
    HeldBy,
    /// The lock is free, and this thread has been woken to take it.
    FreeFor,
    /// This thread comes first in the object's queue.
    Behind,
    /// A blocked thread pins a carrier.
    PinnedBy,
    /// A thread runs on a carrier for ever.
    BusyWith,
}

impl<'a> World<'a> {
    /// Those of the `stuck` threads that keep carriers from the others, and how.
    pub fn carrier_holders(&self, stuck: &'a [Stuck]) -> Vec<(&'a Stuck, Relation)> {
        let how = |it: &'a Stuck| {
            let thread = self.thread(&it.thread);
            match (thread.phase(), &it.wait) {
                _ if thread.platform => None,
                (_, Wait::Nothing) => Some((it, Relation::BusyWith)),
                (Phase::Pinned, _) => Some((it, Relation::PinnedBy)),
                (Phase::Spare, _) => Some((it, Relation::HeldBy)),
                _ => None,
            }
        };
        stuck.iter().filter_map(how).collect()
    }

    /// Whom the object that `stuck` waits for is with, or goes to first.
    pub fn obstacles(&self, stuck: &'a Stuck) -> Vec<(Relation, &'a Name)> {
        use Relation::{Behind, FreeFor, HeldBy};
        let is_signalled = matches!(stuck.wait, Wait::Notify { .. } | Wait::Signal { .. });
        let Some(object) = stuck.wait.object().filter(|_| !is_signalled) else {
            return Vec::new();
        };
        let reads =
            (self.thread(&stuck.thread).pending).is_some_and(|it| it.want == Want::ReadLock);
        let holds = self.holds_on(object);
        let in_the_way = (holds.iter()).filter(|hold| !(reads && hold.kind == Want::ReadLock));
        let mut found: Vec<_> = in_the_way.map(|hold| (HeldBy, hold.thread)).collect();
        if found.is_empty() {
            let mut queue = self.queue_of(object).iter().copied();
            let woken = queue.find(|&it| *it != stuck.thread && self.thread(it).woken);
            let is_lock = matches!(stuck.wait, Wait::Monitor { .. } | Wait::Lock { .. });
            let is_free = is_lock && holds.is_empty();
            found.extend(woken.map(|first| (if is_free { FreeFor } else { Behind }, first)));
        }
        for blocker in &stuck.blockers {
            if found.iter().all(|(_, thread)| *thread != blocker) {
                found.push((if reads { Behind } else { HeldBy }, blocker));
            }
        }
        found
    }
}

impl<'a> WaitGraph<'a> {
    /// That of `finding`, whose steps lead to `end`.
    pub fn new(finding: &'a Finding, end: &World<'a>) -> Self {
        let (mut graph, stuck) = (Graph::default(), &finding.stuck);
        if stuck.iter().any(|it| it.wait.needs_carrier()) {
            // As the first node, it is where the search for a cycle starts.
            graph.add_node(Node::Carriers);
            for (holder, relation) in end.carrier_holders(stuck) {
                graph.add(Node::Carriers, relation, Node::Thread(&holder.thread));
            }
        }
        for it in stuck {
            add_wait(&mut graph, it, end);
        }
        // A woken thread is in a ring of locks too, if a newcomer has taken what it was woken for.
        let in_ring =
            |it: &&Stuck| finding.cause == Some(Cause::LockCycle) && it.wait == Wait::Carrier;
        for it in stuck.iter().filter(in_ring) {
            for holder in &it.blockers {
                graph.add(
                    Node::Thread(&it.thread),
                    Relation::WaitsFor,
                    Node::Thread(holder),
                );
            }
        }
        let cycle = match (finding.cause, ring_in(stuck)) {
            (Some(Cause::LockCycle), Some(ring)) => {
                let path = ring.into_iter().map(|at| &stuck[at]).flat_map(|it| {
                    let object = it.wait.object().map(Node::Object);
                    [Node::Thread(&it.thread)].into_iter().chain(object)
                });
                let path = path.filter_map(|node| graph.nodes().get_index_of(&node));
                graph.edges_round(&path.collect::<Vec<_>>())
            }
            (Some(Cause::CarriersExhausted), _) => {
                let first = graph.cycles().next();
                let mut cycle = first.filter(|it| graph.nodes()[it[0].from] == Node::Carriers);
                // It is told from a thread that holds a carrier.
                cycle.iter_mut().for_each(|it| it.rotate_left(1));
                cycle
            }
            _ => None,
        };
        let owned = |Edge {
                         from,
                         to,
                         label: &label,
                     }| Edge { from, to, label };
        let cycle = cycle.into_iter().flatten().map(owned).collect();
        Self { graph, cycle }
    }
}

fn add_wait<'a>(graph: &mut Graph<Node<'a>, Relation>, stuck: &'a Stuck, end: &World<'a>) {
    let thread = Node::Thread(&stuck.thread);
    graph.add_node(thread);
    match (&stuck.wait, stuck.wait.object().map(Node::Object)) {
        (Wait::Carrier, _) => graph.add(thread, Relation::Needs, Node::Carriers),
        (Wait::Poller, _) => {
            graph.add(thread, Relation::WaitsFor, Node::Poller);
            graph.add(Node::Poller, Relation::Needs, Node::Carriers);
        }
        (Wait::Join { object }, _) => graph.add(thread, Relation::Joins, Node::Thread(object)),
        (_, Some(object)) => {
            graph.add(thread, Relation::WaitsFor, object);
            for (relation, other) in end.obstacles(stuck) {
                graph.add(object, relation, Node::Thread(other));
            }
        }
        (_, None) => {}
    }
}
