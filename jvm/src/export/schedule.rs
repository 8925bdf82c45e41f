//! A counterexample as the turns that `Director.java` gives out.
//!
//! A turn is a thread's name and one of: a line, to pass the gate there, with `yes` after it if a
//! `maybe()` is true or a yield gives up its carrier; `queues`, to start without a carrier;
//! `runs`; `barges`, to pass its gate the moment that the turn before is over; `times-out`; `ends`.

use std::collections::{HashMap, HashSet};

use super::{names::quoted, reorder};
use pinproof_models::Program;
use pinproof_report::{Action, CarrierEffect, Cause, Finding, Outcome, Verdict};

/// A string constant has at most 65,535 bytes in a class file, whose encoding can be half as long
/// again as UTF-8.
const MOST_BYTES: usize = 40_000;
/// More would not fit.
const MOST_STEPS: usize = 10_000;

/// How the JVM is to look for a failure.
pub(super) struct Plan {
    pub turns: Vec<String>,
    /// For how many milliseconds it runs the scenario again, while its threads end.
    pub rounds_for: u32,
    pub expects_stall: bool,
}

impl Plan {
    pub fn new(program: &Program, finding: Option<&Finding>) -> Self {
        let has_daemon = (program.threads.declarations().iter()).any(|it| it.spec.daemon);
        let has_service = (program.statements()).any(|it| {
            program
                .threads
                .iter()
                .any(|(_, id)| program.serves(&it.action, id))
        });
        let rounds_for = match finding {
            // A class is initialised once, and a daemon or a service loop would run on into the next round.
            _ if has_daemon || has_service || !program.classes.is_empty() => 0,
            None => 1_000,
            // The race is inside the JDK's scheduler, and takes many tries to hit.
            Some(it) if it.cause == Some(Cause::WakeUpLost) => 30_000,
            Some(_) => 3_000,
        };
        let turns = finding.map(|it| turns(it, program.pool().parallelism()));
        Self {
            turns: turns.unwrap_or_default(),
            rounds_for,
            expects_stall: finding.is_some_and(|it| it.verdict == Verdict::Stall),
        }
    }
}

fn turns(finding: &Finding, parallelism: usize) -> Vec<String> {
    let threads: HashSet<&str> = finding.threads.iter().map(|it| &*it.name).collect();
    let mut joining = HashMap::new();
    let mut turns = Vec::new();
    let trace = &finding.trace[..finding.trace.len().min(MOST_STEPS)];
    let steps = reorder::for_a_jvm(trace, parallelism);
    for (position, step) in steps.iter().enumerate() {
        // A spare carrier looks for work once, as it is added.
        if matches!(step.action, Action::FileIo | Action::SystemIo)
            && step.effect == Some(CarrierEffect::Spare)
        {
            let mounts = steps[position..]
                .iter()
                .find(|it| matches!(it.action, Action::Mount { .. }));
            turns.extend(mounts.map(|it| turn(&it.thread, "queues")));
        }
        let line = step.place.as_ref().map_or(0, |place| place.line);
        let what = match &step.action {
            _ if reorder::barges(&steps, position) => "barges".to_owned(),
            Action::Mount { .. } | Action::Retry | Action::Resume => "runs".to_owned(),
            Action::Timeout => "times-out".to_owned(),
            Action::End => "ends".to_owned(),
            // The many steps of one `join`, of a platform thread or of an array, have one gate.
            Action::Join { object } | Action::Enter { object } if threads.contains(&**object) => {
                let join = (line, object.family());
                if *object == step.thread || joining.insert(&step.thread, join) == Some(join) {
                    continue;
                }
                line.to_string()
            }
            Action::Exit { object }
            | Action::Wait { object, .. }
            | Action::Notify { object, .. }
                if threads.contains(&**object) =>
            {
                continue;
            }
            // So have those of a queue.
            Action::Unlock { object }
            | Action::Await { object, .. }
            | Action::Signal { object, .. }
                if object.is_part() =>
            {
                continue;
            }
            Action::Put { .. } | Action::Take { .. } | Action::Spin | Action::LoseFavour => {
                continue;
            }
            action => {
                joining.remove(&step.thread);
                let yes = match action {
                    Action::Maybe => step.outcome == Some(Outcome::Succeeded),
                    Action::Yield => step.effect == Some(CarrierEffect::Unmounted),
                    _ => false,
                };
                format!("{line}{}", if yes { " yes" } else { "" })
            }
        };
        turns.push(turn(&step.thread, &what));
    }
    let mut bytes = 0;
    turns.retain(|turn| {
        bytes += turn.len() + 1;
        bytes <= MOST_BYTES
    });
    turns
}

fn turn(thread: &pinproof_core::Name, what: &str) -> String {
    format!("{}{} {what}", quoted(thread.family()), thread.suffix())
}
