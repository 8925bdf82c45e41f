//! Which threads run each method, when, and what they always hold there.

use std::collections::VecDeque;

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;

use super::{
    archive::Role,
    flow::{Entry, Flows, How, InstanceId, ObjectId, Point, SpawnId},
    graph::{CallGraph, Link},
    holds::{Held, Holds},
    jdk,
    things::{Identities, Thing, Things},
    timeline::{Span, Timeline},
};

bitflags::bitflags! {
    /// The kinds of thread that reach a place.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Kinds: u8 {
        /// A virtual thread that nothing pins.
        const FREE = 1;
        const IN_MONITOR = 2;
        /// A virtual thread in an initialiser or a class loader.
        const IN_NATIVE = 4;
        const PLATFORM = 8;
        /// One of those was seen to be started as a virtual thread, and not only taken for one.
        const SURE = 16;
        const PINNED = Self::IN_MONITOR.bits() | Self::IN_NATIVE.bits();
        const VIRTUAL = Self::FREE.bits() | Self::PINNED.bits();
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Thread {
    Main,
    Of(SpawnId),
    /// That of an executor that has only one.
    Serial(ObjectId),
    Various,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Runs {
    pub kinds: Kinds,
    pub thread: Thread,
    pub span: Span,
    pub always_holds: Things,
}

impl Runs {
    fn new(kinds: Kinds, thread: Thread, span: Span) -> Self {
        Self {
            kinds,
            thread,
            span,
            always_holds: Things::new(),
        }
    }

    pub fn is_virtual(&self) -> bool {
        self.kinds.intersects(Kinds::VIRTUAL)
    }

    fn join(&self, other: &Self) -> Self {
        Self {
            kinds: self.kinds | other.kinds,
            thread: if self.thread == other.thread {
                self.thread
            } else {
                Thread::Various
            },
            span: self.span.hull(other.span),
            always_holds: self
                .always_holds
                .iter()
                .copied()
                .filter(|it| other.always_holds.contains(it))
                .collect(),
        }
    }
}

pub struct Threads<'a> {
    flows: &'a Flows<'a>,
    graph: &'a CallGraph,
    holds: &'a Holds<'a>,
    identities: &'a Identities<'a>,
    timeline: Timeline<'a>,
    runs: IndexVec<InstanceId, Option<Runs>>,
    /// When `main` has run each initialiser at the latest.
    ready: FxHashMap<InstanceId, u32>,
    spawned: IndexVec<SpawnId, (Kinds, Thread)>,
    /// The application starts no virtual thread yet, so its own threads are taken for such.
    pub is_before_move: bool,
}

impl<'a> Threads<'a> {
    pub fn new(
        flows: &'a Flows<'a>,
        graph: &'a CallGraph,
        holds: &'a Holds<'a>,
        identities: &'a Identities<'a>,
        has_libraries: bool,
    ) -> Self {
        let has_main = flows.entries.values().any(|&it| it == Entry::Main);
        let is_own = |at: Point| {
            flows
                .code
                .class_of(flows.instances[at.instance].method)
                .role
                == Role::Application
        };
        let has_moved = flows.objects.iter_enumerated().any(|(id, it)| {
            jdk::makes_virtual_threads(flows.outside_class(id)) && it.made.is_some_and(is_own)
        });
        let is_before_move = !has_moved && (has_main || has_libraries);
        let mut spawned = flows
            .spawns
            .indices()
            .map(|it| kind_of(flows, it, is_own(flows.spawns[it].at), is_before_move))
            .collect();
        inherit_kinds(flows, graph, &mut spawned);
        let (timeline, runs) = (
            Timeline::new(flows, graph, has_libraries),
            index_vec![None; flows.instances.len()],
        );
        let mut this = Self {
            flows,
            graph,
            holds,
            identities,
            timeline,
            runs,
            ready: FxHashMap::default(),
            spawned,
            is_before_move,
        };

        let entries = |wanted| {
            flows
                .entries
                .iter()
                .filter(move |it| *it.1 == wanted)
                .map(|it| *it.0)
        };
        let main = |span| Runs::new(Kinds::PLATFORM, Thread::Main, span);
        let mains = || entries(Entry::Main).map(|it| (it, main(Span::ALWAYS)));
        let starts =
            || mains().chain(entries(Entry::Lifecycle).map(|it| (it, main(Span::BEFORE_MAIN))));
        this.spread(starts(), false);
        let initialisers = holds
            .all()
            .filter(|it| it.held == Held::Initialiser)
            .map(|it| it.at.instance);
        this.ready = initialisers
            .filter_map(|it| Some((it, this.runs[it].as_ref()?.span.from)))
            .collect();

        this.runs.iter_mut().for_each(|it| *it = None);
        let served = Runs::new(
            Kinds::FREE,
            Thread::Various,
            if has_libraries {
                Span::AFTER_MAIN
            } else {
                Span::ALWAYS
            },
        );
        this.spread(
            starts().chain(entries(Entry::Serving).map(|it| (it, served.clone()))),
            true,
        );
        if is_before_move && !this.runs.iter().flatten().any(Runs::is_virtual) {
            this.ready.clear();
            this.spread(
                mains().map(|it| {
                    (
                        it.0,
                        Runs {
                            span: Span::ALWAYS,
                            ..served.clone()
                        },
                    )
                }),
                true,
            );
        }
        this
    }

    fn spread(&mut self, starts: impl Iterator<Item = (InstanceId, Runs)>, follows_spawns: bool) {
        let mut changed = VecDeque::new();
        let mut is_queued: IndexVec<InstanceId, _> = index_vec![false; self.runs.len()];
        let mut arrivals = Vec::from_iter(starts);
        loop {
            for (instance, runs) in arrivals.drain(..) {
                let old = &mut self.runs[instance];
                let new = Some(
                    old.as_ref()
                        .map_or_else(|| runs.clone(), |it| it.join(&runs)),
                );
                if *old != new && !std::mem::replace(&mut is_queued[instance], true) {
                    changed.push_back(instance);
                }
                *old = new;
            }
            let Some(caller) = changed.pop_front() else {
                return;
            };
            is_queued[caller] = false;
            let links = self
                .graph
                .out_of(caller)
                .iter()
                .filter(|it| follows_spawns || !matches!(it.how, How::Spawn(_)));
            arrivals.extend(links.filter_map(|link| Some((link.to, self.across(link)?))));
        }
    }

    /// Who arrives by way of a link. Nobody does at an initialiser that has surely run.
    pub fn across(&self, link: &Link) -> Option<Runs> {
        let mut runs = self.at(link.from)?;
        match link.how {
            How::Spawn(spawn) => return self.of_task(spawn),
            How::Initialise
                if self
                    .ready
                    .get(&link.to)
                    .is_some_and(|&it| it < runs.span.from) =>
            {
                return None;
            }
            // The user's own classes are ready, or else this very thread is initialising them.
            How::Initialise => {
                let user =
                    self.flows.code.methods[self.flows.instances[link.from.instance].method].class;
                let begun = runs.always_holds.iter().filter_map(|it| match *it {
                    Thing::Initialiser(class) => Some(class),
                    _ => None,
                });
                let is_initialiser = self.flows.code.classes[user].initialiser
                    == Some(self.flows.instances[link.from.instance].method);
                let own = self
                    .flows
                    .hierarchy
                    .superclasses(user)
                    .take(if is_initialiser { 1 } else { usize::MAX });
                for ready in Things::from_iter(begun.chain(own).map(Thing::Ready)) {
                    runs.always_holds
                        .extend((!runs.always_holds.contains(&ready)).then_some(ready));
                }
            }
            _ => {}
        }
        Some(runs)
    }

    pub fn of_task(&self, spawn: SpawnId) -> Option<Runs> {
        let (kinds, thread) = self.spawned[spawn];
        Some(Runs::new(
            kinds,
            thread,
            self.timeline
                .life(spawn, self.at(self.flows.spawns[spawn].at)?.span),
        ))
    }

    /// Who enters a method.
    pub fn of(&self, instance: InstanceId) -> Option<&Runs> {
        self.runs[instance].as_ref()
    }

    /// Who reaches a step.
    pub fn at(&self, at: Point) -> Option<Runs> {
        let mut runs = self.runs[at.instance].clone()?;
        runs.span = self
            .timeline
            .span(at)
            .filter(|_| runs.thread == Thread::Main)
            .unwrap_or(runs.span);
        for hold in self.holds.at(at) {
            let (before, after) = match hold.held {
                Held::Monitor | Held::Collection => (Kinds::FREE, Kinds::IN_MONITOR),
                Held::Initialiser | Held::Loader => (Kinds::VIRTUAL, Kinds::IN_NATIVE),
                Held::Lock { .. } => (Kinds::empty(), Kinds::empty()),
            };
            if runs.kinds.intersects(before) {
                runs.kinds = (runs.kinds - before) | after;
            }
            runs.always_holds
                .extend(hold.excludes().filter(|it| !runs.always_holds.contains(it)));
        }
        Some(runs)
    }

    /// Whether two different threads can be at two places at once.
    pub fn may_meet(&self, one: &Runs, other: &Runs) -> bool {
        let is_one = match one.thread {
            Thread::Main => true,
            Thread::Of(spawn) => self.identities.is_one_thread(spawn),
            Thread::Serial(executor) => self.identities.is_single(Thing::Object(executor)),
            Thread::Various => false,
        };
        one.span.overlaps(other.span) && !(is_one && one.thread == other.thread)
    }
}

/// A task for an executor that is not the JDK's runs on the threads that its `execute` starts.
fn inherit_kinds(
    flows: &Flows<'_>,
    graph: &CallGraph,
    spawned: &mut IndexVec<SpawnId, (Kinds, Thread)>,
) {
    const MAX_VISITS: usize = 32;
    let own: FxHashMap<InstanceId, Kinds> = flows
        .spawns
        .iter()
        .zip(&*spawned)
        .map(|(spawn, it)| (spawn.at.instance, it.0))
        .collect();
    for (spawn, (kinds, _)) in flows.spawns.iter().zip(spawned) {
        let mut found = Vec::from_iter(
            graph
                .at(spawn.at)
                .iter()
                .filter(|it| it.how == How::Callback)
                .map(|it| it.to),
        );
        for next in 0..MAX_VISITS {
            let Some(&instance) = found.get(next) else {
                break;
            };
            *kinds |= own.get(&instance).copied().unwrap_or(Kinds::empty());
            found.extend(
                graph
                    .out_of(instance)
                    .iter()
                    .filter(|it| it.is_call())
                    .map(|it| it.to),
            );
        }
    }
}

/// The threads that run the tasks of `spawn`. An unknown executor is taken to be virtual if the
/// application uses it, and not if a library does.
fn kind_of(
    flows: &Flows<'_>,
    spawn: SpawnId,
    is_own: bool,
    is_before_move: bool,
) -> (Kinds, Thread) {
    let Some(runners) = flows.spawns[spawn].runners.map(|it| flows.objects_in(it)) else {
        return (Kinds::PLATFORM, Thread::Of(spawn));
    };
    let kind = |&runner: &ObjectId| {
        let class = flows.outside_class(runner);
        if flows
            .with_sources(&[runner])
            .iter()
            .any(|&it| jdk::makes_virtual_threads(flows.outside_class(it)))
        {
            return Kinds::FREE | Kinds::SURE;
        }
        // The threads of a large application are left alone: most are its own machinery.
        let will_move = is_before_move
            && flows.instances[flows.spawns[spawn].at.instance].is_fine
            && class != "java/util/Timer";
        if is_own && (will_move || !runner.is_known()) {
            Kinds::FREE
        } else {
            Kinds::PLATFORM
        }
    };
    let kinds = runners
        .iter()
        .map(kind)
        .reduce(Kinds::union)
        .unwrap_or(Kinds::PLATFORM);
    match *runners {
        [only] if flows.outside_class(only) == jdk::SERIAL_EXECUTOR => {
            (kinds, Thread::Serial(only))
        }
        _ => (kinds, Thread::Of(spawn)),
    }
}
