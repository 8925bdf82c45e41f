//! `startVirtual { }` and `startPlatform { }`.
//!
//! Every engine needs its threads declared. So each place that starts one gets an array of threads,
//! and a task is an index into it. Captured values reach the thread through arrays of ints.

use super::methods::Use;
use super::sizes::{Layout, Reuse};
use super::statements::Lowering;
use super::{Checked, many};
use crate::language::Problem;
use crate::language::syntax::{self, Braces, Call, ExprKind, STARTS, StatementKind};
use crate::program::{
    self, Action, BinaryOp, Block, Body, Expr, Kind, Method, Object, Ref, Statement, Takes, Task,
    Thread, Variable,
};

/// One place that starts threads.
pub(super) struct Site {
    pub span: program::Span,
    pub task: Task,
    /// Whoever starts one waits for it at once.
    pub is_awaited: bool,
    /// Some thread waits for one with `Thread.join`.
    pub is_joined: bool,
    /// Its threads, if `join` on a task is `Thread.join`. On an executor's it is `Future.get`.
    joined: Option<Ref>,
    ending: Ending,
    /// Which threads are taken, unless each caller has its own.
    taken: Option<Ref>,
}

/// The arrays through which a site's tasks tell their end: futures, or as [`Reuse`] says.
#[derive(Clone)]
enum Ending {
    Future(Ref),
    Permit(Ref),
    Lock { running: Ref, accepted: Ref },
    Notify { monitor: Ref, ended: Ref },
}

const NO_PERMITS: Object = Object::Semaphore {
    fair: false,
    permits: 0,
};

/// In a type, this call ends a task before its thread.
const END_TASK: &str = "endTask";

/// Writes the statements of a site, all at its place.
struct Writer(program::Span);

impl Writer {
    fn block(&self, actions: impl IntoIterator<Item = Action>) -> Block {
        let span = self.0;
        let statements = actions.into_iter().map(|action| Statement { span, action });
        Block {
            statements: statements.collect(),
            end: span,
        }
    }

    fn body(&self, parameters: usize, locals: usize, actions: Vec<Action>) -> Body {
        Body {
            locals: Vec::from_iter((0..locals).map(|it| format!("v${it}"))),
            parameters,
            block: self.block(actions),
        }
    }

    /// Returns the first index at which it can set `taken`.
    fn claim(&self, taken: &Ref) -> Body {
        let (index, is_mine) = (0, 1);
        let lap = [
            Action::Invoke {
                method: Method::CompareAndSet,
                receiver: Some(taken.at(Expr::local(index))),
                arguments: vec![Expr::Number(0), Expr::Number(1)],
                result: Some(is_mine),
            },
            Action::If(
                Expr::local(is_mine),
                self.block([Action::Return(Some(Expr::local(index)))]),
                None,
            ),
        ];
        let next = Action::Let(
            index,
            Expr::local(index).with(BinaryOp::Add, Expr::Number(1)),
        );
        let search = Action::While(Expr::Number(1), self.block(lap.into_iter().chain([next])));
        self.body(0, 2, vec![Action::Let(index, Expr::Number(0)), search])
    }
}

/// What the task at `index` does before and after its block, and what its starter does to await it.
impl Ending {
    fn begin(&self, index: &Expr) -> Option<Vec<Action>> {
        let Self::Lock { running, accepted } = self else {
            return None;
        };
        Some(vec![
            on(running, index, Method::Lock),
            on(accepted, index, Method::Release),
        ])
    }

    fn finish(&self, index: &Expr, write: &Writer) -> Action {
        match self {
            Self::Future(done) => on(done, index, Method::Complete),
            Self::Permit(done) => on(done, index, Method::Release),
            Self::Lock { running, .. } => on(running, index, Method::Unlock),
            Self::Notify { monitor, ended } => {
                let tell = [
                    set(ended.at(index.clone()), Expr::Number(1)),
                    on(monitor, index, Method::NotifyAll),
                ];
                Action::Synchronized(monitor.at(index.clone()), write.block(tell))
            }
        }
    }

