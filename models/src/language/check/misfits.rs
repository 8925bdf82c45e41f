//! Tasks that the arrays of threads cannot stand for.

use itertools::Itertools;

use super::counter::Counter;
use super::{Checked, Checker};
use crate::language::Problem;
use crate::program::{Action, Block, Expr, Method, Statement, Variable};

/// Refuses a task that would act otherwise on the thread that it gets than on one of its own.
pub(super) fn refuse_misfits(second: &Checker) -> Checked<()> {
    let program = &second.program;
    let routines = Vec::from_iter(program.functions.iter().chain(&program.classes));
    let mut counter = Counter::new(program);
    for (position, site) in second.sites.iter().enumerate() {
        let (layout, span) = (second.sizes.layout(position), second.source.find(site.span));
        let problem = |message| Problem::new(span.expect("a site is written"), message);
        let calls = counter.calls(
            &program.threads.declarations()[site.task.threads]
                .spec
                .body
                .block,
        );
        for routine in calls.into_keys().sorted() {
            let (name, block) = (&routines[routine].name, &routines[routine].body.block);
            if !layout.is_by_id && uses_id(block) {
                let message =
                    format!("this task calls `{name}`, in which `id` would not be its starter's");
                return Err(problem(message).help("pass `id` to it as an argument"));
            }
            if layout.reuse.is_some()
                && !program.library.has_function(routine)
                && site.task.begin != Some(routine)
                && may_keep_a_lock(block)
            {
                let message = "this task may end holding a lock, and there is no telling how often it is started";
                return Err(problem(message.to_owned())
                    .help("unlock in a `finally`, or start it in a `repeat`"));
            }
        }
    }
    Ok(())
}

fn uses_id(block: &Block) -> bool {
    (block.walk()).any(|it| it.action.variables().any(|it| *it == Variable::Id))
}

/// Whether a lock is taken in `block` that is not plainly given back there.
fn may_keep_a_lock(block: &Block) -> bool {
    block
        .statements
        .iter()
        .enumerate()
        .any(|(position, Statement { action, .. })| {
            let later = &block.statements[position + 1..];
            let keeps = match action {
                Action::Invoke {
                    method,
                    receiver: Some(lock),
                    result,
                    ..
                } if let Some(undoing) = method.undone_by().filter(|&it| it != Method::Release) => {
                    let guarded = match (result, later.first().map(|it| &it.action)) {
                        (Some(slot), Some(Action::If(test, then, _)))
                            if *test == Expr::local(*slot) =>
                        {
                            &then.statements
                        }
                        _ => later,
                    };
                    !surely_runs(&Action::on(lock, undoing), guarded)
                }
                _ => false,
            };
            keeps || action.blocks().any(may_keep_a_lock)
        })
}

/// Whether `wanted` comes in `statements`, or in a `finally` among them, before any jump.
fn surely_runs(wanted: &Action, statements: &[Statement]) -> bool {
    let jumps = |it: &Action| matches!(it, Action::Return(_) | Action::Break | Action::Continue);
    for Statement { action, .. } in statements {
        if action == wanted
            || matches!(action, Action::Try(_, last) if surely_runs(wanted, &last.statements))
        {
            return true;
        }
        let mut inner = action.blocks().flat_map(Block::walk);
        if jumps(action) || inner.any(|it| matches!(it.action, Action::Return(_))) {
            return false;
        }
        let is_loop = matches!(action, Action::While(..) | Action::Repeat(..));
        if !is_loop
            && action
                .blocks()
                .flat_map(Block::walk)
                .any(|it| jumps(&it.action))
        {
            return false;
        }
    }
    false
}
