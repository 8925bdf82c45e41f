//! Threads that wait for a task which needs what they have: a worker, a lock or a class.

use std::collections::HashSet;

use itertools::Itertools;
use pinproof_core::Profile;

use super::{
    run::{Act, Awaited, Event, Run},
    stack::short,
};
use crate::hazard::{
    Checker, Finding, ObjectKind, Timeout,
    template::{self, Link, simple_name},
};

pub fn findings(run: &Run<'_>, profile: Profile, checker: &mut Checker) -> Vec<Finding> {
    let starved = starved(run)
        .into_iter()
        .filter_map(|it| of_pool(it, profile, checker));
    let mut findings = Vec::from_iter(starved);
    let stuck = stuck(run).into_iter();
    findings.extend(stuck.filter_map(|it| of_hold(it, profile, checker)));
    findings
}

fn awaits_a_future(wait: Event<'_>) -> bool {
    wait.act() == Act::Wait(Awaited::Other)
        && wait.timeout() == Timeout::None
        && wait
            .stack()
            .is_within(&["FutureTask#", "CompletableFuture#"])
}

/// The waits of a pool's workers for tasks that they have queued in that pool.
fn starved<'a>(run: &'a Run<'a>) -> Vec<Event<'a>> {
    let submissions = run.nodes().filter(|it| it.act() == Act::Submit);
    let pools = HashSet::<u32>::from_iter(submissions.filter_map(Event::pool));
    let ends_a_task = |it: &Event<'_>| {
        it.act() == Act::Signal
            && it
                .stack()
                .is_within(&["FutureTask#run", "CompletableFuture$Async"])
    };
    let in_pools = || {
        run.nodes()
            .filter(|it| it.pool().is_some_and(|it| pools.contains(&it)))
    };
    let ended = HashSet::<_>::from_iter(
        in_pools()
            .filter(ends_a_task)
            .map(|it| (it.pool(), it.key())),
    );
    let is_starved = |wait: &Event<'_>| {
        let has_hung = run.jvm.is_cut_short() && wait.peers().all(|it| it.act() != Act::Signal);
        has_hung || wait.spot_is_crowded() && ended.contains(&(wait.pool(), wait.key()))
    };
    let waits = in_pools().filter(|&it| awaits_a_future(it));
    waits.filter(is_starved).unique_by(|it| it.spot()).collect()
}

fn of_pool(wait: Event<'_>, profile: Profile, checker: &mut Checker) -> Option<Finding> {
    let site = wait.stack().callers().next()?;
    let hang = checker.hang(&template::exhausted("workers", site, site), profile)?;
    Some(Finding {
        verdict: hang.verdict(),
        message: format!(
            "A task in {} waits for another task of its own pool. Once every worker runs such a task, none is left to run those that they wait for.",
            short(site)
        ),
        resource: wait.describe(),
        sites: vec![site.clone()],
        paths: vec![wait.stack().path("A worker waits at".into())],
        assumes: vec!["It takes as many of these tasks at once as the pool has workers.".into()],
        hang: Some(hang),
    })
}

/// A thread that was in `wait` when the run was cut short, and the `child` that waited for its `hold`.
struct Stuck<'a> {
    wait: Event<'a>,
    hold: Event<'a>,
    /// None if it waits for a class, since that calls no hook.
    child: Option<Event<'a>>,
}

fn stuck<'a>(run: &'a Run<'a>) -> Vec<Stuck<'a>> {
    if !run.jvm.is_cut_short() || run.ended_starved() {
        return Vec::new();
    }
    let blocked = run
        .alive()
        .filter(|&(it, waits)| waits && it.timeout() == Timeout::None);
    let blocked = Vec::from_iter(blocked.map(|it| it.0).unique_by(|it| (it.spot(), it.key())));
    let for_holds = blocked.iter().filter(|it| matches!(it.act(), Act::Hold(_)));
    let for_holds = for_holds
        .filter_map(|&it| Some((it.key()?, it)))
        .into_group_map();
    let behind = |wait: Event<'a>, hold: Event<'a>| {
        let is_child = |it: &&Event<'_>| wait.presence().has_started(it.presence());
        let child = match hold.act() {
            Act::Initialiser => None,
            _ => Some(*for_holds.get(&hold.key()?)?.iter().find(is_child)?),
        };
        Some(Stuck { wait, hold, child })
    };
    let awaits_a_task = |it: &&Event<'_>| {
        awaits_a_future(**it)
            || it.act() == Act::Wait(Awaited::End)
            || it.stack().is_within(&["Thread#join"])
    };
    let waits = blocked.iter().filter(awaits_a_task);
    let stuck = waits.filter_map(|&wait| wait.held().find_map(|hold| behind(wait, hold)));
    stuck.unique_by(|it| it.wait.spot()).collect()
}

fn of_hold(stuck: Stuck<'_>, profile: Profile, checker: &mut Checker) -> Option<Finding> {
    let Stuck { wait, hold, child } = stuck;
    let (holds, wants) = (hold.stack().holder(wait.stack())?, wait.stack().site()?);
    let needs = child.and_then(|it| it.stack().site()).unwrap_or(holds);
    let (kind, what) = match hold.act() {
        Act::Initialiser => (ObjectKind::Class, "class"),
        _ if hold.is_monitor(profile) => (ObjectKind::Monitor, "monitor"),
        _ => (ObjectKind::Lock { fair: false }, "lock"),
    };
    let links = [
        Link {
            name: simple_name(&holds.class),
            kind,
            holds,
            wants,
        },
        Link {
            name: "task",
            kind: ObjectKind::Signal,
            holds: needs,
            wants: needs,
        },
    ];
    let hang = checker.hang(&template::cycle(&links), profile)?;
    let mut paths = vec![wait.stack().path("The thread waits at".into())];
    paths.extend(child.map(|it| it.stack().path("One that it has started waits at".into())));
    Some(Finding {
        verdict: hang.verdict(),
        message: format!(
            "A thread in {} waits for {}, and the thread that could end that wait needs its {what}.",
            short(holds),
            wait.describe()
        ),
        resource: wait.describe(),
        sites: vec![holds.clone()],
        paths,
        assumes: vec![match child {
            Some(_) => "The run ended with both in these places. It assumes that the first waits for the second.".into(),
            None => "The run ended in that wait. It assumes that the other thread uses the class, as a lambda of it does.".into(),
        }],
        hang: Some(hang),
    })
}
