//! Makes a sketch of a few recorded events, with the holds that matter to them.

use std::collections::HashMap;

use pinproof_core::{Cause, Profile, ThreadKind};

use super::run::{Act, Awaited, Event, Held, Key};
use crate::hazard::{
    Access, Crowd, ObjectId, ObjectKind, Op, Sketch, Step, Timeout, template::simple_name,
};

/// The threads of one actor, and what they do.
#[derive(Clone)]
pub struct Part<'a> {
    pub name: &'static str,
    pub crowd: Crowd,
    pub deed: Deed<'a>,
}

#[derive(Clone, Copy)]
pub enum Deed<'a> {
    /// The event, under what its thread held.
    Does(Event<'a>),
    /// A wait, and then the signal that it holds up.
    Both(Event<'a>, Event<'a>),
    /// A virtual thread uses the class that this initialises.
    Uses(Event<'a>),
    /// A virtual thread that the record does not show ends this wait.
    Ends(Event<'a>),
}

impl<'a> Part<'a> {
    pub const fn one(name: &'static str, deed: Deed<'a>) -> Self {
        Self {
            name,
            crowd: Crowd::One,
            deed,
        }
    }

    pub const fn many(name: &'static str, deed: Deed<'a>) -> Self {
        Self {
            name,
            crowd: Crowd::Many,
            deed,
        }
    }

    /// Those that it does as they were recorded.
    pub fn events(&self) -> Vec<Event<'a>> {
        match self.deed {
            Deed::Does(event) => vec![event],
            Deed::Both(first, second) => vec![first, second],
            Deed::Uses(_) | Deed::Ends(_) => Vec::new(),
        }
    }
}

pub struct Cast {
    sketch: Sketch,
    profile: Profile,
    objects: HashMap<Key, ObjectId>,
    /// How many events of the cast are on each key, or under it.
    mentions: HashMap<Key, usize>,
    /// The permits of each semaphore that threads wait for, and the most of any other.
    permits: (u32, u32),
    awaited: Vec<Key>,
}

/// A sketch of `parts`. A semaphore that they wait for has `permits.0`, and one that only limits
/// how many get there has at most `permits.1`.
pub fn sketch(
    parts: &[Part<'_>],
    suspects: Cause,
    permits: (u32, u32),
    profile: Profile,
) -> Sketch {
    let events = || parts.iter().flat_map(Part::events);
    let mut cast = Cast {
        sketch: Sketch::new(suspects),
        profile,
        objects: HashMap::new(),
        mentions: HashMap::new(),
        permits,
        awaited: events().filter_map(Event::key).collect(),
    };
    let answered = parts.iter().filter_map(|it| match it.deed {
        Deed::Ends(wait) => Some(wait).filter(|it| it.act() == Act::Socket),
        _ => None,
    });
    for key in events()
        .flat_map(|it| it.held().chain([it]))
        .chain(answered)
        .filter_map(Event::key)
    {
        *cast.mentions.entry(key).or_default() += 1;
    }
    for part in parts {
        let (kind, steps) = match part.deed {
            Deed::Does(event) => (
                event.thread_kind(),
                vec![cast.path(event, event.timeout(), part.crowd)],
            ),
            Deed::Both(wait, signal) => {
                let timeout = if wait.is_guarded() {
                    Timeout::None
                } else {
                    wait.timeout()
                };
                let steps = [(wait, timeout), (signal, Timeout::None)];
                (
                    wait.thread_kind(),
                    steps
                        .map(|(it, timeout)| cast.path(it, timeout, part.crowd))
                        .into(),
                )
            }
            Deed::Uses(class) => (
                ThreadKind::Virtual,
                vec![Op::hold(cast.object(class), Vec::new()).at(None)],
            ),
            Deed::Ends(wait) => (ThreadKind::Virtual, vec![cast.signal(wait, &[])]),
        };
        cast.sketch.actor(part.name, kind, part.crowd, steps);
    }
    cast.sketch
}

impl Cast {
    /// `event`, inside each hold that pins it or that another thread of the cast wants too.
    fn path(&mut self, event: Event<'_>, timeout: Timeout, crowd: Crowd) -> Step {
        let held = Vec::from_iter(event.held());
        let mut step = self.deed(event, timeout, &held);
        if let Some(upcall) = event.stack().upcall() {
            step = Op::Native(vec![step]).at(upcall);
        }
        let first_monitor = held.iter().position(|it| it.is_monitor(self.profile));
        for (index, &hold) in held.iter().enumerate().rev() {
            let site = hold.stack().holder(event.stack());
            let is_shared = match crowd {
                Crowd::Many => !hold.has_many_objects(),
                Crowd::One => hold.key().is_some_and(|it| self.mentions[&it] > 1),
            };
            let pins = event.is_virtual() && Some(index) == first_monitor;
            let op = match hold.act() {
                Act::Initialiser => Op::hold(self.object(hold), vec![step]),
                Act::Loader { by_jvm } => {
                    let loader = self.sketch.object("loader", ObjectKind::Monitor);
                    let locked = Op::hold(loader, vec![step]);
                    if by_jvm {
                        Op::Loader(vec![locked.at(site)])
                    } else {
                        locked
                    }
                }
                _ if is_shared => self.hold(hold, Timeout::None, vec![step]),
                _ if pins => {
                    let kind = if crowd == Crowd::Many {
                        ObjectKind::OwnMonitor
                    } else {
                        ObjectKind::Monitor
                    };
                    Op::hold(self.sketch.object(&name(hold), kind), vec![step])
                }
                _ => continue,
            };
            step = op.at(site);
        }
        step
    }

    fn deed(&mut self, event: Event<'_>, timeout: Timeout, held: &[Event<'_>]) -> Step {
        let site = event.stack().site();
        let is_signalled =
            self.objects.contains_key(&key(event)) || self.mentions.get(&key(event)) > Some(&1);
        match event.act() {
            Act::Hold(_) => {
                // What it waits for in there ends, but then it needs a carrier to go on.
                let blocked = event.inside().find(|it| it.has_blocked());
                let inside = blocked.map(|it| Op::Sleep.at(it.stack().site()));
                self.hold(event, timeout, Vec::from_iter(inside))
            }
            Act::Initialiser => Op::hold(self.object(event), Vec::new()),
            Act::Wait(Awaited::Notify) => {
                let monitor = self.object(event);
                Op::hold(monitor, vec![Op::Wait(monitor, timeout).at(site)])
            }
            Act::Socket if !is_signalled => Op::Socket,
            Act::Wait(_) | Act::Socket => Op::Await(self.object(event), timeout),
            Act::Signal => return self.signal(event, held),
            Act::Sleep | Act::Loader { .. } | Act::Submit => Op::Sleep,
        }
        .at(site)
    }

    /// Ends the wait that is on `event`'s key, which is in the sketch already.
    fn signal(&mut self, event: Event<'_>, held: &[Event<'_>]) -> Step {
        let object = self.object(event);
        let site = event.stack().site().filter(|_| event.act() == Act::Signal);
        let has_monitor = held.iter().any(|it| it.key() == event.key());
        match event
            .peers()
            .any(|it| it.act() == Act::Wait(Awaited::Notify))
        {
            true if has_monitor => Op::Notify(object),
            true => Op::hold(object, vec![Op::Notify(object).at(site)]),
            false => Op::Signal(object),
        }
        .at(site)
    }

    fn hold(&mut self, event: Event<'_>, timeout: Timeout, inside: Vec<Step>) -> Op {
        let held = event.act();
        // The language has no timed form of these, and to wait for ever would be too much.
        if matches!(held, Act::Hold(Held::Read | Held::Write)) && timeout != Timeout::None {
            return Op::Sleep;
        }
        Op::Hold {
            object: self.object(event),
            access: if held == Act::Hold(Held::Read) {
                Access::Shared
            } else {
                Access::Exclusive
            },
            timeout,
            inside,
        }
    }

    fn object(&mut self, event: Event<'_>) -> ObjectId {
        let fair = event.stack().class.ends_with("$FairSync");
        let kind = match event.act() {
            _ if event.is_monitor(self.profile) => ObjectKind::Monitor,
            Act::Hold(Held::Read | Held::Write) => ObjectKind::ReadWriteLock,
            Act::Hold(Held::Permit) => {
                let is_awaited = self.awaited.contains(&key(event));
                let permits = event.permits().min(if is_awaited {
                    self.permits.0
                } else {
                    self.permits.1
                });
                ObjectKind::Semaphore { permits, fair }
            }
            Act::Hold(_) => ObjectKind::Lock { fair },
            Act::Initialiser => ObjectKind::Class,
            Act::Wait(Awaited::Notify) => ObjectKind::Monitor,
            _ => ObjectKind::Signal,
        };
        let known = self.objects.get(&key(event)).copied();
        // Identity hashes can collide.
        let is_signal = event.act() == Act::Signal;
        let known = known.filter(|&it| is_signal || self.sketch.kind(it) == kind);
        known.unwrap_or_else(|| {
            let object = self.sketch.object(&name(event), kind);
            self.objects.insert(key(event), object);
            object
        })
    }
}

/// An event on an object that was not told apart gets a key from its spot.
fn key(event: Event<'_>) -> Key {
    event.key().unwrap_or(Key::Park(!(event.spot() as u32)))
}

fn name(event: Event<'_>) -> String {
    let stack = event.stack();
    let owner = stack.site().map_or("", |it| simple_name(&it.class));
    let called = stack.call().unwrap_or_default();
    match event.act() {
        Act::Hold(Held::Monitor) | Act::Wait(Awaited::Notify)
            if stack.class != "java.lang.Object" && stack.class != "java.lang.Class" =>
        {
            simple_name(stack.class).into()
        }
        Act::Hold(Held::Monitor) | Act::Wait(Awaited::Notify) | Act::Initialiser => owner.into(),
        Act::Hold(Held::Permit) => format!("{owner}_permits"),
        Act::Hold(_) => format!("{owner}_lock"),
        _ => called.split('.').next().unwrap_or_default().into(),
    }
}
