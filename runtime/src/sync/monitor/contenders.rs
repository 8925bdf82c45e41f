//! Entering a monitor that is held: how a thread queues and tries again, and whom an exit wakes.
//!
//! An exit wakes one *successor*, and until that one has tried, later exits wake no other. On
//! JDK 25 the successor may lack a carrier, and then strands the rest, except pinned threads that
//! are entering. In HotSpot those try again on a timer; here every exit wakes them, to the same effect.
//!
//! Proved by `monitor::a_pinned_contender_gets_past_a_successor_that_has_no_carrier`.

use std::time::Instant;

use super::{Lists, Monitor};
use crate::{
    Platform,
    event::{Effect, Event, Op, OpEvent, Outcome, Pick, Site},
    platform::Mutex,
    policy::{Operation, Successor},
    sync::{Ownership, WaitList},
    thread::{Blocked, GaveUp, Running, Signals, Thread, ThreadId, WaitLimit, WakeUp, Woken},
};

impl<P: Platform> Monitor<P> {
    /// Enters a monitor that was `seen` to be held, by the caller or by another.
    #[cold]
    pub(super) fn enter_held(&self, me: &Running<P>, seen: Ownership, site: Site) {
        let event = OpEvent::on(self.label(), Op::Enter, site);
        if seen.owner() == me.monitor_id() && self.try_take(me, 1, None) {
            return event.went(Outcome::Succeeded).report::<P>();
        }
        let pinned = keeps_carrier(me.effect_of(Operation::MonitorEnter));
        let request = Request {
            holds: 1,
            wake_rule: wake_rule(me, pinned),
            event,
            wait: None,
        };
        if !self
            .0
            .lists
            .with(|lists| self.take_or_queue(lists, me, &request, Op::Enter))
        {
            let blocked = me.block_for(Operation::MonitorEnter, event, &self.0);
            let gave_up = self.contend(me, &blocked, &request, None);
            drop(blocked);
            let _ = me.conclude(gave_up);
        }
    }

    /// A try under the lock, by a thread that is on no list. If it loses, it is a contender.
    #[inline]
    pub(super) fn take_or_queue(
        &self,
        lists: &mut Lists<P>,
        me: &Running<P>,
        request: &Request<'_, P>,
        op: Op,
    ) -> bool {
        let (contenders, event) = (&mut lists.contenders, request.event.then(op));
        let wake = [
            contenders.need_waking(),
            contenders.would_need_waking(request.wake_rule),
        ];
        let won = self.try_take(me, request.holds, Some(wake));
        if won {
            request.wait.inspect(|wait| wait.return_spare());
            event.went(Outcome::Succeeded).report::<P>();
        } else {
            contenders.add(me.handle(), request.wake_rule, op == Op::Retry);
            event.went(Outcome::Queued).report::<P>();
        }
        won
    }

    /// Sleeps and tries, as a contender, until the caller has the monitor or is stopped.
    /// A `deadline`, left over from a `wait`, gives it one more try.
    pub(super) fn contend(
        &self,
        me: &Running<P>,
        blocked: &Blocked<'_, P>,
        request: &Request<'_, P>,
        mut deadline: Option<Instant>,
    ) -> Option<GaveUp> {
        loop {
            let woken = blocked.sleep(
                Signals::READY,
                WaitLimit {
                    deadline,
                    ..WaitLimit::NONE
                },
            );
            let stopped = woken.gave_up.filter(|&why| why == GaveUp::Stopped);
            let (won, _wake_ups) = self.0.lists.with(|lists| {
                Self::dequeue(lists, me, woken);
                match stopped {
                    // It may have been the successor, so it finds another.
                    Some(_) => (false, Some(self.wake_contenders(lists))),
                    None => (
                        self.take_or_queue(lists, me, request, try_after(woken)),
                        None,
                    ),
                }
            });
            if won || stopped.is_some() {
                return stopped;
            }
            deadline = deadline.filter(|_| woken.gave_up.is_none());
        }
    }

    /// Takes a woken thread off the list.
    #[inline]
    pub(super) fn dequeue(lists: &mut Lists<P>, me: &Running<P>, woken: Woken) {
        let (was_woken, handle) = lists.contenders.remove(&me.thread);
        if was_woken && !woken.signalled {
            me.clear_ready();
        }
        me.keep(handle);
    }
}

/// What a blocked thread wants of the monitor.
pub(super) struct Request<'a, P: Platform> {
    pub holds: u64,
    pub wake_rule: WakeRule,
    pub event: OpEvent<'a>,
    /// The `wait` that it is on its way back from.
    pub wait: Option<&'a Blocked<'a, P>>,
}

