//! `synchronized`.
//!
//! The word is an [`Ownership`] and one flag. The owner is [`Running::monitor_id`]: the carrier or
//! the virtual thread, as the policy says. Nothing here asks which. If carriers own monitors and
//! threads unmount all the same, the re-entry test passes for a stranger on that carrier, and fails
//! for the holder on another. That is the whole of the `naive` failure.
//!
//! | Owner  | `WAKE` | Means                                                      |
//! | ------ | ------ | ---------------------------------------------------------- |
//! | none   | 0      | free; any contenders have been seen to                     |
//! | some   | 0      | held; the last exit is one write                           |
//! | some   | 1      | held; the last exit must take the lock and wake contenders |
//! | none   | 1      | impossible: the exit that frees it clears the flag         |
//!
//! # No wake-up is lost
//!
//! A contender's failed try and its setting of `WAKE` are one write, made under the lock of the
//! lists. An exit is either before it, and the try succeeds, or after it, and sees the flag.
//! Proved by `exclusion`, the first theorem, which also fails on any execution that hangs.

mod contenders;
mod wait;

use std::{
    panic::Location,
    sync::{
        Arc,
        atomic::{
            AtomicU64,
            Ordering::{Acquire, Relaxed, Release},
        },
    },
    time::Instant,
};

use contenders::{Chance, Contenders};

use super::{Line, Misuse, Ownership, handle, then_leave};
use crate::{
    Platform,
    dump::Resource,
    event::{Deed, Effect, Event, Kind, Label, Op, Outcome, Site},
    platform::{Atomic, Mutex},
    policy::{Operation, Successor},
    thread::{Blocked, GaveUp, Patience, Running, Signals, ThreadId, Woken, current},
};

const WAKE: u64 = 1 << 63;

/// A Java object's monitor.
pub struct Monitor<P: Platform>(Arc<Inner<P>>);
handle!(Monitor);

struct Inner<P: Platform> {
    word: P::Atomic,
    /// The thread that last took it while it was free. It names the holder in dumps, and only that
    /// thread can find its own id here, so checkers need not see it.
    holder: AtomicU64,
    lists: P::Mutex<Lists<P>>,
    label: Label,
}

struct Lists<P: Platform> {
    contenders: Contenders<P>,
    /// In `wait`, oldest first, each with its chance once notified.
    waiting: Line<P, Chance>,
}

/// A blocked thread's bid for the monitor.
struct Bid<'a> {
    holds: u64,
    chance: Chance,
    deed: Deed<'a>,
}

#[inline]
fn ownership(word: u64) -> Ownership {
    Ownership(word & !WAKE)
}

fn chance<P: Platform>(me: &Running<P>, pinned_and_entering: bool) -> Chance {
    match me.policy.successor {
        Successor::AnyContender => Chance::ByItself,
        Successor::Chosen if pinned_and_entering => Chance::AsSuccessorOrByItself,
        Successor::Chosen => Chance::AsSuccessor,
    }
}

/// What a contender's try is called in a trace.
fn try_after(woken: Woken) -> Op {
    match woken.gave_up {
        Some(GaveUp::TimedOut) => Op::Timeout,
        _ => Op::Retry,
    }
}

fn keeps_carrier(effect: Effect) -> bool {
    matches!(effect, Effect::Pins(_) | Effect::GetsSpare(_))
}

impl<P: Platform> Default for Monitor<P> {
    fn default() -> Self {
        Self::new()
    }
}

impl<P: Platform> Monitor<P> {
    /// A free monitor.
    pub fn new() -> Self {
        Self::with(None)
    }

    /// The same, with a name for traces and dumps.
    pub fn with(name: Option<&str>) -> Self {
        Self::labelled(Label::new::<P>(Kind::Monitor, name))
    }

    pub(crate) fn labelled(label: Label) -> Self {
        Self(Arc::new(Inner {
            word: Atomic::new(0),
            holder: AtomicU64::new(0),
            lists: Mutex::new(Lists {
                contenders: Contenders::new(),
                waiting: Line::new(),
            }),
            label,
        }))
    }

    /// What traces and dumps call it.
    #[inline]
    pub fn label(&self) -> &Label {
        &self.0.label
    }

    /// The thread that took it when it was last free, as of a moment ago.
    pub fn holder(&self) -> Option<ThreadId> {
        self.0.holders().pop()
    }

    /// Runs `body` inside the monitor, and exits even if it panics.
    #[inline]
    #[track_caller]
    pub fn synchronized<R>(&self, body: impl FnOnce() -> R) -> Result<R, Misuse> {
        let site = Location::caller();
        self.enter_at(site);
        then_leave(body, || self.exit_at(site))
    }

    /// Enters the monitor, whatever interrupts come.
    #[inline]
    #[track_caller]
    pub fn enter(&self) {
        self.enter_at(Location::caller());
    }

    /// Leaves the monitor once.
    #[inline]
    #[track_caller]
    pub fn exit(&self) -> Result<(), Misuse> {
        self.exit_at(Location::caller())
    }

    #[inline]
    pub(crate) fn enter_at(&self, site: Site) {
        let deed = Deed::on(self.label(), Op::Enter, site);
        P::observe(Event::Approaches);
        current::with(|me: &Running<P>| {
            if !self.try_take(me, 1, None, deed) {
                self.enter_contended(me, deed);
            }
            me.monitors.set(me.monitors.get() + 1);
        });
    }

