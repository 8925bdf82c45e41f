//! Changes to a scenario's code that maintainers make, other than a lock for a monitor.
//!
//! Each gives None where it does not apply. Whether it cures the hang is for a check to say.

use std::mem;
use std::ops::Range;

use super::reach::{Reach, release_of};
use crate::program::{
    Action, Block, Body, Expr, Kind, LONG_TIMEOUT, Method, Object, Program, Statement, Thread,
};

/// Short enough to be no stall.
const TIMEOUT: i32 = LONG_TIMEOUT as i32 / 10;

/// Calls `edit` on each block that the scenario wrote, and gives the program if that changed it.
fn rewritten(program: &Program, mut edit: impl FnMut(&mut Block)) -> Option<Program> {
    let mut changed = program.clone();
    for (position, body) in changed.bodies_mut().enumerate() {
        if !program.library.has_function(position) {
            let before = body.block.clone();
            body.block.edit(&mut edit);
            if body.block != before {
                declare_locals_first(body);
            }
        }
    }
    (changed != *program).then_some(changed)
}

/// Moving statements into or out of a block must not end the scope of a local.
fn declare_locals_first(body: &mut Body) {
    let used = Vec::from_iter(body.block.walk().filter_map(|it| it.action.sets()));
    let slots = (body.parameters..body.locals.len()).filter(|it| used.contains(it));
    let zeros = Block::from_iter(slots.map(|it| Action::Let(it, Expr::Number(0))));
    body.block.statements.splice(..0, zeros.statements);
}

fn is_on_one_of(program: &Program, action: &Action, monitors: &[String]) -> bool {
    matches!(action, Action::Synchronized(it, _) if monitors.contains(&program.objects[it].name))
}

fn may_park(statement: &Statement) -> bool {
    use Method::*;
    let Action::Invoke {
        method, arguments, ..
    } = &statement.action
    else {
        return false;
    };
    match method {
        TryLock | TryAcquire => !arguments.is_empty(),
        Lock | Await | ReadLock | WriteLock | Acquire | AwaitLatch | Get | Put | Take | Offer
        | Poll | Join | Sleep | SocketIo | FileIo | SystemIo | Select => true,
        _ => false,
    }
}

/// Splits each block on one of `monitors` in two, around the statements that may block.
pub(super) fn outside_monitors(program: &Program, monitors: &[String]) -> Option<Program> {
    let parks = Reach::new(program, may_park);
    // A lock that was taken there is given back there.
    let blocking = |statements: &[Statement]| -> Option<Range<usize>> {
        let ends = (0..statements.len())
            .filter(|&at| parks.holds(&statements[at]))
            .map(|at| {
                let release = release_of(&statements[at], &statements[at + 1..]);
                at..at + 1 + release.map_or(0, |it| it + 1)
            });
        ends.reduce(|all, next| all.start..all.end.max(next.end))
    };
    rewritten(program, |block| {
        for mut statement in mem::take(&mut block.statements) {
            let applies = is_on_one_of(program, &statement.action, monitors);
            let (Action::Synchronized(monitor, body), true) = (&mut statement.action, applies)
            else {
                block.statements.push(statement);
                continue;
            };
            let Some(moved) = blocking(&body.statements) else {
                block.statements.push(statement);
                continue;
            };
            let guarded = |statements: Vec<_>| {
                let (span, end) = (statement.span, body.end);
                let is_needed = !statements.is_empty();
                let action = Action::Synchronized(monitor.clone(), Block { statements, end });
                is_needed.then_some(Statement { span, action })
            };
            block
                .statements
                .extend(guarded(body.statements[..moved.start].to_vec()));
            block
                .statements
                .extend_from_slice(&body.statements[moved.clone()]);
            block
                .statements
                .extend(guarded(body.statements[moved.end..].to_vec()));
        }
    })
}

/// Gives each wait on one of these `lines` a short timeout. A thread that does not get a lock or a
/// permit skips what it guards.
pub(super) fn with_timeouts(program: &Program, lines: &[u32]) -> Option<Program> {
    let mut changed = program.clone();
    // Each body gets one more local, for whether the wait succeeded.
    for body in changed.bodies_mut() {
        let (slot, before) = (body.locals.len(), body.block.clone());
        body.block.edit(&mut |block| time_waits(block, lines, slot));
        if body.block != before {
            body.locals.push("inTime$".to_owned());
            declare_locals_first(body);
        }
    }
    let mut library = (0..program.functions.len()).filter(|&it| program.library.has_function(it));
    let keeps_library = library.all(|it| changed.functions[it] == program.functions[it]);
    (changed != *program && keeps_library).then_some(changed)
}

