//! What else the reader of a `safe`, or of a failure, needs to know.

use pinproof_core::Name;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use indexmap::IndexMap;
use itertools::Itertools;
use pinproof_core::policy::{Blocking, Operation};

use super::checker::Checker;
use crate::Program;
use crate::machine::{Instruction, Machine, Move, Op, Pc, State};
use crate::report::{Action, Cause, Finding, Note, Outcome, PinReason, Profile, Step};

/// For a complete `checker` that found nothing, in the `exact` machine or in its outline.
pub(super) fn on_safe(program: &Program, exact: &Machine, checker: &Checker<'_>) -> Vec<Note> {
    let mut notes = pins(exact, checker);
    notes.extend(idle(program, checker));
    let lines = exact
        .bare_waits
        .iter()
        .map(|it| it.line)
        .dedup()
        .collect_vec();
    notes.extend((!lines.is_empty()).then_some(Note::BareWaits { lines }));
    notes
}

/// Where the search saw a thread blocked on its carrier, and each pause that keeps one.
fn pins(exact: &Machine, checker: &Checker<'_>) -> Vec<Note> {
    let space = checker.search.space;
    let blocked = checker.search.pinned_at().flat_map(|pc| space.alike(pc));
    let blocked = blocked.map(|(_, pc)| &space.machine.code[pc as usize]);
    let pauses = virtual_code(exact).map(|(_, at)| at);
    let pauses = pauses.filter(|at| matches!(at.op, Op::Sleep | Op::SocketIo | Op::BeginIo(_)));
    let mut lines = IndexMap::<PinReason, BTreeSet<u32>>::new();
    for at in blocked
        .chain(pauses)
        .filter(|at| at.blocking == Blocking::Pin)
    {
        lines.entry(at.pin).or_default().insert(at.span.line);
    }
    let by_line = lines
        .into_iter()
        .sorted_by_key(|(reason, lines)| (lines.first().copied(), *reason as u8));
    by_line
        .map(|(reason, lines)| Note::Pins {
            reason,
            lines: Vec::from_iter(lines),
        })
        .collect()
}

fn idle(program: &Program, checker: &Checker<'_>) -> impl Iterator<Item = Note> {
    let (space, mut notes) = (checker.search.space, BTreeMap::new());
    for (id, pc) in checker.idle.iter().flat_map(|&pc| space.alike(pc)) {
        let (declared, at) = (
            program.threads.locate(id).0,
            &space.machine.code[pc as usize],
        );
        notes
            .entry((declared.numbers.start, at.span.line))
            .or_insert_with(|| Note::Idle {
                thread: declared.name.clone(),
                line: at.span.line,
                wait: space.machine.wait(at),
            });
    }
    notes.into_values()
}

fn virtual_code(machine: &Machine) -> impl Iterator<Item = (Pc, &Instruction)> {
    let threads = machine.threads.iter().filter(|it| it.is_virtual);
    (threads.flat_map(|it| it.code.clone())).map(|pc| (pc as Pc, &machine.code[pc]))
}

/// The first timed park that unmounts and that an untimed one can follow, if `profile` has the defect.
pub(super) fn lost_unpark(machine: &Machine, profile: Profile) -> Option<Note> {
    let update = profile.jdk()?.lost_unpark_mended_in?.to_owned();
    let parks = |at: &Instruction| at.op.operation() == Some(Operation::Park);
    let is_untimed = |at: &Instruction| {
        parks(at) && !at.op.is_timed() && !matches!(at.op, Op::Sleep | Op::Yield)
    };
    let is_timed =
        |at: &Instruction| parks(at) && at.op.is_timed() && at.blocking == Blocking::Unmount;
    let timed = virtual_code(machine).filter(|(_, at)| is_timed(at));
    let mut first_of_each = timed.unique_by(|(pc, at)| (machine.thread_at(*pc), at.span));
    let (_, at) = first_of_each.find(|&(pc, _)| machine.after(pc).any(is_untimed))?;
    let line = at.span.line;
    Some(Note::LostUnpark { line, update })
}

/// For the `finding` that `schedule` leads to, in the state `end`.
pub(super) fn on_failure(
    machine: &Machine,
    schedule: &[Move],
    end: &State,
    finding: &Finding,
) -> Vec<Note> {
    let no_daemon =
        || no_daemon(machine, end).filter(|_| finding.cause == Some(Cause::NeverSignalled));
    let notes = [
        lost_update(machine, &finding.trace),
        early_timeout(machine, schedule),
        no_daemon(),
    ];
    notes.into_iter().flatten().collect()
}

fn lost_update(machine: &Machine, trace: &[Step]) -> Option<Note> {
    // For each thread and int: who has written it since that thread last read it.
    let mut overtaken = HashMap::<(&Name, &Name), Option<&Name>>::new();
    for step in trace {
        let object = match &step.action {
            Action::Read { reads } => {
                let read = reads.iter().map(|it| (&step.thread, &it.object));
                let is_compound = machine.compound_lines.contains(&step.place.as_ref()?.line);
                overtaken.extend(read.filter(|_| is_compound).map(|key| (key, None)));
                continue;
            }
            Action::CompareAndSet { .. } if step.outcome != Some(Outcome::Succeeded) => continue,
            Action::Write { object }
            | Action::Add { object, .. }
            | Action::CompareAndSet { object, .. } => object,
            _ => continue,
        };
        let line = step.place.as_ref()?.line;
        if let (Some(Some(other)), Action::Write { .. }) =
            (overtaken.remove(&(&step.thread, object)), &step.action)
            && machine.compound_lines.contains(&line)
        {
            let (object, other) = (object.clone(), other.clone());
            return Some(Note::LostUpdate {
                line,
                object,
                other,
            });
        }
        let readers = overtaken
            .iter_mut()
            .filter(|((_, read), _)| *read == object);
        readers.for_each(|(_, by)| *by = Some(&step.thread));
    }
    None
}

fn early_timeout(machine: &Machine, schedule: &[Move]) -> Option<Note> {
    let mut state = machine.initial();
    for &step in schedule {
        if machine.expires(&state, step.thread, step.kind) && machine.is_busy(&state) {
            let line = machine.at(&state.threads[step.thread]).span.line;
            return Some(Note::EarlyTimeout { line });
        }
        machine.step(&mut state, step).ok()?;
    }
    None
}

/// A thread that would be idle if it were a daemon, and can never end.
fn no_daemon(machine: &Machine, end: &State) -> Option<Note> {
    let mut threads = machine.threads.iter().zip(&end.threads).enumerate();
    let (_, (code, _)) = threads.find(|&(id, (code, thread))| {
        let meets = |op: Op| machine.after(thread.pc).any(|at| at.op == op);
        !code.daemon && machine.waits_for_work(end, id) && meets(Op::Round) && !meets(Op::End)
    })?;
    let thread = code.name.clone();
    Some(Note::NoDaemon { thread })
}
