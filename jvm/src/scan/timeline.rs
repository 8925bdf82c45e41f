//! The order of what `main` does, which shows that some threads never run at the same time.

use pinproof_classfile::calls::{Call, Family, Waiting};
use rustc_hash::FxHashMap;

use super::{
    flow::{Entry, Flows, How, InstanceId, ObjectId, Point, SpawnId},
    graph::CallGraph,
    jdk::Act,
};

/// A stretch of `main`'s steps, both ends included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub from: u32,
    pub until: u32,
}

impl Span {
    pub const BEFORE_MAIN: Self = Self { from: 0, until: 0 };
    pub const ALWAYS: Self = Self {
        from: 1,
        until: u32::MAX,
    };
    pub const AFTER_MAIN: Self = Self {
        from: u32::MAX,
        until: u32::MAX,
    };

    pub fn overlaps(self, other: Self) -> bool {
        self.from <= other.until && other.from <= self.until
    }

    pub fn hull(self, other: Self) -> Self {
        Self {
            from: self.from.min(other.from),
            until: self.until.max(other.until),
        }
    }
}

#[derive(Clone, Copy)]
struct Moment {
    time: u32,
    /// When the outermost loop round it began, or else `time`.
    loop_began: u32,
}

pub struct Timeline<'a> {
    flows: &'a Flows<'a>,
    moments: FxHashMap<InstanceId, Vec<Moment>>,
    /// When `main` waits for each executor, thread or future to end.
    joins: FxHashMap<ObjectId, Vec<Moment>>,
    /// When each program ends, if the input is some programs and nothing more.
    ends: Vec<u32>,
    clock: u32,
}

impl<'a> Timeline<'a> {
    pub fn new(flows: &'a Flows<'a>, graph: &CallGraph, has_libraries: bool) -> Self {
        let (moments, joins, ends) = Default::default();
        let mut this = Self {
            flows,
            moments,
            joins,
            ends,
            clock: Span::ALWAYS.from,
        };
        for (&instance, _) in flows.entries.iter().filter(|it| *it.1 == Entry::Main) {
            this.number(graph, instance, None);
            this.ends.extend((!has_libraries).then_some(this.clock));
        }
        for used in flows.uses.iter().filter(|it| !flows.step(it.at).at.failing) {
            let name = flows.called_name(used.at);
            let is_join = match used.act {
                Act::Sync(Family::Executor, Call::Await(_)) => {
                    matches!(name, "close" | "awaitTermination" | "join")
                }
                Act::Sync(Family::Thread | Family::Future, call) => {
                    call == Call::Await(Waiting::Forever)
                }
                _ => false,
            };
            if let Some(moment) = this.moment(used.at).filter(|_| is_join) {
                let objects = flows.objects_in(used.receivers);
                let awaited = if name == "join" || name == "get" {
                    flows.with_sources(objects)
                } else {
                    objects.to_vec()
                };
                awaited
                    .into_iter()
                    .filter(|it| it.is_known())
                    .for_each(|it| this.joins.entry(it).or_default().push(moment));
            }
        }
        this
    }

    /// Recurses only through instances that have one caller, whose depth is limited.
    fn number(&mut self, graph: &CallGraph, instance: InstanceId, outer_loop: Option<u32>) {
        let (mut moments, mut own_loop) = (Vec::new(), None);
        for (step, number) in self.flows.body(instance).steps.iter().zip(0..) {
            self.clock += 1;
            own_loop = (step.at.in_loop != 0).then(|| own_loop.unwrap_or(self.clock));
            let in_loop = outer_loop.or(own_loop);
            moments.push(Moment {
                time: self.clock,
                loop_began: in_loop.unwrap_or(self.clock),
            });
            let (at, time) = (
                Point {
                    instance,
                    step: number,
                },
                self.clock,
            );
            for link in graph
                .at(at)
                .iter()
                .filter(|it| it.is_call() && self.flows.instances[it.to].parent.is_some())
            {
                self.number(
                    graph,
                    link.to,
                    in_loop.or((link.how == How::Callback).then_some(time)),
                );
            }
        }
        self.moments.insert(instance, moments);
    }

    fn moment(&self, at: Point) -> Option<Moment> {
        self.moments
            .get(&at.instance)
            .map(|it| it[at.step as usize])
    }

    /// When a step runs, if only `main` runs it.
    pub fn span(&self, at: Point) -> Option<Span> {
        self.moment(at).map(|it| Span {
            from: it.time,
            until: it.time,
        })
    }

    /// When the tasks of `spawn` may run, if it is reached during `started`.
    pub fn life(&self, spawn: SpawnId, started: Span) -> Span {
        let (flows, spawn) = (self.flows, &self.flows.spawns[spawn]);
        if flows.called_name(spawn.at) == "invokeAll" {
            return started;
        }
        let ends = spawn
            .runners
            .into_iter()
            .chain([spawn.handles])
            .flat_map(|it| flows.objects_in(it));
        let joins = ends.filter_map(|it| self.joins.get(it)).flatten();
        let end = joins
            .filter(|it| it.time >= started.until)
            .min_by_key(|it| it.time);
        let exit = self
            .ends
            .iter()
            .copied()
            .find(|&it| it >= started.until && started != Span::BEFORE_MAIN);
        // A task from one turn of a loop is still there in the next, unless the loop joins it.
        let outlives_turn = |start: &Moment| end.is_none_or(|it| it.loop_began != start.loop_began);
        let from = self
            .moment(spawn.at)
            .filter(outlives_turn)
            .map_or(started.from, |it| it.loop_began);
        Span {
            from,
            until: end.map(|it| it.time).or(exit).unwrap_or(u32::MAX),
        }
    }
}
