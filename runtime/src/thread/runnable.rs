//! Mounting and waking a virtual thread: who may touch its stack, and when.
//!
//! 1. A virtual thread has at most one [`Runnable`], and only its holder touches the thread's body.
//! 2. The first comes from starting the thread. It ends when the thread goes to sleep, and the next
//!    goes to whoever the park word then names: a waker, a claimant, or the sleeper's carrier.
//! 3. The park word and the run queue each order the old holder's accesses before the new one's.
//! 4. A `Runnable` does not count as a handle. The registry keeps the record until the thread is
//!    gone, so a holder that has passed the thread on must not touch the record again.
//!
//! Proved by `freeze::a_freeze_never_loses_an_unpark_or_a_frame`.

use std::{
    mem,
    sync::{Arc, atomic::Ordering::Relaxed},
};

use super::{
    JoinError, Thread, ThreadId,
    current::{self, Host, HostRef, Running},
    park_word::{ParkMode, Signals, Slept},
    record::{MountState, Record, ThreadRef},
    task::Task,
};
use crate::{
    Platform,
    continuation::{Continuation, Pages, stack::Stack},
    event::Event,
    platform::{Cell, Parker},
    scheduler::{Carrier, Scheduler},
    tuning::TurnEnd,
};

pub(crate) enum Body<P: Platform> {
    /// It has no stack until it is first mounted.
    New(Task<P>),
    Started(Continuation<HostRef<P>, Unmount>),
    None,
}

/// What a thread that gives up its carrier awaits: nothing if it only yields.
pub(crate) type Unmount = Signals;

/// A virtual thread that is ready for a carrier, and the sole right to run it.
pub struct Runnable<P: Platform>(ThreadRef<P>);

impl<P: Platform> Runnable<P> {
    /// # Safety
    ///
    /// Rule 2 names the caller as the next holder, and the registry lists the thread.
    #[inline]
    pub(super) unsafe fn new(thread: &Thread<P>) -> Self {
        // SAFETY: by rule 4.
        Self(unsafe { ThreadRef::new(thread) })
    }

    #[inline]
    fn record(&self) -> &Record<P> {
        &self.0.0
    }

    /// Which thread it is.
    pub fn id(&self) -> ThreadId {
        self.0.id()
    }

    #[inline]
    pub(crate) fn scheduler(&self) -> &Arc<Scheduler<P>> {
        self.0.scheduler()
    }

    /// The address of its record, and what to prefetch of its stack.
    #[inline]
    pub(crate) fn into_words(self) -> (u64, usize) {
        let stack_hint = self.record().stack_hint.load(Relaxed);
        let word = self.0.into_word();
        P::deposit(word);
        (word, stack_hint)
    }

    /// # Safety
    ///
    /// `record` came from `into_words`, and is turned back only this once.
    #[inline]
    pub(crate) unsafe fn from_word(record: u64) -> Self {
        P::withdraw(record);
        // SAFETY: the caller's promise, and rule 4.
        Self(unsafe { ThreadRef::from_word(record) })
    }

    #[inline]
    pub(super) fn with_body<R>(&mut self, access: impl FnOnce(&Thread<P>, &mut Body<P>) -> R) -> R {
        // SAFETY: by rules 1 and 3.
        unsafe { self.record().body.with_mut(|body| access(&self.0, body)) }
    }

    /// Queues the thread: on this carrier if it is one of its own, and else from outside.
    #[inline]
    pub(super) fn submit(self) {
        current::with_carrier(Arc::as_ptr(self.scheduler()), |carrier| match carrier {
            Some(carrier) => carrier.scheduler().submit(self, Some(carrier)),
            None => self.scheduler().clone().submit(self, None),
        });
    }

    /// Mounts the thread until it unmounts or ends. Returns it if it can go on at once.
    #[inline]
    pub(crate) fn run(mut self, host: &Host<P>, on: &Carrier<P>) -> Option<Self> {
        let (scheduler, carrier) = (on.scheduler(), on.index());
        P::observe(Event::Mounted {
            thread: self.record().label(),
            carrier,
        });
        self.record().mount.set(MountState::Mounted { carrier });
        let unmount = self.with_body(|thread, body| {
            if let Body::New(_) = body {
                start(thread, body, scheduler.config.stack_size);
            }
            let Body::Started(continuation) = body else {
                return None;
            };
            let unmount = continuation.resume(HostRef::new(host));
            match (unmount, scheduler.config.eager_freeze) {
                (None, _) => *body = Body::None,
                (Some(_), Some(pages)) => continuation.freeze(pages),
                (Some(_), None) => {}
            }
            unmount
        });
        host.vacate();
        let Some(awaited) = unmount else {
            let was_listed = scheduler.housekeeper.lists(&self.0);
            self.0.end();
            scheduler.housekeeper.note_end(on, was_listed);
            on.search.depth_first.note(TurnEnd::Ended);
            return None;
        };
        self.record().mount.set(MountState::Unmounted);
        if awaited == Signals::NONE {
            return Some(self);
        }
        scheduler.housekeeper.note_sleep(&self.0);
        self.sleep(awaited)
    }

