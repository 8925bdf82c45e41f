//! What one node means.

use pinproof_agent::event::{Op, Place, Role};

use crate::watch::{
    record::{Jvm, Node},
    stack::Stack,
};

/// What a node means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Act {
    Hold(Held),
    Initialiser,
    Loader {
        by_jvm: bool,
    },
    Wait(Awaited),
    Signal,
    Sleep,
    Socket,
    /// A worker gives its own pool a task.
    Submit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Held {
    Monitor,
    /// What guards one of the JDK's streams: a lock where monitors pin, and else a monitor.
    Stream,
    Lock,
    Read,
    Write,
    /// A permit that the same thread gives back.
    Permit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Awaited {
    Notify,
    Condition,
    Latch,
    /// The end of threads. Only a platform thread signals its own.
    End,
    /// The stage of a future that comes before the one that a pool's thread runs.
    Stage,
    /// Room in a queue, or an item, where the run always found one.
    Queue,
    /// A permit that another thread provides, or an `unpark`.
    Other,
}

/// Something that threads take, or wait for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Key {
    /// The object with this identity hash.
    Object(u32),
    /// The initialisation of the class with this one.
    Class(u32),
    /// An `unpark` of a thread that is parked in this shape.
    Park(u32),
    /// The items of the queue that this object is, or is the lock of.
    Queue(u32),
}

/// Whether a node is only the waiting of the node above it.
pub(super) fn is_part_of_parent(jvm: &Jvm, index: usize) -> bool {
    let (node, stack) = (&jvm.nodes[index], jvm.stack(index));
    node.parent
        .is_some_and(|parent| match (jvm.nodes[parent].op, node.op) {
            (Op::Await | Op::Latch, Op::Park) | (Op::Wait, Op::Blocked) => true,
            (op, Op::Park) => op.is_lock() && is_in_a_lock(stack),
            (Op::Monitor, Op::Blocked) => match (node.object, jvm.nodes[parent].object) {
                (Some(blocked), Some(entered)) => blocked == entered,
                _ => stack.top() == jvm.stack(parent).top(),
            },
            _ => false,
        })
}

pub(super) fn is_in_a_lock(stack: Stack<'_>) -> bool {
    stack.is_within(&["locks.Reentrant", "concurrent.Semaphore"])
}

pub(super) fn act(jvm: &Jvm, index: usize, has_parked: bool, is_pool: bool) -> Option<Act> {
    let (node, stack) = (&jvm.nodes[index], jvm.stack(index));
    if node.role == Role::Again || is_part_of_parent(jvm, index) {
        return None;
    }
    let awaits_an_end = || {
        stack.is_within(&[
            "VirtualThread#join",
            "ThreadFlock",
            "ThreadPerTaskExecutor#await",
        ])
    };
    Some(match node.op {
        Op::Latch | Op::Park if awaits_an_end() && (has_parked || node.op == Op::Park) => {
            Act::Wait(Awaited::End)
        }
        _ if stack.is_in_scheduler() => return None,
        Op::Monitor | Op::Lock if stack.is_stream(jvm.jdk) => Act::Hold(Held::Stream),
        Op::Monitor | Op::Blocked => Act::Hold(Held::Monitor),
        Op::Lock => Act::Hold(Held::Lock),
        Op::Read => Act::Hold(Held::Read),
        Op::Write => Act::Hold(Held::Write),
        Op::Permit if is_pool => Act::Hold(Held::Permit),
        Op::Initialiser => Act::Initialiser,
        Op::Loader => Act::Loader {
            by_jvm: node.place.label() != Place::CALLED_FROM_JAVA,
        },
        Op::Wait => Act::Wait(Awaited::Notify),
        Op::Await => Act::Wait(Awaited::Condition),
        // One that never parked may be open for good, as a future that is done.
        Op::Latch if has_parked => Act::Wait(Awaited::Latch),
        Op::Permit if has_parked => Act::Wait(Awaited::Other),
        Op::Park if stack.is_within(&["sun.nio.ch."]) => Act::Socket,
        Op::Park if !is_in_a_lock(stack) => Act::Wait(Awaited::Other),
        Op::Stage if !node.is_virtual => Act::Wait(Awaited::Stage),
        // The stage before it was done already.
        Op::Signal
            if stack.is_within(&["UniCompletion#claim"])
                && !stack.is_within(&["#postComplete"]) =>
        {
            return None;
        }
        Op::Sleep => Act::Sleep,
        Op::Submit => Act::Submit,
        Op::Socket => Act::Socket,
        // An unlock's `unpark` can come late, and find its thread parked for something else.
        Op::Wake if is_in_a_lock(stack) => return None,
        Op::Signal | Op::Release | Op::Wake => Act::Signal,
        _ => return None,
    })
}

/// The queue into which a node puts an item, or from which it takes one.
pub(super) fn queue(jvm: &Jvm, index: usize) -> Option<Key> {
    let (node, stack) = (&jvm.nodes[index], jvm.stack(index));
    let is_in = |methods: [&str; 2]| node.op == Op::Signal && stack.is_within(&methods);
    if is_in(["ArrayBlockingQueue#enqueue", "ArrayBlockingQueue#dequeue"]) {
        jvm.nodes[node.parent?].object.map(Key::Queue)
    } else if is_in(["LinkedBlockingQueue#enqueue", "LinkedBlockingQueue#dequeue"]) {
        node.object.map(Key::Queue)
    } else {
        None
    }
}

pub(super) fn key(node: &Node, act: Act) -> Option<Key> {
    match (node.op, act) {
        (_, Act::Loader { .. } | Act::Sleep) => None,
        (Op::Park, _) => Some(Key::Park(node.shape)),
        (Op::Wake, _) => node.object.map(Key::Park),
        (Op::Initialiser, _) => node.object.map(Key::Class),
        _ => node.object.map(Key::Object),
    }
}
