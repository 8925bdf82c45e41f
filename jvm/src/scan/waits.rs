//! The calls at which a thread can block, and whose help each needs to go on.

use std::iter;

use pinproof_classfile::calls::{Call, Family, Waiting};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::smallvec;

use super::{
    Analysis,
    archive::Role,
    code::Name,
    flow::{How, InstanceId, ObjectId, Point, SpawnId, Use},
    holds::is_reader,
    jdk::{self, Act},
    things::{Thing, Things},
    threads::{Kinds, Runs, Thread},
};

/// What a thread blocks on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Blocked {
    Lock,
    ReadLock,
    Permit,
    /// What another thread of this family's object does.
    Signal(Family),
    /// The lock that `System.out` has up to JDK 23.
    Console,
    Log,
    Socket,
    Database,
    Remote,
    Sleep,
    /// A function that the caller of an entry point passes in.
    Callback,
}

/// A virtual thread that may have to run before a wait can end.
#[derive(Clone, Copy, Debug)]
pub struct Need {
    /// Where it does what is waited for, if that was seen.
    pub at: Option<Point>,
    /// It is in a monitor, so where monitors pin it has a carrier already.
    pub is_in_monitor: bool,
    /// It was seen to be started as a virtual thread.
    pub is_sure: bool,
}

#[derive(Clone, Debug)]
pub struct Wait {
    pub at: Point,
    pub blocked: Blocked,
    pub is_timed: bool,
    /// What it is on, where that has an identity.
    pub thing: Option<Thing>,
    pub is_fair: bool,
    /// Some thread blocks while it holds this lock.
    pub holder_blocks: bool,
    pub need: Option<Need>,
    /// The tasks whose end it waits for.
    pub tasks: Vec<SpawnId>,
}

/// A call on a thing, by threads that reach it.
struct Touch {
    at: Point,
    call: Call,
    is_reader: bool,
    runs: Runs,
}

/// Who uses each thing.
struct Users<'a> {
    analysis: &'a Analysis<'a>,
    touches: FxHashMap<Thing, Vec<Touch>>,
    /// The tasks that each executor runs, or that each thread or future stands for.
    tasks: FxHashMap<ObjectId, Vec<SpawnId>>,
    unbounded: FxHashSet<Thing>,
    fair: FxHashSet<Thing>,
    /// The locks that some thread holds while it blocks.
    held_long: FxHashSet<Thing>,
    /// The archives whose channels are non-blocking.
    selecting: FxHashSet<Name>,
    /// Where the application serves a socket on a virtual thread, which may be its own peer.
    virtual_servers: Vec<(Point, Runs)>,
    /// Steps at which a thread may wait for an unpinned virtual thread, itself or in a callee.
    delayed: FxHashMap<InstanceId, Vec<(u32, Need)>>,
}

pub fn find(analysis: &Analysis<'_>) -> Vec<Wait> {
    /// The longest chain of platform threads between a pinned thread and the virtual one it needs.
    const MAX_CHAIN: usize = 4;
    let flows = analysis.flows;
    let mut users = Users::new(analysis);
    for _ in 0..MAX_CHAIN {
        let own = flows
            .uses
            .iter()
            .filter(|it| flows.instances[it.at.instance].is_fine);
        let waits = Vec::from_iter(own.filter_map(|it| users.wait(it)));
        users.delayed.clear();
        waits.iter().for_each(|it| users.mark_delayed(it));
    }
    let callbacks = flows
        .foreign_calls
        .iter()
        .map(|&at| Wait::plain(at, Blocked::Callback));
    flows
        .uses
        .iter()
        .filter_map(|it| users.wait(it))
        .chain(callbacks)
        .collect()
}

impl Wait {
    fn plain(at: Point, blocked: Blocked) -> Self {
        Self {
            at,
            blocked,
            is_timed: false,
            thing: None,
            is_fair: false,
            holder_blocks: false,
            need: None,
            tasks: Vec::new(),
        }
    }
}

impl Need {
    fn of(at: Point, runs: &Runs) -> Self {
        Self {
            at: Some(at),
            is_in_monitor: false,
            is_sure: runs.kinds.contains(Kinds::SURE),
        }
    }

    /// Of a thread that can be unmounted while it has, or is next in line for, what others want.
    fn of_rival(touch: &Touch) -> Option<Self> {
        let is_in_monitor = !touch.runs.kinds.contains(Kinds::FREE);
        let can_unmount = touch.runs.kinds.intersects(Kinds::FREE | Kinds::IN_MONITOR);
        can_unmount.then(|| Self {
            is_in_monitor,
            ..Self::of(touch.at, &touch.runs)
        })
    }

    fn strongest(needs: impl IntoIterator<Item = Self>) -> Option<Self> {
        needs
            .into_iter()
            .min_by_key(|it| (it.is_in_monitor, !it.is_sure))
    }
}

