//! One thread of a scenario. It walks the statements by recursion, so a `synchronized` block or a
//! call is a real frame on its stack.

use pinproof_core::Name;
use std::{
    mem,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use pinproof_models::{
    program::{Action, Block, Body, Expr, LONG_TIMEOUT, Ref, Slot, Span, Variable},
    report::{self, Fault},
};
use pinproof_runtime::thread::Thread;

use super::{
    stage::Stage,
    world::{Shared, Timeouts, World},
};

pub struct Interpreter<'a, S: Stage> {
    pub world: &'a Arc<World<S>>,
    pub number: usize,
    /// Its index in its array.
    pub id: usize,
    pub span: Span,
    /// Those of the call that it is in.
    locals: Vec<i32>,
    /// Every hold that it has, by its own account.
    pub holds: Vec<Hold>,
    /// How many things it has changed, not counting holds.
    changes: u64,
    /// How many `while` loops it is in.
    loops: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Hold {
    Monitor(usize),
    Lock(usize),
    Read(usize),
    Write(usize),
}

/// Where control goes after a statement.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Flow {
    Next,
    Break,
    Continue,
    Return(i32),
}

impl<'a, S: Stage> Interpreter<'a, S> {
    pub fn run(world: &'a Arc<World<S>>, number: usize) {
        let (declared, id) = world.program.threads.locate(number);
        let mut thread = Self {
            world,
            number,
            id,
            span: Span::default(),
            locals: Vec::new(),
            holds: Vec::new(),
            changes: 0,
            loops: 0,
        };
        thread.call(&declared.spec.body, Vec::new());
        thread.at(declared.spec.body.block.end);
        world.stage.ended(number);
    }

    fn at(&mut self, span: Span) {
        self.span = span;
        self.world.stage.at(self.number, span, self.loops > 0);
    }

    fn block(&mut self, block: &Block) -> Flow {
        for statement in &block.statements {
            if self.loops > 0 {
                self.world.stage.loops_through(self.number, statement);
            }
            self.at(statement.span);
            let flow = self.statement(&statement.action);
            if flow != Flow::Next {
                return flow;
            }
        }
        Flow::Next
    }

    /// Runs `body` in a frame of its own, and gives what it returns.
    fn call(&mut self, body: &Body, mut locals: Vec<i32>) -> i32 {
        locals.resize(body.locals.len(), 0);
        let callers = mem::replace(&mut self.locals, locals);
        let flow = self.block(&body.block);
        self.locals = callers;
        if let Flow::Return(value) = flow {
            value
        } else {
            0
        }
    }

    fn statement(&mut self, action: &Action) -> Flow {
        let world = self.world;
        match action {
            Action::Invoke { result, .. } => {
                let value = self.invoke(action);
                self.set(*result, value);
            }
            Action::Call {
                function,
                arguments,
                result,
            } => {
                world.stage.repeated();
                let arguments = arguments
                    .iter()
                    .map(|it| self.or_fail(self.private(it)))
                    .collect();
                let value = self.call(&world.program.functions[*function].body, arguments);
                self.set(*result, value);
            }
            Action::Init(class) => self.init(*class),
            Action::Let(slot, value) => self.locals[*slot] = self.load(value),
            Action::Assign { int, value, .. } => self.assign(int, value),
            Action::Assert(test) => self.assert(test),
            Action::Synchronized(monitor, body) => return self.synchronized(monitor, body),
            Action::Native(_, body) => return Thread::<S::P>::native(|| self.block(body)),
            Action::If(test, then, otherwise) => {
                let chosen = if self.holds_true(test) {
                    Some(then)
                } else {
                    otherwise.as_ref()
                };
                return chosen.map_or(Flow::Next, |block| self.block(block));
            }
            Action::While(test, body) => {
                return self.while_(test, body, world.program.serves(action, self.id));
            }
            Action::Repeat(count, body) => {
                return self.repeat(self.or_fail(self.private(count)), body);
            }
            Action::Try(body, finally) => {
                let left = self.block(body);
                return Some(self.block(finally))
                    .filter(|&it| it != Flow::Next)
                    .unwrap_or(left);
            }
            Action::Break => return Flow::Break,
            Action::Continue => return Flow::Continue,
            Action::Return(value) => {
                return Flow::Return(
                    value
                        .as_ref()
                        .map_or(0, |it| self.or_fail(self.private(it))),
                );
            }
        }
        Flow::Next
    }

    fn set(&mut self, slot: Option<Slot>, value: i32) {
        slot.into_iter().for_each(|slot| self.locals[slot] = value);
    }

    fn init(&mut self, class: usize) {
        let (world, body) = (self.world, &self.world.program.classes[class].body);
        let is_interpreted = world.policy.class_wait_may_unmount && {
            world.stage.approach();
            world.stage.maybe()
        };
        let initialiser = || {
            self.changed();
            self.call(body, Vec::new());
            self.at(body.block.end);
        };
        // It fails only if its first user was stopped half-way, and then so are we.
        let _ = match is_interpreted {
            true => world.classes[class].init_interpreted(initialiser),
            false => world.classes[class].init(initialiser),
        };
    }

    fn synchronized(&mut self, monitor: &Ref, body: &Block) -> Flow {
        let (world, number) = (self.world, self.resolve(monitor));
        let Shared::Monitor(monitor) = &world.objects[number] else {
            unreachable!("the program is valid")
        };
        let (monitor, hold) = (&monitor.object, Hold::Monitor(number));
        monitor.enter();
        self.gain(hold);
        let flow = self.block(body);
        self.at(body.end);
        self.lose(hold);
        if monitor.exit().is_err() {
            let object = Name::read(&monitor.label().to_string());
            self.fail(Fault::WrongCarrier { object });
        }
        flow
    }

