//! A counterexample as the turns that `Director.java` gives out.
//!
//! A turn is a thread's name and one of: a line, to pass the gate there, with `yes` after it if a
//! `maybe()` is true or a yield gives up its carrier; `queues`, to start without a carrier;
//! `runs`; `barges`, to pass its gate the moment that the turn before is over; `times-out`; `ends`.

use std::{collections::HashMap, mem};

use super::{library::hides_object, names::quoted, reorder};
use pinproof_models::program::{Kind, Program};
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
        let turns = finding.map(|it| turns(program, it));
        Self {
            turns: turns.unwrap_or_default(),
            rounds_for,
            expects_stall: finding.is_some_and(|it| it.verdict == Verdict::Stall),
        }
    }
}

/// What a step on an object means for the gates.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    /// It is the monitor or the end of a thread of the declaration at this position.
    Thread(usize),
    /// It has a gate only as the first step of a call.
    Call,
    /// The Java has nothing like it.
    Task,
}

/// The declarations of the model that the Java does not name.
fn parts(program: &Program) -> HashMap<&str, Part> {
    let threads = program.threads.declarations().iter().enumerate();
    let threads = threads.map(|(position, it)| (&*it.name, Part::Thread(position)));
    let library = &program.library;
    let with_tasks = library.calls.iter().filter(|it| it.task.is_some());
    let executors = Vec::from_iter(with_tasks.map(|it| &library.objects[it.object]));
    let objects = program.objects.declarations().iter().enumerate();
    let objects = objects.filter_map(|(position, declared)| {
        let part = match library.owner(position) {
            Some(it) if !executors.contains(&it) => Part::Call,
            _ if hides_object(program, position) => Part::Task,
            _ if declared.spec.kind() == Kind::Queue => Part::Call,
            _ => return None,
        };
        Some((&*declared.name, part))
    });
    threads.chain(objects).collect()
}

fn turns(program: &Program, finding: &Finding) -> Vec<String> {
    let parts = parts(program);
    let (mut joining, mut calling) = (HashMap::new(), HashMap::new());
    let mut turns = Vec::new();
    let trace = &finding.trace[..finding.trace.len().min(MOST_STEPS)];
    let steps = reorder::for_a_jvm(trace, program.pool().parallelism());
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
        let part = step
            .action
            .objects()
            .next()
            .and_then(|it| parts.get(it.family()).or(parts.get(&**it)));
        let what = match (&step.action, part) {
            (_, Some(Part::Task)) => continue,
            // A call begins where the thread comes from elsewhere, or takes its first step again.
            (action, Some(Part::Call)) => {
                let first = calling.entry(&step.thread).or_insert(None);
                let step_taken = (mem::discriminant(action), action.objects().next());
                if first.is_some_and(|(at, it)| at == line && it != step_taken) {
                    continue;
                }
                *first = Some((line, step_taken));
                line.to_string()
            }
            _ if reorder::barges(&steps, position) => "barges".to_owned(),
            (Action::Mount { .. } | Action::Retry | Action::Resume, _) => "runs".to_owned(),
            (Action::Timeout, _) => "times-out".to_owned(),
            (Action::End, _) => "ends".to_owned(),
            // The many steps of one `join`, of a platform thread or of an array, have one gate.
            (Action::Join { object } | Action::Enter { object }, Some(&Part::Thread(threads))) => {
                let join = (line, threads);
                if *object == step.thread || joining.insert(&step.thread, join) == Some(join) {
                    continue;
                }
                line.to_string()
            }
            (Action::Exit { .. } | Action::Wait { .. } | Action::Notify { .. }, Some(_))
            | (Action::Spin | Action::LoseFavour, _) => {
                continue;
            }
            (action, _) => {
                joining.remove(&step.thread);
                calling.remove(&step.thread);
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
