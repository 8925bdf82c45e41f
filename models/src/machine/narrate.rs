//! Tells a step as a report's [`Step`], from the states before and after it.

use pinproof_core::policy::{Blocking, Operation};

use super::{
    Halt, Instruction, Judgement, Kind, Load, Machine, Mode, Move, MoveKind, Op, Phase, State,
    Taken, Term, ThreadId, Waiting,
};
use crate::report::{
    self, Action, CarrierEffect, Fault, Outcome, PinReason, Reading, Step, ThreadKind,
};

impl Machine {
    /// Takes a step as [`Machine::step`] does, and tells it.
    pub fn narrate(&self, state: &mut State, step: Move) -> (Step, Result<Taken, Box<Halt>>) {
        let before = state.clone();
        let result = self.step(state, step);
        let at = self.at(&before.threads[step.thread]);
        let action = self.action(&before, step);
        let has_place = !matches!(
            action,
            Action::Mount { .. } | Action::End | Action::LoseFavour
        );
        let place = has_place.then(|| at.span.place());
        let mut told = Step::new(self.threads[step.thread].name.clone(), place, action);

        let mut moves = self
            .moves(&before, Load::of(&before), step.thread)
            .into_iter()
            .flatten();
        told.optional =
            !moves.any(|(kind, sure)| kind == step.kind && sure.under(Judgement::Plain));
        match result.as_ref().map_err(Box::as_ref) {
            Ok(taken) => {
                told.outcome = taken.outcome;
                told.optional |= taken.optional;
                if has_place {
                    told.effect = self.effect(state, step, at);
                    let counted =
                        at.objects[0].filter(|&it| self.objects[it as usize].kind.is_counted());
                    told.value = counted.map(|object| state.cells[object as usize].value.into());
                }
                self.tell_of_others(&before, state, step.thread, &mut told);
            }
            Err(Halt::Fault(Fault::TwoInside { .. })) => told.outcome = Some(Outcome::Succeeded),
            Err(Halt::Fault(Fault::AssertionFailed)) => told.outcome = Some(Outcome::Refused),
            Err(Halt::Fault(Fault::DivisionByZero | Fault::IndexOutOfBounds { .. })) => {
                told.action = Action::Fail
            }
            Err(_) => {}
        }
        (told, result)
    }

    fn action(&self, before: &State, step: Move) -> Action {
        let thread = &before.threads[step.thread];
        let at = self.at(thread);
        match (step.kind, &at.op) {
            (MoveKind::Mount, _) => Action::Mount {
                carrier: step.choice.into(),
            },
            (MoveKind::LoseFavour, _) => Action::LoseFavour,
            (MoveKind::Timeout, _) => Action::Timeout,
            (MoveKind::Run, Op::SocketIo) if thread.phase == Phase::Blocked => Action::Resume,
            (MoveKind::Run, _) if thread.phase == Phase::Blocked => Action::Retry,
            (MoveKind::Run, _) => self.instruction_action(before, at),
        }
    }

