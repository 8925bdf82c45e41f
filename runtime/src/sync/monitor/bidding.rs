//! What a thread does from finding a monitor held until it has it.

use std::time::Instant;

use super::{Lists, Monitor, contenders::Chance};
use crate::{
    Platform,
    event::{Deed, Effect, Op, Outcome, Site},
    platform::Mutex,
    policy::{Operation, Successor},
    sync::Ownership,
    thread::{Blocked, GaveUp, Patience, Running, Signals, Thread, Woken},
};

/// A blocked thread's bid for the monitor.
pub(super) struct Bid<'a, P: Platform> {
    pub holds: u64,
    pub chance: Chance,
    pub deed: Deed<'a>,
    /// The `wait` that it is on its way back from.
    pub wait: Option<&'a Blocked<'a, P>>,
}

pub(super) fn chance<P: Platform>(me: &Running<P>, pinned_and_entering: bool) -> Chance {
    match me.policy.successor {
        Successor::AnyContender => Chance::ByItself,
        Successor::Chosen if pinned_and_entering => Chance::AsSuccessorOrByItself,
        Successor::Chosen => Chance::AsSuccessor,
    }
}

/// What a contender's try is called in a trace.
pub(super) fn try_after(woken: Woken) -> Op {
    match woken.gave_up {
        Some(GaveUp::TimedOut) => Op::Timeout,
        _ => Op::Retry,
    }
}

pub(super) fn keeps_carrier(effect: Effect) -> bool {
    matches!(effect, Effect::Pins(_) | Effect::GetsSpare(_))
}

impl<P: Platform> Monitor<P> {
    /// A try under the lock, by a thread that is on no list. If it loses, it is a contender.
    /// `handle` is the one that a list kept of it, if any: to count another costs two atomic steps.
    #[inline]
    pub(super) fn bid(
        &self,
        lists: &mut Lists<P>,
        me: &Running<P>,
        handle: Option<Thread<P>>,
        bid: &Bid<'_, P>,
        op: Op,
    ) -> bool {
        let (contenders, deed) = (&mut lists.contenders, bid.deed.then(op));
        let wake = [
            contenders.need_waking(),
            contenders.would_need_waking(bid.chance),
        ];
        let won = self.try_take(me, bid.holds, Some(wake));
        if won {
            bid.wait.inspect(|wait| wait.return_spare());
            deed.went(Outcome::Succeeded).report::<P>();
        } else {
            let handle = handle.unwrap_or_else(|| me.thread.clone());
            contenders.add(handle, bid.chance, op == Op::Retry);
            deed.went(Outcome::Queued).report::<P>();
        }
        won
    }

    /// Enters a monitor that was `seen` to be held, by the caller or by another.
    #[cold]
    pub(super) fn enter_held(&self, me: &Running<P>, seen: Ownership, site: Site) {
        let deed = Deed::on(self.label(), Op::Enter, site);
        if seen.owner() == me.monitor_id() && self.try_take(me, 1, None) {
            return deed.went(Outcome::Succeeded).report::<P>();
        }
        let pinned = keeps_carrier(me.effect_of(Operation::MonitorEnter));
        let bid = Bid {
            holds: 1,
            chance: chance(me, pinned),
            deed,
            wait: None,
        };
        if !self
            .0
            .lists
            .with(|lists| self.bid(lists, me, None, &bid, Op::Enter))
        {
            let blocked = me.block(Operation::MonitorEnter, deed, Some(self.0.clone()));
            let gave_up = self.contend(me, &blocked, &bid, None);
            drop(blocked);
            let _ = me.conclude(gave_up);
        }
    }

    /// Sleeps and tries, as a contender, until the caller has the monitor or is stopped.
    /// A `deadline`, left over from a `wait`, gives it one more try.
    pub(super) fn contend(
        &self,
        me: &Running<P>,
        blocked: &Blocked<'_, P>,
        bid: &Bid<'_, P>,
        mut deadline: Option<Instant>,
    ) -> Option<GaveUp> {
        loop {
            let woken = blocked.sleep(
                Signals::TURN,
                Patience {
                    deadline,
                    ..Patience::ENDLESS
                },
            );
            let stopped = woken.gave_up.filter(|&why| why == GaveUp::Stopped);
            let (won, _wake_ups) = self.0.lists.with(|lists| {
                let handle = Self::stand_down(lists, me, woken);
                match stopped {
                    // It may have been the successor, so it finds another.
                    Some(_) => (false, Some(self.hand_on(lists))),
                    None => (self.bid(lists, me, handle, bid, try_after(woken)), None),
                }
            });
            if won || stopped.is_some() {
                return stopped;
            }
            deadline = deadline.filter(|_| woken.gave_up.is_none());
        }
    }

    pub(super) fn stand_down(
        lists: &mut Lists<P>,
        me: &Running<P>,
        woken: Woken,
    ) -> Option<Thread<P>> {
        let (had_turn, handle) = lists.contenders.remove(&me.thread);
        if had_turn && !woken.signalled {
            me.forget_turn();
        }
        handle
    }
}
