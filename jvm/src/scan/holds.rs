//! The stretches of code in which a thread holds a monitor or a lock, or runs an initialiser.

use index_vec::{IndexVec, index_vec};
use itertools::Itertools;
use pinproof_classfile::calls::{Call, Family, Waiting};
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::{
    code::{INITIALISER, Op},
    flow::{Flows, How, InstanceId, Point, Use},
    graph::CallGraph,
    jdk::{self, Act},
    things::{Identities, Thing, Things},
};

/// How many wrappers round `lock` or `unlock` are seen through.
const MAX_WRAPPERS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Held {
    Monitor,
    /// A monitor inside a collection of the JDK, while that calls a function.
    Collection,
    Initialiser,
    Loader,
    Lock {
        /// The step that releases it.
        until: u32,
        mode: Mode,
        waiting: Waiting,
    },
}

/// How many threads can have a lock at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Exclusive,
    Read,
    /// As many as a semaphore has permits, or a queue items, that each taker gives back.
    Permit(Option<u8>),
}

#[derive(Clone, Debug)]
pub struct Hold {
    pub at: Point,
    pub held: Held,
    /// It is one of these.
    pub things: Things,
    /// The calls from `at` through wrappers to the step that takes it, without `at`.
    pub through: Vec<Point>,
}

pub struct Holds<'a> {
    flows: &'a Flows<'a>,
    by_instance: IndexVec<InstanceId, Vec<Hold>>,
    /// The steps that give something back.
    releases: FxHashMap<InstanceId, Vec<Event>>,
}

/// A step that takes or releases a lock, itself or in a method that it calls.
#[derive(Clone)]
enum Event {
    Take(Hold),
    Release(u32, Things),
}

impl Event {
    fn step(&self) -> u32 {
        match self {
            Self::Take(hold) => hold.at.step,
            Self::Release(step, _) => *step,
        }
    }
}

impl<'a> Holds<'a> {
    pub fn new(flows: &'a Flows<'a>, graph: &CallGraph, identities: &Identities<'_>) -> Self {
        let code = flows.code;
        let mut this = Self {
            flows,
            by_instance: index_vec![Vec::new(); flows.instances.len()],
            releases: FxHashMap::default(),
        };
        for (instance, it) in flows.instances.iter_enumerated() {
            let class = code.methods[it.method].class;
            let start = Point { instance, step: 0 };
            let steps = &flows.body(instance).steps;
            if steps.is_empty() {
                continue;
            } else if code.is_named(it.method, INITIALISER) {
                this.add(
                    start,
                    Held::Initialiser,
                    smallvec![Thing::Initialiser(class)],
                );
            } else if code.loads_classes(it.method) && flows.hierarchy.is_loader(class) {
                this.add(start, Held::Loader, Things::new());
            }
            for (_, step) in steps.iter().zip(0..).filter(|it| it.0.op == Op::Enter) {
                let at = Point { instance, step };
                this.add(
                    at,
                    Held::Monitor,
                    identities.of(at, flows.objects_of(instance, flows.operands(at)[0])),
                );
            }
        }
        let mut events = FxHashMap::<InstanceId, Vec<Event>>::default();
        for used in &flows.uses {
            let (at, things) = (used.at, || {
                identities.of(used.at, flows.objects_in(used.receivers))
            });
            let take = |mode, waiting| {
                let is_retried = flows.step(at).at.is_retried;
                let waiting = if is_retried {
                    Waiting::Forever
                } else {
                    waiting
                };
                Event::Take(Hold {
                    at,
                    held: Held::Lock {
                        until: u32::MAX,
                        mode,
                        waiting,
                    },
                    things: things(),
                    through: Vec::new(),
                })
            };
            let event = match used.act {
                Act::Locked => {
                    // A concurrent map has a monitor for each bin, so it is not one thing to hold.
                    let is_whole = |it: &Thing| matches!(*it, Thing::Object(it) if !flows.outside_class(it).contains("Concurrent"));
                    this.add(
                        at,
                        Held::Collection,
                        things().into_iter().filter(is_whole).collect(),
                    );
                    continue;
                }
                Act::Sync(Family::Lock, Call::Release) => Event::Release(at.step, things()),
                Act::Sync(Family::Lock, Call::Acquire(waiting)) if is_reader(flows, used) => {
                    take(Mode::Read, waiting)
                }
                Act::Sync(Family::Lock, Call::Acquire(waiting)) => take(Mode::Exclusive, waiting),
                // In a library, one pool stands for many.
                _ if !flows.instances[at.instance].is_fine => continue,
                Act::Sync(Family::Semaphore, Call::Release)
                | Act::Sync(Family::Queue, Call::Put(_)) => Event::Release(at.step, things()),
                Act::Sync(Family::Semaphore, Call::Acquire(waiting)) => {
                    let mut counts = flows
                        .objects_in(used.receivers)
                        .iter()
                        .map(|&it| flows.count(it));
                    take(
                        Mode::Permit(counts.all_equal_value().unwrap_or(None)),
                        waiting,
                    )
                }
                Act::Sync(Family::Queue, Call::Take(waiting @ Waiting::Forever)) => {
                    take(Mode::Permit(None), waiting)
                }
                _ => continue,
            };
            events.entry(at.instance).or_default().push(event);
        }
        this.add_locks(graph, events);
        this
    }

