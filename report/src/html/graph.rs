//! The wait graph as the page draws it: threads of one array that wait alike are one node.

use indexmap::IndexMap;
use itertools::Itertools;
use serde_json::{Value, json};

use crate::story::{Edge, Node, WaitGraph, phrase};

pub fn folded(graph: &WaitGraph) -> Value {
    let mut groups: IndexMap<_, Vec<Node>> = IndexMap::new();
    let mut group_of = Vec::new();
    for (index, &node) in graph.nodes.iter().enumerate() {
        let out = graph
            .edges
            .iter()
            .filter(|it| it.from == index)
            .map(|it| it.to)
            .collect_vec();
        let into = graph
            .edges
            .iter()
            .filter(|it| it.to == index)
            .map(|it| it.from)
            .collect_vec();
        let kin = match node {
            Node::Thread(name) => Node::Thread(phrase::family(name)),
            other => other,
        };
        let group = groups.entry((kin, out, into));
        group_of.push(group.index());
        group.or_default().push(node);
    }
    let nodes = groups.iter().map(|((kin, ..), members)| match kin {
        Node::Thread(_) => json!({ "kind": "thread", "label": phrase::threads(members.iter().map(|it| it.name())) }),
        Node::Carriers => json!({ "kind": "carriers", "label": "the carriers" }),
        Node::Object(_) | Node::Poller => json!({ "kind": "object", "label": kin.name() }),
    });
    let regroup = |edge: &Edge| Edge {
        from: group_of[edge.from],
        to: group_of[edge.to],
        ..*edge
    };
    let edges = graph.edges.iter().map(regroup).unique().collect_vec();
    let cycle = graph.cycle.iter().map(|&at| regroup(&graph.edges[at]));
    let cycle = cycle
        .filter_map(|edge| edges.iter().position(|it| *it == edge))
        .collect_vec();
    json!({ "nodes": nodes.collect_vec(), "edges": edges, "cycle": cycle })
}
