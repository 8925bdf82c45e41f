//! Moves the steps of a trace to where a real scheduler is likelier to take them.
//!
//! It only guides the steering. A move that spoils the trace makes a failure harder to show, and
//! can never make one up.

use std::collections::HashMap;

use pinproof_report::{Action, CarrierEffect, Outcome, Step};

pub(super) fn for_a_jvm(trace: &[Step], parallelism: usize) -> Vec<&Step> {
    let mut steps = mount_early(trace, parallelism);
    queue_successors_first(&mut steps);
    steps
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

fn concerns(step: &Step, thread: &String) -> bool {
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
