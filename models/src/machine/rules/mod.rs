//! What each step does.

mod ints;
mod locks;
mod monitors;
mod threads;

use pinproof_core::Name;
use pinproof_core::policy::Blocking;

use super::{Cell, Instruction, Load, Machine, ObjectId, Op, Phase, State, Thread, ThreadId};
use crate::report::{Fault, Limit, Outcome};

/// One step, with its free choice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Move {
    pub thread: ThreadId,
    pub kind: MoveKind,
    /// The carrier to mount on, the waiter to notify, the successor to wake, or 1 for a false
    /// `maybe()`, for a `yield` that gives way and for a wait for a class that unmounts. Where it is not on offer, the next one that
    /// is on offer is taken, so 0 asks for the first.
    pub choice: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MoveKind {
    Mount,
    /// The thread's next instruction, or its new try at the one that it is blocked in.
    Run,
    Timeout,
    LoseFavour,
}

/// How a step went.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Taken {
    pub outcome: Option<Outcome>,
    /// The choice made.
    pub choice: u16,
    /// The next choice that it had, if it had more.
    pub next_choice: Option<u16>,
    /// The choice makes the step optional.
    pub optional: bool,
    /// It finished a lap of a service loop.
    pub went_round: bool,
}

/// What ends a schedule.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Halt {
    Fault(Fault),
    Limit(Limit),
}

impl From<Fault> for Box<Halt> {
    fn from(fault: Fault) -> Self {
        Self::new(Halt::Fault(fault))
    }
}

type Stepped<T = Option<Outcome>> = Result<T, Box<Halt>>;

impl Machine {
    /// Takes a step that [`Machine::moves`] allows. If a thread that is not blocked halts, the
    /// state is as it was.
    pub fn step(&self, state: &mut State, step: Move) -> Result<Taken, Box<Halt>> {
        let mut stepper = Stepper {
            machine: self,
            at: self.at(&state.threads[step.thread]),
            state,
            id: step.thread,
            taken: Taken {
                choice: step.choice,
                ..Taken::default()
            },
        };
        stepper.taken.outcome = match step.kind {
            MoveKind::Mount => stepper.mount(step.choice),
            MoveKind::Run if stepper.me().phase == Phase::Blocked => stepper.retry()?,
            MoveKind::Run => stepper.run()?,
            MoveKind::Timeout => stepper.time_out()?,
            MoveKind::LoseFavour => {
                stepper.me().favoured = false;
                None
            }
        };
        stepper.work_on_locals();
        Ok(stepper.taken)
    }
}

/// One thread in the middle of one step.
struct Stepper<'a> {
    machine: &'a Machine,
    state: &'a mut State,
    id: ThreadId,
    at: &'a Instruction,
    taken: Taken,
}

