//! One JVM's tree, read as what threads held, waited for and signalled.
//!
//! Nodes are grouped twice. A *spot* is one place in the code, reached under the same other places.
//! An [`Event`] is a spot and one object, whatever the objects of the places above it were.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use pinproof_agent::event::{self, Op, Place, Role};
use pinproof_core::{Profile, Site, ThreadKind};

use super::{
    presence::Presence,
    record::{Jvm, Node},
    stack::{Stack, is_same_method, short},
};
use crate::hazard::{Timeout, template::simple_name};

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

#[derive(Default)]
struct Spot {
    presence: Presence,
    events: Vec<usize>,
}

struct Group {
    /// The first of its nodes.
    node: usize,
    presence: Presence,
    has_parked: bool,
    /// A node for each event that happened while it was held.
    inside: Vec<usize>,
}

#[derive(Clone, Copy)]
struct Meaning {
    act: Act,
    key: Option<Key>,
    spot: usize,
    group: usize,
}

pub struct Run<'a> {
    pub jvm: &'a Jvm,
    meanings: Vec<Option<Meaning>>,
    spots: Vec<Spot>,
    groups: Vec<Group>,
    by_key: HashMap<Key, Vec<usize>>,
    /// What each semaphore began with.
    permits: HashMap<u32, u32>,
    /// The objects for which a thread has really waited.
    contended: HashSet<u32>,
    /// Every virtual thread, by the phase in which it started.
    pub cohorts: Vec<Presence>,
}

impl<'a> Run<'a> {
    pub fn new(jvm: &'a Jvm) -> Self {
        let mut run = Self {
            jvm,
            meanings: Vec::new(),
            spots: Vec::new(),
            groups: Vec::new(),
            by_key: HashMap::new(),
            permits: HashMap::new(),
            contended: HashSet::new(),
            cohorts: Vec::new(),
        };
        let (mut parked, mut provided) = (HashSet::new(), HashSet::new());
        for (index, node) in jvm.nodes.iter().enumerate() {
            match (node.op, node.object) {
                (Op::Permits, Some(object)) => _ = run.permits.insert(object, node.place.label()),
                (Op::Release, Some(object)) => _ = provided.insert(object),
                (Op::Blocked, Some(object)) => _ = run.contended.insert(object),
                (Op::Lives, _) => run
                    .cohorts
                    .push(Presence::of(&node.visits, node.last, None)),
                _ => {}
            }
            if let Some(waiter) = node.parent.filter(|_| is_part_of_parent(jvm, index)) {
                parked.insert(waiter);
                run.contended.extend(jvm.nodes[waiter].object);
            }
        }
        let (mut spots, mut groups) = (HashMap::new(), HashMap::new());
        for (index, node) in jvm.nodes.iter().enumerate() {
            let is_pool =
                |it| run.permits.get(&it).is_some_and(|&it| it > 0) && !provided.contains(&it);
            let act = act(
                jvm,
                index,
                parked.contains(&index),
                node.object.is_some_and(is_pool),
            );
            let meaning = act.map(|act| {
                let key = key(node, act);
                let outer = jvm.ancestors(index).find_map(|it| run.meanings[it]);
                let mut callers = jvm.stack(index).callers();
                // A lock is often taken in a helper, so its caller counts too.
                let sites = (
                    jvm.stack(index).site(),
                    callers.nth(1).filter(|_| node.op.is_lock()),
                );
                let what = (node.is_virtual, act, node.role, node.place.timeout());
                let next = spots.len();
                let spot = *spots
                    .entry((outer.map(|it| it.spot), what, sites))
                    .or_insert(next);
                let next = groups.len();
                let group = *groups.entry((spot, key)).or_insert(next);
                Meaning {
                    act,
                    key,
                    spot,
                    group,
                }
            });
            run.meanings.push(meaning);
            if let Some(meaning) = meaning {
                run.add(index, meaning, parked.contains(&index));
            }
        }
        run.nest();
        run
    }

    fn add(&mut self, index: usize, meaning: Meaning, has_parked: bool) {
        if meaning.spot == self.spots.len() {
            self.spots.push(Spot::default());
        }
        if meaning.group == self.groups.len() {
            self.groups.push(Group {
                node: index,
                presence: Presence::default(),
                has_parked: false,
                inside: Vec::new(),
            });
            self.spots[meaning.spot].events.push(index);
            for key in meaning.key.into_iter().chain(queue(self.jvm, index)) {
                self.by_key.entry(key).or_default().push(index);
            }
        }
        let presence = self.jvm.presence(index);
        self.spots[meaning.spot].presence.merge(&presence);
        self.groups[meaning.group].presence.merge(&presence);
        self.groups[meaning.group].has_parked |= has_parked;
    }

