//! The tree of contexts: where each event takes a thread, given what it holds.

use std::{collections::HashMap, iter};

use crate::{
    event::{Op, Place, ROOTS, Role, Root},
    log::Entry,
    table::NODES,
};

/// The most objects that one shape tells apart. All later ones share a node.
const OBJECTS: u32 = 2048;
/// How many nodes of a shape get a stack of their own.
const STACKS: u32 = 64;
/// Below this depth, regions are only counted and locks are not seen.
const DEPTH: u32 = 16;
/// The most permits in a context. A semaphore that is used as a signal is never given back.
const PERMITS: usize = 3;
/// The object of a node that stands for many.
const ANY: u32 = 0;

#[derive(Clone, Copy)]
struct Node {
    parent: u32,
    op: Op,
    place: Place,
    role: Role,
    object: u32,
    shape: u32,
    depth: u32,
    origin: u32,
}

/// The answer to one event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edge {
    /// The node that the event belongs to, or a root.
    pub node: u32,
    /// The thread's context after it.
    pub next: u32,
    /// The answer would be the same for any other object.
    pub fits_any_object: bool,
}

impl Edge {
    pub const IGNORED: Self = Self::passing(Root::Ignored as u32, true);

    const fn passing(context: u32, fits_any_object: bool) -> Self {
        Self {
            node: Root::Ignored as u32,
            next: context,
            fits_any_object,
        }
    }

    /// As `PinproofHook` unpacks it.
    pub const fn packed(self) -> u64 {
        (self.node as u64) << 32 | (self.next as u64) << 1 | self.fits_any_object as u64
    }
}

pub struct Tree {
    nodes: Vec<Node>,
    children: HashMap<(u32, Place, Role, u32), u32>,
    shapes: HashMap<(u32, Place, Role, u32), u32>,
    /// How many nodes each shape has.
    sizes: Vec<u32>,
}

impl Tree {
    pub fn new() -> Self {
        let root = |id| Node {
            parent: id,
            op: Op::Leave,
            place: Place(0),
            role: Role::Done,
            object: ANY,
            shape: id,
            depth: 0,
            origin: id,
        };
        Self {
            nodes: (0..ROOTS).map(root).collect(),
            children: HashMap::new(),
            shapes: HashMap::new(),
            sizes: vec![1; ROOTS as usize],
        }
    }

    pub fn len(&self) -> u32 {
        self.nodes.len() as u32
    }

    pub fn entry(&self, node: u32) -> Entry {
        let node = self.node(node);
        Entry::Node {
            parent: node.parent,
            place: node.place.0,
            role: node.role as u32,
            shape: node.shape,
            object: node.object,
            origin: node.origin,
        }
    }

    /// Whether a node that is new is worth a walk of the stack.
    pub fn wants_stack(&self, node: u32) -> bool {
        let node = self.node(node);
        node.role == Role::Done && node.op != Op::Lives && self.sizes[node.shape as usize] <= STACKS
    }

    /// Where an event takes a thread from `context`. None if the tree is full.
    pub fn follow(&mut self, context: u32, place: Place, object: u32) -> Option<Edge> {
        let here = self.node(context);
        let context = if here.op == Op::Blocked {
            here.parent
        } else {
            context
        };
        let op = place.op()?;
        let is_deep = self.node(context).depth >= DEPTH;
        if op == Op::Leave {
            let region = self.held(context).find(|&it| self.node(it).op.is_region());
            return self.give_back(context, region, true);
        }
        if let Some(taken) = op.undoes() {
            let holds = || self.held(context).filter(|&it| self.node(it).op == taken);
            let of = |object| holds().find(|&it| self.node(it).object == object);
            let hold = of(object).or_else(|| of(ANY));
            if hold.is_some() || op != Op::Release {
                let fits_any = holds().all(|it| self.node(it).object == ANY);
                return self.give_back(context, hold, fits_any);
            }
        }
        match op {
            _ if is_deep && op.is_region() => self.again(context, op, ANY, true),
            _ if is_deep => Some(Edge::passing(context, true)),
            Op::Wake => self.wake(context, place, object),
            Op::Monitor | Op::Lock | Op::Read | Op::Write if self.holds(context, op, object) => {
                self.again(context, op, object, false)
            }
            Op::Submit if !self.holds(context, Op::Worker, object) => {
                let works = self.held(context).any(|it| self.node(it).op == Op::Worker);
                Some(Edge::passing(context, !works))
            }
            Op::Permit => {
                let permits = || self.held(context).filter(|&it| self.node(it).op == op);
                let surplus = permits().next().filter(|_| permits().count() >= PERMITS);
                let context = self.give_back(context, surplus, true)?.next;
                self.done(context, op, place, object)
            }
            Op::Loader if place.label() != Place::CALLED_FROM_JAVA => {
                self.done(context, op, Place::new(op), object)
            }
            _ => self.done(context, op, place, object),
        }
    }

    fn done(&mut self, context: u32, op: Op, place: Place, object: u32) -> Option<Edge> {
        let shape = self.shape(context, place, Role::Done, 0);
        let is_crowded = self.sizes[shape as usize] >= OBJECTS;
        let object = if is_crowded { ANY } else { object };
        let node = self.child(context, place, Role::Done, object, shape, None)?;
        let lasts = op.is_region() || op.is_lock() || op == Op::Blocked;
        Some(Edge {
            node,
            next: if lasts { node } else { context },
            fits_any_object: is_crowded,
        })
    }

    fn again(&mut self, context: u32, op: Op, object: u32, fits_any_object: bool) -> Option<Edge> {
        let place = Place::new(op);
        let shape = self.shape(context, place, Role::Again, 0);
        let node = self.child(context, place, Role::Again, object, shape, None)?;
        Some(Edge::passing(node, fits_any_object))
    }

