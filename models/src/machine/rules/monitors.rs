//! `synchronized`, `wait` and `notify`.

use pinproof_core::policy::Successor;

use super::{Stepped, Stepper, pick};
use crate::machine::{Cell, Op, ThreadId};
use crate::report::Fault;

impl Stepper<'_> {
    /// Whether the monitor takes this thread for its owner. It may be wrong.
    fn passes_for_owner(&mut self) -> bool {
        let (carrier_id, monitor) = (
            self.machine.carrier_id(&self.state.threads[self.id]),
            *self.cell(),
        );
        monitor.owner.is_some()
            && monitor.value == carrier_id
            && (carrier_id != 0 || self.owns(self.at.object()))
    }

    pub(super) fn enter(&mut self) -> Stepped {
        match self.cell().holder() {
            None => {
                *self.cell() = Cell {
                    value: self.machine.carrier_id(&self.state.threads[self.id]),
                    owner: Some(self.id as u16),
                };
            }
            Some(_) if !self.passes_for_owner() => return Ok(self.block()),
            Some(inside) if inside == self.id => {}
            Some(inside) => {
                let object = self.name(self.at.object());
                let other = self.machine.threads[inside].name.clone();
                return Err(Fault::TwoInside { object, other }.into());
            }
        }
        Ok(self.branch(true))
    }

    fn must_be_inside(&mut self) -> Stepped<()> {
        self.must_own(self.at.object())?;
        match self.passes_for_owner() {
            true => Ok(()),
            false => Err(Fault::WrongCarrier {
                object: self.name(self.at.object()),
            }
            .into()),
        }
    }

    pub(super) fn exit(&mut self, last: bool) -> Stepped {
        self.must_be_inside()?;
        if last {
            self.free_monitor();
        }
        Ok(self.go_on())
    }

    pub(super) fn wait(&mut self, timed: bool) -> Stepped {
        self.must_be_inside()?;
        self.free_monitor();
        self.me().timer = timed;
        Ok(self.block())
    }

    /// Frees the monitor, and makes any one contender the successor unless there is one.
    fn free_monitor(&mut self) {
        *self.cell() = Cell::FREE;
        if self.machine.policy.successor == Successor::AnyContender {
            return;
        }
        let contenders = (self.machine.blocked_on(self.state, self.at.object()))
            .filter(|(_, _, op)| !matches!(op, Op::Wait { .. }));
        if !contenders.clone().any(|(_, thread, _)| thread.woken)
            && let Some(successor) = pick(&mut self.taken, contenders.map(|(id, ..)| id))
        {
            self.state.threads[successor].woken = true;
        }
    }

    pub(super) fn notify(&mut self, all: bool) -> Stepped {
        self.must_be_inside()?;
        let waiters = (self.machine.blocked_on(self.state, self.at.object()))
            .filter_map(|(id, _, op)| matches!(op, Op::Wait { .. }).then_some(id));
        let notified: Vec<ThreadId> = match all {
            true => waiters.collect(),
            false => pick(&mut self.taken, waiters).into_iter().collect(),
        };
        for waiter in notified {
            let waiter = &mut self.state.threads[waiter];
            waiter.pc = self.machine.at(waiter).next;
        }
        if self.at.objects[1].is_some() {
            self.state.cells[self.at.second()].value = 0;
        }
        Ok(self.go_on())
    }
}
