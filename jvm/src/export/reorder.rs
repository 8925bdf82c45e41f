//! Moves the steps of a trace to where a real scheduler is likelier to take them.
//!
//! It only guides the steering. A move that spoils the trace makes a failure harder to show, and
//! can never make one up.

use std::collections::HashMap;

use pinproof_report::{Action, CarrierEffect, Outcome, Step};

pub(super) fn for_a_jvm(trace: &[Step], parallelism: usize) -> Vec<&Step> {
    let mut steps = mount_early(trace, parallelism);
    queue_successors_first(&mut steps);
    if parallelism > 1 {
        barge_at_once(&mut steps);
    }
    steps
}

/// Whether the step at `position` takes what the one before it has released and woken a thread for.
pub(super) fn barges(steps: &[&Step], position: usize) -> bool {
    let is_awaited = || {
        steps[position..]
            .iter()
            .any(|it| it.action == Action::Retry)
    };
    position
        .checked_sub(1)
        .is_some_and(|before| overtakes(steps[before], steps[position]))
        && is_awaited()
}

fn overtakes(release: &Step, step: &Step) -> bool {
    let (Action::Unlock { object } | Action::Exit { object } | Action::Release { object }) =
        &release.action
    else {
        return false;
    };
    let (Action::Lock { object: taken }
    | Action::TryLock { object: taken, .. }
    | Action::Enter { object: taken }
    | Action::Acquire { object: taken }
    | Action::TryAcquire { object: taken, .. }) = &step.action
    else {
        return false;
    };
    taken == object && step.outcome == Some(Outcome::Succeeded) && step.thread != release.thread
}

/// A thread that a release wakes gets there within microseconds, so a newcomer that overtakes it
/// must be ready before the release, and take its step straight after.
fn barge_at_once(steps: &mut [&Step]) {
    for at in 0..steps.len() {
        let release = steps[at];
        let is_woken = |step: &Step| {
            step.action == Action::Retry
                && match &release.woke[..] {
                    // On JDK 21 the model does not say whom the exit from a monitor wakes.
                    [] => matches!(release.action, Action::Exit { .. }),
                    woke => woke.contains(&step.thread),
                }
        };
        let Some(retry) = steps[at..].iter().position(|it| is_woken(it)) else {
            continue;
        };
        let Some(barger) = steps[at..at + retry]
            .iter()
            .position(|it| overtakes(release, it))
        else {
            continue;
        };
        let window = &mut steps[at..=at + barger];
        let last = window[barger];
        window.sort_by_key(|it| match () {
            () if std::ptr::eq(*it, release) => 1,
            () if std::ptr::eq(*it, last) => 2,
            () if it.thread == last.thread => 0,
            () => 3,
        });
    }
}

/// A JVM leaves no carrier idle, so a thread that the trace wakes and leaves waiting would take
/// one. Whoever is to have that carrier must be on it already.
fn mount_early(trace: &[Step], parallelism: usize) -> Vec<&Step> {
    let mut carriers = HashMap::new();
    let mut steps: Vec<(&Step, Option<usize>)> = Vec::new();
    for step in trace.iter().filter(|it| it.action != Action::LoseFavour) {
        let mut position = steps.len();
        if let Action::Mount { carrier } = step.action {
            carriers.insert(&step.thread, carrier);
            // A spare is not there until the step that adds it.
            if carrier < parallelism {
                let is_needed = |&(earlier, on): &(&Step, _)| {
                    on == Some(carrier) || concerns(earlier, &step.thread)
                };
                position = steps.iter().rposition(is_needed).map_or(0, |it| it + 1);
            }
        }
        steps.insert(position, (step, carriers.get(&step.thread).copied()));
    }
    steps.into_iter().map(|(step, _)| step).collect()
}

fn concerns(step: &Step, thread: &pinproof_core::Name) -> bool {
    step.thread == *thread
        || step.woke.contains(thread)
        || step.notified.contains(thread)
        || matches!(&step.action, Action::Start { object } if object == thread)
}

/// The model lets an exit wake any contender, and JDK 25 wakes the one that came first. So those
/// that came before the successor come after it, if they need no carrier to be freed meanwhile.
fn queue_successors_first(steps: &mut [&Step]) {
    for exit in 0..steps.len() {
        let (Action::Exit { object }, [successor]) = (&steps[exit].action, &steps[exit].woke[..])
        else {
            continue;
        };
        let contends = |step: &Step| {
            step.outcome == Some(Outcome::Queued)
                && matches!(&step.action, Action::Enter { object: it } if it == object)
        };
        let last_step = steps[..exit].iter().rposition(|it| it.thread == *successor);
        let Some(mut arrival) = last_step.filter(|&at| contends(steps[at])) else {
            continue;
        };
        for earlier in (0..arrival).rev() {
            let rival = steps[earlier];
            if contends(rival)
                && rival.effect != Some(CarrierEffect::Unmounted)
                && !(steps[earlier + 1..exit].iter()).any(|it| concerns(it, &rival.thread))
            {
                steps[earlier..=arrival].rotate_left(1);
                arrival -= 1;
            }
        }
    }
}
