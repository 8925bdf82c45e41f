//! A counterexample as the turns that `Director.java` gives out.
//!
//! A turn is a thread's name and one of: a line, to pass the gate there, with `yes` after it if a
//! `maybe()` is true or a yield gives up its carrier; `runs`; `times-out`; `ends`.

use std::collections::{HashMap, HashSet};

use super::{names::quoted, reorder};
use pinproof_models::Program;
use pinproof_report::{Action, CarrierEffect, Cause, Finding, Outcome};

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
}

impl Plan {
    pub fn new(program: &Program, finding: Option<&Finding>) -> Self {
        let has_daemon = (program.threads.declarations().iter()).any(|it| it.spec.daemon);
        let rounds_for = match finding {
            // A class is initialised once, and a daemon would run on into the next round.
            _ if has_daemon || !program.classes.is_empty() => 0,
            None => 1_000,
            // The race is inside the JDK's scheduler, and takes many tries to hit.
            Some(it) if it.cause == Some(Cause::WakeUpLost) => 30_000,
            Some(_) => 3_000,
        };
        let turns = finding.map(|it| turns(it, program.pool().parallelism()));
        Self {
            turns: turns.unwrap_or_default(),
            rounds_for,
        }
    }
}

fn turns(finding: &Finding, parallelism: usize) -> Vec<String> {
    let threads: HashSet<&str> = finding.threads.iter().map(|it| &*it.name).collect();
    let mut joining = HashMap::new();
    let mut turns = Vec::new();
    let trace = &finding.trace[..finding.trace.len().min(MOST_STEPS)];
    for step in reorder::for_a_jvm(trace, parallelism) {
        let line = step.place.as_ref().map_or(0, |place| place.line);
        let what = match &step.action {
            Action::Mount { .. } | Action::Retry | Action::Resume => "runs".to_owned(),
            Action::Timeout => "times-out".to_owned(),
            Action::End => "ends".to_owned(),
            // The many steps of one `join`, of a platform thread or of an array, have one gate.
            Action::Join { object } | Action::Enter { object } if threads.contains(&**object) => {
                let join = (line, split_index(object).0);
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
            // So have those of a queue, whose parts have a dot in their names.
            Action::Unlock { object }
            | Action::Await { object, .. }
            | Action::Signal { object, .. }
                if object.contains('.') =>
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
        let (name, index) = split_index(&step.thread);
        turns.push(format!("{}{index} {what}", quoted(name)));
    }
    let mut bytes = 0;
    turns.retain(|turn| {
        bytes += turn.len() + 1;
        bytes <= MOST_BYTES
    });
    turns
}

fn split_index(name: &str) -> (&str, &str) {
    name.split_at(name.find('[').unwrap_or(name.len()))
}
