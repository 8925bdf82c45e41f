//! Who waits for what, and for whom.

use super::{Kind, Machine, Mode, ObjectId, Op, Phase, State, Thread, ThreadId};
use crate::report::{Place, Stuck, Wait};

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

    /// Describes a state of a stuck set, in which only the threads of `moving` take sure steps.
    pub fn stuck(&self, state: &State, moving: &[bool]) -> Vec<Stuck> {
        let alive = (0..self.threads.len()).filter(|&id| state.threads[id].is_alive());
        let describe = |id: ThreadId| {
            let thread = &state.threads[id];
            let is_blocked = thread.phase == Phase::Blocked && !moving[id];
            let has_run = thread.phase != Phase::Ready || !self.is_runnable(state, id);
            let blockers = if is_blocked {
                self.blockers(state, id)
            } else {
                Vec::new()
            };
            Stuck {
                thread: self.threads[id].name.clone(),
                place: has_run.then(|| Place::line(self.at(thread).line)),
                wait: match () {
                    () if moving[id] => Wait::Nothing,
                    () if self.is_runnable(state, id) => Wait::Carrier,
                    () => self.wait(thread),
                },
                blockers: blockers
                    .iter()
                    .map(|&id| self.threads[id].name.clone())
                    .collect(),
            }
        };
        alive.map(describe).collect()
    }

    fn wait(&self, thread: &Thread) -> Wait {
        let at = self.at(thread);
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