    fn instruction_action(&self, before: &State, at: &Instruction) -> Action {
        let object = at.objects[0]
            .map_or(report::Name::none(), |it| &self.objects[it as usize].name)
            .to_owned();
        let lock = || self.objects[at.second()].name.clone();
        let number = |value: &Term| {
            value
                .with_cells(|it| before.cells[it].value)
                .map_or(0, i64::from)
        };
        let timed = at.op.is_timed();
        match at.op {
            Op::Enter => Action::Enter { object },
            Op::Exit { .. } => Action::Exit { object },
            Op::Wait { .. } => Action::Wait { object, timed },
            Op::Notify { all } => Action::Notify { object, all },
            Op::Reenter { .. } | Op::Acquire(Mode::Relock, _) => Action::Retry,
            Op::Acquire(Mode::Lock, Waiting::Untimed) => Action::Lock { object },
            Op::Acquire(Mode::Lock, _) => Action::TryLock { object, timed },
            Op::Acquire(Mode::Permit, Waiting::Untimed) => Action::Acquire { object },
            Op::Acquire(Mode::Permit, _) => Action::TryAcquire { object, timed },
            Op::Acquire(Mode::Read, _) => Action::ReadLock { object },
            Op::Acquire(Mode::Write, _) => Action::WriteLock { object },
            Op::Acquire(Mode::Latch, _) => Action::AwaitLatch { object, timed },
            Op::Acquire(Mode::Join, _) | Op::HasEnded | Op::JoinAll(..) => Action::Join { object },
            Op::Release(Mode::Lock | Mode::Relock) => Action::Unlock { object },
            Op::Release(Mode::Read) => Action::ReadUnlock { object },
            Op::Release(Mode::Write) => Action::WriteUnlock { object },
            Op::Release(Mode::Permit) => Action::Release { object },
            Op::Release(Mode::Latch | Mode::Join) => Action::CountDown { object },
            Op::Await { .. } => Action::Await {
                object,
                lock: lock(),
                timed,
            },
            Op::Signal { all } => Action::Signal {
                object,
                lock: lock(),
                all,
            },
            Op::Put => Action::Put { object },
            Op::Take => Action::Take { object },
            Op::Start(thread) => Action::Start {
                object: self.threads[thread].name.clone(),
            },
            Op::End => Action::End,
            Op::Sleep => Action::Sleep,
            Op::Yield => Action::Yield,
            Op::SocketIo => Action::SocketIo,
            Op::BeginIo(Operation::FileIo) => Action::FileIo,
            Op::BeginIo(_) => Action::SystemIo,
            Op::EndIo(_) => Action::Resume,
            Op::Init => Action::Init { object },
            Op::Initialised => Action::Initialised { object },
            Op::Read(ref value) | Op::Load(ref value) | Op::Test(ref value) => Action::Read {
                reads: self.readings(before, value),
            },
            Op::Assert(ref value) => Action::Assert {
                reads: self.readings(before, value),
            },
            Op::Write(_) => Action::Write { object },
            Op::Add(ref amount) => Action::Add {
                object,
                amount: number(amount),
            },
            Op::CompareAndSet(ref expected, ref new) => Action::CompareAndSet {
                object,
                expected: number(expected),
                new: number(new),
            },
            Op::Maybe => Action::Maybe,
            Op::Spin | Op::Set(_) | Op::Branch(_) | Op::Round => Action::Spin,
            Op::Fail(..) | Op::TooFar(_) | Op::Jump => Action::Fail,
        }
    }

    /// The ints that `value` reads, each once.
    fn readings(&self, state: &State, value: &Term) -> Vec<Reading> {
        let mut readings = Vec::new();
        // A fault is told by the step that meets it.
        let _ = value.with_cells(|int| {
            let reading = Reading {
                object: self.objects[int].name.clone(),
                value: state.cells[int].value.into(),
            };
            if self.objects[int].kind == Kind::Int && !readings.contains(&reading) {
                readings.push(reading);
            }
            state.cells[int].value
        });
        readings
    }

    fn effect(&self, after: &State, step: Move, at: &Instruction) -> Option<CarrierEffect> {
        let thread = &after.threads[step.thread];
        let pauses = matches!(at.op, Op::Sleep | Op::Yield | Op::BeginIo(_))
            || (at.op == Op::SocketIo && !self.needs_poller(step.thread, at));
        if !self.threads[step.thread].is_virtual || !(pauses || thread.phase != Phase::Ready) {
            return None;
        }
        match at.blocking {
            _ if at.may_unmount && thread.carrier.is_none() => Some(CarrierEffect::Unmounted),
            Blocking::Unmount => thread.carrier.is_none().then_some(CarrierEffect::Unmounted),
            Blocking::Spare if thread.spare => Some(CarrierEffect::Spare),
            Blocking::Spare => Some(CarrierEffect::Pinned(PinReason::PoolFull)),
            Blocking::Pin => Some(CarrierEffect::Pinned(at.pin)),
        }
    }

    fn tell_of_others(&self, before: &State, after: &State, stepper: ThreadId, told: &mut Step) {
        let mut others: Vec<_> = (0..self.threads.len())
            .filter(|&id| id != stepper)
            .collect();
        others.sort_by_key(|&id| after.threads[id].rank);
        for id in others {
            let (was, is) = (&before.threads[id], &after.threads[id]);
            if is.woken && !was.woken {
                told.woke.push(self.threads[id].name.clone());
            }
            if is.pc != was.pc {
                told.notified.push(self.threads[id].name.clone());
            }
        }
    }

    /// The threads, as a finding lists them.
    pub fn cast(&self) -> Vec<report::Thread> {
        let threads = self.threads.iter().map(|thread| report::Thread {
            name: thread.name.clone(),
            kind: match thread.is_virtual {
                true => ThreadKind::Virtual,
                false => ThreadKind::Platform,
            },
            daemon: thread.daemon,
        });
        threads.collect()
    }

    /// The objects that hold a number, as a finding lists them.
    pub fn counted_objects(&self) -> Vec<report::Object> {
        let counted = self
            .objects
            .iter()
            .filter(|object| object.kind.is_counted());
        let objects = counted.map(|object| report::Object {
            name: object.name.clone(),
            initial: object.initial.into(),
        });
        objects.collect()
    }
}
