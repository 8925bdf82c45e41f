//! One JVM's tree, read as what threads held, waited for and signalled.
//!
//! Nodes are grouped twice. A *spot* is one place in the code, reached under the same other places.
//! An [`Event`] is a spot and one object, whatever the objects of the places above it were.

mod act;
mod event;

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use pinproof_agent::event::Op;
use pinproof_core::Profile;

use self::act::{act, is_part_of_parent, key, queue};
pub use self::{
    act::{Act, Awaited, Held, Key},
    event::Event,
};
use super::{presence::Presence, record::Jvm};
use crate::hazard::Timeout;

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