    /// One try. In the same write `WAKE` becomes the first of `wake` if it wins, else the second.
    #[inline]
    fn try_take(
        &self,
        me: &Running<P>,
        holds: u64,
        wake: Option<[bool; 2]>,
        deed: Deed<'_>,
    ) -> bool {
        let id = me.monitor_id();
        // Acquire, paired with the Release of an exit: we see what the last owner wrote.
        let old = self.0.word.update(Acquire, |word| {
            let entered = ownership(word).entered(id, holds);
            let flag = wake.map(|wake| u64::from(wake[usize::from(entered.is_none())]) * WAKE);
            entered.unwrap_or(ownership(word)).0 | flag.unwrap_or(word & WAKE)
        });
        if ownership(old) == Ownership::FREE {
            self.0.holder.store(me.id(), Relaxed);
        } else if ownership(old).owner() != id {
            return false;
        }
        deed.went(Outcome::Succeeded).report::<P>();
        true
    }

    /// A try under the lock, by a thread that is on no list. If it loses, it is a contender.
    fn bid(&self, lists: &mut Lists<P>, me: &Running<P>, bid: &Bid<'_>, op: Op) -> bool {
        let (contenders, deed) = (&mut lists.contenders, bid.deed.then(op));
        let wake = [
            contenders.need_waking(),
            contenders.would_need_waking(bid.chance),
        ];
        let won = self.try_take(me, bid.holds, Some(wake), deed);
        if !won {
            contenders.add(me.thread.clone(), bid.chance, op == Op::Retry);
            deed.went(Outcome::Queued).report::<P>();
        }
        won
    }

    #[cold]
    fn enter_contended(&self, me: &Running<P>, deed: Deed<'_>) {
        let pinned = keeps_carrier(me.effect_of(Operation::MonitorEnter));
        let bid = Bid {
            holds: 1,
            chance: chance(me, pinned),
            deed,
        };
        if !self
            .0
            .lists
            .with(|lists| self.bid(lists, me, &bid, Op::Enter))
        {
            let blocked = me.block(Operation::MonitorEnter, deed, Some(self.0.clone()));
            let gave_up = self.contend(me, &blocked, &bid, None);
            drop(blocked);
            let _ = me.conclude(gave_up);
        }
    }

    /// Sleeps and tries, as a contender, until the caller has the monitor or is stopped.
    /// A `deadline`, left over from a `wait`, gives it one more try.
    fn contend(
        &self,
        me: &Running<P>,
        blocked: &Blocked<'_, P>,
        bid: &Bid<'_>,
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
                Self::stand_down(lists, me, woken);
                match stopped {
                    // It may have been the successor, so it finds another.
                    Some(_) => (false, Some(self.hand_on(lists))),
                    None => (self.bid(lists, me, bid, try_after(woken)), None),
                }
            });
            if won || stopped.is_some() {
                return stopped;
            }
            deadline = deadline.filter(|_| woken.gave_up.is_none());
        }
    }

    fn stand_down(lists: &mut Lists<P>, me: &Running<P>, woken: Woken) {
        if lists.contenders.remove(&me.thread) && !woken.signalled {
            me.forget_turn();
        }
    }

    fn hand_on(&self, lists: &mut Lists<P>) -> impl Sized + use<P> {
        self.0.word.fetch_and(!WAKE, Relaxed);
        lists.contenders.wake()
    }

    #[inline]
    pub(crate) fn exit_at(&self, site: Site) -> Result<(), Misuse> {
        let deed = Deed::on(self.label(), Op::Exit, site);
        P::observe(Event::Approaches);
        current::with(|me: &Running<P>| {
            let id = me.monitor_id();
            let must_wake = |word: u64| word & WAKE != 0 && ownership(word).holds() == 1;
            // Release, paired with the Acquire in `try_take`: the next owner sees what we wrote.
            let old = self
                .0
                .word
                .update(Release, |word| match ownership(word).exited(id) {
                    Ok(left) if !must_wake(word) => left.0 | word & WAKE,
                    _ => word,
                });
            (ownership(old).exited(id)).map_err(|_| deed.by_stranger::<P>())?;
            me.monitors.set(me.monitors.get().saturating_sub(1));
            match must_wake(old) {
                true => drop(self.0.lists.with(|lists| self.free(lists, deed))),
                false => deed.report::<P>(),
            }
            Ok(())
        })
    }

    /// Gives up every hold. Returns how many there were, and the wake-ups.
    #[cold]
    fn free(&self, lists: &mut Lists<P>, deed: Deed<'_>) -> (u64, impl Sized + use<P>) {
        // Release, paired with the Acquire in `try_take`: a barger sees what we wrote.
        let old = self.0.word.swap(0, Release);
        deed.report::<P>();
        (ownership(old).holds(), lists.contenders.wake())
    }

    fn check_owner(&self, me: &Running<P>, deed: Deed<'_>) -> Result<(), Misuse> {
        P::observe(Event::Approaches);
        // Relaxed: only our own write can have made us the owner.
        let owner = ownership(self.0.word.load(Relaxed)).owner();
        match owner == me.monitor_id() && self.0.holder.load(Relaxed) == me.id() {
            true => Ok(()),
            false => Err(deed.by_stranger::<P>()),
        }
    }
}

impl<P: Platform> Resource for Inner<P> {
    fn label(&self) -> &Label {
        &self.label
    }

    fn holders(&self) -> Vec<ThreadId> {
        let held = ownership(self.word.guess()) != Ownership::FREE;
        Vec::from_iter(held.then(|| ThreadId(self.holder.load(Relaxed))))
    }
}