fn time_waits(block: &mut Block, lines: &[u32], slot: usize) {
    for at in (0..block.statements.len()).rev() {
        let (statement, later) = block.statements[at..]
            .split_first_mut()
            .expect("it is in range");
        let release = release_of(statement, later).map(|it| at + 1 + it);
        let (span, action) = (statement.span, &mut statement.action);
        let Action::Invoke {
            method,
            arguments,
            result,
            ..
        } = action
        else {
            continue;
        };
        let is_long = |time: &Expr| time.fixed(0) >= Some(LONG_TIMEOUT as i32);
        let (timed, guards) = match *method {
            _ if !lines.contains(&span.line) => continue,
            Method::Lock if release.is_some() => (Method::TryLock, release),
            Method::Acquire if release.is_some() => (Method::TryAcquire, release),
            Method::Put => (Method::Offer, None),
            Method::Take => (Method::Poll, None),
            it @ (Method::AwaitLatch | Method::Get) if arguments.is_empty() => (it, None),
            it if it.signature().receiver.is_some_and(|it| it != Kind::Int)
                && arguments.first().is_some_and(is_long) =>
            {
                (it, None)
            }
            _ => continue,
        };
        (*method, *arguments) = (timed, vec![Expr::Number(TIMEOUT)]);
        if let Some(last) = guards {
            *result = Some(slot);
            let statements = Vec::from_iter(block.statements.drain(at + 1..=last));
            let action = Action::If(
                Expr::local(slot),
                Block {
                    statements,
                    end: span,
                },
                None,
            );
            block.statements.insert(at + 1, Statement { span, action });
        }
    }
}

/// Makes platform threads of the virtual threads declared as `name`.
pub(super) fn on_platform(program: &Program, name: &str) -> Option<Program> {
    let position = program
        .threads
        .declarations()
        .iter()
        .position(|it| it.name == name)?;
    let mut changed = program.clone();
    let thread = changed.threads.specs_mut().nth(position)?;
    mem::replace(&mut thread.is_virtual, false).then_some(changed)
}

/// Has a platform thread initialise every class, before any other thread begins.
pub(super) fn with_classes_first(program: &Program) -> Option<Program> {
    let mut changed = program.clone();
    let ready = changed.objects.declare("classes$", None, Object::Future);
    for thread in changed.threads.specs_mut().filter(|it| !it.unstarted) {
        let waits = Block::from_iter([Action::on(&ready, Method::Get)]);
        thread.body.block.statements.splice(..0, waits.statements);
    }
    let uses = (0..program.classes.len()).map(Action::Init);
    let main = Block::from_iter(uses.chain([Action::on(&ready, Method::Complete)]));
    (changed.threads).declare("main$", None, Thread::of_platform(main));
    (!program.classes.is_empty()).then_some(changed)
}

/// Lets no more than `permits` of the `callers` into code that pins, at one time.
pub(super) fn with_semaphore(
    program: &Program,
    callers: &[String],
    permits: usize,
) -> Option<Program> {
    let pins = |action: &Action| {
        matches!(
            action,
            Action::Synchronized(..) | Action::Native(..) | Action::Init(_)
        )
    };
    let reach = Reach::new(program, |it: &Statement| pins(&it.action));
    let mut changed = program.clone();
    let (fair, permits) = (false, permits as i32);
    let gate = (changed.objects).declare("callers$", None, Object::Semaphore { fair, permits });
    let mut is_used = false;
    let declared = program.threads.declarations();
    for (thread, _) in changed
        .threads
        .specs_mut()
        .zip(declared)
        .filter(|it| callers.contains(&it.1.name))
    {
        let mut blocks = vec![&mut thread.body.block];
        while let Some(block) = blocks.pop() {
            for statement in block.statements.iter_mut().filter(|it| reach.holds(it)) {
                if !pins(&statement.action) && statement.action.blocks().next().is_some() {
                    blocks.extend(statement.action.blocks_mut());
                    continue;
                }
                let action = mem::replace(&mut statement.action, Action::Break);
                let mut guarded = Block::from_iter([Action::on(&gate, Method::Acquire), action]);
                guarded.statements[1].span = statement.span;
                statement.action = Action::Try(
                    guarded,
                    Block::from_iter([Action::on(&gate, Method::Release)]),
                );
                is_used = true;
            }
        }
        declare_locals_first(&mut thread.body);
    }
    is_used.then_some(changed)
}
