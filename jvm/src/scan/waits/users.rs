//! Who uses each lock, queue and future, and how.

use pinproof_classfile::calls::{Call, Family, Waiting};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::smallvec;

use crate::scan::{
    Analysis,
    code::Name,
    flow::{How, InstanceId, ObjectId, Point, SpawnId, Use},
    holds::is_reader,
    jdk::{self, Act},
    things::{Thing, Things},
    threads::{Kinds, Runs},
};

use super::Need;

/// A call on a thing, by threads that reach it.
pub(super) struct Touch {
    pub at: Point,
    pub call: Call,
    pub is_reader: bool,
    pub runs: Runs,
}

/// Who uses each thing.
pub(super) struct Users<'a> {
    pub analysis: &'a Analysis<'a>,
    pub touches: FxHashMap<Thing, Vec<Touch>>,
    /// The tasks that each executor runs, or that each thread or future stands for.
    pub tasks: FxHashMap<ObjectId, Vec<SpawnId>>,
    pub unbounded: FxHashSet<Thing>,
    pub fair: FxHashSet<Thing>,
    /// The locks that some thread holds while it blocks.
    pub held_long: FxHashSet<Thing>,
    /// The archives whose channels are non-blocking.
    pub selecting: FxHashSet<Name>,
    /// Where the application serves a socket on a virtual thread, which may be its own peer.
    pub virtual_servers: Vec<(Point, Runs)>,
    /// Steps at which a thread may wait for an unpinned virtual thread, itself or in a callee.
    pub delayed: FxHashMap<InstanceId, Vec<(u32, Need)>>,
}

impl<'a> Users<'a> {
    pub(super) fn new(analysis: &'a Analysis<'a>) -> Self {
        let flows = analysis.flows;
        let (touches, tasks, unbounded, fair, held_long, selecting, delayed) = Default::default();
        let mut this = Self {
            analysis,
            touches,
            tasks,
            unbounded,
            fair,
            held_long,
            selecting,
            virtual_servers: Vec::new(),
            delayed,
        };
        for used in &flows.uses {
            let call = match used.act {
                Act::MakesUnbounded => {
                    this.unbounded.extend(this.things(used));
                    continue;
                }
                Act::SetsFairness if this.asks_for_fairness(used.at) => {
                    this.fair.extend(this.things(used));
                    continue;
                }
                Act::Socket if flows.called_name(used.at) == "accept" => {
                    this.virtual_servers
                        .extend(this.server_at(used.at).map(|it| (used.at, it)));
                    continue;
                }
                Act::Unblocks => {
                    this.selecting.insert(analysis.class(used.at).origin);
                    continue;
                }
                Act::Stream if !this.things(used).is_empty() => Call::Acquire(Waiting::Forever),
                Act::Sync(_, call) if call != Call::Sleep => call,
                _ => continue,
            };
            let Some(runs) = analysis.threads.at(used.at) else {
                continue;
            };
            for thing in this.things(used) {
                let touch = Touch {
                    at: used.at,
                    call,
                    is_reader: is_reader(flows, used),
                    runs: runs.clone(),
                };
                this.touches.entry(thing).or_default().push(touch);
            }
        }
        for (id, spawn) in flows.spawns.iter_enumerated() {
            let objects = spawn
                .runners
                .into_iter()
                .chain([spawn.handles])
                .flat_map(|it| flows.objects_in(it));
            objects
                .filter(|it| it.is_known())
                .for_each(|&it| this.tasks.entry(it).or_default().push(id));
        }
        this.held_long = this.held_while_blocked();
        this
    }

    pub(super) fn held_while_blocked(&self) -> FxHashSet<Thing> {
        const MAX_FRAMES: usize = 6;
        let Analysis {
            flows,
            graph,
            holds,
            ..
        } = self.analysis;
        let blocks = |used: &&Use| match used.act {
            Act::Sync(_, call @ (Call::Sleep | Call::Await(_))) => call.may_wait(),
            Act::Socket | Act::Database | Act::Remote => true,
            act => act == Act::Stream && self.leads_to(used, jdk::SOCKET_STREAM),
        };
        let mut steps = Vec::from_iter(flows.uses.iter().filter(blocks).map(|it| it.at));
        let (mut seen, mut held) = (FxHashSet::default(), FxHashSet::default());
        for _ in 0..MAX_FRAMES {
            held.extend(
                steps
                    .iter()
                    .flat_map(|&it| holds.at(it))
                    .flat_map(|it| it.things.iter().copied()),
            );
            let callers = steps
                .iter()
                .filter(|it| seen.insert(it.instance))
                .flat_map(|it| graph.callers(it.instance));
            steps = callers
                .filter(|it| it.is_call() && !it.is_doubtful)
                .map(|it| it.from)
                .collect();
        }
        held
    }

    /// The virtual thread that accepts a connection here, or that is started for it.
    pub(super) fn server_at(&self, accept: Point) -> Option<Runs> {
        let Analysis {
            flows,
            graph,
            threads,
            ..
        } = self.analysis;
        let started = graph
            .out_of(accept.instance)
            .iter()
            .filter(|it| matches!(it.how, How::Spawn(_)) && it.from > accept);
        let mut servers = threads
            .at(accept)
            .into_iter()
            .chain(started.filter_map(|it| threads.across(it)));
        servers
            .find(|it| it.kinds.contains(Kinds::SURE) && flows.instances[accept.instance].is_fine)
    }

    pub(super) fn asks_for_fairness(&self, at: Point) -> bool {
        let flows = self.analysis.flows;
        let takes_flag = flows
            .called(at)
            .is_some_and(|it| flows.code.names.reference(it).descriptor.ends_with("Z)V"));
        takes_flag && flows.operands(at).last().is_some_and(|it| it.is_literal())
    }

    pub(super) fn leads_to(&self, used: &Use, class: &str) -> bool {
        let flows = self.analysis.flows;
        flows
            .with_sources(flows.objects_in(used.receivers))
            .iter()
            .any(|&it| flows.outside_class(it) == class)
    }

    pub(super) fn things(&self, used: &Use) -> Things {
        match used.act {
            Act::Stream if self.leads_to(used, jdk::CONSOLE) => smallvec![Thing::Console],
            Act::Stream => {
                let flows = self.analysis.flows;
                let is_locked = |it: &&ObjectId| {
                    flows.instances[used.at.instance].is_fine
                        && jdk::is_locked_stream(flows.outside_class(**it))
                };
                let streams = flows.objects_in(used.receivers).iter().filter(is_locked);
                streams.map(|&it| Thing::Object(it)).collect()
            }
            // Whoever parks and unparks by hand does both in one class.
            Act::Sync(Family::Parker, _) => {
                let (names, host) = (
                    &self.analysis.flows.code.names,
                    self.analysis.class(used.at).host,
                );
                smallvec![Thing::OfClass(
                    names[host]
                        .split('$')
                        .next()
                        .and_then(|it| names.find(it))
                        .unwrap_or(host)
                )]
            }
            _ => self
                .analysis
                .identities
                .of(used.at, self.analysis.flows.objects_in(used.receivers)),
        }
    }

    pub(super) fn touches(&self, thing: Thing) -> &[Touch] {
        self.touches.get(&thing).map_or(&[], Vec::as_slice)
    }
}
