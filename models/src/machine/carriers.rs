//! Which steps a thread can take, and which of them the JDK is sure to take.

use std::ops::BitAnd;

use pinproof_core::policy::{Blocking, MonitorOwner, Successor};

use super::{Instruction, Machine, MoveKind, Op, Phase, State, Thread, ThreadId};

/// A rule for which steps are sure. All allow the same steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Judgement {
    Plain,
    /// The wake-up of the last free carrier can be lost.
    WakeUpLost,
    /// A spare carrier can retire while it is needed.
    SparesRetire,
    /// A long timeout need not expire, so a wait for one is a stall.
    LongWaits,
}

/// The judgements under which a step is sure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Sureness(pub u8);

impl Sureness {
    pub const BITS: u32 = 4;
    pub const SURE: Self = Self(0b1111);
    pub const OPTIONAL: Self = Self(0);

    #[inline]
    pub fn under(self, judgement: Judgement) -> bool {
        self.0 & (1 << judgement as u8) != 0
    }

    #[inline]
    fn unless(self, judgement: Judgement, optional: bool) -> Self {
        Self(self.0 & !(u8::from(optional) << judgement as u8))
    }
}

impl BitAnd for Sureness {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

/// The demand on the carriers in one state.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Load {
    /// M on the language page.
    pub mounted: usize,
    /// B on the language page.
    pub spare: usize,
    pub favoured: usize,
}

impl Load {
    #[inline]
    pub fn of(state: &State) -> Self {
        state
            .threads
            .iter()
            .fold(Self::default(), |load, thread| Self {
                mounted: load.mounted + usize::from(thread.carrier.is_some()),
                spare: load.spare + usize::from(thread.spare),
                favoured: load.favoured + usize::from(thread.favoured),
            })
    }
}

impl Machine {
    /// The kinds of step that thread `id` can take: two at most.
    #[inline]
    pub fn moves(
        &self,
        state: &State,
        load: Load,
        id: ThreadId,
    ) -> [Option<(MoveKind, Sureness)>; 2] {
        let thread = &state.threads[id];
        if !thread.is_alive() {
            return [None, None];
        }
        if self.threads[id].is_virtual && thread.carrier.is_none() {
            let mounts = load.mounted < state.carriers.into() && self.is_runnable(state, id);
            let loses_favour = mounts && thread.favoured && load.mounted > 0;
            return [
                mounts.then(|| {
                    let sureness = self.sure_of_carrier(load, thread.favoured);
                    (
                        MoveKind::Mount,
                        sureness.unless(Judgement::LongWaits, self.waits_long(state, id)),
                    )
                }),
                loses_favour.then_some((MoveKind::LoseFavour, Sureness::OPTIONAL)),
            ];
        }
        let at = self.at(thread);
        let run = match (thread.phase, &at.op) {
            (Phase::Ready, &Op::JoinAll(first, end)) if !self.threads[id].is_virtual => {
                state.have_ended(first..end).then_some(Sureness::SURE)
            }
            (Phase::Ready, _) => Some(Sureness::SURE),
            // The poller is a virtual thread, and nobody's favourite.
            (_, Op::SocketIo) => Some(self.sure_of_carrier(load, false)),
            _ if thread.overdue => None,
            _ => {
                // It mounted for a timeout that a signal has since cancelled, and must park again.
                let idle = at.blocking == Blocking::Unmount && !thread.timer;
                (idle || self.may_retry(state, id)).then_some(Sureness::SURE)
            }
        };
        [
            run.map(|sureness| (MoveKind::Run, sureness)),
            thread.timer.then(|| {
                let is_long = at.has_long_timeout && !thread.overdue;
                (
                    MoveKind::Timeout,
                    Sureness::SURE.unless(Judgement::LongWaits, is_long),
                )
            }),
        ]
    }

    /// Whether thread `id` is virtual and unmounted, and would do something with a carrier.
    #[inline]
    pub fn is_runnable(&self, state: &State, id: ThreadId) -> bool {
        let thread = &state.threads[id];
        self.threads[id].is_virtual
            && thread.carrier.is_none()
            && match thread.phase {
                Phase::Ready | Phase::Away => true,
                Phase::Blocked => thread.timer || self.may_retry(state, id),
                Phase::Unstarted | Phase::Ended => false,
            }
    }

