//! A class's static initialiser. It runs once, above a frame of the VM, and every other thread that
//! needs the class waits until then, and as a rule keeps its carrier.
//!
//! Proved by `class_init::an_initialiser_runs_once_and_before_every_use`.

use std::{mem, panic::Location, sync::Arc};

use super::{Misuse, handle};
use crate::{
    Platform,
    event::{Event, Kind, Label, Op, OpEvent, Outcome, PinReason},
    finally::Finally,
    platform::Mutex,
    policy::Operation,
    thread::{Resource, Running, Signals, Thread, ThreadId, WaitLimit, current},
};

/// Runs an initialiser at the first use of a class.
pub struct ClassInit<P: Platform>(Arc<Inner<P>>);
handle!(ClassInit, |it| &it.label);

struct Inner<P: Platform> {
    state: P::Mutex<State<P>>,
    label: Label,
}

enum State<P: Platform> {
    Unused,
    Running {
        by: ThreadId,
        waiters: Vec<Thread<P>>,
    },
    Over(Result<(), Misuse>),
}

enum Role {
    Initialise,
    Wait,
    GoOn(Result<(), Misuse>),
}

impl<P: Platform> Default for ClassInit<P> {
    fn default() -> Self {
        Self::new()
    }
}

impl<P: Platform> ClassInit<P> {
    /// A class that nobody has used.
    pub fn new() -> Self {
        Self::with(None)
    }

    /// The same, with a name for traces and dumps.
    pub fn with(name: Option<&str>) -> Self {
        Self(Arc::new(Inner {
            state: Mutex::new(State::Unused),
            label: Label::new::<P>(Kind::Class, name),
        }))
    }

    /// Runs `initialiser` if this is the first use, and else waits for the first to end. Inside the
    /// initialiser itself it returns at once. After one that panicked, it fails.
    #[track_caller]
    pub fn init(&self, initialiser: impl FnOnce()) -> Result<(), Misuse> {
        self.init_as(Operation::ClassWait, initialiser)
    }

    /// The same from interpreted code, where some JDKs unmount a thread that waits.
    #[track_caller]
    pub fn init_interpreted(&self, initialiser: impl FnOnce()) -> Result<(), Misuse> {
        self.init_as(Operation::InterpretedClassWait, initialiser)
    }

    #[track_caller]
    fn init_as(&self, wait: Operation, initialiser: impl FnOnce()) -> Result<(), Misuse> {
        let event = OpEvent::on(self.label(), Op::Init, Location::caller());
        current::with(|me: &Running<P>| match self.arrive(me, event) {
            Role::GoOn(result) => result,
            Role::Initialise => {
                let failed = Finally::new(|| self.finish(Err(Misuse::InitialiserFailed), event));
                me.above(PinReason::Initialiser, initialiser);
                failed.cancel();
                self.finish(Ok(()), event);
                Ok(())
            }
            Role::Wait => {
                let blocked = me.block_for(wait, event, &self.0);
                let woken = blocked.sleep(Signals::READY, WaitLimit::NONE);
                let result = self.0.state.with(|state| match state {
                    State::Over(result) => *result,
                    State::Running { waiters, .. } => {
                        waiters.retain(|waiter| waiter.id().get() != me.id());
                        Ok(())
                    }
                    State::Unused => unreachable!("a class never becomes unused again"),
                });
                event.then(Op::Retry).went(Outcome::Succeeded).report::<P>();
                if !woken.signalled {
                    me.clear_ready();
                }
                drop(blocked);
                let _ = me.conclude(woken.gave_up);
                result
            }
        })
    }

    fn arrive(&self, me: &Running<P>, event: OpEvent<'_>) -> Role {
        P::observe(Event::SchedulePoint);
        let id = me.thread.id();
        self.0.state.with(|state| {
            let (role, outcome) = match state {
                State::Unused => {
                    let waiters = Vec::new();
                    *state = State::Running { by: id, waiters };
                    (Role::Initialise, Some(Outcome::Succeeded))
                }
                State::Running { by, .. } if *by == id => (Role::GoOn(Ok(())), None),
                State::Running { waiters, .. } => {
                    waiters.push(me.thread.clone());
                    (Role::Wait, Some(Outcome::Queued))
                }
                State::Over(result) => (Role::GoOn(*result), None),
            };
            OpEvent { outcome, ..event }.report::<P>();
            role
        })
    }

    fn finish(&self, result: Result<(), Misuse>, event: OpEvent<'_>) {
        P::observe(Event::SchedulePoint);
        let _wake_ups: Vec<_> = self.0.state.with(|state| {
            let State::Running { waiters, .. } = mem::replace(state, State::Over(result)) else {
                unreachable!("only the running initialiser finishes");
            };
            event.then(Op::Initialised).report::<P>();
            for waiter in &waiters {
                P::observe(Event::Woke(waiter.id()));
            }
            waiters
                .iter()
                .map(|waiter| waiter.raise(Signals::READY))
                .collect()
        });
    }
}

impl<P: Platform> Resource for Inner<P> {
    fn label(&self) -> &Label {
        &self.label
    }

    fn holders(&self) -> Vec<ThreadId> {
        self.state.with(|state| match state {
            State::Running { by, .. } => vec![*by],
            State::Unused | State::Over(_) => Vec::new(),
        })
    }
}
