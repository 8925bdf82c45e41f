//! The wait graph as the page draws it: threads of one array that wait alike are one node.

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use pinproof_core::analysis::{Node, WaitGraph};
use serde_json::{Value, json};

use crate::{InWords, story::phrase};

pub fn folded(WaitGraph { graph, cycle }: &WaitGraph) -> Value {
    let mut neighbours = vec![(Vec::new(), Vec::new()); graph.nodes().len()];
    for edge in graph.edges() {
        neighbours[edge.from].0.push((edge.to, edge.label));
        neighbours[edge.to].1.push((edge.from, edge.label));
    }
    let mut groups: IndexMap<_, Vec<_>> = IndexMap::new();
    let mut group_of = Vec::new();
    for (&node, neighbours) in graph.nodes().iter().zip(neighbours) {
        let kin = match node {
            Node::Thread(name) => (Some(name.family()), None),
            other => (None, Some(other)),
        };
        let group = groups.entry((kin, neighbours));
        group_of.push(group.index());
        group.or_default().push(node);
    }
    let nodes = groups.values().map(|members| match members[0] {
        Node::Thread(_) => json!({ "kind": "thread", "label": phrase::threads(members.iter().filter_map(|it| it.thread())) }),
        Node::Carriers => json!({ "kind": "carriers", "label": "the carriers" }),
        other => json!({ "kind": "object", "label": other.in_words() }),
    });
    let edges = graph
        .edges()
        .map(|it| (group_of[it.from], group_of[it.to], *it.label));
    let edges: IndexSet<_> = edges.collect();
    let cycle = cycle
        .iter()
        .map(|it| (group_of[it.from], group_of[it.to], it.label));
    let cycle = cycle.filter_map(|it| edges.get_index_of(&it)).collect_vec();
    let edges = edges
        .iter()
        .map(|(from, to, label)| json!({ "from": from, "to": to, "label": label.in_words() }));
    json!({ "nodes": nodes.collect_vec(), "edges": edges.collect_vec(), "cycle": cycle })
}
