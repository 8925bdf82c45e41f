//! Rewrites monitors as `ReentrantLock`s, as a Java programmer would with `try` and `finally`.

use std::{mem, ops::Range};

use crate::program::{Action, Block, Lock, Millis, Program, Ref, Statement};

/// `program` with a lock and a condition in place of each monitor declared as one of `names`.
///
/// None if a `wait` on one has a timeout for some threads only, which `await` cannot say.
pub fn with_locks(program: &Program, names: &[String]) -> Option<Program> {
    let mut changed = program.clone();
    let monitors = program
        .monitors
        .declarations()
        .iter()
        .filter(|it| names.contains(&it.name));
    let replacements = monitors.map(|monitor| {
        let size = monitor.is_array.then_some(monitor.numbers.len());
        let locks = changed
            .locks
            .declare(&monitor.name, monitor.line, size, Lock { fair: false });
        let first = changed.conditions.len();
        for lock in locks.clone() {
            let name = format!("{}.condition", changed.locks.name(lock));
            changed.conditions.declare(&name, monitor.line, None, lock);
        }
        let conditions = first..changed.conditions.len();
        Replacement {
            monitors: monitor.numbers.clone(),
            locks,
            conditions,
        }
    });
    let ids = program
        .threads
        .declarations()
        .iter()
        .map(|it| it.numbers.len());
    let rewriter = Rewriter {
        replacements: replacements.collect(),
        ids: ids.max().unwrap_or(0),
    };

    let routines = changed
        .functions
        .iter_mut()
        .chain(&mut changed.classes)
        .map(|it| &mut it.body);
    for body in routines.chain(changed.threads.specs_mut().map(|it| &mut it.body)) {
        rewriter.block(body, &Held::default())?;
    }
    Some(changed)
}

struct Replacement {
    monitors: Range<usize>,
    locks: Range<usize>,
    conditions: Range<usize>,
}

struct Rewriter {
    replacements: Vec<Replacement>,
    /// Every thread's `id` is below this.
    ids: usize,
}

/// The new locks that are held at some point of a body, outermost first.
#[derive(Clone, Default)]
struct Held {
    locks: Vec<Ref>,
    /// How many of them were taken outside the innermost loop.
    outside_loop: usize,
}

impl Rewriter {
    /// The lock and the condition that stand in for `monitor`, if it is replaced.
    fn stand_ins(&self, monitor: &Ref) -> Option<(Ref, Ref)> {
        let found = self
            .replacements
            .iter()
            .find(|it| it.monitors == monitor.numbers)?;
        let element = |numbers: &Range<usize>| Ref {
            numbers: numbers.clone(),
            index: monitor.index.clone(),
        };
        Some((element(&found.locks), element(&found.conditions)))
    }

    fn block(&self, block: &mut Block, held: &Held) -> Option<()> {
        for Statement { line, text, action } in mem::take(&mut block.statements) {
            let statement = |action| Statement {
                line,
                text: text.clone(),
                action,
            };
            let unlocks = |locks: &[Ref]| {
                locks
                    .iter()
                    .rev()
                    .map(|lock| statement(Action::Unlock(lock.clone())))
                    .collect::<Vec<_>>()
            };
            match action {
                Action::Synchronized(monitor, mut body)
                    if let Some((lock, _)) = self.stand_ins(&monitor) =>
                {
                    let mut inside = held.clone();
                    inside.locks.push(lock.clone());
                    self.block(&mut body, &inside)?;
                    block.statements.push(statement(Action::Lock(lock.clone())));
                    block.statements.extend(body.statements);
                    block.statements.extend(unlocks(&[lock]));
                }
                Action::Break | Action::Return => {
                    let kept = if action == Action::Break {
                        held.outside_loop
                    } else {
                        0
                    };
                    block.statements.extend(unlocks(&held.locks[kept..]));
                    block.statements.push(statement(action));
                }
                action => block.statements.push(statement(self.action(action, held)?)),
            }
        }
        Some(())
    }

    fn action(&self, mut action: Action, held: &Held) -> Option<Action> {
        let condition = |monitor: &Ref| self.stand_ins(monitor).map(|(_, condition)| condition);
        match &mut action {
            Action::Wait(monitor, time) if let Some(condition) = condition(monitor) => {
                let time = match time.take() {
                    Some(time) => self.timeout(time)?,
                    None => None,
                };
                return Some(Action::Await(condition, time));
            }
            Action::Notify(monitor) if let Some(it) = condition(monitor) => {
                return Some(Action::Signal(it));
            }
            Action::NotifyAll(monitor) if let Some(it) = condition(monitor) => {
                return Some(Action::SignalAll(it));
            }
            Action::While(_, body) | Action::Repeat(_, body) => {
                self.block(
                    body,
                    &Held {
                        outside_loop: held.locks.len(),
                        ..held.clone()
                    },
                )?;
            }
            Action::Synchronized(_, body) | Action::Native(body) => self.block(body, held)?,
            Action::If(_, then, otherwise) => {
                for body in [then].into_iter().chain(otherwise) {
                    self.block(body, held)?;
                }
            }
            _ => {}
        }
        Some(action)
    }

    /// The time for `await`, where `wait(0)` has none.
    fn timeout(&self, time: Millis) -> Option<Option<Millis>> {
        match (0..self.ids)
            .filter(|&id| time.resolve(id) == Ok(0))
            .count()
        {
            0 => Some(Some(time)),
            untimed if untimed == self.ids => Some(None),
            _ => None,
        }
    }
}
