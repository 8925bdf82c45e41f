//! Findings for cycles of locks, initialisers and tasks, which hang on every JDK.

use itertools::Itertools;
use pinproof_core::Site;

use super::{Candidate, frames};
use crate::{
    hazard::{
        Finding, ObjectKind, Path, Verdict,
        template::{self, Link},
    },
    scan::{
        Analysis,
        cycles::{Cycle, Nesting},
        flow::Point,
        holds::{Held, Mode},
        reentry::Reentry,
        routes::Routes,
    },
};

pub fn candidates(analysis: &Analysis<'_>, routes: &Routes, cycles: &[Cycle]) -> Vec<Candidate> {
    let mut by_resource = indexmap::IndexMap::<String, Candidate>::new();
    for candidate in cycles
        .iter()
        .filter_map(|it| candidate(analysis, routes, it))
        .sorted_by_key(|it| it.rank)
    {
        let Some(known) = by_resource.get_mut(&candidate.finding.resource) else {
            by_resource.insert(candidate.finding.resource.clone(), candidate);
            continue;
        };
        let Finding { sites, paths, .. } = &mut known.finding;
        if !candidate.finding.sites.iter().all(|it| sites.contains(it)) {
            *sites = sites
                .drain(..)
                .chain(candidate.finding.sites)
                .unique()
                .collect();
            paths.extend(candidate.finding.paths);
        }
    }
    by_resource.into_values().collect()
}

const fn kind(nesting: &Nesting) -> (ObjectKind, &'static str) {
    match nesting.held {
        Some(Held::Lock {
            mode: Mode::Permit(_),
            ..
        }) => (
            ObjectKind::Semaphore {
                permits: 1,
                fair: false,
            },
            "a permit or an item of",
        ),
        Some(Held::Lock { .. }) => (ObjectKind::Lock { fair: false }, "the lock"),
        Some(Held::Initialiser) => (ObjectKind::Class, "the initialiser of"),
        Some(_) => (ObjectKind::Monitor, "the monitor of"),
        None => (ObjectKind::Signal, "the task"),
    }
}

/// The method that holds the first lock. If it takes the second too, for a function that it was
/// given, then it is only a wrapper, and its caller comes first.
fn sites(analysis: &Analysis<'_>, nesting: &Nesting) -> impl Iterator<Item = Site> {
    let (flows, holds) = (analysis.flows, nesting.holds_at);
    let is_again = |at: &Point| {
        at.instance != holds.instance
            && flows.instances[at.instance].method == flows.instances[holds.instance].method
    };
    let is_wrapper =
        matches!(nesting.held, Some(Held::Lock { .. })) && nesting.path.iter().any(is_again);
    let mut callers = flows.callers(holds).skip(1);
    let caller = callers.find(|&it| is_wrapper && !analysis.class(it).is_lambda());
    caller
        .into_iter()
        .chain([holds])
        .map(|it| analysis.site(it))
}

fn reentered(analysis: &Analysis<'_>, nesting: &Nesting, reentry: Reentry, rank: u32) -> Candidate {
    let name = analysis.identities.name(nesting.thing);
    let holds = analysis.site(nesting.holds_at);
    let wants = analysis.site(nesting.path[nesting.path.len() - 1]);
    let short = template::simple_name(&name);
    let (resource, message, assumption) = match reentry {
        Reentry::Upgrade => (
            format!("the write lock of {name}"),
            format!(
                "A thread that has the read lock of {name} asks for its write lock, and waits for itself."
            ),
            "Assumes that the thread still has the read lock there.",
        ),
        Reentry::Permit => (
            format!("a second permit or item of {name}"),
            format!(
                "A thread that has a permit or an item of {name} asks for a second. Once all are taken that way, none can go on."
            ),
            "Assumes that as many threads arrive at once as there are permits or items.",
        ),
        Reentry::Worker => (
            format!("a worker of the pool {name}"),
            format!(
                "A task of the pool {name} waits for another. Once every worker runs such a task, none is left to run those that they wait for."
            ),
            "Assumes that there are as many such tasks at once as the pool has workers.",
        ),
    };
    Candidate {
        rank,
        sketch: Some(match reentry {
            Reentry::Upgrade => template::upgrade(short, &holds, &wants),
            _ => template::exhausted(short, &holds, &wants),
        }),
        finding: Finding {
            verdict: Verdict::MayHang,
            message,
            resource,
            sites: sites(analysis, nesting).collect(),
            paths: vec![Path {
                title: "The way to the wait".into(),
                frames: frames(analysis, &nesting.path),
            }],
            assumes: vec![assumption.into()],
            hang: None,
        },
    }
}

