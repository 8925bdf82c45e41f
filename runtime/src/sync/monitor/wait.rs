//! `wait` and `notify`. A notify makes a waiter a contender and wakes nobody; the exit does that.
//!
//! Whoever takes a waiter off the wait list, under the lock, settles whether it was notified or
//! gave up. So no notify goes to a thread that has left. Proved by
//! `monitor::a_timeout_never_swallows_a_notify`.
//!
//! As in the JDK, a waiter takes its spare carrier before it frees the monitor, and returns it after
//! it has the monitor again. Each pair is under the lock, so to contenders it is one step.

use std::{
    iter,
    panic::Location,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use super::{
    Lists, Monitor, WAKE,
    bidding::{Bid, chance, keeps_carrier, try_after},
};
use crate::{
    Interrupted, Misuse, Platform,
    event::{Deed, Event, Op, Outcome, Pick, Site},
    platform::{Atomic, Mutex},
    policy::Operation,
    thread::{GaveUp, Patience, Running, Signals, current},
};

impl<P: Platform> Monitor<P> {
    /// Gives up every hold until notified, and takes them back, even if interrupted. It never
    /// returns without cause.
    #[track_caller]
    pub fn wait(&self) -> Result<Result<(), Interrupted>, Misuse> {
        let waited = self.wait_at(Patience::until::<P>(None), Location::caller())?;
        Ok(waited.map(drop))
    }

    /// [`wait`](Self::wait) for at most `timeout`. Gives false if that ran out before a notify.
    #[track_caller]
    pub fn wait_for(&self, timeout: Duration) -> Result<Result<bool, Interrupted>, Misuse> {
        self.wait_at(Patience::until::<P>(Some(timeout)), Location::caller())
    }

    /// Moves one waiter, if there is any, on to wait for the monitor.
    #[track_caller]
    pub fn notify(&self) -> Result<(), Misuse> {
        self.notify_at(false, Location::caller())
    }

    /// Moves every waiter on to wait for the monitor.
    #[track_caller]
    pub fn notify_all(&self) -> Result<(), Misuse> {
        self.notify_at(true, Location::caller())
    }

    pub(crate) fn notify_at(&self, all: bool, site: Site) -> Result<(), Misuse> {
        let deed = Deed::on(self.label(), Op::Notify { all }, site);
        current::with(|me| self.check_owner(me, deed))?;
        self.0.lists.with(|lists| {
            deed.report::<P>();
            let (place, most) = match all || lists.waiting.is_empty() {
                true => (0, usize::MAX),
                false => (P::pick(Pick::Notified, lists.waiting.ids()), 1),
            };
            for (thread, chance) in iter::from_fn(|| lists.waiting.remove_nth(place)).take(most) {
                P::observe(Event::Notified(thread.id()));
                lists.contenders.add(thread, chance, false);
            }
            if lists.contenders.need_waking() {
                self.0.word.fetch_or(WAKE, Relaxed);
            }
        });
        Ok(())
    }

    pub(crate) fn wait_at(
        &self,
        patience: Patience,
        site: Site,
    ) -> Result<Result<bool, Interrupted>, Misuse> {
        let timed = patience.deadline.is_some();
        let deed = Deed::on(self.label(), Op::Wait { timed }, site);
        current::with(|me: &Running<P>| {
            self.check_owner(me, deed)?;
            if patience.interruptible && me.check_interrupt().is_err() {
                return Ok(Err(Interrupted));
            }
            let gave_up = self.release_and_retake(me, patience, deed);
            Ok(me.conclude(gave_up))
        })
    }

    fn release_and_retake(
        &self,
        me: &Running<P>,
        patience: Patience,
        deed: Deed<'_>,
    ) -> Option<GaveUp> {
        let once_notified = chance(me, false);
        let (blocked, holds, wake_ups) = self.0.lists.with(|lists| {
            lists.waiting.push_back(me.thread.clone(), once_notified);
            deed.went(Outcome::Queued).report::<P>();
            let wake_ups = lists.contenders.wake();
            let blocked = me.block(Operation::MonitorWait, deed, Some(Arc::clone(&self.0) as _));
            (blocked, self.free(), wake_ups)
        });
        drop(wake_ups);

        let woken = blocked.sleep(Signals::TURN, patience);
        let mut bid = Bid {
            holds,
            chance: once_notified,
            deed,
            wait: Some(&blocked),
        };
        let (notified, mut won) = self.0.lists.with(|lists| {
            if !woken.signalled && Self::withdraw(lists, me, deed) {
                return (false, false);
            }
            // A notified waiter whose timeout fires gets this one try too, as in HotSpot.
            let handle = Self::stand_down(lists, me, woken);
            (true, self.bid(lists, me, handle, &bid, try_after(woken)))
        });
        if !notified {
            P::observe(Event::Approaches);
            bid.chance = chance(me, keeps_carrier(blocked.effect()));
            won = (self.0.lists).with(|lists| self.bid(lists, me, None, &bid, Op::Retry));
        }
        let gave_up = woken.gave_up.filter(|_| !notified);
        let deadline = patience.deadline.filter(|_| woken.gave_up.is_none());
        match won {
            true => gave_up,
            false => self.contend(me, &blocked, &bid, deadline).or(gave_up),
        }
    }

    /// Returns false if a notify came first.
    fn withdraw(lists: &mut Lists<P>, me: &Running<P>, deed: Deed<'_>) -> bool {
        let left = lists.waiting.remove(&me.thread);
        left.inspect(|_| deed.then(Op::Timeout).report::<P>())
            .is_some()
    }
}
