//! Who waits for what at the end of a hang, with the carriers as one more resource.

use indexmap::IndexSet;
use serde::Serialize;

use super::{Phase, Story, world::Want};
use crate::{Cause, Stuck, Wait, cycle_in, ring_in};

#[derive(Debug, Default)]
pub struct WaitGraph<'a> {
    pub nodes: IndexSet<Node<'a>>,
    pub edges: Vec<Edge>,
    /// Indices of the edges that close a cycle, in order. Empty if there is none.
    pub cycle: Vec<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node<'a> {
    Thread(&'a str),
    Object(&'a str),
    Carriers,
    Poller,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Edge {
    pub from: usize,
    pub to: usize,
    pub label: &'static str,
}

pub const HELD_BY: &str = "held by";
pub const FREE_FOR: &str = "free, but next is";
pub const JOINS: &str = "joins";
const QUEUED_BEHIND: &str = "first in line is";

impl<'a> Node<'a> {
    pub const fn name(self) -> &'a str {
        match self {
            Self::Thread(name) | Self::Object(name) => name,
            Self::Carriers => "a carrier",
            Self::Poller => "the socket poller",
        }
    }
}

impl<'a> Story<'a> {
    pub fn wait_graph(&self) -> WaitGraph<'a> {
        let mut graph = WaitGraph::default();
        let stuck = &self.finding.stuck;
        if stuck
            .iter()
            .any(|it| matches!(it.wait, Wait::Carrier | Wait::Poller))
        {
            // As the first node, it is where the search for a cycle starts.
            graph.nodes.insert(Node::Carriers);
            for (holder, label) in self.carrier_holders() {
                graph.add(Node::Carriers, label, Node::Thread(&holder.thread));
            }
        }
        for it in stuck {
            self.add_wait(&mut graph, it);
        }
        graph.cycle = match (self.finding.cause, ring_in(stuck)) {
            (Some(Cause::LockCycle), Some(ring)) => {
                let threads = ring.into_iter().map(|at| &stuck[at]);
                let path = threads.flat_map(|it| {
                    [
                        Some(Node::Thread(&it.thread)),
                        it.wait.object().map(Node::Object),
                    ]
                });
                let path = path
                    .flatten()
                    .filter_map(|node| graph.nodes.get_index_of(&node));
                graph.edges_round(&path.collect::<Vec<_>>())
            }
            (Some(Cause::CarriersExhausted), _) => graph.cycle_through_carriers(),
            _ => Vec::new(),
        };
        graph
    }

    /// The stuck threads that keep carriers from the others, and how.
    pub(super) fn carrier_holders(&self) -> Vec<(&'a Stuck, &'static str)> {
        let how = |it: &'a Stuck| {
            let thread = self.end.thread(&it.thread);
            match (thread.phase(), &it.wait) {
                _ if thread.platform => None,
                (_, Wait::Nothing) => Some((it, "kept busy by")),
                (Phase::Pinned, _) => Some((it, "pinned by")),
                (Phase::Spare, _) => Some((it, HELD_BY)),
                _ => None,
            }
        };
        self.finding.stuck.iter().filter_map(how).collect()
    }

    /// Whom the object that `stuck` waits for is with, or goes to first.
    pub(super) fn obstacles(&self, stuck: &'a Stuck) -> Vec<(&'static str, &'a str)> {
        let Some(object) = stuck.wait.object() else {
            return Vec::new();
        };
        if matches!(stuck.wait, Wait::Notify { .. } | Wait::Signal { .. }) {
            return Vec::new();
        }
        let reads = self
            .end
            .thread(&stuck.thread)
            .pending
            .is_some_and(|it| it.want == Want::ReadLock);
        let holds = self.end.holds_on(object);
        let in_the_way = holds
            .iter()
            .filter(|hold| !(reads && hold.kind == Want::ReadLock));
        let mut found: Vec<_> = in_the_way.map(|hold| (HELD_BY, hold.thread)).collect();
        if found.is_empty() {
            let woken = self.end.queue_of(object).iter().copied();
            let mut woken = woken.filter(|&it| it != stuck.thread && self.end.thread(it).woken);
            let is_lock = matches!(stuck.wait, Wait::Monitor { .. } | Wait::Lock { .. });
            let label = if is_lock && holds.is_empty() {
                FREE_FOR
            } else {
                QUEUED_BEHIND
            };
            found.extend(woken.next().map(|first| (label, first)));
        }
        for blocker in &stuck.blockers {
            if found.iter().all(|(_, thread)| thread != blocker) {
                found.push((if reads { QUEUED_BEHIND } else { HELD_BY }, blocker));
            }
        }
        found
    }

    fn add_wait(&self, graph: &mut WaitGraph<'a>, stuck: &'a Stuck) {
        let thread = Node::Thread(&stuck.thread);
        graph.nodes.insert(thread);
        match &stuck.wait {
            Wait::Carrier => graph.add(thread, "needs", Node::Carriers),
            Wait::Poller => {
                graph.add(thread, "waits for", Node::Poller);
                graph.add(Node::Poller, "needs", Node::Carriers);
            }
            Wait::Join { object } => graph.add(thread, JOINS, Node::Thread(object)),
            wait => {
                let Some(object) = wait.object().map(Node::Object) else {
                    return;
                };
                graph.add(thread, "waits for", object);
                for (label, other) in self.obstacles(stuck) {
                    graph.add(object, label, Node::Thread(other));
                }
            }
        }
    }
}

impl<'a> WaitGraph<'a> {
    /// "a → waits for l → held by b → needs a carrier → pinned by a"
    pub fn cycle_in_words(&self) -> Option<String> {
        let name = |node: usize| self.nodes[node].name();
        let edges = self.cycle.iter().map(|&at| self.edges[at]);
        let start = name(edges.clone().next()?.from).to_owned();
        Some(edges.fold(start, |text, edge| {
            format!("{text} → {} {}", edge.label, name(edge.to))
        }))
    }

    fn add(&mut self, from: Node<'a>, label: &'static str, to: Node<'a>) {
        let (from, to) = (self.nodes.insert_full(from).0, self.nodes.insert_full(to).0);
        if self.edge_between(from, to).is_none() {
            self.edges.push(Edge { from, to, label });
        }
    }

    fn edge_between(&self, from: usize, to: usize) -> Option<usize> {
        self.edges
            .iter()
            .position(|it| (it.from, it.to) == (from, to))
    }

    fn edges_round(&self, nodes: &[usize]) -> Vec<usize> {
        let pairs = nodes.iter().zip(nodes.iter().cycle().skip(1));
        let edges: Option<_> = pairs
            .map(|(&from, &to)| self.edge_between(from, to))
            .collect();
        edges.unwrap_or_default()
    }

    /// Starts at a thread that holds a carrier.
    fn cycle_through_carriers(&self) -> Vec<usize> {
        let mut successors = vec![Vec::new(); self.nodes.len()];
        for edge in &self.edges {
            successors[edge.from].push(edge.to);
        }
        match cycle_in(&successors) {
            Some(mut nodes) if self.nodes[nodes[0]] == Node::Carriers => {
                nodes.rotate_left(1);
                self.edges_round(&nodes)
            }
            _ => Vec::new(),
        }
    }
}
