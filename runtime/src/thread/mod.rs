//! Virtual and platform threads: what they can do, and what can be done to them.

mod block;
pub(crate) mod current;
mod io;
mod join;
mod join_error;
pub(crate) mod oneshot;
mod park_word;
pub(crate) mod record;
pub(crate) mod runnable;
mod spawn;
mod task;
mod wait;

use std::{fmt, panic::Location, sync::Arc, time::Duration};

pub(crate) use block::{Blocked, GaveUp, WaitLimit, Woken};
pub(crate) use current::Running;
pub use io::Readiness;
pub use join_error::JoinError;
pub(crate) use oneshot::Oneshot;
pub(crate) use park_word::Signals;
use record::Record;
pub(crate) use runnable::Runnable;
pub use runnable::{Alarm, WakeUp};
pub use spawn::Builder;
pub use task::JoinHandle;
pub(crate) use wait::Resource;

use crate::{
    Platform,
    event::{Effect, Event, Kind, Label, Op, OpEvent, Outcome, PinReason, Site},
    finally::Finally,
    policy::Operation,
    scheduler::Scheduler,
    tuning::prefetch,
};
pub use crate::{
    error::{Interrupted, Stopped},
    event::ThreadId,
};

/// A handle to a virtual or a platform thread.
///
/// Any OS thread can use the associated functions and the locks: it counts as a platform thread.
pub struct Thread<P: Platform>(pub(crate) Arc<Record<P>>);

impl<P: Platform> Clone for Thread<P> {
    #[inline]
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<P: Platform> fmt::Debug for Thread<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Thread({})", self.label())
    }
}

impl<P: Platform> Thread<P> {
    /// The thread that is calling.
    pub fn current() -> Self {
        current::with(|me| me.thread.clone())
    }

    /// The id of the thread that is calling.
    #[inline]
    pub fn current_id() -> ThreadId {
        current::with(|me: &Running<P>| ThreadId(me.id()))
    }

    /// A number above 0 for the OS thread underneath the caller. It can change whenever the caller
    /// unmounts, which is why it must not own a lock.
    pub fn current_carrier_id() -> u64 {
        current::with(Running::<P>::host_id)
    }

    /// Whether the caller would keep its OS thread if it parked now.
    pub fn is_pinned() -> bool {
        current::with(|me: &Running<P>| me.effect_of(Operation::Park) != Effect::Unmounts)
    }

    /// This thread's id.
    #[inline]
    pub fn id(&self) -> ThreadId {
        ThreadId(self.label().id)
    }

    /// What traces and dumps call it.
    #[inline]
    pub fn label(&self) -> &Label {
        self.0.label()
    }

    #[inline]
    pub(crate) fn prefetch(&self) {
        prefetch::whole_record(Arc::as_ptr(&self.0).addr() as u64);
    }

    /// The runtime of a thread that one has made.
    #[inline]
    pub(crate) fn scheduler(&self) -> &Arc<Scheduler<P>> {
        self.0.scheduler.as_ref().expect("a runtime made it")
    }

    /// Whether it runs on carriers.
    #[inline]
    pub fn is_virtual(&self) -> bool {
        self.label().kind == Kind::VirtualThread
    }

    /// Lets the other runnable threads go first. A pinned or a platform thread just goes on.
    #[inline(always)]
    #[track_caller]
    pub fn yield_now() {
        let event = OpEvent::new(Op::Yield, Location::caller());
        if Self::skips_pause(event.site) {
            return;
        }
        current::with(
            #[inline(always)]
            |me: &Running<P>| {
                event.report::<P>();
                if me.effect_of(Operation::Park) == Effect::Unmounts {
                    P::observe(Event::Blocks(Effect::Unmounts));
                    me.unmount(Signals::NONE);
                }
                me.stop_if_told();
            },
        );
    }

    /// Waits for the permit that [`unpark`](Self::unpark) gives, or for an interrupt, which it
    /// leaves set. It returns for no other reason.
    #[inline(always)]
    #[track_caller]
    pub fn park() {
        Self::park_within(None, Location::caller());
    }

    /// [`park`](Self::park) for at most `timeout`. Returns false if that ran out with no permit.
    #[track_caller]
    pub fn park_timeout(timeout: Duration) -> bool {
        let site = Location::caller();
        !Self::skips_pause(site) && Self::park_within(Some(timeout), site)
    }

