//! One thread of a scenario. It walks the statements by recursion, so a `synchronized` block or a
//! call is a real frame on its stack.

use std::{
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use pinproof_models::{
    program::{self, Action, Block, Condition, Millis, Ref, Table},
    report::{self, Fault},
};
use pinproof_runtime::thread::Thread;

use super::{stage::Stage, world::World};

pub struct Interpreter<'a, S: Stage> {
    pub world: &'a Arc<World<S>>,
    pub number: usize,
    /// Its index in its array.
    pub id: usize,
    pub line: u32,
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
    Return,
}

impl<'a, S: Stage> Interpreter<'a, S> {
    pub fn run(world: &'a Arc<World<S>>, number: usize) {
        let (declared, id) = world.program.threads.locate(number);
        let mut thread = Self {
            world,
            number,
            id,
            line: 0,
            holds: Vec::new(),
            changes: 0,
            loops: 0,
        };
        thread.block(&declared.spec.body);
        thread.at(declared.spec.body.end_line);
        world.stage.ended(number);
    }

    fn at(&mut self, line: u32) {
        self.line = line;
        self.world.stage.at(self.number, line, self.loops > 0);
    }

    fn block(&mut self, block: &Block) -> Flow {
        for statement in &block.statements {
            if self.loops > 0 {
                self.world.stage.loops_through(self.number, statement);
            }
            self.at(statement.line);
            let flow = self.statement(&statement.action);
            if flow != Flow::Next {
                return flow;
            }
        }
        Flow::Next
    }

    fn statement(&mut self, action: &Action) -> Flow {
        let world = self.world;
        match action {
            Action::Synchronized(monitor, body) => return self.synchronized(monitor, body),
            Action::Native(body) => return Thread::<S::P>::native(|| self.block(body)),
            Action::If(condition, then, otherwise) => {
                let chosen = if self.test(condition) {
                    Some(then)
                } else {
                    otherwise.as_ref()
                };
                return chosen.map_or(Flow::Next, |block| self.block(block));
            }
            Action::While(condition, body) => return self.while_(condition, body),
            Action::Repeat(count, body) => {
                let count = count
                    .evaluate_fixed(self.id)
                    .unwrap_or_else(|it| self.meet(it, ""));
                return self.repeat(count, body);
            }
            Action::Break => return Flow::Break,
            Action::Return => return Flow::Return,
            Action::Call(function) => {
                world.stage.repeated();
                self.block(&world.program.functions[*function].body);
            }
            Action::Init(class) => {
                let body = &world.program.classes[*class].body;
                // It fails only if its first user was stopped half-way, and then so are we.
                let _ = world.classes[*class].init(|| {
                    self.changed();
                    self.block(body);
                    self.at(body.end_line);
                });
            }
            simple => self.operate(simple),
        }
        Flow::Next
    }

    fn synchronized(&mut self, monitor: &Ref, body: &Block) -> Flow {
        let number = self.resolve(&self.world.program.monitors, monitor);
        let (monitor, hold) = (&self.world.monitors[number].object, Hold::Monitor(number));
        monitor.enter();
        self.gain(hold);
        let flow = self.block(body);
        self.at(body.end_line);
        self.lose(hold);
        if monitor.exit().is_err() {
            let object = monitor.label().to_string();
            self.fail(Fault::WrongCarrier { object });
        }
        flow
    }

    fn repeat(&mut self, count: i32, body: &Block) -> Flow {
        for _ in 0..count {
            match self.block(body) {
                Flow::Next => self.world.stage.repeated(),
                Flow::Break => break,
                Flow::Return => return Flow::Return,
            }
        }
        Flow::Next
    }

    fn while_(&mut self, condition: &Condition, body: &Block) -> Flow {
        let (stage, line) = (&self.world.stage, self.line);
        self.loops += 1;
        let flow = loop {
            let (lap, changes, holds) = (
                stage.begin_lap(self.number),
                self.changes,
                self.holds.clone(),
            );
            if !self.test(condition) {
                break Flow::Next;
            }
            match self.block(body) {
                Flow::Next => self.at(line),
                Flow::Break => break Flow::Next,
                Flow::Return => break Flow::Return,
            }
            stage.end_lap(
                self.number,
                lap,
                changes == self.changes && holds == self.holds,
            );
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
        let (occupant, label) = match hold {
            Hold::Monitor(it) => (
                &self.world.monitors[it].occupant,
                self.world.monitors[it].object.label(),
            ),
            Hold::Lock(it) => (
                &self.world.locks[it].occupant,
                self.world.locks[it].object.label(),
            ),
            Hold::Read(_) | Hold::Write(_) => return,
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
            matches!(hold, Hold::Monitor(it)
            if self.world.monitors[it].object.holder() == Some(self.world.threads[other].id()))
        };
        if before & 1 == 0 || is_kept() {
            let (object, other) = (label.to_string(), self.world.program.threads.name(other));
            self.fail(Fault::TwoInside { object, other });
        }
    }

    pub fn fail(&self, fault: Fault) -> ! {
        self.world.stage.fail(self.number, fault)
    }

    /// Fails in a step of its own, over something that the array `object` or an expression lacks.
    pub fn meet(&self, fault: program::Fault, object: &str) -> ! {
        self.world.stage.approach();
        self.world.stage.tell(|| report::Action::Fail.into());
        self.fail(match fault {
            program::Fault::DivisionByZero => Fault::DivisionByZero,
            program::Fault::BadTime(millis) => Fault::BadTime {
                millis: millis.into(),
            },
            program::Fault::IndexOutOfBounds { index, length } => Fault::IndexOutOfBounds {
                object: object.to_owned(),
                index: index.into(),
                length,
            },
        })
    }

    pub fn resolve<T>(&self, table: &Table<T>, object: &Ref) -> usize {
        (object.resolve(self.id))
            .unwrap_or_else(|fault| self.meet(fault, array_name(table, object)))
    }

    /// How long a timed wait may last. `None` is for ever.
    pub fn timeout(&self, millis: Option<&Millis>) -> Option<Duration> {
        let timeout = self.duration(millis?);
        let timeout = Some(timeout).filter(|it| !it.is_zero() && !self.world.no_timeouts)?;
        self.world.stage.waits(self.number, timeout);
        Some(timeout)
    }

    pub fn duration(&self, millis: &Millis) -> Duration {
        let millis = millis
            .resolve(self.id)
            .unwrap_or_else(|fault| self.meet(fault, ""));
        Duration::from_millis(millis.into())
    }
}

pub fn array_name<'a, T>(table: &'a Table<T>, object: &Ref) -> &'a str {
    let declared = table
        .declarations()
        .iter()
        .find(|it| it.numbers == object.numbers);
    declared.map_or("", |it| &it.name)
}
