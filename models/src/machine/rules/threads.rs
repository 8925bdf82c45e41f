//! The life of a thread: starting, mounting, sleeping, I/O, class initialisers and ending.

use pinproof_core::policy::{Blocking, SocketPoller};

use super::{Stepped, Stepper};
use crate::machine::{Cell, Instruction, Kind, Machine, Phase, Thread, ThreadId};
use crate::report::{Fault, Outcome};

impl Stepper<'_> {
    pub(super) fn start(&mut self, thread: ThreadId) -> Stepped {
        if self.state.threads[thread].phase != Phase::Unstarted {
            let object = self.machine.threads[thread].name.clone();
            return Err(Fault::SecondStart { object }.into());
        }
        self.state.threads[thread].phase = Phase::Ready;
        Ok(self.go_on())
    }

    pub(super) fn mount(&mut self, carrier: u16) -> Option<Outcome> {
        self.me().overdue = self.me().timer && !self.machine.may_retry(self.state, self.id);
        (self.me().carrier, self.me().favoured) = (Some(carrier), false);
        if self.me().phase == Phase::Away {
            self.go_on();
        }
        None
    }

    /// Whether a `join` can return: the thread has ended, or was never started.
    pub(super) fn has_ended(&self) -> bool {
        let Kind::End(thread) = self.machine.objects[self.at.object()].kind else {
            unreachable!("a join acts on the end of a thread")
        };
        self.state.cells[self.at.object()].value == 0
            || self.state.threads[thread].phase == Phase::Unstarted
    }

    pub(super) fn end(&mut self) -> Option<Outcome> {
        if self.at.objects[0].is_some() {
            self.cell().value = 0;
            self.wake_head(self.at.object());
        }
        *self.me() = Thread {
            pc: self.me().pc,
            phase: Phase::Ended,
            ..Thread::default()
        };
        None
    }

    /// Time is not modelled, so a sleeper that keeps its carrier just goes on.
    pub(super) fn sleep(&mut self) -> Option<Outcome> {
        if self.at.blocking != Blocking::Unmount {
            return self.go_on();
        }
        (self.me().phase, self.me().carrier) = (Phase::Away, None);
        None
    }

    pub(super) fn give_way(&mut self) -> Option<Outcome> {
        self.taken.optional = self.at.blocking == Blocking::Unmount && self.choose(0..2) == Some(1);
        match self.taken.optional {
            true => self.sleep(),
            false => self.go_on(),
        }
    }

    pub(super) fn socket_io(&mut self) -> Option<Outcome> {
        if !self.machine.needs_poller(self.id, self.at) {
            return self.sleep();
        }
        self.block();
        None
    }

    pub(super) fn begin_io(&mut self) -> Option<Outcome> {
        self.go_on();
        if self.at.blocking == Blocking::Spare {
            self.ask_for_spare();
        }
        None
    }

    pub(super) fn init(&mut self) -> Option<Outcome> {
        let class = *self.cell();
        if class.value == 1 || class.holder() == Some(self.id) {
            self.branch(false);
            None
        } else if class.owner.is_some() {
            if self.at.may_unmount && self.choose(0..2) == Some(1) {
                self.me().carrier = None;
            }
            self.block()
        } else {
            self.cell().owner = Some(self.id as u16);
            self.branch(true)
        }
    }

    pub(super) fn initialised(&mut self) -> Option<Outcome> {
        *self.cell() = Cell {
            value: 1,
            owner: None,
        };
        self.go_on()
    }
}

impl Machine {
    /// Whether a socket read keeps its carrier, and needs another for the poller.
    pub fn needs_poller(&self, thread: ThreadId, at: &Instruction) -> bool {
        self.policy.socket_poller == SocketPoller::Virtual
            && self.threads[thread].is_virtual
            && at.blocking != Blocking::Unmount
    }
}