    fn nest(&mut self) {
        let mut pairs = IndexMap::new();
        for inner in self.nodes() {
            for outer in inner.held() {
                let pair = (outer.meaning.group, inner.meaning.group);
                pairs.entry(pair).or_insert(inner.node);
            }
        }
        for ((outer, _), inner) in pairs {
            self.groups[outer].inside.push(inner);
        }
    }

    pub fn event(&self, node: usize) -> Option<Event<'_>> {
        let meaning = self.meanings[node]?;
        Some(Event {
            run: self,
            node,
            meaning,
        })
    }

    /// An event for each node, so that each has the very objects that were held above it.
    pub fn nodes(&self) -> impl Iterator<Item = Event<'_>> {
        (0..self.meanings.len()).filter_map(|it| self.event(it))
    }

    /// Each event once.
    pub fn events(&self) -> impl Iterator<Item = Event<'_>> {
        self.groups.iter().filter_map(|it| self.event(it.node))
    }

    /// One event of each spot.
    pub fn spots(&self) -> impl Iterator<Item = Event<'_>> {
        self.spots.iter().filter_map(|it| self.event(it.events[0]))
    }

    /// What each thread that had not ended was last doing, and whether that had parked it.
    pub fn alive(&self) -> impl Iterator<Item = (Event<'_>, bool)> {
        self.jvm.alive.iter().filter_map(|&node| {
            let event = [node]
                .into_iter()
                .chain(self.jvm.ancestors(node))
                .find_map(|it| self.event(it))?;
            let waits = matches!(self.jvm.nodes[node].op, Op::Park | Op::Blocked | Op::Wait);
            Some((event, waits))
        })
    }

    /// How many virtual threads, at least, could have run beside `event`'s.
    pub fn virtual_threads_beside(&self, event: Event<'_>) -> usize {
        self.cohorts
            .iter()
            .map(|it| it.count_meeting(event.presence()))
            .sum()
    }

    /// The rules of the JDK that ran.
    pub fn profile(&self) -> Profile {
        Profile::of_version(self.jvm.jdk).unwrap_or(Profile::Jdk25)
    }

    /// Whether it was cut short with threads that waited, and not for work, or it ended with a
    /// thread in an initialiser. A test that times out leaves its threads so.
    pub fn looks_hung(&self) -> bool {
        let in_initialiser = |(event, _): (Event<'_>, bool)| {
            (event.held().chain([event])).any(|it| it.act() == Act::Initialiser)
        };
        let is_stuck = |(event, waits): (Event<'_>, bool)| {
            let keeps_something = matches!(event.act(), Act::Hold(_)) || event.held().len() > 0;
            waits && keeps_something && event.act() != Act::Socket
        };
        self.alive().any(in_initialiser)
            || self.jvm.is_cut_short() && (self.ended_starved() || self.alive().any(is_stuck))
    }

    /// Whether every carrier was held by a waiting thread when the record ends.
    pub fn ended_starved(&self) -> bool {
        let monitors_pin = self.profile().policy().monitors_pin;
        let keeps_carrier = |event: Event<'_>| {
            event.is_pinned(self.profile())
                || monitors_pin && event.act() == Act::Hold(Held::Monitor)
        };
        let waiting = self
            .alive()
            .filter(|&(it, waits)| waits && it.timeout() <= Timeout::Long);
        let held = Vec::from_iter(
            waiting
                .map(|it| it.0)
                .filter(|&it| it.is_virtual() && keeps_carrier(it)),
        );
        // Threads that wait for a class or its loader call no hook.
        let hides_others = |it: &Event<'_>| {
            it.held()
                .any(|it| matches!(it.act(), Act::Initialiser | Act::Loader { .. }))
        };
        let has_enough =
            self.jvm.is_cut_short() && self.jvm.virtual_threads_alive > self.jvm.carriers;
        held.len() as u64 >= self.jvm.carriers.max(1) || has_enough && held.iter().any(hides_others)
    }
}

