//! The call graph, indexed both ways, with how far each edge can be trusted.

use std::ops::Range;

use super::{
    flow::{Edge, Flows, How, InstanceId, MAX_TARGETS, Point},
    jdk,
};

/// An edge that is followed.
#[derive(Clone, Copy, Debug)]
pub struct Link {
    pub from: Point,
    pub to: InstanceId,
    pub how: How,
    /// The call has other targets too, and this may not be the one.
    pub is_doubtful: bool,
}

impl Link {
    /// Whether the callee runs on the caller's thread, as part of the caller's work.
    pub fn is_call(&self) -> bool {
        matches!(self.how, How::Call | How::Guess | How::Callback)
    }
}

pub struct CallGraph {
    /// Sorted by caller and step.
    links: Vec<Link>,
    first_from: Vec<u32>,
    /// The numbers of the links, sorted by callee.
    by_callee: Vec<u32>,
    first_into: Vec<u32>,
    /// How many calls had too many targets to follow.
    pub unfollowed: usize,
}

impl CallGraph {
    pub fn new(flows: &mut Flows<'_>) -> Self {
        let mut edges = std::mem::take(&mut flows.edges);
        edges.sort_unstable_by_key(|it| (it.from, it.to));
        let (mut links, mut unfollowed) = (Vec::with_capacity(edges.len()), flows.unfollowed);
        for edges in edges.chunk_by(|a, b| a.from == b.from) {
            let trust = trust(flows, edges);
            unfollowed += usize::from(trust.is_none());
            links.extend(edges.iter().filter_map(|&Edge { from, to, how }| {
                let is_doubtful = how != How::Initialise && trust?;
                Some(Link {
                    from,
                    to,
                    how,
                    is_doubtful,
                })
            }));
        }
        drop(edges);
        let mut by_callee = Vec::from_iter(0..links.len() as u32);
        by_callee.sort_by_cached_key(|&it| links[it as usize].to);
        let count = flows.instances.len();
        let first_from = offsets(count, links.iter().map(|it| it.from.instance));
        let first_into = offsets(count, links.iter().map(|it| it.to));
        Self {
            links,
            first_from,
            by_callee,
            first_into,
            unfollowed,
        }
    }

    pub fn out_of(&self, caller: InstanceId) -> &[Link] {
        &self.links[range(&self.first_from, caller)]
    }

    pub fn at(&self, call: Point) -> &[Link] {
        let links = self.out_of(call.instance);
        &links[links.partition_point(|it| it.from < call)
            ..links.partition_point(|it| it.from <= call)]
    }

    pub fn callers(&self, callee: InstanceId) -> impl Iterator<Item = &Link> {
        self.by_callee[range(&self.first_into, callee)]
            .iter()
            .map(|&it| &self.links[it as usize])
    }
}

/// Whether the edges of one call are doubtful, or `None` if they are not worth following.
fn trust(flows: &Flows<'_>, edges: &[Edge]) -> Option<bool> {
    let at = edges[0].from;
    let targets = edges.iter().filter(|it| it.how != How::Initialise).count();
    if flows.instances[at.instance].is_fine {
        return Some(targets > 1 && edges.iter().any(|it| it.how == How::Guess));
    }
    // Libraries pass all sorts through `toString`, `Map.get` and the like.
    let declared = flows
        .called(at)
        .map_or("", |it| flows.code.names.reference(it).class);
    let is_general = declared == "java/lang/Object"
        || (jdk::is_container(declared)
            && !declared.starts_with("java/util/concurrent/")
            && jdk::function(declared).is_none());
    let receivers = flows
        .operands(at)
        .first()
        .map_or(&[][..], |&it| flows.objects_of(at.instance, it));
    let is_mixed = is_general && edges[0].how == How::Call && receivers.len() > 1;
    let is_arbitrary = targets > MAX_TARGETS && receivers.iter().any(|it| !it.is_known());
    // Helpers that read or write any stream mix up sockets, files and memory.
    let is_any_stream =
        declared.starts_with("java/io/") && flows.with_sources(receivers).len() > MAX_TARGETS / 2;
    (!is_mixed && !is_arbitrary).then_some(targets > 1 || is_any_stream)
}

/// Where each instance's items start, once they are sorted by instance.
fn offsets(instances: usize, items: impl Iterator<Item = InstanceId>) -> Vec<u32> {
    let mut offsets = vec![0; instances + 1];
    items.for_each(|it| offsets[it.index() + 1] += 1);
    (1..offsets.len()).for_each(|it| offsets[it] += offsets[it - 1]);
    offsets
}

fn range(offsets: &[u32], instance: InstanceId) -> Range<usize> {
    offsets[instance.index()] as usize..offsets[instance.index() + 1] as usize
}