    fn wait(&self, index: &Expr, write: &Writer) -> Vec<Action> {
        match self {
            Self::Future(done) => vec![on(done, index, Method::Get)],
            Self::Permit(done) => vec![on(done, index, Method::Acquire)],
            Self::Lock { running, accepted } => vec![
                on(accepted, index, Method::Acquire),
                on(running, index, Method::Lock),
                on(running, index, Method::Unlock),
            ],
            Self::Notify { monitor, ended } => {
                let (ended, pause) = (ended.at(index.clone()), on(monitor, index, Method::Wait));
                let wait = [
                    Action::While(Expr::int(ended.clone()).negated(), write.block([pause])),
                    set(ended, Expr::Number(0)),
                ];
                vec![Action::Synchronized(
                    monitor.at(index.clone()),
                    write.block(wait),
                )]
            }
        }
    }
}

fn on(array: &Ref, index: &Expr, method: Method) -> Action {
    Action::on(&array.at(index.clone()), method)
}

fn set(int: Ref, value: Expr) -> Action {
    Action::Assign {
        int,
        value,
        compound: false,
    }
}

fn call(function: usize, arguments: impl IntoIterator<Item = Expr>) -> Action {
    Action::Call {
        function,
        arguments: arguments.into_iter().collect(),
        result: None,
    }
}

impl Lowering<'_, '_> {
    /// The position of the site of the task that `value` is.
    pub fn task_in(&self, value: &Expr) -> Option<usize> {
        match value {
            Expr::Variable(Variable::Local(slot)) => self.tasks.get(slot).copied(),
            _ => None,
        }
    }

    /// The value of a `return`. A method of a type may give a task.
    pub fn returned(&mut self, value: &syntax::Expr) -> Checked<Expr> {
        let lowered = match &value.kind {
            ExprKind::Call(call)
                if self.surroundings.used == Use::Awaited && call.block.is_some() =>
            {
                self.call(call, Use::Awaited)?
                    .ok_or_else(|| Problem::new(call.name, "this call gives no value"))?
            }
            _ => self.private_value(value)?,
        };
        if let Some(site) = self.task_in(&lowered)
            && (self.checker.names.inside.is_none() || self.returned_task.replace(site).is_some())
        {
            let problem = Problem::new(value.span, "this method cannot return a task");
            return Err(problem.help("only a method of a type can, and in one place"));
        }
        Ok(lowered)
    }

    /// The task itself, and what its thread does after it.
    fn split_task(&self, (whole, block): &Braces) -> (Braces, Option<Braces>) {
        let is_end = |it: &syntax::Statement| {
            matches!(&it.kind, StatementKind::Call(call) if self.text(call.name) == END_TASK
                && call.receiver.is_none()
                && call.arguments.is_empty()
                && call.block.is_none())
        };
        let end = (self.checker.names.inside).and(block.statements.iter().position(is_end));
        let part = |statements: &[syntax::Statement]| {
            let (statements, close) = (statements.to_vec(), block.close);
            (*whole, syntax::Block { statements, close })
        };
        (
            part(&block.statements[..end.unwrap_or(block.statements.len())]),
            end.map(|at| part(&block.statements[at + 1..])),
        )
    }