    /// Hands the thread to its wakers. Returns it if one has come already.
    #[inline]
    fn sleep(self, awaited: Signals) -> Option<Self> {
        match self.record().word.sleep(awaited, ParkMode::Unmounted) {
            Slept::Asleep => None,
            Slept::SignalledFirst => Some(self),
        }
    }
}

/// Gives a new thread its stack, or tells its joiner why it will never run.
#[inline(never)]
fn start<P: Platform>(thread: &Thread<P>, body: &mut Body<P>, stack_size: usize) {
    let Body::New(task) = mem::replace(body, Body::None) else {
        return;
    };
    let stack = match Stack::take(stack_size) {
        Ok(stack) => stack,
        Err(cause) => return task.run(thread, Err(JoinError::NotStarted(cause))),
    };
    // SAFETY: by rule 4, since the thread is not gone while its code runs.
    let thread = unsafe { ThreadRef::new(thread) };
    // Whoever made the runtime answers for the contract.
    *body = Body::Started(Continuation::on(stack, move |suspender, host| {
        Running::enter(thread, host, Some(suspender), |me| {
            task.run(&me.thread, me.may_start());
            me.drop_attachment();
        });
    }));
}

impl<P: Platform> Thread<P> {
    /// Freezes the thread if it is asleep and unmounted, and returns whether it was. It thaws at
    /// its next mount. A wake-up that comes meanwhile is kept.
    pub fn freeze(&self, pages: Pages) -> bool {
        self.while_asleep(|continuation| continuation.freeze(pages))
    }

    /// Lends `access` the stack of a thread that is asleep and unmounted, unless its runtime never
    /// freezes, and returns whether it was.
    pub(crate) fn while_asleep(
        &self,
        access: impl FnOnce(&mut Continuation<HostRef<P>, Unmount>),
    ) -> bool {
        let Some(awaited) = self.0.word.claim() else {
            return false;
        };
        // SAFETY: we are the claimant of rule 2.
        let mut claimed = unsafe { Runnable::new(self) };
        let freezes = claimed.scheduler().config.freezes;
        claimed.with_body(|_, body| {
            if freezes && let Body::Started(continuation) = body {
                access(continuation);
            }
        });
        if let Some(woken) = claimed.sleep(awaited) {
            woken.submit();
        }
        true
    }
}

impl<P: Platform> Thread<P> {
    /// Raises a signal. The thread is queued or unparked only when the result is dropped, so a
    /// caller can raise under a lock, and do the costly part after it.
    #[inline]
    pub(crate) fn raise(&self, signal: Signals) -> WakeUp<P> {
        WakeUp(self.0.word.raise(signal).map(|mode| match mode {
            // SAFETY: `raise` gave us the duty for a thread that is unmounted (rule 2).
            ParkMode::Unmounted => Duty::Queue(unsafe { Runnable::new(self) }),
            ParkMode::OnOsThread => Duty::Unpark(self.parker()),
        }))
    }

    fn parker(&self) -> Arc<P::Parker> {
        let parker = self.0.with_wait(|wait| wait.parker.clone());
        parker.expect("a sleeper names its parker first")
    }
}

/// The duty, if any, to get a woken thread going. Dropping it does that.
#[must_use = "drop it once no lock is held"]
pub struct WakeUp<P: Platform>(Option<Duty<P>>);

enum Duty<P: Platform> {
    Queue(Runnable<P>),
    Unpark(Arc<P::Parker>),
}

impl<P: Platform> Default for WakeUp<P> {
    fn default() -> Self {
        Self(None)
    }
}

impl<P: Platform> Drop for WakeUp<P> {
    #[inline]
    fn drop(&mut self) {
        match self.0.take() {
            None => {}
            Some(Duty::Queue(thread)) => thread.submit(),
            Some(Duty::Unpark(parker)) => parker.unpark(),
        }
    }
}

/// Ends one timed wait.
pub struct Alarm<P: Platform>(pub(super) Thread<P>);

impl<P: Platform> Alarm<P> {
    /// Tells the thread that its deadline has passed.
    pub fn ring(self) -> WakeUp<P> {
        self.0.raise(Signals::ALARM)
    }

    #[inline]
    pub(crate) fn prefetch(&self) {
        self.0.prefetch();
    }
}
