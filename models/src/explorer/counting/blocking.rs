//! When a thread can go on from a place, and when it is sure to.

use pinproof_core::policy::Successor;

use super::classes::pins;
use super::net::{Builder, Guard, INITIALISED, Local, Place, PlaceId, UNBOUNDED, VariableId};
use super::transaction::Run;
use crate::machine::{Instruction, Kind, Mode, ObjectId, Op, Phase, Waiting};

impl Builder<'_> {
    /// The parts of `run` in which the thread could have what it asks for `at`.
    pub fn available(&self, run: Run, at: &Instruction) -> Vec<Run> {
        let when = |range| Vec::from_iter(self.when(&run, at.object(), range));
        match at.op {
            Op::Init if self.holds(&run, at.object()) => vec![run],
            Op::Init => [when(0..=0), when(INITIALISED..=INITIALISED)].concat(),
            _ if at.op.takes_lock() && self.holds(&run, at.object()) => vec![run],
            Op::Acquire(Mode::Write, _) => {
                let reads = |it: &Local| self.holds_read_lock(it, Some(at.object()));
                let is_shared = !self.space.is_private(at.object());
                let readers = self.places_where(|it, _| is_shared && reads(it));
                let free = when(0..=0).pop().filter(|run| !reads(&run.me));
                Vec::from_iter(free.and_then(|run| self.when_empty(run, &readers)))
            }
            Op::Acquire(Mode::Permit, _) => when(1..=UNBOUNDED),
            Op::Acquire(Mode::Join, _) => self.ended(&run, at.object()),
            Op::Enter | Op::Reenter { .. } | Op::Acquire(..) => when(0..=0),
            Op::JoinAll(first, end) => {
                let alive = self.places_where(|it, _| {
                    matches!(it.phase, Phase::Ready | Phase::Blocked)
                        && (first..end).contains(&self.classes.all[it.class].members[0])
                });
                Vec::from_iter(self.when_empty(run, &alive))
            }
            _ => vec![run],
        }
    }

    /// The parts of `run` in which a join returns: the thread has ended, or has not started.
    pub fn ended(&self, run: &Run, end: ObjectId) -> Vec<Run> {
        let parts = [end, self.started_of(end)].map(|it| self.when(run, it, 0..=0));
        parts.into_iter().flatten().collect()
    }

    pub fn started_of(&self, end: ObjectId) -> VariableId {
        let Kind::End(thread) = self.machine.objects[end].kind else {
            unreachable!("a join acts on the end of a thread")
        };
        self.started(self.classes.of_thread[thread])
    }

    /// Whether `thread` holds the read lock of this `rwlock`, or of any.
    pub fn holds_read_lock(&self, thread: &Local, rwlock: Option<ObjectId>) -> bool {
        let objects = &self.machine.objects;
        thread.own.keys().any(|&holds| {
            objects[holds].kind == Kind::ReadHolds
                && rwlock.is_none_or(|it| objects[it].readers.iter().any(|it| it.1 == holds))
        })
    }

    pub fn describe(&self, place: PlaceId) -> Place {
        let (machine, run) = (self.machine, self.begin(place));
        let (me, occupied) = (&self.places[place], run.effects.clone());
        let (at, id) = (
            &machine.code[me.pc as usize],
            self.classes.all[me.class].members[0],
        );
        let is_alive = matches!(me.phase, Phase::Ready | Phase::Blocked);
        let is_own_lock = at.op == Op::Enter && self.space.is_private(at.object());
        let is_waiting = me.phase == Phase::Blocked;
        let queues = matches!(
            at.op,
            Op::Enter | Op::Reenter { .. } | Op::Acquire(_, Waiting::Untimed)
        );
        let gives_up = at.op.is_timed() || matches!(at.op, Op::Acquire(_, Waiting::No));

        let available: Vec<Guard> = match is_alive && !is_waiting {
            true => self.surely_available(run, at),
            false => Vec::new(),
        };
        let enabled = match is_alive && gives_up {
            true => vec![occupied.clone()],
            false => available.clone(),
        };
        // The thread whose turn it is may have no carrier.
        let may_be_stranded = || match at.op {
            Op::Enter | Op::Reenter { .. }
                if machine.policy.successor == Successor::AnyContender =>
            {
                at.unmounts()
            }
            Op::Acquire(..) if machine.objects[at.object()].kind == Kind::Future => false,
            Op::Enter | Op::Reenter { .. } | Op::Acquire(..) => {
                self.has_unmounted_wait[at.object()]
            }
            Op::SocketIo => machine.needs_poller(id, at),
            Op::JoinAll(..) => machine.threads[id].is_virtual,
            _ => false,
        };
        let unhindered = match at.op {
            Op::Acquire(_, Waiting::No) => enabled.clone(),
            _ if gives_up && !at.has_long_timeout && !at.unmounts() => enabled.clone(),
            _ if may_be_stranded() => Vec::new(),
            _ => available,
        };
        Place {
            class: me.class,
            pc: me.pc,
            is_alive,
            occupied,
            enabled,
            unhindered,
            has_carrier: me.is_mounted && !at.may_unmount,
            pins: is_alive && pins(machine, id, at) && !is_own_lock,
            queues,
            may_idle: machine.threads[id].daemon
                && match at.op {
                    Op::Wait { .. } => at.objects[1].is_none(),
                    Op::Await { .. } | Op::Acquire(Mode::Permit | Mode::Latch, _) => true,
                    _ => false,
                },
        }
    }

    /// As [`Self::available`], but a reader may have to stand behind any writer that waits.
    fn surely_available(&self, run: Run, at: &Instruction) -> Vec<Guard> {
        let is_new_reader = matches!(at.op, Op::Acquire(Mode::Read, _))
            && !self.holds(&run, at.object())
            && !self.holds(&run, at.second())
            && !self.space.is_private(at.object());
        let writers = self.places_where(|it, wants| {
            is_new_reader
                && it.phase == Phase::Ready
                && wants.acts_on(at.object())
                && matches!(wants.op, Op::Acquire(Mode::Write, _))
        });
        let available = self.available(run, at).into_iter();
        available
            .filter_map(|run| Some(self.when_empty(run, &writers)?.effects))
            .collect()
    }
}
