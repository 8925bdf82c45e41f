//! Rewrites monitors as `ReentrantLock`s, as a Java programmer would with `try` and `finally`.

use std::collections::HashMap;
use std::mem;

use crate::program::{
    Action, Block, Expr, Method, Object, Program, Ref, Slot, Statement, Variable,
};

/// `program` with a lock and a condition in place of each monitor declared as one of `names`.
///
/// None if a `wait` on one has a timeout for some threads only, which `await` cannot say.
pub fn with_locks(program: &Program, names: &[String]) -> Option<Program> {
    let (mut changed, mut stand_ins) = (program.clone(), HashMap::new());
    for (position, monitor) in program.objects.declarations().iter().enumerate() {
        if names.contains(&monitor.name) {
            let (size, name) = (
                monitor.is_array.then_some(monitor.numbers.len()),
                &monitor.name,
            );
            let first = changed.objects.len();
            let lock = (changed.objects).declare(
                &format!("{name}$lock"),
                size,
                Object::Lock { fair: false },
            );
            let condition = Object::Condition { lock: first };
            let condition = changed
                .objects
                .declare(&format!("{name}$condition"), size, condition);
            stand_ins.insert(position, (lock.declaration, condition.declaration));
        }
    }
    let ids = program
        .threads
        .declarations()
        .iter()
        .map(|it| it.numbers.len());
    let ids = ids.max().unwrap_or(0);
    let mut is_possible = true;
    for body in changed.bodies_mut() {
        let mut rewriter = Rewriter {
            stand_ins: &stand_ins,
            ids,
            locals: &mut body.locals,
        };
        body.block
            .edit(&mut |block| is_possible &= rewriter.block(block).is_some());
    }
    is_possible.then_some(changed)
}

struct Rewriter<'a> {
    /// The declarations of the lock and the condition for each monitor's.
    stand_ins: &'a HashMap<usize, (usize, usize)>,
    /// Every thread's `id` is below this.
    ids: usize,
    locals: &'a mut Vec<String>,
}

impl Rewriter<'_> {
    fn block(&mut self, block: &mut Block) -> Option<()> {
        for Statement { span, mut action } in mem::take(&mut block.statements) {
            let mut emit = |action| block.statements.push(Statement { span, action });
            let stand_ins = action
                .target()
                .and_then(|it| self.stand_ins.get(&it.declaration));
            match (&mut action, stand_ins) {
                (Action::Synchronized(monitor, body), Some(&(declaration, _))) => {
                    let mut lock = Ref {
                        declaration,
                        ..monitor.clone()
                    };
                    // The body may change the locals of an index.
                    let has_locals =
                        |it: &&mut Box<Expr>| it.variables().any(|it| *it != Variable::Id);
                    if let Some(index) = lock.index.as_mut().filter(has_locals) {
                        let slot = self.new_local();
                        emit(Action::Let(slot, mem::replace(index, Expr::local(slot))));
                    }
                    emit(Action::on(&lock, Method::Lock));
                    let (span, action) = (body.end, Action::on(&lock, Method::Unlock));
                    let finally = Block {
                        statements: vec![Statement { span, action }],
                        end: span,
                    };
                    emit(Action::Try(mem::take(body), finally));
                    continue;
                }
                (
                    Action::Invoke {
                        method,
                        receiver: Some(receiver),
                        arguments,
                        ..
                    },
                    Some(&(_, condition)),
                ) if let Some(on_condition) = on_condition(*method) => {
                    (*method, receiver.declaration) = (on_condition, condition);
                    if arguments
                        .first()
                        .map_or(Some(false), |time| self.is_zero(time))?
                    {
                        arguments.clear();
                    }
                }
                _ => {}
            }
            emit(action);
        }
        Some(())
    }

    fn new_local(&mut self) -> Slot {
        self.locals.push(format!("index${}", self.locals.len()));
        self.locals.len() - 1
    }

    /// Whether a `wait` for `time` has no timeout, if that is the same for every thread.
    fn is_zero(&self, time: &Expr) -> Option<bool> {
        let mut answers = (0..self.ids).map(|id| time.fixed(id) == Some(0));
        let first = answers.next().unwrap_or(false);
        answers.all(|it| it == first).then_some(first)
    }
}

fn on_condition(method: Method) -> Option<Method> {
    match method {
        Method::Wait => Some(Method::Await),
        Method::Notify => Some(Method::Signal),
        Method::NotifyAll => Some(Method::SignalAll),
        _ => None,
    }
}