    fn repeat(&mut self, count: i32, body: &Block) -> Flow {
        for _ in 0..count {
            match self.block(body) {
                Flow::Next | Flow::Continue => self.world.stage.repeated(),
                Flow::Break => break,
                left @ Flow::Return(_) => return left,
            }
        }
        Flow::Next
    }

    fn while_(&mut self, test: &Expr, body: &Block, serves: bool) -> Flow {
        let (stage, span) = (&self.world.stage, self.span);
        if serves {
            stage.serves(self.number);
        }
        self.loops += 1;
        let flow = loop {
            let (lap, changes) = (stage.begin_lap(self.number), self.changes);
            let (holds, locals) = (self.holds.clone(), self.locals.clone());
            if !self.holds_true(test) {
                break Flow::Next;
            }
            match self.block(body) {
                Flow::Next | Flow::Continue => self.at(span),
                Flow::Break => break Flow::Next,
                left @ Flow::Return(_) => break left,
            }
            let is_idle = changes == self.changes && holds == self.holds && locals == self.locals;
            stage.end_lap(self.number, lap, is_idle, serves);
        };
        self.loops -= 1;
        flow
    }

    pub fn changed(&mut self) {
        self.changes += 1;
        self.world.stage.changed();
    }

    /// The runtime has just let it in.
    pub fn gain(&mut self, hold: Hold) {
        self.holds.push(hold);
        self.occupy(hold, true);
    }

    /// It is about to ask the runtime to let it out.
    pub fn lose(&mut self, hold: Hold) {
        if let Some(latest) = self.holds.iter().rposition(|&held| held == hold) {
            self.holds.remove(latest);
            if !self.holds.contains(&hold) {
                self.occupy(hold, false);
            }
        }
    }

    /// Says that it is `inside`, or no longer, and fails if another thread says so too.
    pub fn occupy(&self, hold: Hold, inside: bool) {
        let Some((occupant, label)) = self.world.watched(hold) else {
            return;
        };
        let me = (self.number + 1) << 1;
        let before = occupant.swap(me | usize::from(!inside), Relaxed);
        let Some(other) = (before >> 1)
            .checked_sub(1)
            .filter(|&it| inside && it != self.number)
        else {
            return;
        };
        // One that set out to leave is still inside if the monitor has not let it go.
        let is_kept = || {
            matches!(hold, Hold::Monitor(it) if matches!(&self.world.objects[it], Shared::Monitor(it)
                if it.object.holder() == Some(self.world.threads[other].id())))
        };
        if before & 1 == 0 || is_kept() {
            let (object, other) = (
                Name::read(&label.to_string()),
                self.world.program.threads.name(other),
            );
            self.fail(Fault::TwoInside { object, other });
        }
    }

    pub fn fail(&self, fault: Fault) -> ! {
        self.world.stage.fail(self.number, fault)
    }

    /// Fails in a step of its own, if an expression or an index has a fault.
    pub fn or_fail<T>(&self, result: Result<T, Fault>) -> T {
        result.unwrap_or_else(|fault| {
            self.world.stage.approach();
            self.world.stage.tell(|| report::Action::Fail.into());
            self.fail(fault)
        })
    }

    /// The value of `expression`. `read` gives a shared int by its number.
    pub fn evaluate(
        &self,
        expression: &Expr,
        read: &mut dyn FnMut(usize) -> i32,
    ) -> Result<i32, Fault> {
        expression.evaluate(&mut |variable| match variable {
            Variable::Id => Ok(self.id as i32),
            Variable::Local(slot) => Ok(self.locals[*slot]),
            Variable::Int(int) => self.number_of(int).map(&mut *read),
        })
    }

    /// The value of an expression that reads no shared int.
    pub fn private(&self, expression: &Expr) -> Result<i32, Fault> {
        self.evaluate(expression, &mut |_| unreachable!("the program is valid"))
    }

    fn number_of(&self, object: &Ref) -> Result<usize, Fault> {
        let index = object.index.as_ref().map_or(Ok(0), |it| self.private(it))?;
        self.world.program.objects[object].element(index)
    }

    pub fn resolve(&self, object: &Ref) -> usize {
        self.or_fail(self.number_of(object))
    }

    /// The time that `action` is given, if any.
    pub fn duration(&self, action: &Action) -> Option<Duration> {
        let (time, least) = action.time()?;
        let millis = self.private(time).and_then(|millis| {
            let allowed = u32::try_from(millis).ok().filter(|&it| it >= least);
            allowed.ok_or(Fault::BadTime {
                millis: millis.into(),
            })
        });
        Some(Duration::from_millis(self.or_fail(millis).into()))
    }

    /// How long a wait that is given `time` may last. `None` is for ever.
    pub fn timeout(&self, time: Duration) -> Option<Duration> {
        match self.world.timeouts {
            _ if time.is_zero() => None,
            Timeouts::None => None,
            // It is still a timed wait, but sets no alarm.
            Timeouts::Short if time.as_millis() >= LONG_TIMEOUT.into() => Some(Duration::MAX),
            Timeouts::Short | Timeouts::All => {
                self.world.stage.waits(self.number, time);
                Some(time)
            }
        }
    }
}
