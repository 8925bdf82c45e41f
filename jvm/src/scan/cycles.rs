//! Cycles in the order in which threads take monitors and locks, initialise classes and await tasks.

use std::{collections::VecDeque, iter};

use itertools::Itertools;
use pinproof_classfile::calls::Waiting;
use pinproof_core::graph::Graph;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::smallvec;

use super::{
    Analysis,
    flow::{How, InstanceId, Kind, Point},
    holds::{Held, Hold, Mode},
    peers::are_peers,
    phases::Phase,
    reentry::{self, Reentry},
    things::{Thing, Things},
    threads::Runs,
    waits::Wait,
};

/// In a library, one object stands for many, so only short and certain paths are believed.
const MAX_LIBRARY_FRAMES: usize = 4;
/// The most methods that are visited from one hold.
const MAX_VISITS: usize = 2_000;
/// The most ways that are kept to take the same two things.
const MAX_WAYS: usize = 6;
const MAX_CYCLE: usize = 6;

/// A thread that holds one thing and asks for another.
#[derive(Clone)]
pub struct Nesting {
    pub thing: Thing,
    /// How it is held. A task has no hold.
    pub held: Option<Held>,
    pub holds_at: Point,
    /// From a step of the holder's method to the one that asks.
    pub path: Vec<Point>,
    /// How it waits for what it has itself, if it does.
    pub reentry: Option<Reentry>,
    runs: Runs,
    phase: Phase,
    /// Code on the way puts the two in order.
    is_ordered: bool,
}

/// Each asks for what the next holds. One alone meets itself, on another thread.
pub type Cycle = Vec<Nesting>;

struct Order<'a> {
    analysis: &'a Analysis<'a>,
    awaits: FxHashMap<InstanceId, Vec<&'a Wait>>,
    /// The locks that some thread takes for itself. Readers of any other never wait.
    written: FxHashSet<Thing>,
    graph: Graph<Thing, ()>,
    ways: FxHashMap<(Thing, Thing), Vec<Nesting>>,
    /// The cycles that have one link.
    lone: Vec<Cycle>,
}

pub fn find(analysis: &Analysis<'_>, waits: &[Wait]) -> Vec<Cycle> {
    let Analysis {
        flows,
        graph,
        holds,
        ..
    } = analysis;
    let is_awaited = |it: &&Wait| {
        !it.is_timed && !it.tasks.is_empty() && flows.instances[it.at.instance].is_fine
    };
    let awaits = waits
        .iter()
        .filter(is_awaited)
        .map(|it| (it.at.instance, it))
        .into_group_map()
        .into_iter()
        .collect();
    let writers = holds.all().filter(|it| {
        !matches!(
            it.held,
            Held::Lock {
                mode: Mode::Read,
                ..
            }
        )
    });
    let written = writers.flat_map(|it| it.things.iter().copied()).collect();
    let mut order = Order {
        analysis,
        awaits,
        written,
        graph: Graph::default(),
        ways: FxHashMap::default(),
        lone: Vec::new(),
    };
    for hold in holds.all().filter(|it| is_clear(analysis, it)) {
        order.walk(hold.at.instance, Some(hold), &hold.things);
    }
    for task in waits
        .iter()
        .filter(is_awaited)
        .flat_map(|it| it.tasks.iter().copied())
        .unique()
    {
        for link in graph
            .at(flows.spawns[task].at)
            .iter()
            .filter(|it| it.how == How::Spawn(task))
        {
            order.walk(link.to, None, &[Thing::Task(task)]);
        }
    }
    let starved = |wait: &Wait| {
        Some(vec![Nesting {
            thing: Thing::Object(reentry::starved_pool(analysis, wait)?),
            held: None,
            holds_at: wait.at,
            path: vec![wait.at],
            reentry: Some(Reentry::Worker),
            runs: analysis.threads.at(wait.at)?,
            phase: Phase::default(),
            is_ordered: false,
        }])
    };
    (order.lone).extend(waits.iter().filter(is_awaited).filter_map(starved));
    order.cycles()
}

/// Whether it is known well enough what a hold is on.
fn is_clear(analysis: &Analysis<'_>, hold: &Hold) -> bool {
    match hold.things[..] {
        [] => false,
        [Thing::GivenTo(_)] => analysis.is_own(hold.at),
        [_] => true,
        _ => analysis.is_own(hold.at) && hold.things.len() <= MAX_CYCLE,
    }
}

