//! Directed graphs, and the search for cycles in them.
//!
//! A chain may be as long as a user's file, so nothing here recurses.

pub mod components;

use std::{hash::Hash, iter};

use indexmap::{IndexMap, IndexSet};

/// Nodes and labelled edges, each numbered in the order in which it was added.
#[derive(Clone, Debug)]
pub struct Graph<Node, Label> {
    nodes: IndexSet<Node>,
    edges: IndexMap<(usize, usize), Label>,
}

/// An edge, between the numbers of two nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "their names say it")]
pub struct Edge<Label> {
    pub from: usize,
    pub to: usize,
    pub label: Label,
}

impl<Node, Label> Default for Graph<Node, Label> {
    fn default() -> Self {
        let (nodes, edges) = Default::default();
        Self { nodes, edges }
    }
}

impl<Node: Hash + Eq, Label> Graph<Node, Label> {
    /// Adds `node` if it is new, and gives its number.
    pub fn add_node(&mut self, node: Node) -> usize {
        self.nodes.insert_full(node).0
    }

    /// Adds an edge, unless there is one from `from` to `to` already.
    pub fn add(&mut self, from: Node, label: Label, to: Node) {
        let ends = (self.add_node(from), self.add_node(to));
        self.edges.entry(ends).or_insert(label);
    }

    /// The nodes, by number.
    pub const fn nodes(&self) -> &IndexSet<Node> {
        &self.nodes
    }

    /// Every edge.
    pub fn edges(&self) -> impl Iterator<Item = Edge<&Label>> + Clone {
        (self.edges.iter()).map(|(&(from, to), label)| Edge { from, to, label })
    }

    /// The edges from each of `nodes` to the next and from the last to the first, if all exist.
    pub fn edges_round(&self, nodes: &[usize]) -> Option<Vec<Edge<&Label>>> {
        let edge = |(&from, &to)| {
            let label = self.edges.get(&(from, to))?;
            Some(Edge { from, to, label })
        };
        let next = nodes.iter().cycle().skip(1);
        nodes.iter().zip(next).map(edge).collect()
    }

    /// Its [`cycles`], as edges.
    pub fn cycles(&self) -> impl Iterator<Item = Vec<Edge<&Label>>> {
        let mut successors = vec![Vec::new(); self.nodes.len()];
        for &(from, to) in self.edges.keys() {
            successors[from].push(to);
        }
        let successors = move |node: usize| std::mem::take(&mut successors[node]);
        cycles(self.nodes.len(), successors).filter_map(|nodes| self.edges_round(&nodes))
    }
}

/// The cycles that a depth-first search from each of the nodes `0..nodes` closes, each as its nodes
/// in order. `successors` is called at most once for each node.
///
/// Every strongly connected part has one at least. If no node has two successors, that is all of them.
pub fn cycles<I: IntoIterator<Item = usize>>(
    nodes: usize,
    successors: impl FnMut(usize) -> I,
) -> impl Iterator<Item = Vec<usize>> {
    depth_first(nodes, successors).filter_map(Result::err)
}

/// The nodes `0..nodes`, each after all its successors; or else the first of the [`cycles`].
pub fn dependencies_first<I: IntoIterator<Item = usize>>(
    nodes: usize,
    successors: impl FnMut(usize) -> I,
) -> Result<Vec<usize>, Vec<usize>> {
    depth_first(nodes, successors).collect()
}

/// Each node as the search leaves it, and as an error each cycle as the search closes it.
fn depth_first<I: IntoIterator<Item = usize>>(
    nodes: usize,
    mut successors: impl FnMut(usize) -> I,
) -> impl Iterator<Item = Result<usize, Vec<usize>>> {
    #[derive(Clone, Copy)]
    enum Mark {
        New,
        OnPath(usize),
        Left,
    }
    let (mut marks, mut roots) = (vec![Mark::New; nodes], 0..nodes);
    let mut path: Vec<(usize, I::IntoIter)> = Vec::new();
    iter::from_fn(move || {
        loop {
            let next = match path.last_mut() {
                Some((_, rest)) => rest.next(),
                None => roots.next(),
            };
            let Some(node) = next else {
                let (node, _) = path.pop()?;
                marks[node] = Mark::Left;
                return Some(Ok(node));
            };
            match marks[node] {
                Mark::New => {
                    marks[node] = Mark::OnPath(path.len());
                    path.push((node, successors(node).into_iter()));
                }
                Mark::OnPath(at) => return Some(Err(path[at..].iter().map(|it| it.0).collect())),
                Mark::Left => {}
            }
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_cycle_is_found_once_without_the_path_into_it() {
        let next = [Some(1), Some(2), Some(1), Some(3), Some(2), None];
        let found: Vec<_> = cycles(next.len(), |node| next[node]).collect();
        assert_eq!(found, [vec![1, 2], vec![3]]);
    }

    #[test]
    fn two_ways_to_one_node_are_no_cycle() {
        let uses = [vec![1, 2], vec![2], vec![]];
        let order = dependencies_first(uses.len(), |node| uses[node].clone());
        assert_eq!(order, Ok(vec![2, 1, 0]));
    }
}