    fn add(&mut self, at: Point, held: Held, things: Things) {
        self.by_instance[at.instance].push(Hold {
            at,
            held,
            things,
            through: Vec::new(),
        });
    }

    /// What a method leaves taken, or releases without taking, becomes an event of its callers.
    fn add_locks(&mut self, graph: &CallGraph, mut events: FxHashMap<InstanceId, Vec<Event>>) {
        let direct = events.clone();
        for _ in 0..MAX_WRAPPERS {
            let mut next = direct.clone();
            for (&instance, events) in &mut events {
                for event in pair(events).1 {
                    for link in graph
                        .callers(instance)
                        .filter(|it| it.how == How::Call && !it.is_doubtful)
                    {
                        next.entry(link.from.instance)
                            .or_default()
                            .push(match event.clone() {
                                Event::Release(_, things) => Event::Release(link.from.step, things),
                                Event::Take(hold) => Event::Take(Hold {
                                    at: link.from,
                                    through: [vec![hold.at], hold.through].concat(),
                                    ..hold
                                }),
                            });
                    }
                }
            }
            events = next;
        }
        for (instance, mut events) in events {
            let mut holds = pair(&mut events).0;
            // A permit that is not given back was a signal.
            holds.retain(|it| {
                !matches!(
                    it.held,
                    Held::Lock {
                        until: u32::MAX,
                        mode: Mode::Permit(_),
                        ..
                    }
                )
            });
            self.by_instance[instance].extend(holds);
            events.retain(|it| matches!(it, Event::Release(..)));
            self.releases.insert(instance, events);
        }
    }

    /// Whether a step's method has given `thing` back by then.
    pub fn releases_before(&self, at: Point, thing: Thing) -> bool {
        let mut releases = self.releases.get(&at.instance).into_iter().flatten();
        releases.any(|it| matches!(it, Event::Release(step, things) if *step < at.step && things.contains(&thing)))
    }

    pub fn of(&self, instance: InstanceId) -> &[Hold] {
        &self.by_instance[instance]
    }

    pub fn all(&self) -> impl Iterator<Item = &Hold> {
        self.by_instance.iter().flatten()
    }

    pub fn covers(&self, hold: &Hold, step: u32) -> bool {
        match hold.held {
            Held::Monitor => self
                .flows
                .body(hold.at.instance)
                .monitors(step)
                .any(|it| it == hold.at.step),
            Held::Collection => step == hold.at.step,
            Held::Initialiser | Held::Loader => true,
            Held::Lock { until, .. } => hold.at.step < step && step < until,
        }
    }

    /// What a step's own method holds there.
    pub fn at(&self, at: Point) -> impl Iterator<Item = &Hold> {
        self.of(at.instance)
            .iter()
            .filter(move |it| self.covers(it, at.step))
    }
}

impl Hold {
    /// The thing that it surely keeps other threads out of.
    pub fn excludes(&self) -> Option<Thing> {
        match (self.held, &self.things[..]) {
            (Held::Lock { mode, .. }, _)
                if !matches!(mode, Mode::Exclusive | Mode::Permit(Some(1))) =>
            {
                None
            }
            (_, &[only]) => Some(only),
            _ => None,
        }
    }
}

/// Whether a call takes the shared half of a lock.
pub fn is_reader(flows: &Flows<'_>, used: &Use) -> bool {
    let name = flows.called_name(used.at);
    let by_name = name.starts_with("read") || name.contains("Read");
    let mut known = flows
        .objects_in(used.receivers)
        .iter()
        .filter(|it| it.is_known())
        .peekable();
    by_name
        || (known.peek().is_some() && known.all(|&it| flows.outside_class(it) == jdk::READ_LOCK))
}

/// The holds that one method's events make, and the events that are left without a partner.
///
/// Compilers copy a `finally` block to each exit and put the handler's copy last, so a lock is
/// held up to its last release before it is taken again.
fn pair(events: &mut [Event]) -> (Vec<Hold>, Vec<Event>) {
    events.sort_by_key(Event::step);
    let (mut holds, mut unpaired) = (Vec::<Hold>::new(), Vec::new());
    for event in events.iter() {
        match event {
            Event::Take(hold) => holds.push(hold.clone()),
            Event::Release(step, things) => {
                let same = |it: &&mut Hold| it.things.iter().any(|it| things.contains(it));
                let is_open = |it: &Hold| {
                    matches!(
                        it.held,
                        Held::Lock {
                            until: u32::MAX,
                            ..
                        }
                    )
                };
                // The latest that is still open, or else the latest.
                match holds.iter_mut().filter(same).max_by_key(|it| is_open(it)) {
                    Some(Hold {
                        held: Held::Lock { until, .. },
                        ..
                    }) => *until = *step,
                    _ if unpaired
                        .iter()
                        .any(|it| matches!(it, Event::Release(_, other) if other == things)) => {}
                    _ => unpaired.push(event.clone()),
                }
            }
        }
    }
    // One that releases a lock and takes it again leaves it as it was.
    let open = holds.iter().filter(|it| {
        matches!(
            it.held,
            Held::Lock {
                until: u32::MAX,
                ..
            }
        )
    });
    for hold in open.take(MAX_WRAPPERS) {
        match unpaired
            .iter()
            .position(|it| matches!(it, Event::Release(_, things) if *things == hold.things))
        {
            Some(release) => _ = unpaired.remove(release),
            None => unpaired.push(Event::Take(hold.clone())),
        }
    }
    (holds, unpaired)
}