impl Stepper<'_> {
    /// Goes on through the instructions that are no steps. One that would fail, or begin a second
    /// lap of a loop, is left to be a step.
    #[inline]
    fn work_on_locals(&mut self) {
        let mut has_looped = false;
        loop {
            let me = &self.state.threads[self.id];
            self.at = self.machine.at(me);
            let is_next = self.at.op.is_local() && me.phase == Phase::Ready;
            if !is_next || (has_looped && self.at.starts_loop) || self.run().is_err() {
                return;
            }
            has_looped |= self.at.starts_loop;
        }
    }

    fn run(&mut self) -> Stepped {
        match self.at.op {
            Op::Enter | Op::Reenter { .. } => self.enter(),
            Op::Exit { last } => self.exit(last),
            Op::Wait { timed } => self.wait(timed),
            Op::Notify { all } => self.notify(all),
            Op::Acquire(mode, waiting) => self.arrive(mode, waiting),
            Op::Release(mode) => self.release(mode),
            Op::Await { timed } => self.await_signal(timed),
            Op::Signal { all } => self.signal(all),
            Op::Put => Ok(self.move_item(1)),
            Op::Take => Ok(self.move_item(-1)),
            Op::Start(thread) => self.start(thread),
            Op::HasEnded => Ok(self.branch(self.has_ended())),
            Op::End => Ok(self.end()),
            Op::Sleep => Ok(self.sleep()),
            Op::Yield => Ok(self.give_way()),
            Op::SocketIo => Ok(self.socket_io()),
            Op::BeginIo(_) => Ok(self.begin_io()),
            Op::Init => Ok(self.init()),
            Op::Initialised => Ok(self.initialised()),
            Op::Read(ref value) => self.read(value),
            Op::Write(ref value) => self.write(value.as_deref()),
            Op::Load(ref value) | Op::Set(ref value) => self.write(Some(value)),
            Op::Branch(ref test) => self.test(test).map(|_| None),
            Op::Round => {
                self.taken.went_round = true;
                Ok(self.go_on())
            }
            Op::Add(ref amount) => self.add(amount),
            Op::CompareAndSet(ref expected, ref new) => self.compare_and_set(expected, new),
            Op::Test(ref test) => self.test(test),
            Op::Assert(ref test) => self.assert(test),
            Op::Maybe => {
                let holds = self.choose(0..2) == Some(0);
                Ok(self.branch(holds))
            }
            Op::JoinAll(first, end) if !self.state.have_ended(first..end) => Ok(self.block()),
            Op::EndIo(_) | Op::Spin | Op::JoinAll(..) => Ok(self.go_on()),
            Op::Fail(ref fault, ref culprit) => self.fail(fault, culprit.as_deref()),
            Op::TooFar(max) => Err(Box::new(Halt::Limit(Limit::Steps { max: max.into() }))),
            Op::Jump => unreachable!("compiling removes every jump"),
        }
    }

    fn retry(&mut self) -> Stepped {
        self.me().woken = false;
        match self.at.op {
            Op::Enter | Op::Reenter { .. } => self.enter(),
            Op::Acquire(mode, _) => self.retry_in_queue(mode),
            Op::Init => Ok(self.branch(false).and(Some(Outcome::Succeeded))),
            Op::SocketIo | Op::JoinAll(..) => Ok(self.go_on()),
            _ => unreachable!("a waiter tries again only after it is notified or signalled"),
        }
    }

    fn time_out(&mut self) -> Stepped {
        (self.me().timer, self.me().overdue) = (false, false);
        match self.at.op {
            Op::Acquire(mode, _) => self.time_out_in_queue(mode),
            // A notify leaves the timeout running, and it gives one more try.
            Op::Reenter { .. } => self.retry(),
            Op::Wait { .. } | Op::Await { .. } => {
                if matches!(self.at.op, Op::Await { .. }) {
                    self.leave_queue();
                }
                // It comes back as a newcomer, and still counts as waiting until it is back.
                (self.me().pc, self.me().phase) = (self.at.otherwise, Phase::Ready);
                Ok(None)
            }
            _ => unreachable!("no other instruction sets a timer"),
        }
    }

    fn me(&mut self) -> &mut Thread {
        &mut self.state.threads[self.id]
    }

    fn cell(&mut self) -> &mut Cell {
        &mut self.state.cells[self.at.object()]
    }

    fn owns(&self, object: ObjectId) -> bool {
        self.state.cells[object].holder() == Some(self.id)
    }

    fn name(&self, object: ObjectId) -> Name {
        self.machine.objects[object].name.clone()
    }

    fn must_own(&self, object: ObjectId) -> Stepped<()> {
        match self.owns(object) {
            true => Ok(()),
            false => Err(Fault::NotOwner {
                object: self.name(object),
            }
            .into()),
        }
    }

    /// Gives `value` back if `object` can store it.
    fn within_range(&self, object: ObjectId, value: i32) -> Stepped<i32> {
        let limits = &self.machine.objects[object];
        if (limits.least..=limits.most).contains(&value) {
            return Ok(value);
        }
        let (object, line) = (self.name(object).into(), self.at.span.line);
        Err(Box::new(Halt::Limit(Limit::Range { object, line })))
    }

    fn add_to(&mut self, object: ObjectId, amount: i32) -> Stepped<()> {
        let sum = self.state.cells[object].value.wrapping_add(amount);
        self.state.cells[object].value = self.within_range(object, sum)?;
        Ok(())
    }

    /// Takes the move's choice among `options`, which ascend.
    fn choose(&mut self, options: impl IntoIterator<Item = usize>) -> Option<usize> {
        pick(&mut self.taken, options)
    }

    /// The instruction is over, and so is any wait in it.
    fn branch(&mut self, succeeded: bool) -> Option<Outcome> {
        let (pc, outcome) = match succeeded {
            true => (self.at.next, Outcome::Succeeded),
            false => (self.at.otherwise, Outcome::Refused),
        };
        let me = self.me();
        *me = Thread {
            pc,
            phase: Phase::Ready,
            carrier: me.carrier,
            ..Thread::default()
        };
        Some(outcome)
    }

    /// The same for an instruction that goes only one way.
    fn go_on(&mut self) -> Option<Outcome> {
        self.branch(true);
        None
    }

    fn block(&mut self) -> Option<Outcome> {
        self.me().phase = Phase::Blocked;
        match (self.at.blocking, &self.at.op) {
            (Blocking::Unmount, _) => self.me().carrier = None,
            // The way back from `wait` is part of the same block.
            (Blocking::Spare, Op::Reenter { .. }) | (Blocking::Pin, _) => {}
            (Blocking::Spare, _) => self.ask_for_spare(),
        }
        Some(Outcome::Queued)
    }

    fn ask_for_spare(&mut self) {
        let (pool, spare) = (self.machine.pool, Load::of(self.state).spare);
        if pool.grants_spare(spare) {
            self.me().spare = true;
            let active = (pool.parallelism() / 2).max(1);
            let carriers = (spare + 1 + active).min(pool.max_pool());
            self.state.carriers = self.state.carriers.max(carriers as u16);
        }
    }
}

fn pick(taken: &mut Taken, options: impl IntoIterator<Item = usize>) -> Option<usize> {
    let mut options = options.into_iter();
    let mut picked = options.next()?;
    while picked < taken.choice.into()
        && let Some(later) = options.next()
    {
        picked = later;
    }
    taken.choice = picked as u16;
    taken.next_choice = options.next().map(|later| later as u16);
    Some(picked)
}
