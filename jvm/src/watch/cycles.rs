//! Threads that take locks, monitors or permits in orders that form a cycle.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use itertools::Itertools;
use pinproof_core::{Cause, Profile, Site, graph::Graph};
use pinproof_report::phrase::{count, list};

use super::{
    cast::{self, Deed, Part},
    presence::Presence,
    run::{Act, Event, Held, Key, Run},
    stack::short,
};
use crate::hazard::{
    Checker, Finding, ObjectKind, Sketch, Timeout,
    template::{self, Link, simple_name},
};

/// The most ways from one object to another that are kept, and the most choices tried for a cycle.
const WAYS: usize = 4;
const CHOICES: usize = 16;
/// The most cycles of each length class that are looked at. Accounts in a bank form millions.
const CYCLES: usize = 20_000;
/// A longer cycle is checked with three of its links.
const LONGEST: usize = 5;

/// A thread that has `held` asks for `wanted`.
#[derive(Clone)]
struct Order<'a> {
    held: Event<'a>,
    wanted: Event<'a>,
    /// The threads that did so at that spot, with these very objects.
    presence: Presence,
}

/// The cycles that threads could run at once, each set of places once.
pub struct Cycles<'a>(Vec<Vec<Order<'a>>>);

impl<'a> Cycles<'a> {
    pub fn of(run: &'a Run<'a>) -> Self {
        let mut ways = IndexMap::<(Key, Key), Vec<Order<'_>>>::new();
        let waits = |it: &Event<'_>| {
            matches!(it.act(), Act::Hold(_)) && it.can_wait() && it.timeout() == Timeout::None
        };
        for wanted in run.nodes().filter(waits) {
            for held in wanted.held().filter(|it| matches!(it.act(), Act::Hold(_))) {
                let Some(ends) = held.key().zip(wanted.key()) else {
                    continue;
                };
                let known = ways.entry(ends).or_default();
                let (presence, has_room) = (wanted.own_presence(), known.len() < WAYS);
                match known
                    .iter_mut()
                    .find(|it| it.wanted.spot() == wanted.spot())
                {
                    Some(same) => same.presence.merge(&presence),
                    None => known.extend(has_room.then_some(Order {
                        held,
                        wanted,
                        presence,
                    })),
                }
            }
        }
        let mut graph = Graph::default();
        let mut successors = HashMap::<Key, Vec<Key>>::new();
        for (&(from, to), orders) in &ways {
            graph.add(from, &orders[..], to);
            successors.entry(from).or_default().push(to);
        }
        // The search meets one cycle for each back edge, which may be a gated or a long one. So the
        // short ones, which are nearly all real ones, are listed first.
        let way = |from, to| ways.get(&(from, to)).map(Vec::as_slice);
        let pairs = ways
            .keys()
            .filter_map(|&(a, b)| Some(vec![way(a, b)?, way(b, a).filter(|_| a != b)?]));
        let triples = ways.keys().flat_map(|&(a, b)| {
            successors
                .get(&b)
                .into_iter()
                .flatten()
                .map(move |&c| [a, b, c])
        });
        let triples = triples
            .take(CYCLES * 50)
            .filter(|it| it.iter().all_unique());
        let triples =
            triples.filter_map(|[a, b, c]| Some(vec![way(a, b)?, way(b, c)?, way(c, a)?]));
        let longer = graph
            .cycles()
            .map(|it| it.iter().map(|edge| *edge.label).collect_vec());
        let cycles = (pairs.take(CYCLES).chain(triples.take(CYCLES))).chain(longer.take(CYCLES));

