//! The instructions of each statement.

use super::objects::Key;
use super::{Compiler, Hole, Scope};
use crate::machine::code::{Patience, Value};
use crate::machine::{Mode, ObjectId, Op};
use crate::program::{self, Action, Attempt, Block, Condition, Expr, Millis, Ref, Table};
use crate::report::Fault;

/// Initialisers inside each other can nest deeper than any one body may.
const DEEPEST: usize = 300;

/// A fault here means that the statement can only fail.
pub(super) type Compiled<T = ()> = Result<T, Fault>;

impl Compiler<'_, '_> {
    pub(super) fn block(&mut self, block: &Block) {
        self.depth += 1;
        for statement in &block.statements {
            self.line = statement.line;
            if !self.spend(1 + statement.text.len() / 32) {
                break;
            }
            if let Err(fault) = self.action(&statement.action) {
                self.emit(Op::Fail(fault.into()), &[]);
            }
        }
        self.depth -= 1;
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

    fn action(&mut self, action: &Action) -> Compiled {
        match action {
            Action::Synchronized(monitor, body) => {
                let monitor = self.monitor(monitor)?;
                self.synchronized(monitor, body.end_line, |this| this.block(body));
            }
            Action::Native(body) => self.within(Scope::Native, |this| this.block(body)),
            &Action::Init(class) => self.init(class),
            &Action::Call(function) => self.body(&self.program.functions[function].body),
            Action::If(test, then, otherwise) => self.choice(test, then, otherwise.as_ref())?,
            Action::While(test, body) => self.repeat_while(test, body)?,
            Action::Repeat(count, body) => self.repeat(count, body)?,
            Action::Break => self.leave(|scope| matches!(scope, Scope::Loop(_))),
            Action::Return => self.leave(|scope| matches!(scope, Scope::Body(_))),
            _ => self.operation(action)?,
        }
        Ok(())
    }

    pub(super) fn body(&mut self, body: &Block) {
        self.within(Scope::Body(Vec::new()), |this| this.block(body));
    }

    pub(super) fn within(&mut self, scope: Scope, compile: impl FnOnce(&mut Self)) {
        self.scopes.push(scope);
        compile(self);
        self.close(self.scopes.len() - 1);
        if let Some(Scope::Loop(exits) | Scope::Body(exits)) = self.scopes.pop() {
            self.land(exits);
        }
    }

    /// What a thread does on its way out of the scope at `position`.
    fn close(&mut self, position: usize) {
        if let Scope::Monitor(monitor, line) = self.scopes[position] {
            let is_same = |scope: &Scope| matches!(scope, Scope::Monitor(it, _) if *it == monitor);
            let last = !self.scopes[..position].iter().any(is_same);
            self.line = line;
            self.emit(Op::Exit { last }, &[monitor]);
        }
    }

    /// Jumps out of the innermost scope that `is_target`.
    fn leave(&mut self, is_target: impl Fn(&Scope) -> bool) {
        let target = self
            .scopes
            .iter()
            .rposition(is_target)
            .expect("the checker found it");
        (target..self.scopes.len())
            .rev()
            .for_each(|position| self.close(position));
        let jump = self.jump();
        if let Scope::Loop(exits) | Scope::Body(exits) = &mut self.scopes[target] {
            exits.push(jump);
        }
    }

    pub(super) fn synchronized(
        &mut self,
        monitor: ObjectId,
        end_line: u32,
        compile: impl FnOnce(&mut Self),
    ) {
        self.emit(Op::Enter, &[monitor]);
        self.within(Scope::Monitor(monitor, end_line), compile);
    }

    fn init(&mut self, class: usize) {
        let (object, body) = (
            self.objects.get(Key::Class(class)),
            &self.program.classes[class].body,
        );
        let init = self.emit(Op::Init, &[object]);
        let is_same = |scope: &Scope| matches!(scope, Scope::Initialiser(it) if *it == object);
        if !self.scopes.iter().any(is_same) {
            self.within(Scope::Initialiser(object), |this| this.body(body));
            self.line = body.end_line;
            self.emit(Op::Initialised, &[object]);
        }
        self.land([init]);
    }

    fn choice(&mut self, test: &Condition, then: &Block, otherwise: Option<&Block>) -> Compiled {
        if let Some(holds) = self.known(test)? {
            let taken = if holds { Some(then) } else { otherwise };
            taken.into_iter().for_each(|block| self.block(block));
            return Ok(());
        }
        let if_false = self.condition(test)?;
        self.block(then);
        let past = self.jump();
        self.land(if_false);
        otherwise.into_iter().for_each(|block| self.block(block));
        self.land([past]);
        Ok(())
    }

    fn repeat_while(&mut self, test: &Condition, body: &Block) -> Compiled {
        let (known, line) = (self.known(test)?, self.line);
        if known == Some(false) {
            return Ok(());
        }
        let top = self.jump();
        self.code[top as usize].starts_loop = true;
        let if_false = if known.is_some() {
            Vec::new()
        } else {
            self.condition(test)?
        };
        self.within(Scope::Loop(if_false), |this| {
            this.block(body);
            this.line = line;
            this.jump_to(top);
        });
        Ok(())
    }

    fn repeat(&mut self, count: &Expr, body: &Block) -> Compiled {
        let count = self.fixed(count)?;
        self.within(Scope::Loop(Vec::new()), |this| {
            for _ in 0..count {
                let start = this.here();
                this.block(body);
                if this.here() == start || !this.spend(0) {
                    break;
                }
            }
        });
        Ok(())
    }

    /// The value of a condition that reads no shared int. To test one is no step.
    fn known(&self, test: &Condition) -> Compiled<Option<bool>> {
        Ok(match test {
            Condition::Value(value) if !value.reads_ints() => Some(self.fixed(value)? != 0),
            _ => None,
        })
    }

    /// Code that goes on if `test` is true, and else to the holes.
    fn condition(&mut self, test: &Condition) -> Compiled<Vec<Hole>> {
        let (if_refused, negated) = match test {
            Condition::Value(value) => {
                let test = Op::Test(self.value(value));
                (self.emit(test, &[]), false)
            }
            Condition::Attempt { attempt, negated } => (self.attempt(attempt)?, *negated),
        };
        if !negated {
            return Ok(vec![if_refused]);
        }
        let if_succeeded = self.jump();
        self.land([if_refused]);
        Ok(vec![if_succeeded])
    }

    fn attempt(&mut self, attempt: &Attempt) -> Compiled<Hole> {
        let program = self.program;
        Ok(match attempt {
            Attempt::TryLock(lock, time) => {
                let lock = self.object(lock, &program.locks, Key::Lock)?;
                self.acquire(Mode::Lock, self.patience(time.as_ref())?, &[lock])
            }
            Attempt::TryAcquire(semaphore, time) => {
                let semaphore = self.object(semaphore, &program.semaphores, Key::Semaphore)?;
                self.acquire(Mode::Permit, self.patience(time.as_ref())?, &[semaphore])
            }
            Attempt::AwaitLatch(latch, time) => {
                let latch = self.object(latch, &program.latches, Key::Latch)?;
                self.acquire(Mode::Latch, self.patience(Some(time))?, &[latch])
            }
            Attempt::Offer(queue, time) => {
                self.queue(Op::Put, queue, self.patience(time.as_ref())?)?
            }
            Attempt::Poll(queue, time) => {
                self.queue(Op::Take, queue, self.patience(time.as_ref())?)?
            }
            Attempt::CompareAndSet(int, expected, new) => {
                let int = self.object(int, &program.ints, Key::Int)?;
                let op = Op::CompareAndSet(self.value(expected), self.value(new));
                self.emit(op, &[int])
            }
            Attempt::Maybe => self.emit(Op::Maybe, &[]),
        })
    }

    /// How long an attempt with this time waits.
    fn patience(&self, time: Option<&Millis>) -> Compiled<Patience> {
        Ok(match (time, self.is_timed(time)?) {
            (None, _) => Patience::None,
            (Some(_), true) => Patience::Timed,
            (Some(_), false) => Patience::Endless,
        })
    }

    pub(super) fn is_timed(&self, time: Option<&Millis>) -> Compiled<bool> {
        Ok(self.millis(time)?.is_some_and(|millis| millis > 0) && !self.no_timeouts)
    }

    pub(super) fn millis(&self, time: Option<&Millis>) -> Compiled<Option<u32>> {
        let millis = time.map(|time| time.resolve(self.id)).transpose();
        millis.map_err(|fault| reported(fault, ""))
    }

    pub(super) fn fixed(&self, value: &Expr) -> Compiled<i32> {
        value
            .evaluate_fixed(self.id)
            .map_err(|fault| reported(fault, ""))
    }

    pub(super) fn monitor(&mut self, monitor: &Ref) -> Compiled<ObjectId> {
        self.object(monitor, &self.program.monitors, Key::Monitor)
    }

    pub(super) fn object<T>(
        &mut self,
        named: &Ref,
        table: &Table<T>,
        key: fn(usize) -> Key,
    ) -> Compiled<ObjectId> {
        let number = self.numbers(named, table)?.start;
        Ok(self.objects.get(key(number)))
    }

    pub(super) fn numbers<T>(
        &self,
        named: &Ref,
        table: &Table<T>,
    ) -> Compiled<std::ops::Range<usize>> {
        named.resolve_all(self.id).map_err(|fault| {
            let declared = table
                .declarations()
                .iter()
                .find(|it| it.numbers == named.numbers);
            reported(fault, declared.map_or("", |declared| &declared.name))
        })
    }

    pub(super) fn value(&mut self, expr: &Expr) -> Box<Value> {
        let mut bad_indices = Vec::new();
        let expr = self.specialise(expr, &mut bad_indices);
        Box::new(Value { expr, bad_indices })
    }

    /// Folds what this thread's `id` settles, so that threads which act alike have equal code.
    fn specialise(&mut self, expr: &Expr, bad_indices: &mut Vec<Fault>) -> Expr {
        let folded = match expr {
            Expr::Number(_) | Expr::Id => expr.clone(),
            Expr::Int(int) => {
                return Expr::Int(match self.object(int, &self.program.ints, Key::Int) {
                    Ok(object) => Ref {
                        numbers: object..object + 1,
                        index: None,
                    },
                    Err(fault) => {
                        bad_indices.push(fault);
                        let index = int
                            .index
                            .as_ref()
                            .map(|index| self.specialise(index, bad_indices).into());
                        Ref {
                            numbers: int.numbers.clone(),
                            index,
                        }
                    }
                });
            }
            Expr::Unary(op, operand) => {
                Expr::Unary(*op, self.specialise(operand, bad_indices).into())
            }
            Expr::Binary(op, left, right) => {
                let left = self.specialise(left, bad_indices);
                Expr::Binary(*op, left.into(), self.specialise(right, bad_indices).into())
            }
        };
        match folded.reads_ints() {
            true => folded,
            false => folded.evaluate_fixed(self.id).map_or(folded, Expr::Number),
        }
    }
}

fn reported(fault: program::Fault, array: &str) -> Fault {
    match fault {
        program::Fault::DivisionByZero => Fault::DivisionByZero,
        program::Fault::BadTime(millis) => Fault::BadTime {
            millis: millis.into(),
        },
        program::Fault::IndexOutOfBounds { index, length } => Fault::IndexOutOfBounds {
            object: array.to_owned(),
            index: index.into(),
            length,
        },
    }
}
