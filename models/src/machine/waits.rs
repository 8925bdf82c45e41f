//! Who waits for what, and for whom.

use super::{
    Instruction, Judgement, Kind, Machine, Mode, ObjectId, Op, Phase, State, Thread, ThreadId,
};
use crate::report::{Stuck, Wait, ring_in};

/// What a thread does in a set of states that sure steps never leave.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Motion {
    /// It takes no sure step.
    Still,
    /// It keeps going round its service loop, or is a daemon that no lock keeps out.
    Runs,
    /// It takes steps for ever, and gets nowhere.
    Spins,
}

impl Machine {
    /// The threads that are blocked in an instruction on `object`, in order of id.
    #[inline]
    pub(super) fn blocked_on<'a>(
        &'a self,
        state: &'a State,
        object: ObjectId,
    ) -> impl Iterator<Item = (ThreadId, &'a Thread, &'a Op)> + Clone {
        let blocked =
            (state.threads.iter().enumerate()).filter(|(_, it)| it.phase == Phase::Blocked);
        blocked.filter_map(move |(id, thread)| {
            let at = self.at(thread);
            at.acts_on(object).then_some((id, thread, &at.op))
        })
    }

    /// The threads that hold the read lock of `rwlock`.
    pub(super) fn readers<'a>(
        &'a self,
        state: &'a State,
        rwlock: ObjectId,
    ) -> impl Iterator<Item = ThreadId> + 'a {
        let readers = self.objects[rwlock].readers.iter();
        readers.filter_map(|&(id, holds)| (state.cells[holds].value > 0).then_some(id))
    }

    /// Whether a set of states that sure steps never leave is a failure. `state` is one of them.
    pub fn hangs(&self, state: &State, motions: &[Motion], judgement: Judgement) -> bool {
        let alive = || (0..self.threads.len()).filter(|&id| state.threads[id].is_alive());
        let still = || alive().filter(|&id| motions[id] == Motion::Still);
        let is_starved = |id| {
            self.lacks_carrier(state, id, judgement)
                || self.at(&state.threads[id]).op == Op::SocketIo
        };
        match judgement {
            Judgement::LongWaits => {
                return still().any(|id| self.waits_long(state, id)) && still().any(is_starved);
            }
            // A thread that keeps running has lost no wake-up for good.
            Judgement::WakeUpLost => return still().any(is_starved),
            Judgement::Plain | Judgement::SparesRetire => {}
        }
        alive().any(|id| motions[id] == Motion::Spins)
            || still().any(|id| !(self.threads[id].daemon && self.waits_for_work(state, id)))
            || (still().any(|id| !self.blockers(state, id).is_empty())
                && ring_in(&self.stuck(state, motions, judgement)).is_some())
    }

    /// Whether thread `id` is blocked in a wait in which a daemon may stay for ever.
    pub fn waits_for_work(&self, state: &State, id: ThreadId) -> bool {
        let thread = &state.threads[id];
        thread.phase == Phase::Blocked
            && !self.is_runnable(state, id)
            && self.wait(self.at(thread)).is_for_work()
    }

    fn lacks_carrier(&self, state: &State, id: ThreadId, judgement: Judgement) -> bool {
        self.is_runnable(state, id)
            && !(judgement == Judgement::LongWaits && self.waits_long(state, id))
    }

    /// Describes a state of a stuck set.
    pub fn stuck(&self, state: &State, motions: &[Motion], judgement: Judgement) -> Vec<Stuck> {
        let alive = (0..self.threads.len()).filter(|&id| state.threads[id].is_alive());
        let describe = |id: ThreadId| {
            let (thread, moves) = (&state.threads[id], motions[id] != Motion::Still);
            let has_run = thread.phase != Phase::Ready || !self.is_runnable(state, id);
            let blockers = match thread.phase == Phase::Blocked && !moves {
                true => self.blockers(state, id),
                false => Vec::new(),
            };
            Stuck {
                thread: self.threads[id].name.clone(),
                place: has_run.then(|| self.at(thread).span.place()),
                wait: match () {
                    () if moves => Wait::Nothing,
                    () if self.lacks_carrier(state, id, judgement) => Wait::Carrier,
                    () => self.wait(self.at(thread)),
                },
                spins: motions[id] == Motion::Spins,
                blockers: blockers
                    .iter()
                    .map(|&id| self.threads[id].name.clone())
                    .collect(),
            }
        };
        alive.map(describe).collect()
    }

    /// What a thread lacks that is blocked in `at`.
    pub fn wait(&self, at: &Instruction) -> Wait {
        let object = match at.op {
            Op::SocketIo => return Wait::Poller,
            Op::JoinAll(first, _) => self.threads[first].name.clone(),
            _ => self.objects[at.object()].name.clone(),
        };
        match at.op {
            Op::Enter | Op::Reenter { .. } => Wait::Monitor { object },
            Op::Wait { .. } if at.objects[1].is_none() => Wait::Notify { object },
            Op::Wait { .. } | Op::Acquire(Mode::Join, _) | Op::JoinAll(..) => Wait::Join { object },
            Op::Acquire(Mode::Permit, _) => Wait::Permit { object },
            Op::Acquire(Mode::Latch, _) => Wait::Latch { object },
            Op::Acquire(..) => Wait::Lock { object },
            Op::Await { .. } => Wait::Signal { object },
            Op::Init => Wait::Class { object },
            _ => unreachable!("no other instruction blocks"),
        }
    }

    /// The threads that the blocked thread `id` waits for with no timeout.
    fn blockers(&self, state: &State, id: ThreadId) -> Vec<ThreadId> {
        let thread = &state.threads[id];
        let at = self.at(thread);
        let holder = || state.cells[at.object()].holder().into_iter();
        let to_end = |end: ObjectId| match self.objects[end].kind {
            Kind::End(joined) if state.threads[joined].is_alive() => vec![joined],
            _ => Vec::new(),
        };
        match at.op {
            _ if at.op.is_timed() => Vec::new(),
            Op::Enter | Op::Reenter { .. } | Op::Init => holder().collect(),
            Op::Acquire(Mode::Lock | Mode::Relock, _) => holder().collect(),
            Op::Acquire(Mode::Write, _) => {
                let mut holders: Vec<_> =
                    holder().chain(self.readers(state, at.object())).collect();
                holders.dedup();
                holders
            }
            Op::Acquire(Mode::Read, _) => {
                let writers_ahead =
                    self.blocked_on(state, at.object())
                        .filter_map(|(id, other, op)| {
                            (other.rank < thread.rank && matches!(op, Op::Acquire(Mode::Write, _)))
                                .then_some(id)
                        });
                holder().chain(writers_ahead).collect()
            }
            Op::Acquire(Mode::Join, _) => to_end(at.object()),
            Op::Wait { .. } if at.objects[1].is_some() => to_end(at.second()),
            _ => Vec::new(),
        }
    }
}