fn candidate(analysis: &Analysis<'_>, routes: &Routes, cycle: &Cycle) -> Option<Candidate> {
    // A library's cycle counts only if the application leads to each part of it.
    let cost = |it: &Nesting| match analysis.flows.instances[it.holds_at.instance].is_fine {
        true => Some(0),
        false if !analysis.has_libraries || analysis.is_own(it.holds_at) => {
            Some(12 + it.path.len() as u32)
        }
        false => Some(12 + it.path.len() as u32 + routes.cost(it.holds_at.instance)?),
    };
    let rank = 8 + cycle.iter().map(cost).sum::<Option<u32>>()?;
    if let Some(reentry) = cycle[0].reentry {
        return Some(reentered(analysis, &cycle[0], reentry, rank));
    }
    let name = |it: &Nesting| format!("{} {}", kind(it).1, analysis.identities.name(it.thing));
    let names = cycle.iter().map(name).collect_vec();
    let is_among_peers = names.iter().all_equal();
    let is_of_classes = cycle.iter().all(|it| it.held == Some(Held::Initialiser));
    // A class whose initialiser makes many nested subclasses is in a cycle with each.
    let outermost = names
        .iter()
        .filter_map(|it| it.split('$').next())
        .all_equal_value();
    let resource = match outermost {
        Ok(outermost) if is_of_classes && !analysis.is_own(cycle[0].holds_at) => {
            format!("{outermost} and those of its nested classes")
        }
        _ => names.iter().sorted().dedup().join(" and "),
    };
    let path = |(number, it): (usize, &Nesting)| {
        let wanted = if is_among_peers {
            "another such"
        } else {
            &names[(number + 1) % names.len()]
        };
        let title = match it.held {
            Some(Held::Initialiser) => {
                format!("One thread runs {}, and waits for {wanted}", names[number])
            }
            Some(_) => format!("One thread holds {}, and waits for {wanted}", names[number]),
            None => format!("Meanwhile {} waits for {wanted}", names[number]),
        };
        Path {
            title,
            frames: frames(analysis, &it.path),
        }
    };
    let (message, assumption) = match is_of_classes {
        true => (
            format!(
                "Two threads can each wait for a class that another is initialising: {resource}."
            ),
            "Assumes that threads first use these classes at the same time.",
        ),
        false if is_among_peers => (
            format!(
                "A thread takes {resource} for two objects in turn, and another can take them the other way round."
            ),
            "Assumes that two threads use the same two objects, and that nothing puts them in order.",
        ),
        false => (
            format!("Threads can wait for each other in a cycle, on {resource}."),
            "Assumes that the threads use the same objects at the same time.",
        ),
    };

    let places = cycle
        .iter()
        .map(|it| {
            (
                analysis.site(it.holds_at),
                analysis.site(it.path[it.path.len() - 1]),
            )
        })
        .collect_vec();
    let link = |number: usize| Link {
        name: if cycle[number].held.is_some() {
            template::simple_name(&names[number])
                .rsplit(' ')
                .next()
                .unwrap_or_default()
        } else {
            "task"
        },
        kind: kind(&cycle[number]).0,
        holds: &places[number].0,
        wants: &places[number].1,
    };
    let links = (0..cycle.len())
        .cycle()
        .take(cycle.len().max(2))
        .map(link)
        .collect_vec();
    let holders = cycle
        .iter()
        .filter(|it| it.held.is_some() || cycle.iter().all(|it| it.held.is_none()));
    Some(Candidate {
        rank,
        sketch: Some(template::cycle(&links)),
        finding: Finding {
            verdict: Verdict::MayHang,
            message,
            sites: holders
                .flat_map(|it| sites(analysis, it))
                .unique()
                .collect(),
            paths: cycle.iter().enumerate().map(path).collect(),
            resource,
            assumes: vec![assumption.into()],
            hang: None,
        },
    })
}