    /// Emits the start of a thread that runs `block`, and gives its index.
    pub fn start(&mut self, start: &Call, block: &Braces, used: Use) -> Checked<Expr> {
        let owner = self
            .checker
            .names
            .inside
            .map(|it| &self.checker.instances[it].name);
        let stem = owner.map_or("started.task".to_owned(), |it| format!("{it}.task"));
        let name = self.checker.fresh_name(stem);
        let (task, after) = self.split_task(block);
        let closure = self.closure(format!("{name}.block"), &task)?;
        // Both parts have the text of the whole, so they capture the same values.
        let after = after.map(|it| self.closure(format!("{name}.after"), &it));
        let after = after.transpose()?;
        let (checker, write) = (&mut *self.checker, Writer(self.span));
        let Layout {
            size,
            is_many,
            is_by_id,
            reuse,
        } = checker.sizes.layout(checker.sites.len());
        let is_reused = reuse.is_some();
        checker.count(Kind::Thread, Some(size), start.name)?;
        let objects = &mut checker.program.objects;
        let first = objects.declarations().len();
        let mut part = |part: &str, spec| {
            many::declare(
                objects,
                &format!("{name}.{part}"),
                Some(size),
                is_many,
                spec,
            )
        };
        let values =
            (0..closure.captured.len()).map(|it| part(&format!("value{it}"), Object::Int(0)));
        let values = Vec::from_iter(values);
        let begun = is_reused.then(|| part("begun", NO_PERMITS));
        let taken = (!is_by_id).then(|| part("taken", Object::Int(0)));
        let ending = match reuse {
            None => Ending::Future(part("done", Object::Future)),
            Some(Reuse::Permit) => Ending::Permit(part("done", NO_PERMITS)),
            Some(Reuse::Lock) => Ending::Lock {
                running: part("running", Object::Lock { fair: false }),
                accepted: part("accepted", NO_PERMITS),
            },
            Some(Reuse::Notify) => Ending::Notify {
                monitor: part("monitor", Object::Monitor),
                ended: part("ended", Object::Int(0)),
            },
        };

        let own_index = || write.body(0, 0, vec![Action::Return(Some(Expr::ID))]);
        let claim = taken.as_ref().map_or_else(own_index, |it| write.claim(it));
        let claim = checker.add_function(format!("{name}.claim"), claim);
        let begin = ending.begin(&Expr::local(0)).map(|it| write.body(1, 1, it));
        let begin = begin.map(|it| checker.add_function(format!("{name}.begin"), it));
        let finish = write.body(1, 1, vec![ending.finish(&Expr::local(0), &write)]);
        let finish = checker.add_function(format!("{name}.finish"), finish);

        let mut run = Vec::from_iter(
            begun
                .iter()
                .map(|it| Action::on(&it.at(Expr::ID), Method::Acquire)),
        );
        let reads = values.iter().enumerate();
        run.extend(reads.map(|(slot, it)| Action::Let(slot, Expr::int(it.at(Expr::ID)))));
        let with_values = |function| call(function, (0..values.len()).map(Expr::local));
        run.extend(begin.map(|it| call(it, [Expr::ID])));
        run.extend([with_values(closure.function), call(finish, [Expr::ID])]);
        run.extend(after.map(|it| with_values(it.function)));
        if is_reused {
            run = vec![Action::While(Expr::Number(1), write.block(run))];
        }
        let thread = Thread {
            is_virtual: start.name.of(checker.source.all_text()) == STARTS[0],
            daemon: is_reused,
            unstarted: !is_reused,
            body: write.body(0, values.len(), run),
        };
        let threads = many::declare(
            &mut checker.program.threads,
            &name,
            Some(size),
            is_many,
            thread,
        );
        let task = Task {
            threads: threads.declaration,
            claim,
            begin,
            finish,
            carried: first..first + values.len(),
        };
        checker.sites.push(Site {
            span: self.span,
            task,
            is_awaited: used == Use::Awaited,
            joined: (!checker.source.is_in_library(start.name)).then(|| threads.clone()),
            is_joined: false,
            ending,
            taken,
        });

        let index = self
            .call_function(claim, Vec::new(), Use::Value)
            .expect("it gives an index");
        self.tasks
            .insert(self.locals.len() - 1, self.checker.sites.len() - 1);
        for (int, value) in values.iter().zip(closure.captured) {
            self.emit(set(int.at(index.clone()), value));
        }
        self.emit(match begun {
            Some(begun) => Action::on(&begun.at(index.clone()), Method::Release),
            None => Action::on(&threads.at(index.clone()), Method::Start),
        });
        Ok(index)
    }

    /// Emits `call`, which is `get` or `join`, on the task at `index` of that site.
    pub fn await_task(
        &mut self,
        site: usize,
        index: Expr,
        call: &Call,
        used: Use,
    ) -> Checked<Option<Expr>> {
        let arguments = match self.text(call.name) {
            "get" => self.arguments(call, Method::Get.signature().takes)?,
            "join" => self.arguments(call, Takes::Values(0))?,
            name => {
                let problem = Problem::new(call.name, format!("a task has no method `{name}`"));
                return Err(problem.help("it has `get` and `join`"));
            }
        };
        let is_join = self.text(call.name) == "join";
        let site = &mut self.checker.sites[site];
        let joined = site.joined.clone().filter(|_| is_join);
        site.is_joined |= joined.is_some();
        let (ending, taken) = (site.ending.clone(), site.taken.clone());
        match (ending, joined) {
            (Ending::Future(_), Some(threads)) => self.emit(on(&threads, &index, Method::Join)),
            (Ending::Future(done), None) => {
                let is_used = used != Use::Ignored;
                return Ok(self.invoke(Method::Get, Some(done.at(index)), arguments, is_used));
            }
            (ending, _) => {
                let wait = ending.wait(&index, &Writer(self.span)).into_iter();
                let free = taken.map(|it| set(it.at(index.clone()), Expr::Number(0)));
                wait.chain(free).for_each(|it| self.emit(it));
            }
        }
        Ok(None)
    }
}
