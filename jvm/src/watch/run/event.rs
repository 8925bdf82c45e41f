//! The questions that the searches ask of an event.

use pinproof_agent::event::{self, Op, Place, Role};
use pinproof_core::{Profile, Site, ThreadKind};

use crate::hazard::{Timeout, template::simple_name};
use crate::watch::{
    presence::Presence,
    record::Node,
    stack::{Stack, is_same_method, short},
};

use super::{Act, Awaited, Group, Held, Key, Meaning, Run, act::queue};

/// Something that threads did at one spot, to one object.
#[derive(Clone, Copy)]
pub struct Event<'a> {
    pub run: &'a Run<'a>,
    pub(super) node: usize,
    pub(super) meaning: Meaning,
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
        let lasts = |it: &Self| match it.act() {
            Act::Loader { by_jvm: false } => self.stack().is_under_loader_lock(),
            act => matches!(act, Act::Hold(_) | Act::Initialiser | Act::Loader { .. }),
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
