//! Everything built on `AbstractQueuedSynchronizer`.
//!
//! Each object has one queue. A release wakes only the head, and hands nothing over. Only the
//! head, or a newcomer, may try; and a head that loses stays the head.

use super::{Stepped, Stepper};
use crate::machine::{Cell, Kind, Mode, ObjectId, Op, Phase, ThreadId, Waiting};
use crate::report::{Fault, Outcome};

impl Stepper<'_> {
    pub(super) fn arrive(&mut self, mode: Mode, waiting: Waiting) -> Stepped {
        if (waiting == Waiting::No || !self.must_queue(mode)) && self.try_acquire(mode)? {
            return Ok(self.branch(true));
        }
        if waiting == Waiting::No {
            return Ok(self.branch(false));
        }
        self.me().rank = self.queue_length(self.at.object());
        self.me().timer = waiting == Waiting::Timed;
        Ok(self.block())
    }

    /// Whether a newcomer may not barge.
    fn must_queue(&self, mode: Mode) -> bool {
        let object = self.at.object();
        match self.machine.objects[object].kind {
            _ if self.owns(object) => false,
            Kind::Lock { fair } | Kind::Semaphore { fair } => fair && self.head(object).is_some(),
            _ if mode == Mode::Read && self.state.cells[self.at.second()].value > 0 => false,
            Kind::RwLock { fair: true } => self.head(object).is_some(),
            _ if mode == Mode::Read => self.head_wants(Mode::Write),
            _ => false,
        }
    }

    fn try_acquire(&mut self, mode: Mode) -> Stepped<bool> {
        let (object, cell) = (self.at.object(), *self.cell());
        let available = match mode {
            Mode::Lock | Mode::Relock | Mode::Read => cell.owner.is_none() || self.owns(object),
            Mode::Write => self.owns(object) || self.nobody_holds(),
            Mode::Permit => cell.value > 0,
            Mode::Latch => cell.value == 0,
            Mode::Join => self.has_ended(),
        };
        match mode {
            _ if !available => {}
            Mode::Lock | Mode::Write | Mode::Relock => {
                let holds = if mode == Mode::Relock {
                    self.me().saved
                } else {
                    1
                };
                self.add_to(object, holds.into())?;
                self.cell().owner = Some(self.id as u16);
            }
            Mode::Read => self.add_to(self.at.second(), 1)?,
            Mode::Permit => self.cell().value -= 1,
            Mode::Latch | Mode::Join => {}
        }
        Ok(available)
    }

    fn nobody_holds(&self) -> bool {
        let object = self.at.object();
        self.state.cells[object].owner.is_none()
            && self.machine.readers(self.state, object).next().is_none()
    }

    pub(super) fn retry_in_queue(&mut self, mode: Mode) -> Stepped {
        Ok(match self.acquire_as_head(mode)? {
            true => self.branch(true),
            false => self.block(),
        })
    }

    pub(super) fn time_out_in_queue(&mut self, mode: Mode) -> Stepped {
        let acquired = self.acquire_as_head(mode)?;
        if !acquired && self.leave_queue() == 0 && !self.is_on_future() {
            self.wake_head(self.at.object());
        }
        Ok(self.branch(acquired))
    }

    /// If this thread is the head and can acquire, it does, and passes on what can be shared.
    fn acquire_as_head(&mut self, mode: Mode) -> Stepped<bool> {
        if (self.me().rank != 0 && !self.is_on_future()) || !self.try_acquire(mode)? {
            return Ok(false);
        }
        self.leave_queue();
        match mode {
            Mode::Lock | Mode::Relock | Mode::Write => {}
            Mode::Read if !self.head_wants(Mode::Read) => {}
            Mode::Read | Mode::Permit | Mode::Latch | Mode::Join => {
                self.wake_head(self.at.object())
            }
        }
        Ok(true)
    }

    pub(super) fn release(&mut self, mode: Mode) -> Stepped {
        let object = self.at.object();
        let wakes = match mode {
            Mode::Lock | Mode::Relock | Mode::Write => {
                self.must_own(object)?;
                self.cell().value -= 1;
                let is_last = self.cell().value == 0;
                if is_last {
                    *self.cell() = Cell::FREE;
                }
                is_last
            }
            Mode::Read => {
                let holds = &mut self.state.cells[self.at.second()].value;
                if *holds == 0 {
                    return Err(Fault::NotOwner {
                        object: self.name(object),
                    }
                    .into());
                }
                *holds -= 1;
                self.nobody_holds()
            }
            Mode::Permit => {
                self.add_to(object, 1)?;
                true
            }
            Mode::Latch | Mode::Join => {
                let count = self.cell().value;
                self.cell().value = (count - 1).max(0);
                count == 1
            }
        };
        if wakes && self.is_on_future() {
            let waiters = self.machine.blocked_on(self.state, object);
            for waiter in Vec::from_iter(waiters.map(|it| it.0)) {
                self.wake(waiter);
            }
        } else if wakes {
            self.wake_head(object);
        }
        Ok(self.go_on())
    }

    pub(super) fn await_signal(&mut self, timed: bool) -> Stepped {
        let lock = self.at.second();
        self.must_own(lock)?;
        self.me().saved = std::mem::replace(&mut self.state.cells[lock], Cell::FREE).value as i8;
        self.wake_head(lock);
        self.me().rank = self.queue_length(self.at.object());
        self.me().timer = timed;
        Ok(self.block())
    }

    /// Moves the oldest waiter, or all in order, to the tail of the lock's queue.
    pub(super) fn signal(&mut self, all: bool) -> Stepped {
        let lock = self.at.second();
        self.must_own(lock)?;
        while let Some(oldest) = self.head(self.at.object()) {
            let rank = self.queue_length(lock);
            self.close_ranks(oldest);
            let waiter = &mut self.state.threads[oldest];
            (waiter.pc, waiter.rank) = (self.machine.at(waiter).next, rank);
            (waiter.timer, waiter.overdue) = (false, false);
            if !all {
                break;
            }
        }
        Ok(self.go_on())
    }

    /// Adds `amount` to a queue's items, if that leaves them within its capacity.
    pub(super) fn move_item(&mut self, amount: i32) -> Option<Outcome> {
        let items = self.cell().value + amount;
        let fits = (0..=self.machine.objects[self.at.object()].most).contains(&items);
        if fits {
            self.cell().value = items;
        }
        self.branch(fits)
    }

    fn queue_length(&self, object: ObjectId) -> u16 {
        self.machine.blocked_on(self.state, object).count() as u16
    }

    fn head(&self, object: ObjectId) -> Option<ThreadId> {
        let mut queue = self.machine.blocked_on(self.state, object);
        queue.find_map(|(id, thread, _)| (thread.rank == 0).then_some(id))
    }

    fn head_wants(&self, wanted: Mode) -> bool {
        let head = self
            .head(self.at.object())
            .map(|head| self.machine.at(&self.state.threads[head]));
        head.is_some_and(|at| matches!(at.op, Op::Acquire(mode, _) if mode == wanted))
    }

    pub(super) fn wake_head(&mut self, object: ObjectId) {
        if let Some(head) = self.head(object) {
            self.wake(head);
        }
    }

    /// A future has a queue only in name: all its waiters are woken at once, and any may pass.
    fn is_on_future(&self) -> bool {
        self.machine.objects[self.at.object()].kind == Kind::Future
    }

    fn wake(&mut self, id: ThreadId) {
        let both_virtual =
            self.machine.threads[self.id].is_virtual && self.machine.threads[id].is_virtual;
        let waiter = &mut self.state.threads[id];
        if !waiter.woken {
            waiter.woken = true;
            waiter.favoured = both_virtual && waiter.carrier.is_none();
        }
    }

    /// Takes this thread out of its queue, and gives the rank that it had.
    pub(super) fn leave_queue(&mut self) -> u16 {
        self.close_ranks(self.id);
        self.me().phase = Phase::Ready;
        std::mem::take(&mut self.me().rank)
    }

    /// Moves up everyone who stands behind `leaver`.
    fn close_ranks(&mut self, leaver: ThreadId) {
        let leaver = self.state.threads[leaver];
        let object = self.machine.at(&leaver).object();
        for thread in &mut self.state.threads {
            if thread.rank > leaver.rank && self.machine.at(thread).acts_on(object) {
                thread.rank -= 1;
            }
        }
    }
}