    #[inline]
    fn skips_pause(site: Site) -> bool {
        P::skips_pause(site, || !Self::is_pinned())
    }

    #[inline(always)]
    fn park_within(timeout: Option<Duration>, site: Site) -> bool {
        let timed = timeout.is_some();
        let event = OpEvent::new(Op::Park { timed }, site);
        current::with(
            #[inline(always)]
            |me: &Running<P>| {
                let word = &me.thread.0.word;
                if word.is_raised(Signals::PERMIT | Signals::INTERRUPT) {
                    word.take(Signals::PERMIT);
                    event.went(Outcome::Succeeded).report::<P>();
                    me.stop_if_told();
                    return true;
                }
                event.went(Outcome::Queued).report::<P>();
                let woken = me
                    .block(Operation::Park, event)
                    .sleep(Signals::PERMIT, WaitLimit::until::<P>(timeout));
                let (step, outcome) = match woken.gave_up {
                    Some(GaveUp::Stopped) => me.stop(),
                    Some(GaveUp::TimedOut) if !woken.signalled => (Op::Timeout, Outcome::Refused),
                    _ => (Op::Retry, Outcome::Succeeded),
                };
                event.then(step).went(outcome).report::<P>();
                outcome == Outcome::Succeeded
            },
        )
    }

    /// Gives this thread its permit, which is kept if it is not parked. Permits do not add up.
    #[inline]
    #[track_caller]
    pub fn unpark(&self) {
        let _wake_up = self.raise(Signals::PERMIT);
        OpEvent::on(self.label(), Op::Unpark, Location::caller()).report::<P>();
    }

    /// Sleeps for at least `duration`.
    #[track_caller]
    pub fn sleep(duration: Duration) -> Result<(), Interrupted> {
        let event = OpEvent::new(Op::Sleep, Location::caller());
        if Self::skips_pause(event.site) {
            return Ok(());
        }
        current::with(|me: &Running<P>| {
            me.check_interrupt()?;
            event.report::<P>();
            let blocked = me.block(Operation::Park, event);
            let woken = blocked.sleep(Signals::NONE, WaitLimit::until::<P>(Some(duration)));
            if blocked.effect() != Effect::Unmounts {
                event.then(Op::Resume).report::<P>();
            }
            drop(blocked);
            me.conclude(woken.gave_up).map(drop)
        })
    }

    /// Sets this thread's interrupt flag, which ends a park and fails an interruptible wait.
    #[track_caller]
    pub fn interrupt(&self) {
        let _wake_up = self.raise(Signals::INTERRUPT);
        OpEvent::on(self.label(), Op::Interrupt, Location::caller()).report::<P>();
    }

    /// Whether this thread's interrupt flag is set.
    pub fn is_interrupted(&self) -> bool {
        self.0.word.is_raised(Signals::INTERRUPT)
    }

    /// Clears the caller's interrupt flag, and fails if it was set.
    pub fn check_interrupt() -> Result<(), Interrupted> {
        current::with(Running::<P>::check_interrupt)
    }

    /// Java's `Continuation.pin()`, for a monitor of your own. Until each call has had its
    /// [`unpin`](Self::unpin), the caller keeps its carrier when it blocks, under every policy.
    #[inline]
    pub fn pin() {
        current::with(|me: &Running<P>| me.pins.update(|pins| pins + 1));
    }

    /// Undoes one [`pin`](Self::pin).
    ///
    /// # Panics
    ///
    /// If there is none to undo.
    #[inline]
    #[track_caller]
    pub fn unpin() {
        let left = current::with(|me: &Running<P>| {
            (me.pins.get().checked_sub(1)).inspect(|&left| me.pins.set(left))
        });
        left.expect("`unpin` without a `pin`");
    }

    /// Runs `body` as if called back from native code: whatever blocks in it pins, under every policy.
    pub fn native<R>(body: impl FnOnce() -> R) -> R {
        current::with(|me: &Running<P>| me.above(PinReason::Native, body))
    }
}

impl<P: Platform> Running<P> {
    /// Runs `body` above a frame that cannot leave its carrier.
    pub fn above<R>(&self, frame: PinReason, body: impl FnOnce() -> R) -> R {
        let outer = self.native.replace(Some(frame));
        let _restore = Finally::new(|| self.native.set(outer));
        body()
    }
}
