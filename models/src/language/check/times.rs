//! Refuses a time that is too short, also when it depends on `id`.

use super::{Checked, out_of_range};
use crate::language::Problem;
use crate::language::source::{Source, Span};
use crate::program::{Action, Attempt, Block, Condition, Millis, Program};

/// Threads past this index meet a bad time as they would in Java: when they reach it.
const IDS_CHECKED: usize = 256;

pub(super) fn refuse_short(value: i32, millis: &Millis, span: Span) -> Checked<()> {
    let allowed = millis.least as i32..=i32::MAX;
    out_of_range(value.into(), "a time in milliseconds", allowed)
        .map_or(Ok(()), |message| Err(Problem::new(span, message)))
}

pub(super) fn check(program: &Program, source: &Source) -> Checked<()> {
    let threads = program.threads.declarations();
    let most = threads.iter().map(|thread| thread.numbers.len()).max();
    for id in 0..most.unwrap_or(0).min(IDS_CHECKED) {
        let mut walk = Walk {
            program,
            source,
            id,
            seen: vec![false; program.functions.len() + program.classes.len()],
            pending: (threads.iter().filter(|thread| id < thread.numbers.len()))
                .map(|thread| &thread.spec.body)
                .collect(),
        };
        while let Some(block) = walk.pending.pop() {
            walk.block(block)?;
        }
    }
    Ok(())
}

/// A visit to each block that the threads with one `id` can reach.
struct Walk<'a> {
    program: &'a Program,
    source: &'a Source,
    id: usize,
    seen: Vec<bool>,
    pending: Vec<&'a Block>,
}

impl<'a> Walk<'a> {
    fn block(&mut self, block: &'a Block) -> Checked<()> {
        let program = self.program;
        for statement in &block.statements {
            if let Some(millis) = time_of(&statement.action)
                && let Ok(value) = millis.value.evaluate_fixed(self.id)
            {
                refuse_short(value, millis, self.source.span_of_line(statement.line))
                    .map_err(|problem| problem.help(format!("that is when `id` is {}", self.id)))?;
            }
            match &statement.action {
                Action::If(Condition::Value(test), then, otherwise) if !test.reads_ints() => {
                    match test.evaluate_fixed(self.id) {
                        Ok(0) => self.pending.extend(otherwise),
                        _ => self.pending.push(then),
                    }
                }
                &Action::Call(function) => self.enter(function, &program.functions[function].body),
                &Action::Init(class) => {
                    self.enter(
                        program.functions.len() + class,
                        &program.classes[class].body,
                    );
                }
                action => self.pending.extend(action.blocks()),
            }
        }
        Ok(())
    }

    fn enter(&mut self, routine: usize, body: &'a Block) {
        if !std::mem::replace(&mut self.seen[routine], true) {
            self.pending.push(body);
        }
    }
}

fn time_of(action: &Action) -> Option<&Millis> {
    match action {
        Action::Wait(_, time) | Action::Await(_, time) | Action::Sleep(time) => time.as_ref(),
        Action::If(Condition::Attempt { attempt, .. }, ..)
        | Action::While(Condition::Attempt { attempt, .. }, _) => match attempt {
            Attempt::TryLock(_, time)
            | Attempt::TryAcquire(_, time)
            | Attempt::Offer(_, time)
            | Attempt::Poll(_, time) => time.as_ref(),
            Attempt::AwaitLatch(_, time) => Some(time),
            Attempt::CompareAndSet(..) | Attempt::Maybe => None,
        },
        _ => None,
    }
}
