//! `wait` and `notify`. A notify makes a waiter a contender and wakes nobody; the exit does that.
//!
//! Whoever takes a waiter off the wait list, under the lock, settles whether it was notified or
//! gave up. So no notify goes to a thread that has left. Proved by
//! `monitor::a_timeout_never_swallows_a_notify`.
//!
//! As in the JDK, a waiter takes its spare carrier before it frees the monitor, and returns it after
//! it has the monitor again. Each pair is under the lock, so to contenders it is one step.

use std::{iter, panic::Location, sync::atomic::Ordering::Relaxed, time::Duration};

use super::{
    Lists, Monitor, WAKE,
    contenders::{Request, keeps_carrier, try_after, wake_rule},
};
use crate::{
    Interrupted, Misuse, Platform,
    event::{Event, Op, OpEvent, Outcome, Pick, Site},
    platform::{Atomic, Mutex},
    policy::Operation,
    thread::{GaveUp, Running, Signals, WaitLimit, current},
};

impl<P: Platform> Monitor<P> {
    /// Gives up every hold until notified, and takes them back, even if interrupted. It never
    /// returns without cause.
    #[track_caller]
    pub fn wait(&self) -> Result<Result<(), Interrupted>, Misuse> {
        let waited = self.wait_at(WaitLimit::until::<P>(None), Location::caller())?;
        Ok(waited.map(drop))
    }

    /// [`wait`](Self::wait) for at most `timeout`. Gives false if that ran out before a notify.
    #[track_caller]
    pub fn wait_for(&self, timeout: Duration) -> Result<Result<bool, Interrupted>, Misuse> {
        self.wait_at(WaitLimit::until::<P>(Some(timeout)), Location::caller())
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
        let event = OpEvent::on(self.label(), Op::Notify { all }, site);
        current::with(|me| self.check_owner(me, event))?;
        self.0.lists.with(|lists| {
            event.report::<P>();
            let (place, most) = match all || lists.waiting.is_empty() {
                true => (0, usize::MAX),
                false => (P::pick(Pick::Notified, lists.waiting.ids()), 1),
            };
            for (thread, wake_rule) in iter::from_fn(|| lists.waiting.remove_nth(place)).take(most)
            {
                P::observe(Event::Notified(thread.id()));
                lists.contenders.add(thread, wake_rule, false);
            }
            if lists.contenders.need_waking() {
                self.0.word.fetch_or(WAKE, Relaxed);
            }
        });
        Ok(())
    }

    pub(crate) fn wait_at(
        &self,
        limit: WaitLimit,
        site: Site,
    ) -> Result<Result<bool, Interrupted>, Misuse> {
        let timed = limit.timed;
        let event = OpEvent::on(self.label(), Op::Wait { timed }, site);
        current::with(|me: &Running<P>| {
            self.check_owner(me, event)?;
            if limit.interruptible && me.check_interrupt().is_err() {
                return Ok(Err(Interrupted));
            }
            let gave_up = self.release_and_retake(me, limit, event);
            Ok(me.conclude(gave_up))
        })
    }

    fn release_and_retake(
        &self,
        me: &Running<P>,
        limit: WaitLimit,
        event: OpEvent<'_>,
    ) -> Option<GaveUp> {
        let once_notified = wake_rule(me, false);
        let (blocked, holds, wake_ups) = self.0.lists.with(|lists| {
            lists.waiting.push_back(me.handle(), once_notified);
            event.went(Outcome::Queued).report::<P>();
            let wake_ups = lists.contenders.wake();
            let blocked = me.block_for(Operation::MonitorWait, event, &self.0);
            (blocked, self.free(), wake_ups)
        });
        drop(wake_ups);

        let woken = blocked.sleep(Signals::READY, limit);
        let mut request = Request {
            holds,
            wake_rule: once_notified,
            event,
            wait: Some(&blocked),
        };
        let (notified, mut won) = self.0.lists.with(|lists| {
            if !woken.signalled && Self::withdraw(lists, me, event) {
                return (false, false);
            }
            // A notified waiter whose timeout fires gets this one try too, as in HotSpot.
            Self::dequeue(lists, me, woken);
            (
                true,
                self.take_or_queue(lists, me, &request, try_after(woken)),
            )
        });
        if !notified {
            P::observe(Event::SchedulePoint);
            request.wake_rule = wake_rule(me, keeps_carrier(blocked.effect()));
            won = (self.0.lists).with(|lists| self.take_or_queue(lists, me, &request, Op::Retry));
        }
        let gave_up = woken.gave_up.filter(|_| !notified);
        let deadline = limit.deadline.filter(|_| woken.gave_up.is_none());
        match won {
            true => gave_up,
            false => self.contend(me, &blocked, &request, deadline).or(gave_up),
        }
    }

    /// Returns false if a notify came first.
    fn withdraw(lists: &mut Lists<P>, me: &Running<P>, event: OpEvent<'_>) -> bool {
        let left = lists.waiting.remove(&me.thread);
        left.inspect(|_| event.then(Op::Timeout).report::<P>())
            .is_some()
    }
}