/// Whether a node is only the waiting of the node above it.
fn is_part_of_parent(jvm: &Jvm, index: usize) -> bool {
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

fn is_in_a_lock(stack: Stack<'_>) -> bool {
    stack.is_within(&["locks.Reentrant", "concurrent.Semaphore"])
}

fn act(jvm: &Jvm, index: usize, has_parked: bool, is_pool: bool) -> Option<Act> {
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
fn queue(jvm: &Jvm, index: usize) -> Option<Key> {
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

fn key(node: &Node, act: Act) -> Option<Key> {
    match (node.op, act) {
        (_, Act::Loader { .. } | Act::Sleep) => None,
        (Op::Park, _) => Some(Key::Park(node.shape)),
        (Op::Wake, _) => node.object.map(Key::Park),
        (Op::Initialiser, _) => node.object.map(Key::Class),
        _ => node.object.map(Key::Object),
    }
}

/// Something that threads did at one spot, to one object.
#[derive(Clone, Copy)]
pub struct Event<'a> {
    pub run: &'a Run<'a>,
    node: usize,
    meaning: Meaning,
}

impl<'a> Event<'a> {
    pub const fn act(self) -> Act {
        self.meaning.act
    }

    pub const fn key(self) -> Option<Key> {
        self.meaning.key
    }

    pub const fn spot(self) -> usize {
        self.meaning.spot
    }

    /// Whether it first happened before `other` first did.
    pub fn began_before(self, other: Self) -> bool {
        self.group().node < other.group().node
    }

    pub fn is_virtual(self) -> bool {
        self.node().is_virtual
    }

    pub fn thread_kind(self) -> ThreadKind {
        if self.is_virtual() {
            ThreadKind::Virtual
        } else {
            ThreadKind::Platform
        }
    }

    /// Whether the program tries it again whenever it times out.
    pub fn is_retried(self) -> bool {
        let node = self.node();
        // In a queue, the call's label has gone to the queue's lock.
        let lock = node.parent.filter(|_| self.stack().puts().is_some());
        let call = lock
            .filter(|_| node.op == Op::Await)
            .map_or(node, |it| &self.run.jvm.nodes[it]);
        node.place.timeout() != event::Timeout::None && call.place.label() & Place::RETRIED != 0
    }

    /// The wait that it would have been, had its queue been full or empty.
    pub fn as_wait(self) -> Option<Self> {
        let (stack, key) = (self.stack(), queue(self.run.jvm, self.node)?);
        stack.callers().next()?;
        let can_wait = match &*stack.call()? {
            "LinkedBlockingQueue.put" => self.node().place.label() == Place::BOUNDED,
            "LinkedBlockingQueue.take" | "ArrayBlockingQueue.put" | "ArrayBlockingQueue.take" => {
                true
            }
            _ => false,
        };
        can_wait.then(|| self.recast(Act::Wait(Awaited::Queue), Some(key)))
    }

    fn recast(self, act: Act, key: Option<Key>) -> Self {
        let meaning = Meaning {
            act,
            key,
            ..self.meaning
        };
        Self { meaning, ..self }
    }

    /// The pool that its thread works for, unless that starts a thread for each task that waits.
    pub fn pool(self) -> Option<u32> {
        let jvm = self.run.jvm;
        let worker = (jvm.ancestors(self.node)).find(|&it| jvm.nodes[it].op == Op::Worker)?;
        let has_line = !jvm.stack(worker).class.ends_with("SynchronousQueue");
        jvm.nodes[worker].object.filter(|_| has_line)
    }

    pub fn timeout(self) -> Timeout {
        match self.node().place.timeout() {
            _ if self.is_retried() => Timeout::None,
            event::Timeout::None => Timeout::None,
            event::Timeout::Long => Timeout::Long,
            event::Timeout::Short => Timeout::Short,
            event::Timeout::Zero => Timeout::Zero,
        }
    }

    /// Whether another thread can make it wait here.
    pub fn can_wait(self) -> bool {
        let waits = matches!(self.act(), Act::Hold(_) | Act::Wait(_) | Act::Socket);
        waits && self.node().role == Role::Done && self.timeout() != Timeout::Zero
    }

    /// Whether it waits for a condition to hold. A worker does that in a loop, whatever the timeout.
    pub fn is_guarded(self) -> bool {
        matches!(self.act(), Act::Wait(Awaited::Notify | Awaited::Condition))
            && !self.stack().is_within(&["Thread#join"])
    }

    /// Whether it blocked in this run, other than for a monitor.
    pub fn has_blocked(self) -> bool {
        match self.act() {
            Act::Wait(awaited) => !matches!(awaited, Awaited::Stage | Awaited::Queue),
            Act::Sleep | Act::Socket => true,
            Act::Hold(held) => held != Held::Monitor && self.group().has_parked,
            _ => false,
        }
    }

    pub fn presence(self) -> &'a Presence {
        &self.group().presence
    }

    /// The threads that did it under the very objects that its node was under.
    pub fn own_presence(self) -> Presence {
        self.run.jvm.presence(self.node)
    }

    /// Whether two threads could have been at its spot at once, on any objects.
    pub fn spot_is_crowded(self) -> bool {
        self.run.spots[self.spot()].presence.is_crowd()
    }

    /// The events of its spot, one for each object.
    pub fn alike(self) -> impl Iterator<Item = Self> {
        self.run.spots[self.spot()]
            .events
            .iter()
            .filter_map(|&it| self.run.event(it))
    }

    pub fn has_many_objects(self) -> bool {
        self.key().is_none() || self.run.spots[self.spot()].events.len() > 1
    }

    /// Whether any thread has had to wait for its object.
    pub fn is_contended(self) -> bool {
        self.node()
            .object
            .is_some_and(|it| self.run.contended.contains(&it))
    }

    /// Every event on the same key, itself included.
    pub fn peers(self) -> impl Iterator<Item = Self> + Clone {
        let nodes = self.key().and_then(|it| self.run.by_key.get(&it));
        nodes
            .into_iter()
            .flatten()
            .filter_map(|&it| self.run.event(it))
            .map(move |it| it.recast(it.act(), self.key()))
    }

    /// The holds and regions that it is inside, outermost first.
    pub fn enclosing(self) -> Vec<Self> {
        let above = self
            .run
            .jvm
            .ancestors(self.node)
            .filter_map(|it| self.run.event(it));
        let lasts = |it: &Self| {
            matches!(
                it.act(),
                Act::Hold(_) | Act::Initialiser | Act::Loader { .. }
            )
        };
        let mut enclosing = Vec::from_iter(above.filter(lasts));
        enclosing.reverse();
        enclosing
    }

    /// Those of [`Self::enclosing`] that it keeps while it waits.
    pub fn held(self) -> std::vec::IntoIter<Self> {
        let mut held = self.enclosing();
        let is_given_up = |it: &Self| match self.act() {
            Act::Wait(Awaited::Notify) => {
                it.key() == self.key() || it.key().is_none() && it.act() == Act::Hold(Held::Monitor)
            }
            Act::Wait(Awaited::Condition | Awaited::Queue) => {
                matches!(it.act(), Act::Hold(Held::Lock | Held::Write))
            }
            _ => false,
        };
        if let Some(index) = held.iter().rposition(is_given_up) {
            held.remove(index);
        }
        held.into_iter()
    }

    /// What was done while it was held.
    pub fn inside(self) -> impl Iterator<Item = Self> {
        self.group()
            .inside
            .iter()
            .filter_map(|&it| self.run.event(it))
    }

    pub fn is_monitor(self, profile: Profile) -> bool {
        match self.act() {
            Act::Hold(Held::Stream) => !profile.policy().monitors_pin,
            act => act == Act::Hold(Held::Monitor),
        }
    }

    /// The regions around it in which a virtual thread keeps its carrier, outermost first.
    pub fn pinning(self, profile: Profile) -> Vec<Self> {
        let mut regions = self.enclosing();
        regions.retain(|it| match it.act() {
            Act::Initialiser | Act::Loader { by_jvm: true } => true,
            Act::Hold(Held::Monitor) | Act::Loader { .. } => profile.policy().monitors_pin,
            _ => false,
        });
        regions
    }

    /// Whether a virtual thread that blocked here would keep its carrier.
    pub fn is_pinned(self, profile: Profile) -> bool {
        let waits = self.act() == Act::Wait(Awaited::Notify) && profile.policy().monitors_pin;
        waits || !self.pinning(profile).is_empty() || self.stack().upcall().is_some()
    }

    /// The program's methods that pin it, outermost first.
    pub fn pinning_sites(self, profile: Profile) -> Vec<Site> {
        let (stack, regions) = (self.stack(), self.pinning(profile));
        let holders = regions.iter().flat_map(|region| {
            let is_loader = matches!(region.act(), Act::Loader { .. });
            [
                stack.loader().filter(|_| is_loader),
                region.stack().holder(stack),
            ]
            .into_iter()
            .flatten()
        });
        let mut sites = Vec::from_iter(holders.chain(stack.upcall()).cloned());
        sites.dedup_by(|one, other| is_same_method(one, other));
        if sites.is_empty() {
            sites.extend(stack.site().cloned());
        }
        sites
    }

    /// What a semaphore began with.
    pub fn permits(self) -> u32 {
        let permits = self.node().object.and_then(|it| self.run.permits.get(&it));
        permits.copied().unwrap_or(1)
    }

    pub fn stack(self) -> Stack<'a> {
        self.run.jvm.stack(self.node)
    }

    /// As in "`ReentrantLock.lock` in `Journal.append`".
    pub fn describe(self) -> String {
        let stack = self.stack();
        let what = match (self.act(), stack.call()) {
            (Act::Initialiser, _) => "the initialiser".into(),
            (Act::Hold(Held::Monitor), _) | (_, None) => {
                format!("the monitor of {}", simple_name(stack.class))
            }
            (_, Some(call)) => call,
        };
        match stack.callers().next() {
            Some(site) => format!("{what} in {}", short(site)),
            None => what,
        }
    }

    fn node(self) -> &'a Node {
        &self.run.jvm.nodes[self.node]
    }

    fn group(self) -> &'a Group {
        &self.run.groups[self.meaning.group]
    }
}
