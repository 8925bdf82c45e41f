//! `synchronized`.
//!
//! The word is an [`Ownership`] and one flag. The owner is [`Running::monitor_id`]: the carrier or
//! the virtual thread, as the policy says. Nothing here asks which. If carriers own monitors and
//! threads unmount all the same, then [`Ownership::entered`] takes another thread on that carrier
//! for the owner and lets it in, and [`Ownership::exited`] refuses the real holder once it has moved
//! to another carrier. That is the whole of the `naive` failure.
//!
//! | Owner  | `WAKE` | Means                                                      |
//! | ------ | ------ | ---------------------------------------------------------- |
//! | none   | 0      | free; the last exit woke any contenders                    |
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
};

use contenders::{Contenders, WakeRule};

use super::{Misuse, Ownership, WaitList, handle, then_leave};
use crate::{
    Platform,
    event::{Event, Kind, Label, Op, OpEvent, Outcome, Site},
    platform::{Atomic, Mutex},
    thread::{Resource, Running, ThreadId, current},
};

const WAKE: u64 = 1 << 63;

/// A Java object's monitor.
pub struct Monitor<P: Platform>(Arc<Inner<P>>);
handle!(Monitor, |it| &it.label);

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
    /// In `wait`, oldest first, each with when to wake it once it is notified.
    waiting: WaitList<P, WakeRule>,
}

#[inline]
fn ownership(word: u64) -> Ownership {
    Ownership(word & !WAKE)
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
                waiting: WaitList::new(),
            }),
            label,
        }))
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
        current::with(
            #[inline(always)]
            |me| {
                self.enter_as(me, site);
                then_leave(
                    body,
                    #[inline(always)]
                    || self.exit_as(me, site),
                )
            },
        )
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
        current::with(|me| self.enter_as(me, site));
    }

    #[inline(always)]
    fn enter_as(&self, me: &Running<P>, site: Site) {
        P::observe(Event::SchedulePoint);
        let held = Ownership::once(me.monitor_id()).0;
        // Acquire, paired with the Release of an exit: we see what the last owner wrote.
        match self.0.word.compare_exchange(0, held, Acquire, Relaxed) {
            Ok(_) => {
                self.note_holder(me);
                let event = OpEvent::on(self.label(), Op::Enter, site);
                event.went(Outcome::Succeeded).report::<P>();
            }
            Err(word) => self.enter_held(me, ownership(word), site),
        }
        me.count_monitors(1);
    }

    #[inline]
    fn note_holder(&self, me: &Running<P>) {
        // The exit would have to wait for a store, and a thread often takes a monitor again.
        if self.0.holder.load(Relaxed) != me.id() {
            self.0.holder.store(me.id(), Relaxed);
        }
    }

    /// One try. In the same write `WAKE` becomes the first of `wake` if it wins, else the second.
    #[inline]
    fn try_take(&self, me: &Running<P>, holds: u64, wake: Option<[bool; 2]>) -> bool {
        let id = me.monitor_id();
        // Acquire, paired with the Release of an exit: we see what the last owner wrote.
        let old = self.0.word.modify(Acquire, |word| {
            let entered = ownership(word).entered(id, holds);
            let flag = wake.map(|wake| u64::from(wake[usize::from(entered.is_none())]) * WAKE);
            entered.unwrap_or(ownership(word)).0 | flag.unwrap_or(word & WAKE)
        });
        if ownership(old) == Ownership::FREE {
            self.note_holder(me);
            return true;
        }
        ownership(old).owner() == id
    }

    fn wake_contenders(&self, lists: &mut Lists<P>) -> impl Sized + use<P> {
        self.0.word.fetch_and(!WAKE, Relaxed);
        lists.contenders.wake()
    }

    #[inline]
    pub(crate) fn exit_at(&self, site: Site) -> Result<(), Misuse> {
        current::with(|me| self.exit_as(me, site))
    }

    #[inline(always)]
    fn exit_as(&self, me: &Running<P>, site: Site) -> Result<(), Misuse> {
        P::observe(Event::SchedulePoint);
        let held = Ownership::once(me.monitor_id()).0;
        // Release, paired with the Acquire of an entry: the next owner sees what we wrote.
        let exited = match self.0.word.guess() {
            word if word == held | WAKE => Err(word),
            _ => self.0.word.compare_exchange(held, 0, Release, Relaxed),
        };
        match exited {
            Ok(_) => OpEvent::on(self.label(), Op::Exit, site).report::<P>(),
            Err(word) => self.exit_slowly(me, ownership(word), site)?,
        }
        me.count_monitors(-1);
        Ok(())
    }

    /// An exit that is an inner one, is not the owner's, or has contenders to wake. Only an owner changes
    /// the ownership, so what an owner has `seen` of it still holds.
    #[cold]
    fn exit_slowly(&self, me: &Running<P>, seen: Ownership, site: Site) -> Result<(), Misuse> {
        let event = OpEvent::on(self.label(), Op::Exit, site);
        match seen.exited(me.monitor_id()) {
            Err(_) => return Err(event.not_owner::<P>()),
            Ok(Ownership::FREE) => drop(self.0.lists.with(|lists| {
                self.free();
                event.report::<P>();
                lists.contenders.wake()
            })),
            Ok(_) => {
                self.0.word.fetch_sub(1, Relaxed);
                event.report::<P>();
            }
        }
        Ok(())
    }

    /// Gives up every hold, and returns how many there were. The caller has the lock of the lists,
    /// and wakes the contenders under it.
    fn free(&self) -> u64 {
        // Release, paired with the Acquire in `try_take`: a barger sees what we wrote.
        ownership(self.0.word.swap(0, Release)).holds()
    }

    fn check_owner(&self, me: &Running<P>, event: OpEvent<'_>) -> Result<(), Misuse> {
        P::observe(Event::SchedulePoint);
        // Relaxed: only our own write can have made us the owner.
        let owner = ownership(self.0.word.load(Relaxed)).owner();
        match owner == me.monitor_id() && self.0.holder.load(Relaxed) == me.id() {
            true => Ok(()),
            false => Err(event.not_owner::<P>()),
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