    /// Whether only a long timeout can make thread `id` go on.
    #[inline]
    pub fn waits_long(&self, state: &State, id: ThreadId) -> bool {
        let thread = &state.threads[id];
        thread.timer
            && self.at(thread).has_long_timeout
            && !thread.overdue
            && !self.may_retry(state, id)
    }

    /// Whether such a step of thread `id` means that a long timeout expires.
    pub fn expires(&self, state: &State, id: ThreadId, kind: MoveKind) -> bool {
        let thread = &state.threads[id];
        match kind {
            MoveKind::Mount => self.waits_long(state, id),
            MoveKind::Timeout => self.at(thread).has_long_timeout && !thread.overdue,
            MoveKind::Run | MoveKind::LoseFavour => false,
        }
    }

    /// Whether some step is sure to come that needs no long timeout or long sleep to end.
    pub fn is_busy(&self, state: &State) -> bool {
        let load = Load::of(state);
        let sleeps_long = |at: &Instruction| at.op == Op::Sleep && at.has_long_timeout;
        let awake =
            (0..state.threads.len()).filter(|&id| !sleeps_long(self.at(&state.threads[id])));
        let mut moves = awake.flat_map(|id| self.moves(state, load, id)).flatten();
        moves.any(|(_, sureness)| sureness.under(Judgement::LongWaits))
    }

    /// Whether some wait has a long timeout.
    pub fn can_stall(&self) -> bool {
        self.code
            .iter()
            .any(|at| at.has_long_timeout && at.op.is_timed())
    }

    /// Whether the blocked thread `id` has a reason to try again.
    #[inline]
    pub(super) fn may_retry(&self, state: &State, id: ThreadId) -> bool {
        let thread = &state.threads[id];
        let at = self.at(thread);
        let is_free = || state.cells[at.object()].owner.is_none();
        let is_pinned = self.threads[id].is_virtual && at.blocking != Blocking::Unmount;
        thread.woken
            || match (&at.op, self.policy.successor) {
                (Op::Init, _) => is_free(),
                (&Op::JoinAll(first, end), _) => state.have_ended(first..end),
                (Op::Enter | Op::Reenter { .. }, Successor::AnyContender) => is_free(),
                (Op::Enter | Op::Reenter { notified: false }, Successor::Chosen) => {
                    is_pinned && is_free()
                }
                _ => false,
            }
    }

    #[inline]
    fn sure_of_carrier(&self, load: Load, favoured: bool) -> Sureness {
        let Load { mounted, spare, .. } = load;
        let with_favoured = mounted + if favoured { 0 } else { load.favoured };
        if !self.pool.has_room(mounted, spare) || !self.pool.has_room(with_favoured, spare) {
            return Sureness::OPTIONAL;
        }
        let parallelism = self.pool.parallelism();
        Sureness::SURE
            .unless(
                Judgement::WakeUpLost,
                mounted + 1 == parallelism && spare == 0,
            )
            .unless(Judgement::SparesRetire, with_favoured >= parallelism)
    }

    /// Whether a scenario that is otherwise safe is judged again, for a lost wake-up.
    pub fn can_lose_wake_up(&self) -> bool {
        self.policy.loses_last_wake_up && self.pool.parallelism() >= 2
    }

    /// The carriers on which a thread could mount, from the lowest.
    pub fn free_carriers<'a>(&self, state: &'a State) -> impl Iterator<Item = u16> + use<'a> {
        let is_free = |&carrier: &u16| state.threads.iter().all(|it| it.carrier != Some(carrier));
        (0..state.carriers).filter(is_free)
    }

    /// Whom a monitor takes `thread` for: one more than its carrier, or 0 for the thread itself.
    #[inline]
    pub fn carrier_id(&self, thread: &Thread) -> i32 {
        match (self.policy.monitor_owner, thread.carrier) {
            (MonitorOwner::Carrier, Some(carrier)) => i32::from(carrier) + 1,
            _ => 0,
        }
    }
}
