//! Finds the strongly connected components of a graph, and which of them no edge leaves.
//!
//! It is Tarjan's algorithm without recursion, on a graph that may be made as it is walked.

use std::ops::ControlFlow;

/// The number of a node.
pub type NodeId = u32;

/// The target of an edge that leaves the graph.
pub const OUTSIDE: NodeId = (1 << 28) - 1;

/// About the most memory that the walk takes for each node.
pub const BYTES_PER_NODE: usize = 32;

/// A graph that is made as it is walked, and hears what the walk finds.
pub trait Graph {
    /// Why a walk stops early.
    type Break;

    /// Appends the targets of the edges out of `node`.
    fn targets(&mut self, node: NodeId, targets: &mut Vec<NodeId>) -> ControlFlow<Self::Break>;

    /// Hears of each component once all that it leads to are known.
    fn component(&mut self, members: &[NodeId], is_closed: bool) -> ControlFlow<Self::Break>;
}

const UNSEEN: u32 = 0;
const PLACED: u32 = u32::MAX;

struct Frame {
    /// One more than the node's position among the open nodes.
    rank: u32,
    lowest: u32,
    /// Where its unvisited targets start.
    targets: usize,
    leaks: bool,
}

/// Finds every strongly connected component that can be reached from `roots`.
pub fn walk<G: Graph>(graph: &mut G, roots: impl Iterator<Item = NodeId>) -> ControlFlow<G::Break> {
    let (mut ranks, mut open, mut targets) = (Vec::new(), Vec::new(), Vec::new());
    let mut path: Vec<Frame> = Vec::new();
    for root in roots {
        targets.push(root);
        loop {
            if targets.len() == path.last().map_or(0, |frame| frame.targets) {
                let Some(done) = path.pop() else { break };
                let is_root = done.lowest == done.rank;
                if is_root {
                    let first = done.rank as usize - 1;
                    graph.component(&open[first..], !done.leaks)?;
                    open.drain(first..)
                        .for_each(|node| ranks[node as usize] = PLACED);
                }
                if let Some(parent) = path.last_mut() {
                    parent.lowest = parent.lowest.min(done.lowest);
                    parent.leaks |= is_root || done.leaks;
                }
                continue;
            }
            let node = targets.pop().expect("there is one more");
            if node != OUTSIDE && ranks.len() <= node as usize {
                ranks.resize(node as usize + 1, UNSEEN);
            }
            match (
                ranks.get(node as usize).copied().unwrap_or(PLACED),
                path.last_mut(),
            ) {
                (UNSEEN, _) => {
                    open.push(node);
                    let rank = open.len() as u32;
                    ranks[node as usize] = rank;
                    path.push(Frame {
                        rank,
                        lowest: rank,
                        targets: targets.len(),
                        leaks: false,
                    });
                    graph.targets(node, &mut targets)?;
                }
                (PLACED, Some(frame)) => frame.leaks = true,
                (rank, Some(frame)) => frame.lowest = frame.lowest.min(rank),
                (_, None) => {}
            }
        }
    }
    ControlFlow::Continue(())
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Lists(Vec<Vec<NodeId>>, Vec<Vec<NodeId>>);

    impl Graph for Lists {
        type Break = ();

        fn targets(&mut self, node: NodeId, targets: &mut Vec<NodeId>) -> ControlFlow<()> {
            targets.extend(&self.0[node as usize]);
            ControlFlow::Continue(())
        }

        fn component(&mut self, members: &[NodeId], is_closed: bool) -> ControlFlow<()> {
            self.1.extend(is_closed.then(|| members.to_vec()));
            ControlFlow::Continue(())
        }
    }

    fn closed(lists: Vec<Vec<NodeId>>) -> Vec<Vec<NodeId>> {
        let (roots, mut graph) = (0..lists.len() as NodeId, Lists(lists, Vec::new()));
        assert!(walk(&mut graph, roots).is_continue());
        graph.1
    }

    #[test]
    fn only_a_ring_with_no_way_out_is_closed() {
        let leads_on = [vec![1], vec![0, 2]];
        let stays = [vec![3], vec![2]];
        let leaves = [vec![5], vec![OUTSIDE, 4]];
        let joins_late = [vec![6, 3], vec![]];
        assert_eq!(
            closed([leads_on, stays, leaves, joins_late].concat()),
            [vec![2, 3], vec![7]]
        );
    }

    #[test]
    fn a_long_ring_needs_no_deep_stack() {
        const LENGTH: NodeId = 200_000;
        let ring = (0..LENGTH).map(|node| vec![(node + 1) % LENGTH]).collect();
        assert_eq!(closed(ring)[0].len(), LENGTH as usize);
    }
}