pub(super) fn wake_rule<P: Platform>(me: &Running<P>, pinned_and_entering: bool) -> WakeRule {
    match me.policy.successor {
        Successor::AnyContender => WakeRule::EveryExit,
        Successor::Chosen if pinned_and_entering => WakeRule::AsSuccessorOrEveryExit,
        Successor::Chosen => WakeRule::AsSuccessor,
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

/// When an exit wakes a blocked thread.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum WakeRule {
    /// Only as the successor.
    AsSuccessor,
    /// As the successor, and after every exit: a pinned thread that is entering, on JDK 25.
    AsSuccessorOrEveryExit,
    /// After every exit: the policy has no successors.
    EveryExit,
}

struct Watcher<P: Platform> {
    thread: Thread<P>,
    may_succeed: bool,
    woken: bool,
}

pub(super) struct Contenders<P: Platform> {
    /// Those that are woken only as the successor, oldest first.
    queue: WaitList<P, ()>,
    /// The others. Each has an OS thread, so they are few.
    watchers: Vec<Watcher<P>>,
    successor: Option<ThreadId>,
    /// The handle of a successor that came out of `queue`, for it to go back in with.
    its_handle: Option<Thread<P>>,
}

/// The wake-ups of one exit, which take effect when dropped.
pub(super) type WakeUps<P> = (Option<WakeUp<P>>, Vec<WakeUp<P>>);

impl<P: Platform> Contenders<P> {
    pub fn new() -> Self {
        Self {
            queue: WaitList::new(),
            watchers: Vec::new(),
            successor: None,
            its_handle: None,
        }
    }

    /// Whether the next exit has anyone to wake.
    pub fn need_waking(&self) -> bool {
        self.successor.is_none() && !self.queue.is_empty()
            || self.watchers.iter().any(|watcher| !watcher.woken)
    }

    /// The same, if one more were added.
    pub fn would_need_waking(&self, wake_rule: WakeRule) -> bool {
        self.need_waking() || self.successor.is_none() || wake_rule != WakeRule::AsSuccessor
    }

    /// Adds a thread. One that has `just_lost` keeps its place at the front.
    pub fn add(&mut self, thread: Thread<P>, wake_rule: WakeRule, just_lost: bool) {
        match wake_rule {
            WakeRule::AsSuccessor if just_lost => self.queue.push_front(thread, ()),
            WakeRule::AsSuccessor => self.queue.push_back(thread, ()),
            WakeRule::AsSuccessorOrEveryExit | WakeRule::EveryExit => self.watchers.push(Watcher {
                thread,
                may_succeed: wake_rule != WakeRule::EveryExit,
                woken: false,
            }),
        }
    }

    /// Takes a thread out. Returns whether it had been woken, and the handle that was kept of it.
    pub fn remove(&mut self, thread: &Thread<P>) -> (bool, Option<Thread<P>>) {
        let id = thread.id();
        let succeeded = self
            .successor
            .take_if(|successor| *successor == id)
            .is_some();
        if let Some(place) = self.watchers.iter().position(|it| it.thread.id() == id) {
            let watcher = self.watchers.remove(place);
            return (watcher.woken, Some(watcher.thread));
        }
        match succeeded {
            true => (true, self.its_handle.take()),
            false => (false, self.queue.remove(thread).map(|(thread, ())| thread)),
        }
    }

    /// Chooses a successor if there is none, and wakes it and the watchers.
    #[inline(always)]
    pub fn wake(&mut self) -> WakeUps<P> {
        let chosen = self.choose_successor();
        let successor = chosen.map(|thread| thread.raise(Signals::READY));
        let mut watchers = Vec::new();
        for watcher in self.watchers.iter_mut().filter(|watcher| !watcher.woken) {
            watcher.woken = true;
            watchers.push(watcher.thread.raise(Signals::READY));
        }
        (successor, watchers)
    }

    /// Returns the new successor if it came from `queue`.
    fn choose_successor(&mut self) -> Option<&Thread<P>> {
        let watchers = || {
            let eligible = self.watchers.iter().filter(|watcher| watcher.may_succeed);
            eligible.map(|watcher| watcher.thread.id())
        };
        if self.successor.is_some() || self.queue.is_empty() && watchers().next().is_none() {
            return None;
        }
        let place = P::pick(Pick::Successor, self.queue.ids().chain(watchers()));
        self.its_handle = self.queue.remove_nth(place).map(|(thread, ())| thread);
        let successor = match &self.its_handle {
            Some(thread) => thread.id(),
            None => (watchers().nth(place - self.queue.ids().count()))
                .expect("the platform picks a candidate"),
        };
        self.successor = Some(successor);
        P::observe(Event::Woke(successor));
        self.its_handle.as_ref()
    }
}