impl<'a> Users<'a> {
    fn new(analysis: &'a Analysis<'a>) -> Self {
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

    fn held_while_blocked(&self) -> FxHashSet<Thing> {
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
    fn server_at(&self, accept: Point) -> Option<Runs> {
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

    fn asks_for_fairness(&self, at: Point) -> bool {
        let flows = self.analysis.flows;
        let takes_flag = flows
            .called(at)
            .is_some_and(|it| flows.code.names.reference(it).descriptor.ends_with("Z)V"));
        takes_flag && flows.operands(at).last().is_some_and(|it| it.is_literal())
    }

    fn leads_to(&self, used: &Use, class: &str) -> bool {
        let flows = self.analysis.flows;
        flows
            .with_sources(flows.objects_in(used.receivers))
            .iter()
            .any(|&it| flows.outside_class(it) == class)
    }

    fn things(&self, used: &Use) -> Things {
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

    fn touches(&self, thing: Thing) -> &[Touch] {
        self.touches.get(&thing).map_or(&[], Vec::as_slice)
    }

    /// How a call blocks, unless it cannot, or nothing that matters is held there.
    fn wait(&self, used: &Use) -> Option<Wait> {
        let (analysis, at) = (self.analysis, used.at);
        let is_fine = analysis.flows.instances[at.instance].is_fine;
        let runs = analysis
            .threads
            .at(at)
            .filter(|it| is_fine || it.kinds.intersects(Kinds::PINNED))?;
        let plain = |blocked| Some(Wait::plain(at, blocked));
        let (blocked, call, waiting) = match used.act {
            Act::Socket => return plain(Blocked::Socket),
            Act::Stream if self.leads_to(used, jdk::SOCKET_STREAM) => {
                let server = self
                    .virtual_servers
                    .iter()
                    .find(|it| is_fine && analysis.threads.may_meet(&runs, &it.1));
                let need = server.map(|(at, runs)| Need::of(*at, runs));
                return Some(Wait {
                    need,
                    ..Wait::plain(at, Blocked::Socket)
                });
            }
            Act::Channel if !self.selecting.contains(&analysis.class(at).origin) => {
                return plain(Blocked::Socket);
            }
            Act::Fetch if is_fine => return plain(Blocked::Socket),
            Act::Database => return plain(Blocked::Database),
            Act::Remote => return plain(Blocked::Remote),
            // The level of a plain `log` is not known, and in libraries is mostly one for debugging.
            Act::Log if is_fine || analysis.flows.called_name(at) != "log" => {
                return plain(Blocked::Log);
            }
            Act::Sync(_, Call::Sleep) => return plain(Blocked::Sleep),
            // Libraries print only when told to debug.
            Act::Stream if is_fine => (
                Blocked::Console,
                Call::Acquire(Waiting::Forever),
                Waiting::Forever,
            ),
            Act::Sync(Family::Semaphore, call @ Call::Acquire(waiting)) => {
                (Blocked::Permit, call, waiting)
            }
            Act::Sync(_, call @ Call::Acquire(waiting)) => (
                if is_reader(analysis.flows, used) {
                    Blocked::ReadLock
                } else {
                    Blocked::Lock
                },
                call,
                waiting,
            ),
            // `wait(0)` has no timeout, so only a literal is surely one.
            Act::Sync(Family::Object, call @ Call::Await(_)) => {
                let is_timed = analysis
                    .flows
                    .operands(at)
                    .get(1)
                    .is_some_and(|it| it.is_literal());
                (
                    Blocked::Signal(Family::Object),
                    call,
                    if is_timed {
                        Waiting::Timed
                    } else {
                        Waiting::Forever
                    },
                )
            }
            Act::Sync(
                family,
                call @ (Call::Await(waiting) | Call::Put(waiting) | Call::Take(waiting)),
            ) => (Blocked::Signal(family), call, waiting),
            _ => return None,
        };
        let waiting = match waiting {
            _ if analysis.flows.step(at).at.is_retried => Waiting::Forever,
            Waiting::Never => return None,
            _ => waiting,
        };
        let on = |thing: Thing| {
            let mut wait = Wait {
                thing: Some(thing),
                is_timed: waiting == Waiting::Timed,
                is_fair: self.fair.contains(&thing),
                holder_blocks: self.held_long.contains(&thing),
                ..Wait::plain(at, blocked)
            };
            wait.need = match blocked {
                Blocked::Signal(family) => self.signal(&mut wait, thing, (family, call), &runs)?,
                Blocked::Permit if self.is_private(thing, &runs) => return None,
                Blocked::Permit => {
                    self.signal(&mut wait, thing, (Family::Semaphore, call), &runs)?
                }
                _ => self.lock(thing, blocked, at, &runs)?,
            }
            .filter(|it| !wait.is_timed && (blocked != Blocked::Console || it.is_sure));
            Some(wait)
        };
        let mut waits = Vec::from_iter(self.things(used).into_iter().filter_map(on));
        let tasks = waits
            .iter_mut()
            .flat_map(|it| std::mem::take(&mut it.tasks))
            .collect();
        let worst = waits
            .into_iter()
            .min_by_key(|it| it.need.map_or((true, true), |it| (false, it.is_in_monitor)))?;
        Some(Wait { tasks, ..worst })
    }

    fn is_private(&self, thing: Thing, runs: &Runs) -> bool {
        let Thread::Of(spawn) = runs.thread else {
            return false;
        };
        let runs_on = |at: Point| {
            self.analysis
                .threads
                .of(at.instance)
                .is_some_and(|it| it.thread == runs.thread)
        };
        self.touches(thing)
            .iter()
            .all(|it| it.runs.thread == runs.thread)
            && self.analysis.identities.is_private(thing, spawn, runs_on)
    }

    /// Whether threads use it only as part of something that they borrow from a queue.
    fn is_leased(&self, thing: Thing, runs: &Runs) -> bool {
        let is_ours = |it: &Touch| it.runs.thread == runs.thread && runs.thread != Thread::Various;
        let is_pool = |&queue: &ObjectId| {
            let ours = || {
                self.touches(Thing::Object(queue))
                    .iter()
                    .filter(|it| is_ours(it))
            };
            ours().any(|it| matches!(it.call, Call::Take(_)))
                && ours().any(|it| matches!(it.call, Call::Put(_)))
        };
        let collections = || self.analysis.identities.collections_of_owner(thing);
        self.touches(thing).iter().all(is_ours)
            && collections().is_some_and(|it| it.iter().any(is_pool))
    }

    /// Whom a thread needs to get a lock, or `None` if it always finds the lock free.
    fn lock(&self, thing: Thing, blocked: Blocked, at: Point, runs: &Runs) -> Option<Option<Need>> {
        let Analysis {
            flows,
            phases,
            threads,
            identities,
            holds,
            ..
        } = self.analysis;
        // A monitor that two threads both need keeps them from meeting at the lock.
        let guards = |&guard: &Thing| {
            guard != thing && (identities.is_single(guard) || identities.is_part_of(thing, guard))
        };
        let guards = Vec::from_iter(runs.always_holds.iter().copied().filter(guards));
        let phase = phases.of(at);
        let can_meet = |it: &&Touch| {
            threads.may_meet(runs, &it.runs)
                && phase.overlaps(&phases.of(it.at))
                && !guards
                    .iter()
                    .any(|guard| it.runs.always_holds.contains(guard))
        };
        let rivals = Vec::from_iter(
            self.touches(thing)
                .iter()
                .filter(|it| matches!(it.call, Call::Acquire(_)))
                .filter(can_meet),
        );
        let conflicts = rivals
            .iter()
            .any(|it| blocked != Blocked::ReadLock || !it.is_reader);
        if !conflicts || self.is_private(thing, runs) || self.is_leased(thing, runs) {
            return None;
        }
        let delayed_holder = |rival: &&Touch| {
            let callers = || flows.callers(rival.at);
            let mut held = callers()
                .flat_map(|it| holds.of(it.instance))
                .filter(|it| it.things.contains(&thing));
            held.find_map(|hold| {
                self.delayed
                    .get(&hold.at.instance)?
                    .iter()
                    .find(|it| holds.covers(hold, it.0))
                    .map(|it| it.1)
            })
        };
        let direct = rivals.iter().filter_map(|it| Need::of_rival(it));
        Some(Need::strongest(
            direct.chain(rivals.iter().filter_map(delayed_holder)),
        ))
    }

    /// Whom a thread needs to end its wait, or `None` if that is over before it begins.
    fn signal(
        &self,
        wait: &mut Wait,
        thing: Thing,
        (family, call): (Family, Call),
        runs: &Runs,
    ) -> Option<Option<Need>> {
        let Analysis { flows, threads, .. } = self.analysis;
        let objects = match thing {
            Thing::Object(object) if family == Family::Future => flows.with_sources(&[object]),
            Thing::Object(object) => vec![object],
            _ => Vec::new(),
        };
        let is_done = |&it: &ObjectId| flows.outside_class(it) == jdk::DONE_FUTURE;
        // A stage that no task runs is done as soon as those before it are.
        let only_follows = |it: &ObjectId| {
            let maker = flows.objects[*it]
                .made
                .map_or("", |at| flows.called_name(at));
            maker.starts_with("then") && !self.tasks.contains_key(it)
        };
        if (matches!(call, Call::Put(_)) && self.unbounded.contains(&thing))
            || objects.iter().any(is_done)
                && objects.iter().all(|it| is_done(it) || only_follows(it))
        {
            return None;
        }
        if matches!(family, Family::Future | Family::Thread | Family::Executor) {
            let is_batch = flows.called_name(wait.at).starts_with("invoke");
            let tasks = objects
                .iter()
                .filter_map(|it| self.tasks.get(it))
                .flatten()
                .copied();
            wait.tasks = tasks
                .filter(|&it| !is_batch || flows.spawns[it].at == wait.at)
                .collect();
        }
        let things = iter::once(thing).chain(objects.iter().skip(1).map(|&it| Thing::Object(it)));
        let touches = things.flat_map(|it| self.touches(it));
        let wakes = |it: &&Touch| match (call, it.call) {
            (Call::Put(_), other) => matches!(other, Call::Take(_)),
            (Call::Take(_), other) => matches!(other, Call::Put(_)),
            (_, other) => {
                matches!(other, Call::Signal | Call::Release) || family == Family::Barrier
            }
        };
        let by_task = wait
            .tasks
            .iter()
            .filter_map(|&it| Some((flows.spawns[it].at, threads.of_task(it)?, Some(it))));
        let mut wakers = Vec::from_iter(
            touches
                .clone()
                .filter(wakes)
                .map(|it| (it.at, it.runs.clone(), None))
                .chain(by_task),
        );

        let is_one_off = matches!(family, Family::Latch | Family::Future | Family::Thread);
        let was_seen = !wakers.is_empty();
        wakers.retain(|it| runs.thread == Thread::Various || it.1.span.until >= runs.span.from);
        if is_one_off && was_seen && wakers.is_empty() {
            return None;
        }
        let is_lost = objects.is_empty() || objects.iter().any(|it| !it.is_known());
        if !was_seen
            && is_lost
            && family == Family::Future
            && self.analysis.class(wait.at).role == Role::Application
        {
            return Some(Some(Need {
                at: None,
                is_in_monitor: false,
                is_sure: false,
            }));
        }
        let by_waker = wakers.iter().filter_map(|(at, waker, task)| {
            if !waker.is_virtual() {
                return self.delay_of(*at, *task);
            }
            // A pinned thread that hands back what it borrowed, or runs its own task, has had its
            // carrier all along.
            let is_borrower = waker.thread == runs.thread
                && (family == Family::Semaphore
                    || (flows.called_name(*at) == "run" && waker.thread != Thread::Various)
                    || (family == Family::Queue && waker.thread != Thread::Various));
            Some(Need {
                is_in_monitor: is_borrower && !waker.kinds.contains(Kinds::FREE),
                ..Need::of(*at, waker)
            })
        });
        // These wake only the head of their line, who may be unmounted.
        let has_line = matches!(
            family,
            Family::Semaphore | Family::Latch | Family::Queue | Family::Condition
        );
        let is_ahead = |it: &&Touch| {
            has_line
                && std::mem::discriminant(&it.call) == std::mem::discriminant(&call)
                && it.call.may_wait()
                && threads.may_meet(runs, &it.runs)
        };
        Some(Need::strongest(
            by_waker.chain(touches.filter(is_ahead).filter_map(Need::of_rival)),
        ))
    }

    /// What a platform thread may wait for before it reaches `at`, or before `task` ends.
    fn delay_of(&self, at: Point, task: Option<SpawnId>) -> Option<Need> {
        let before = |instance, step| {
            self.delayed
                .get(&instance)?
                .iter()
                .find(|it| it.0 < step)
                .map(|it| it.1)
        };
        match task {
            Some(task) => self
                .analysis
                .graph
                .at(at)
                .iter()
                .filter(|it| it.how == How::Spawn(task))
                .find_map(|it| before(it.to, u32::MAX)),
            None => self
                .analysis
                .flows
                .callers(at)
                .find_map(|it| before(it.instance, it.step)),
        }
    }

    /// A worker that waits for its next job is not delayed: the job is what the others wait for.
    fn mark_delayed(&mut self, wait: &Wait) {
        let is_for_work = matches!(
            wait.blocked,
            Blocked::Signal(Family::Queue | Family::Condition | Family::Object | Family::Parker)
        );
        let is_other = |need: &Need| {
            !need.is_in_monitor
                && need
                    .at
                    .and_then(|it| self.analysis.threads.at(it))
                    .is_some_and(|it| !wait.tasks.is_empty() || it.kinds.contains(Kinds::FREE))
        };
        if let Some(need) = wait.need.filter(|it| !is_for_work && is_other(it)) {
            self.analysis.flows.callers(wait.at).for_each(|at| {
                self.delayed
                    .entry(at.instance)
                    .or_default()
                    .push((at.step, need))
            });
        }
    }
}
