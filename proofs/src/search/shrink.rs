//! Runs one schedule again, and edits it for as long as the same failure gets easier to read.

use std::sync::Arc;

use pinproof_models::report::Finding;

use super::{Budget, PassResult, Search, Subject};
use crate::{
    Check,
    checker::state::{Run, Schedule},
};

/// The most replays that one finding gets.
const REPLAYS: usize = 1_000;

/// A finding, and a schedule that has been seen to give exactly that.
pub struct Counterexample {
    pub finding: Finding,
    pub schedule: Option<Schedule>,
}

/// The one execution that follows `schedule`. shuttle runs it, whichever checker came upon it.
pub fn replay(check: &Check, subject: &Arc<Subject>, schedule: &Schedule) -> PassResult {
    super::run(
        &check.following(schedule),
        Search::ONCE,
        subject,
        Budget::default(),
    )
}

pub fn shrink(
    check: &Check,
    subject: &Arc<Subject>,
    finding: Finding,
    schedule: &Schedule,
) -> Counterexample {
    let kind = (finding.verdict, finding.cause);
    let attempt = |check: &Check, schedule: &Schedule| {
        let mut seen = replay(check, subject, schedule);
        Some((seen.schedules.remove(&kind)?, seen.findings.pop()?))
    };
    let cost = |(schedule, finding): &(Schedule, Finding)| {
        let switches = finding.trace.chunk_by(|a, b| a.thread == b.thread).count();
        // A failure that needs no stale value must not be shown with one.
        (
            schedule.weak.len(),
            finding.trace.len() + switches,
            schedule.runs.len(),
        )
    };
    let mut best = attempt(check, schedule);
    let mut replays = 0..REPLAYS;
    // Each round goes on from the edit that last helped, and wraps round.
    let mut start = 0;
    while let Some(current) = &best {
        let edits = edits(&current.0);
        let mut order = (0..edits.len()).map(|at| (start + at) % edits.len());
        let better = order.by_ref().zip(&mut replays).find_map(|(at, _)| {
            let edited = attempt(check, &edits[at])?;
            (cost(&edited) < cost(current)).then_some((at, edited))
        });
        let Some((at, edited)) = better else { break };
        (start, best) = (at, Some(edited));
    }
    // Whoever replays it will know nothing of the program's loops.
    let confirmed = (best.as_ref()).and_then(|(schedule, _)| {
        let (_, finding) = attempt(&check.knowing(Arc::default()), schedule)?;
        Some((finding, Some(schedule.clone())))
    });
    let (finding, schedule) =
        confirmed.unwrap_or_else(|| (best.map_or(finding, |(_, finding)| finding), None));
    Counterexample { finding, schedule }
}

fn edits(schedule: &Schedule) -> Vec<Schedule> {
    let mut edits = Vec::new();
    let mut edit = |change: &dyn Fn(&mut Schedule)| {
        let mut edited = schedule.clone();
        change(&mut edited);
        if edited != *schedule {
            edits.push(edited);
        }
    };
    edit(&|it| it.weak.clear());
    for at in 0..schedule.weak.len() {
        edit(&|it| _ = it.weak.remove(at));
    }
    for at in 0..schedule.runs.len() {
        let task = schedule.runs[at].task;
        edit(&|it| it.runs.truncate(at));
        edit(&|it| _ = it.runs.remove(at));
        edit(&|it| it.runs[at].until = Run::TO_THE_END);
        if at > 0 {
            edit(&|it| it.runs.swap(at - 1, at));
        }
        if let Some(gap) = (schedule.runs[at + 1..].iter()).position(|it| it.task == task) {
            edit(&|it| it.runs[at] = it.runs.remove(at + 1 + gap));
        }
    }
    for at in 0..schedule.choices.len() {
        edit(&|it| it.choices[at] = 0);
        edit(&|it| it.choices[at] += 1);
        edit(&|it| _ = it.choices.remove(at));
    }
    edits
}
