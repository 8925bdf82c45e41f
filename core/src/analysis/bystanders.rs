//! The threads and steps that play no part in a failure.

use std::collections::{HashMap, HashSet};

use crate::{Action, Finding, Name, Outcome, Step};

/// Takes out of `finding` each thread that shares nothing, even through others, with those that are
/// stuck or with the one that takes the faulty step.
pub fn drop_bystanders(finding: &mut Finding) {
    // What each thread or object makes necessary.
    let mut needs: HashMap<&Name, Vec<&Name>> = HashMap::new();
    let mut shares = HashSet::new();
    for step in &finding.trace {
        if let Action::Start { object } = &step.action {
            needs.entry(object).or_default().push(&step.thread);
        }
        for object in step.action.objects().filter(|_| managed(step).is_none()) {
            needs.entry(object).or_default().push(&step.thread);
            needs.entry(&step.thread).or_default().push(object);
            shares.insert(&step.thread);
        }
    }
    let mut ahead: Vec<&Name> = finding.stuck.iter().map(|it| &it.thread).collect();
    if finding.fault.is_some() {
        let threads = finding.trace.iter().map(|it| &it.thread);
        // One that touches nothing in sight must be there for what it does out of sight.
        let unseen = threads.filter(|it| !shares.contains(it));
        ahead.extend(unseen.chain(finding.trace.last().map(|it| &it.thread)));
    }
    let mut needed = HashSet::new();
    while let Some(name) = ahead.pop() {
        ahead.extend(needs.remove(name).unwrap_or_default());
        needed.insert(name.to_owned());
    }
    finding.threads.retain(|it| needed.contains(&it.name));
    finding.trace.retain(|it| {
        needed.contains(&it.thread) && managed(it).is_none_or(|other| needed.contains(other))
    });
}

/// The thread that `step` does no more to than start it, or find that it has ended.
fn managed(step: &Step) -> Option<&Name> {
    match (&step.action, step.outcome) {
        (Action::Start { object }, _) | (Action::Join { object }, Some(Outcome::Succeeded)) => {
            Some(object)
        }
        _ => None,
    }
}

/// For each step, whether its thread goes on from there to its end without touching anything that
/// matters later. A hang has such steps because every thread that can end must do so.
///
/// Elements of one array count as one object, which errs towards showing a step.
pub fn idle_steps(finding: &Finding) -> Vec<bool> {
    let awaited = finding.stuck.iter().flat_map(|it| {
        let blockers = it.blockers.iter();
        blockers.chain(it.wait.object()).chain(it.wait.joined())
    });
    let mut matters: HashSet<&str> = awaited.map(Name::family).collect();
    let mut begun = HashMap::new();
    let mut touched = Vec::new();
    for step in &finding.trace {
        let action = begun.entry(&step.thread).or_insert(&step.action);
        if !step.action.continues() {
            *action = &step.action;
        }
        touched.push(action.objects().map(Name::family));
    }
    let mut leaving = HashSet::new();
    let mut idle = vec![false; finding.trace.len()];
    for ((step, objects), idle) in finding.trace.iter().zip(touched).zip(&mut idle).rev() {
        if step.action == Action::End && !matters.contains(step.thread.family()) {
            leaving.insert(&step.thread);
        }
        *idle = leaving.contains(&step.thread)
            && !reaches_out(step)
            && !objects.clone().any(|it| matters.contains(it));
        if !*idle {
            leaving.remove(&step.thread);
            matters.extend(objects);
        }
    }
    idle
}

/// Whether it acts on another thread, or is Rust code, whose objects are not all known.
fn reaches_out(step: &Step) -> bool {
    !step.woke.is_empty()
        || !step.notified.is_empty()
        || matches!(step.action, Action::Start { .. })
        || step.place.as_ref().is_some_and(|it| it.file.is_some())
}
