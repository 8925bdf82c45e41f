//! The flow of control: blocks, branches, loops, calls and the ways out of them.

use std::collections::HashMap;
use std::mem;

use super::counters::Counters;
use super::locals::{Activation, Paths, merged};
use super::objects::Key;
use super::{Compiler, Scope};
use crate::machine::{ObjectId, Op, Term};
use crate::program::{Action, Block, Body, Expr, Slot, Span, Statement};

/// Initialisers inside each other can nest deeper than any one body may.
const DEEPEST: usize = 300;

impl<'p> Compiler<'_, 'p> {
    pub(super) fn block(&mut self, block: &'p Block, mut paths: Paths) -> Paths {
        self.depth += 1;
        for statement in &block.statements {
            if paths.is_empty() {
                break;
            }
            self.span = statement.span;
            paths = self.forget_before(statement, paths);
            paths = match &statement.action {
                Action::While(test, body) => self.repeat_while(statement, test, body, paths),
                action => self.resume(paths, |this| {
                    this.span = statement.span;
                    match this.spend(1 + statement.span.length as usize / 32) {
                        true => this.action(action),
                        false => Paths::new(),
                    }
                }),
            };
        }
        self.depth -= 1;
        paths
    }

    /// Whether there is room for more. If not, a thread that gets here goes no further.
    pub(super) fn spend(&mut self, fuel: usize) -> bool {
        self.spent += fuel;
        let has_room = self.spent <= self.share && self.depth <= DEEPEST;
        if !has_room {
            self.emit(Op::TooFar(self.share as u32), &[]);
        }
        has_room
    }

    fn action(&mut self, action: &'p Action) -> Paths {
        match action {
            Action::Invoke { .. } => self.invoke(action),
            Action::Call {
                function,
                arguments,
                result,
            } => self.call(*function, arguments, *result),
            &Action::Init(class) => self.init(class),
            Action::Let(slot, value) => self.with_term(value, |this, term| {
                let position = this.activation.base + slot;
                if value.reads_ints() {
                    let cell = this.store(position);
                    this.emit(Op::Load(term.into()), &[cell]);
                } else {
                    this.assign(position, term);
                }
                this.pause()
            }),
            Action::Assign { int, value, .. } => self.with_object(int, |this, int| {
                this.with_term(value, |this, term| {
                    let int = this.objects.get(Key::Object(int));
                    let mut written = Some(Box::new(term));
                    if let Some(read) = written.take_if(|_| value.reads_ints()) {
                        this.emit(Op::Read(read), &[]);
                    }
                    this.emit(Op::Write(written), &[int]);
                    this.pause()
                })
            }),
            Action::Assert(test) => self.with_term(test, |this, term| {
                this.emit(Op::Assert(term.into()), &[]);
                this.pause()
            }),
            Action::Synchronized(monitor, body) => self.with_object(monitor, |this, monitor| {
                let monitor = this.objects.get(Key::Object(monitor));
                this.synchronized(monitor, body.end, |this, paths| this.block(body, paths))
            }),
            Action::Native(_, body) => {
                self.within(Scope::Native, |this, paths| this.block(body, paths))
            }
            Action::Try(body, finally) => self.within(Scope::Finally(finally), |this, paths| {
                this.block(body, paths)
            }),
            Action::If(test, then, otherwise) => {
                let (holds, mut fails) = self.test(test);
                let mut paths = self.block(then, holds);
                if let Some(otherwise) = otherwise {
                    fails = self.block(otherwise, fails);
                }
                paths.append(&mut fails);
                paths
            }
            Action::Repeat(count, body) => self.repeat(count, body),
            Action::Break | Action::Continue | Action::Return(_) => self.leave(action),
            Action::While(..) => unreachable!("`block` compiles all the ways into a loop together"),
        }
    }

    /// The paths on which `test` is true, and those on which it is false. It is a step only if it
    /// reads a shared int.
    fn test(&mut self, test: &Expr) -> (Paths, Paths) {
        let mut fails = Paths::new();
        let holds = self.with_term(test, |this, term| {
            let fault = term.constant().and_then(Result::err);
            if matches!(term, Term::Number(_)) {
                this.note_decision(test);
            }
            let otherwise = match term {
                _ if test.reads_ints() => this.emit(Op::Test(term.into()), &[]),
                Term::Number(0) => {
                    fails.append(&mut this.pause());
                    return Paths::new();
                }
                Term::Number(_) => return this.pause(),
                _ => this.emit(Op::Branch(term.into()), &[]),
            };
            let holds = this.pause();
            this.land([otherwise]);
            let other_way = this.pause();
            fails.append(&mut this.unless_it_fails(fault, other_way));
            holds
        });
        (holds, fails)
    }

    /// Compiles the inside of `scope`, and then what a thread does on its way out.
    pub(super) fn within(
        &mut self,
        scope: Scope<'p>,
        compile: impl FnOnce(&mut Self, Paths) -> Paths,
    ) -> Paths {
        let paths = self.pause();
        self.scopes.push(scope);
        let paths = compile(self, paths);
        let mut scope = self.scopes.pop().expect("it was pushed");
        let mut paths = self.close(&scope, paths);
        if let Scope::Loop { exits, .. } | Scope::Body { exits, .. } = &mut scope {
            paths.append(exits);
        }
        paths
    }

    /// Leaves `scope`, which is just inside the innermost of `self.scopes`.
    fn close(&mut self, scope: &Scope<'p>, paths: Paths) -> Paths {
        match *scope {
            Scope::Monitor(monitor, end) => self.resume(paths, |this| {
                let is_same = |it: &Scope| matches!(it, Scope::Monitor(it, _) if *it == monitor);
                let last = !this.scopes.iter().any(is_same);
                this.span = end;
                this.emit(Op::Exit { last }, &[monitor]);
                this.pause()
            }),
            Scope::Finally(block) => self.block(block, paths),
            _ => paths,
        }
    }

    /// Compiles a `break`, a `continue` or a `return`.
    fn leave(&mut self, jump: &Action) -> Paths {
        let is_target = |scope: &Scope| match jump {
            Action::Return(_) => matches!(scope, Scope::Body { .. }),
            _ => matches!(scope, Scope::Loop { .. }),
        };
        let target = self
            .scopes
            .iter()
            .rposition(is_target)
            .expect("the program is valid");
        if let (Action::Return(Some(value)), &Scope::Body { result, .. }) =
            (jump, &self.scopes[target])
        {
            // A value that nobody uses can still divide by zero.
            let (position, value) = (result.unwrap_or(self.activation.end()), self.term(value));
            self.assign(position, value);
        }
        let mut paths = self.pause();
        let end = self.activation.end();
        paths = self.forget(paths, end, |_| true);
        let mut left = Vec::new();
        while self.scopes.len() > target + 1 {
            let scope = self.scopes.pop().expect("there is one more");
            paths = self.close(&scope, paths);
            left.push(scope);
        }
        match (&mut self.scopes[target], jump) {
            (Scope::Loop { laps, .. }, Action::Continue) => laps.append(&mut paths),
            (Scope::Loop { exits, .. } | Scope::Body { exits, .. }, _) => exits.append(&mut paths),
            _ => unreachable!("no jump has another target"),
        }
        self.scopes.extend(left.into_iter().rev());
        Paths::new()
    }

    pub(super) fn synchronized(
        &mut self,
        monitor: ObjectId,
        end: Span,
        compile: impl FnOnce(&mut Self, Paths) -> Paths,
    ) -> Paths {
        self.emit(Op::Enter, &[monitor]);
        self.within(Scope::Monitor(monitor, end), compile)
    }

    fn call(&mut self, function: usize, arguments: &[Expr], result: Option<Slot>) -> Paths {
        for (argument, position) in arguments.iter().zip(self.activation.end()..) {
            let value = self.term(argument);
            self.assign(position, value);
        }
        let result = result.map(|slot| self.activation.base + slot);
        self.body(function, &self.program.functions[function].body, result)
    }

    /// Inlines the body at this position of [`Program::bodies`](crate::Program::bodies).
    pub(super) fn body(&mut self, position: usize, body: &'p Body, result: Option<usize>) -> Paths {
        let (base, liveness) = (self.activation.end(), &self.liveness[position]);
        let caller = mem::replace(&mut self.activation, Activation { base, liveness });
        let exits = Paths::new();
        let paths = self.within(Scope::Body { exits, result }, |this, paths| {
            this.block(&body.block, paths)
        });
        self.activation = caller;
        self.forget(paths, base, |_| true)
    }

    fn init(&mut self, class: usize) -> Paths {
        let (object, body) = (
            self.objects.get(Key::Class(class)),
            &self.program.classes[class].body,
        );
        let (init, locals) = (self.emit(Op::Init, &[object]), self.locals.clone());
        let is_same = |scope: &Scope| matches!(scope, Scope::Initialiser(it) if *it == object);
        let mut paths = Paths::new();
        if !self.scopes.iter().any(is_same) {
            let position = self.program.functions.len() + class;
            paths = self.within(Scope::Initialiser(object), |this, paths| {
                this.resume(paths, |this| this.body(position, body, None))
            });
            paths = self.resume(paths, |this| {
                this.span = body.block.end;
                this.emit(Op::Initialised, &[object]);
                this.pause()
            });
        }
        self.land([init]);
        self.locals = locals;
        paths.append(&mut self.pause());
        paths
    }

    /// Compiles one lap from `paths`, and gives those that come round again.
    fn lap(&mut self, body: &'p Block, paths: Paths) -> Paths {
        let mut paths = self.block(body, paths);
        if let Some(Scope::Loop { laps, .. }) = self.scopes.last_mut() {
            paths.append(laps);
        }
        paths
    }

    /// Compiles a lap for each set of locals that reaches the top. So a loop that counts in a known
    /// local is unrolled, and is no loop in the code.
    fn repeat_while(
        &mut self,
        statement: &Statement,
        test: &Expr,
        body: &'p Block,
        paths: Paths,
    ) -> Paths {
        let serves = self.program.serves(&statement.action, self.id);
        self.scopes.push(Scope::new_loop(!serves));
        let (mut tops, mut pending, mut done) = (HashMap::new(), paths, Paths::new());
        let (mut counters, mut lap) = (Counters::default(), 0);
        while !pending.is_empty() {
            lap += 1;
            for (locals, holes) in merged(mem::take(&mut pending)) {
                self.land(holes);
                if let Some(&top) = tops.get(&locals) {
                    self.jump_to(top);
                    self.code[top as usize].starts_loop = true;
                    continue;
                }
                (self.locals, self.span) = (locals.clone(), statement.span);
                tops.insert(locals.clone(), self.jump());
                if !self.spend(1) {
                    continue;
                }
                let before = self.decisions;
                let (holds, mut fails) = self.test(test);
                done.append(&mut fails);
                let again = self.lap(body, holds);
                counters.note(lap, locals, self.decisions.since(before));
                self.span = statement.span;
                let again = self.forget_before(statement, again);
                pending.append(&mut self.resume(again, |this| {
                    this.store_counters(&counters);
                    if serves {
                        this.emit(Op::Round, &[]);
                    }
                    this.pause()
                }));
            }
        }
        if let Some(Scope::Loop { mut exits, .. }) = self.scopes.pop() {
            done.append(&mut exits);
        }
        done
    }

    fn repeat(&mut self, count: &Expr, body: &'p Block) -> Paths {
        let count = match self.term(count).constant().expect("the program is valid") {
            Ok(count) => count,
            Err(fault) => return self.fail(fault, None),
        };
        self.within(Scope::new_loop(false), |this, mut paths| {
            for _ in 0..count {
                let (emitted, before) = (
                    this.emitted,
                    Vec::from_iter(paths.iter().map(|it| it.locals.clone())),
                );
                paths = this.lap(body, paths);
                let is_idle =
                    this.emitted == emitted && paths.iter().map(|it| &it.locals).eq(&before);
                if is_idle || paths.is_empty() {
                    break;
                }
            }
            paths
        })
    }
}