        let mut places = HashSet::new();
        let choices = cycles.flat_map(|it| {
            it.into_iter()
                .map(|it| it.iter().cloned())
                .multi_cartesian_product()
                .take(CHOICES)
        });
        let is_new = |orders: &Vec<Order<'_>>| {
            let spots = orders
                .iter()
                .map(|it| (it.held.spot(), it.wanted.spot()))
                .sorted()
                .dedup()
                .collect_vec();
            !places.contains(&spots) && could_close(orders) && places.insert(spots)
        };
        Self(choices.filter(is_new).collect())
    }

    pub fn findings(&self, profile: Profile, checker: &mut Checker) -> Vec<Finding> {
        let mut findings = Vec::<Finding>::new();
        for orders in &self.0 {
            let holders = orders
                .iter()
                .filter_map(|it| {
                    let holder = it.held.stack().holder(it.wanted.stack())?;
                    let is_lock = it.held.act() != Act::Hold(Held::Monitor);
                    let caller = it.wanted.stack().around_wrapper(holder);
                    Some(caller.filter(|_| is_lock).into_iter().chain([holder]))
                })
                .flatten();
            let sites = holders.unique().sorted().cloned().collect_vec();
            if findings.iter().any(|it| it.sites == sites) {
                continue;
            }
            let Some(hang) = checker.hang(&sketch(orders, profile), profile) else {
                continue;
            };
            let place = list(sites.iter().map(short).unique());
            let wanted = orders
                .iter()
                .map(|it| it.wanted)
                .unique_by(|it| it.spot())
                .collect_vec();
            let resource = list(wanted.iter().map(|it| it.describe()).unique());
            let message = match (orders.len(), wanted[0].act()) {
                (1, Act::Hold(Held::Permit)) => format!(
                    "A thread that has a permit in {place} asks for another of the same semaphore. Once {} have one each, none can go on.",
                    count(wanted[0].permits(), "thread")
                ),
                (1, _) => format!(
                    "A thread that has a read lock in {place} asks for the write lock, and waits for itself."
                ),
                (threads, _) => format!(
                    "Locks are taken in orders that form a cycle, in {place}. {threads} threads can each hold one and wait for the next."
                ),
            };
            let path = |it: &Event<'_>| {
                it.stack()
                    .path("A thread that holds one asks for the next at".into())
            };
            let shortened = format!("The scenario has 3 of the {} threads.", orders.len());
            findings.push(Finding {
                verdict: hang.verdict(),
                message,
                resource,
                sites,
                paths: wanted.iter().map(path).collect(),
                assumes: Vec::from_iter((orders.len() > LONGEST).then_some(shortened)),
                hang: Some(hang),
            });
        }
        findings
    }
}

/// Whether enough threads could be at all the links at once.
fn could_close(orders: &[Order<'_>]) -> bool {
    let is_pool = |it: &&Order<'_>| it.held.act() == Act::Hold(Held::Permit);
    // Each permit of a pool has to be taken, by a thread of its own.
    let threads: u64 = orders
        .iter()
        .map(|it| u64::from(if is_pool(&it) { it.held.permits() } else { 1 }))
        .sum();
    let has_threads = |it: &Order<'_>| {
        let presence = it.held.presence();
        it.held.permits() == 1
            || presence.is_crowd() && (it.held.is_virtual() || presence.threads() as u64 >= threads)
    };
    let on_cycle = |key| orders.iter().any(|it| it.held.key() == key);
    let limits = |gate: Event<'_>| match gate.act() {
        Act::Hold(Held::Permit) => u64::from(gate.permits()) < threads,
        Act::Hold(Held::Read) => false,
        _ => threads > 1,
    };
    let is_common = |gate: Event<'_>| {
        orders.iter().all(|it| {
            it.wanted
                .held()
                .any(|it| it.key() == gate.key() && limits(it))
        })
    };
    let is_gated = orders[0]
        .wanted
        .held()
        .any(|it| it.key().is_some() && !on_cycle(it.key()) && is_common(it));
    // A producer that hung before anyone gave it a permit looks like one that takes two.
    let is_loop = |it: &Order<'_>| {
        it.wanted.run.jvm.is_cut_short()
            && it.held.stack().callers().eq(it.wanted.stack().callers())
    };
    let meet = |[a, b]: [&Order<'_>; 2]| a.presence.meets(&b.presence);
    orders
        .iter()
        .filter(is_pool)
        .all(|it| has_threads(it) && !is_loop(it))
        && !is_gated
        && match orders.len() {
            ..=LONGEST => orders.iter().array_combinations().all(meet),
            _ => orders
                .iter()
                .circular_tuple_windows()
                .all(|(a, b)| meet([a, b])),
        }
}

fn sketch<'a>(orders: &[Order<'a>], profile: Profile) -> Sketch {
    let sites = orders
        .iter()
        .filter_map(|it| it.held.stack().site().zip(it.wanted.stack().site()));
    if orders.len() > LONGEST && sites.clone().count() >= 3 {
        let link = |(order, (holds, wants)): (&Order<'_>, (&'a Site, _))| Link {
            name: simple_name(&holds.class),
            kind: if order.held.is_monitor(profile) {
                ObjectKind::Monitor
            } else {
                ObjectKind::Lock { fair: false }
            },
            holds,
            wants,
        };
        return template::cycle(&orders.iter().zip(sites).take(3).map(link).collect_vec());
    }
    let has_pool = orders
        .iter()
        .any(|it| it.held.act() == Act::Hold(Held::Permit));
    // Nobody holds a permit, so the explorer sees no ring.
    let cause = if has_pool {
        Cause::NeverSignalled
    } else {
        Cause::LockCycle
    };
    let part = |it: &Order<'a>| match (orders.len(), has_pool) {
        (1, true) => Part::many("worker", Deed::Does(it.wanted)),
        _ => Part::one("worker", Deed::Does(it.wanted)),
    };
    let permits = (
        if orders.len() == 1 { 2 } else { 1 },
        orders.len().max(2) as u32,
    );
    cast::sketch(
        &orders.iter().map(part).collect_vec(),
        cause,
        permits,
        profile,
    )
}