    /// An `unpark` of a thread whose context is `target`. Conditions and latches have signals of
    /// their own, which say more: whoever unparks their waiters may only pass a signal on.
    fn wake(&mut self, context: u32, place: Place, target: u32) -> Option<Edge> {
        let target = *self.nodes.get(target as usize)?;
        if target.op != Op::Park || matches!(self.node(target.parent).op, Op::Await | Op::Latch) {
            return Some(Edge::passing(context, false));
        }
        let shape = self.shape(context, place, Role::Done, target.shape);
        Some(Edge {
            node: self.child(context, place, Role::Done, target.shape, shape, None)?,
            ..Edge::passing(context, false)
        })
    }

    /// Takes `hold` out of `context`, and keeps what was taken after it.
    fn give_back(
        &mut self,
        context: u32,
        hold: Option<u32>,
        fits_any_object: bool,
    ) -> Option<Edge> {
        let Some(hold) = hold else {
            return Some(Edge::passing(context, fits_any_object));
        };
        let later: Vec<_> = self.held(context).take_while(|&it| it != hold).collect();
        let mut next = self.node(hold).parent;
        for &kept in later.iter().rev() {
            let kept = self.node(kept);
            let role = if kept.role == Role::Again {
                Role::Again
            } else {
                Role::Kept
            };
            let shape = self.shape(next, kept.place, role, 0);
            next = self.child(
                next,
                kept.place,
                role,
                kept.object,
                shape,
                Some(kept.origin),
            )?;
        }
        Some(Edge {
            node: self.node(hold).origin,
            next,
            fits_any_object,
        })
    }

    fn holds(&self, context: u32, op: Op, object: u32) -> bool {
        let covers = |held: Op| held == op || (held, op) == (Op::Write, Op::Read);
        (self.held(context).map(|it| self.node(it))).any(|it| it.object == object && covers(it.op))
    }

    /// The nodes from `context` up to its root, which is left out.
    fn held(&self, context: u32) -> impl Iterator<Item = u32> {
        iter::successors(Some(context), |&it| Some(self.node(it).parent))
            .take_while(|&it| it >= ROOTS)
    }

    fn shape(&mut self, parent: u32, place: Place, role: Role, variant: u32) -> u32 {
        let key = (self.node(parent).shape, place, role, variant);
        *self.shapes.entry(key).or_insert_with(|| {
            self.sizes.push(0);
            self.sizes.len() as u32 - 1
        })
    }

    fn child(
        &mut self,
        parent: u32,
        place: Place,
        role: Role,
        object: u32,
        shape: u32,
        origin: Option<u32>,
    ) -> Option<u32> {
        let key = (parent, place, role, object);
        if let Some(&known) = self.children.get(&key) {
            return Some(known);
        }
        let id = Some(self.len()).filter(|&it| (it as usize) < NODES)?;
        self.nodes.push(Node {
            parent,
            op: place.op()?,
            place,
            role,
            object,
            shape,
            depth: self.node(parent).depth + 1,
            origin: origin.unwrap_or(id),
        });
        self.children.insert(key, id);
        self.sizes[shape as usize] += 1;
        Some(id)
    }

    fn node(&self, id: u32) -> Node {
        self.nodes[id as usize]
    }
}

#[cfg(test)]
mod tests {
    use super::{Op::*, *};

    /// The context after `events`, outermost first.
    fn after(tree: &mut Tree, events: impl IntoIterator<Item = (Op, u32)>) -> Vec<(Op, u32, Role)> {
        let follow = |at, (op, object)| tree.follow(at, Place::new(op), object).unwrap().next;
        let context = events.into_iter().fold(Root::Virtual as u32, follow);
        let held = tree.held(context).map(|it| tree.node(it));
        let mut held: Vec<_> = held.map(|it| (it.op, it.object, it.role)).collect();
        held.reverse();
        held
    }

    #[test]
    fn a_lock_outlives_the_monitor_under_which_it_was_taken() {
        let held = after(&mut Tree::new(), [(Monitor, 1), (Lock, 2), (Leave, 0)]);
        assert_eq!(held, [(Lock, 2, Role::Kept)]);
    }

    #[test]
    fn an_inner_unlock_leaves_the_outer_hold() {
        let held = after(
            &mut Tree::new(),
            [(Lock, 1), (Lock, 2), (Lock, 1), (Unlock, 1)],
        );
        assert_eq!(held, [(Lock, 1, Role::Done), (Lock, 2, Role::Done)]);
    }

    #[test]
    fn the_next_event_ends_a_wait_for_a_monitor() {
        let held = after(
            &mut Tree::new(),
            [(Lock, 1), (Monitor, 2), (Blocked, 2), (Leave, 0)],
        );
        assert_eq!(held, [(Lock, 1, Role::Done)]);
    }

    #[test]
    fn deep_recursion_unwinds_to_where_it_began() {
        let down = (1..1000).map(|object| (Monitor, object));
        let held = after(&mut Tree::new(), down.chain((2..1000).map(|_| (Leave, 0))));
        assert_eq!(held, [(Monitor, 1, Role::Done)]);
    }

    #[test]
    fn the_tree_stops_growing_however_long_the_run() {
        let mut tree = Tree::new();
        let request = |it| [(Lock, it), (Monitor, it), (Leave, 0), (Unlock, it)];
        assert_eq!(after(&mut tree, (1..10_000).flat_map(request)), []);
        let signals = after(&mut tree, (1..10_000).map(|it| (Permit, it)));
        assert_eq!(signals.len(), PERMITS);
        assert!(tree.len() < 4 * OBJECTS, "{}", tree.len());
    }
}