impl Order<'_> {
    /// Records all that is asked for inside `hold`, or with none in the whole of `start`.
    fn walk(&mut self, start: InstanceId, hold: Option<&Hold>, things: &[Thing]) {
        let Analysis {
            flows,
            graph,
            holds,
            threads,
            ..
        } = self.analysis;
        let mut seen = FxHashSet::from_iter([start]);
        // Each method, the calls that lead to it, and what is held on the way.
        let mut queue = VecDeque::from([(start, Vec::new(), Things::new())]);
        while let Some((instance, calls, held)) = queue.pop_front() {
            let is_inside =
                |at: Point| instance != start || hold.is_none_or(|it| holds.covers(it, at.step));
            let held_at = |at| {
                held.iter()
                    .copied()
                    .chain(
                        holds
                            .at(at)
                            .filter(|it| it.at != at || it.held != Held::Collection)
                            .filter_map(Hold::excludes),
                    )
                    .collect::<Things>()
            };
            let mut asked: Vec<(Point, Things, Option<&Hold>)> = Vec::new();
            for inner in holds
                .of(instance)
                .iter()
                .filter(|it| is_inside(it.at) && is_clear(self.analysis, it))
            {
                let blocks = match inner.held {
                    Held::Lock { waiting, .. } => {
                        waiting == Waiting::Forever
                            && inner.things.iter().any(|it| self.written.contains(it))
                    }
                    held => held == Held::Monitor,
                };
                asked.extend(blocks.then(|| (inner.at, inner.things.clone(), Some(inner))));
            }
            for wait in self
                .awaits
                .get(&instance)
                .into_iter()
                .flatten()
                .filter(|it| is_inside(it.at))
            {
                asked.push((
                    wait.at,
                    wait.tasks.iter().map(|&it| Thing::Task(it)).collect(),
                    None,
                ));
            }
            let library_frames = calls
                .iter()
                .filter(|&&it: &&Point| !flows.instances[it.instance].is_fine)
                .count();
            for link in graph
                .out_of(instance)
                .iter()
                .filter(|it| is_inside(it.from) && !it.is_doubtful)
            {
                if link.how == How::Initialise && threads.across(link).is_some() {
                    let class = flows.code.methods[flows.instances[link.to].method].class;
                    asked.push((link.from, smallvec![Thing::Initialiser(class)], None));
                } else if link.is_call()
                    && library_frames < MAX_LIBRARY_FRAMES
                    && seen.len() < MAX_VISITS
                    && seen.insert(link.to)
                {
                    queue.push_back((
                        link.to,
                        [&calls[..], &[link.from]].concat(),
                        held_at(link.from),
                    ));
                }
            }
            for (at, wanted, inner) in asked {
                let path = [&calls[..], &[at]].concat();
                let Some(mut runs) = threads.at(path[0]) else {
                    continue;
                };
                runs.always_holds.extend(held_at(at));
                let holds_at = hold.map_or(path[0], |it| it.at);
                let nesting = Nesting {
                    thing: things[0],
                    held: hold.map(|it| it.held),
                    holds_at,
                    is_ordered: false,
                    reentry: None,
                    phase: self.analysis.phases.of(path[0]),
                    path,
                    runs,
                };
                self.add(nesting, (hold, things), (inner, &wanted));
            }
        }
    }

    fn add(
        &mut self,
        mut nesting: Nesting,
        (outer, things): (Option<&Hold>, &[Thing]),
        (inner, wanted): (Option<&Hold>, &[Thing]),
    ) {
        let Analysis {
            flows,
            identities,
            threads,
            ..
        } = self.analysis;
        let callers = iter::successors(Some(nesting.holds_at), |it| {
            Some(flows.instances[it.instance].parent?.0)
        });
        nesting.is_ordered = callers
            .chain(nesting.path.iter().copied())
            .any(|it| flows.body(it.instance).orders);
        let common = Vec::from_iter(things.iter().filter(|it| wanted.contains(it)));
        if let (Some(&&thing), Some(outer), Some(inner)) = (common.first(), outer, inner) {
            let are_several = common.len() > 1 || !identities.is_single(thing);
            let is_gated = nesting
                .runs
                .always_holds
                .iter()
                .any(|&it| it != thing && identities.is_single(it));
            let chains = [
                [&[outer.at], &outer.through[..]].concat(),
                [&nesting.path[..], &inner.through].concat(),
            ];
            nesting.reentry =
                reentry::of_holds(self.analysis, [outer, inner], &chains, &nesting.runs);
            let is_pool =
                matches!(outer.held, Held::Lock { mode: Mode::Permit(it), .. } if it != Some(1));
            if nesting.reentry.is_some()
                || are_several
                    && !is_pool
                    && !is_gated
                    && !nesting.is_ordered
                    && self.analysis.is_own(outer.at)
                    && threads.may_meet(&nesting.runs, &nesting.runs)
                    && are_peers(flows, &chains)
            {
                self.lone.push(vec![Nesting { thing, ..nesting }]);
            }
            return;
        }
        for (&thing, &wanted) in things.iter().cartesian_product(wanted) {
            let has = |it| nesting.runs.always_holds.contains(&it);
            if thing == wanted
                || has(wanted)
                || matches!(wanted, Thing::Initialiser(class) if has(Thing::Ready(class)))
            {
                continue;
            }
            let is_other = |it: &Nesting| it.runs != nesting.runs || it.phase != nesting.phase;
            let ways = self.ways.entry((thing, wanted)).or_default();
            if ways.len() < MAX_WAYS && ways.iter().all(is_other) {
                ways.push(Nesting {
                    thing,
                    ..nesting.clone()
                });
                self.graph.add(thing, (), wanted);
            }
        }
    }

    /// Every cycle of two, and the longer ones that a search meets among things that are in none.
    fn cycles(mut self) -> Vec<Cycle> {
        let mut found = std::mem::take(&mut self.lone);
        let nodes = self.graph.nodes();
        let pairs = self
            .graph
            .edges()
            .filter(|it| it.from < it.to)
            .filter_map(|it| self.graph.edges_round(&[it.from, it.to]));
        let longer = self
            .graph
            .cycles()
            .filter(|it| (3..=MAX_CYCLE).contains(&it.len()));
        let mut told = FxHashSet::default();
        for edges in pairs.chain(longer) {
            if edges.len() > 2 && edges.iter().any(|it| told.contains(&it.from)) {
                continue;
            }
            let ways = edges
                .iter()
                .map(|it| &self.ways[&(nodes[it.from], nodes[it.to])]);
            let mut choices = ways.multi_cartesian_product().take(MAX_WAYS * MAX_WAYS);
            if let Some(cycle) = choices.find(|it| self.can_close(it)) {
                told.extend(edges.iter().map(|it| it.from));
                found.push(cycle.into_iter().cloned().collect());
            }
        }
        found
    }

    fn can_close(&self, cycle: &[&Nesting]) -> bool {
        let Analysis { flows, threads, .. } = self.analysis;
        let class = |it: &&Nesting| match it.thing {
            Thing::Object(object) => flows.objects[object].kind,
            _ => Kind::Unknown,
        };
        let is_ordered = cycle
            .iter()
            .all(|it| it.is_ordered && class(it) != Kind::Unknown)
            && cycle.iter().map(class).all_equal()
            && cycle
                .iter()
                .map(|it| flows.instances[it.holds_at.instance].method)
                .all_equal();
        let meet = |[one, other]: [&&Nesting; 2]| {
            let is_gate =
                |it: &Thing| !matches!(it, Thing::Ready(_)) && other.runs.always_holds.contains(it);
            threads.may_meet(&one.runs, &other.runs)
                && one.phase.overlaps(&other.phase)
                && !one.runs.always_holds.iter().any(is_gate)
        };
        // Each permit of a pool has to be taken, by a thread of its own.
        let has_threads = |it: &&Nesting| match it.held {
            Some(Held::Lock {
                mode: Mode::Permit(permits),
                ..
            }) if permits != Some(1) => threads.may_meet(&it.runs, &it.runs),
            _ => true,
        };
        !is_ordered && cycle.iter().all(has_threads) && cycle.iter().array_combinations().all(meet)
    }
}
