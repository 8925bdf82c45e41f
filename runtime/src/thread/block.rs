//! The one way that a thread blocks: it asks the policy what becomes of its carrier, then sleeps
//! on its park word.
//!
//! Proved by `park::an_alarm_that_races_an_unpark_ends_one_park_and_no_other` and
//! `interrupt::an_interrupt_ends_exactly_one_wait`.

use std::{
    cell::Cell,
    mem, panic,
    sync::Arc,
    time::{Duration, Instant},
};

use super::{
    Alarm,
    current::Running,
    park_word::{ParkMode, Signals, Slept},
    wait::{Resource, Wait},
};
use crate::{
    Platform,
    error::{Interrupted, Stopped},
    event::{Effect, Event, Op, OpEvent, PinReason, Site},
    extras::pins::PinnedEvent,
    platform::Parker,
    policy::{Blocking, Frames, Operation},
    scheduler::Scheduler,
};

/// A thread that catches its shutdown so many times is taken to be looping around `catch_unwind`.
const MAX_STOPS: u16 = 256;

/// What may cut a wait short, besides shutdown.
#[derive(Clone, Copy)]
pub(crate) struct WaitLimit {
    /// It was given a timeout. One that the clock cannot reach has no `deadline`.
    pub timed: bool,
    pub deadline: Option<Instant>,
    pub interruptible: bool,
}

impl WaitLimit {
    pub const NONE: Self = Self {
        timed: false,
        deadline: None,
        interruptible: false,
    };

    /// Until an interrupt, or the timeout if there is one that the clock can reach.
    #[inline]
    pub fn until<P: Platform>(timeout: Option<Duration>) -> Self {
        Self {
            timed: timeout.is_some(),
            deadline: timeout.and_then(|timeout| P::now().checked_add(timeout)),
            interruptible: true,
        }
    }
}

/// Why a wait was cut short.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum GaveUp {
    TimedOut,
    Interrupted,
    Stopped,
}

/// How one sleep ended. Both can be true at once.
#[derive(Clone, Copy)]
pub(crate) struct Woken {
    /// The signal that it slept for came, and is used up.
    pub signalled: bool,
    pub gave_up: Option<GaveUp>,
}

/// One blocking operation from start to end, however often it sleeps.
pub(crate) struct Blocked<'a, P: Platform> {
    me: &'a Running<P>,
    effect: Effect,
    site: Site,
    kept: Option<Kept<P>>,
}

/// The OS thread that a blocked thread keeps.
struct Kept<P: Platform> {
    parker: Arc<P::Parker>,
    since: Instant,
    op: Cell<Op>,
    has_returned_spare: Cell<bool>,
}

impl<P: Platform> Running<P> {
    /// What blocking in `operation` would do to the carrier, if any spare were granted.
    #[inline]
    pub fn effect_of(&self, operation: Operation) -> Effect {
        if !self.is_virtual() {
            return Effect::BlocksItself;
        }
        let frames = Frames {
            monitor: self.monitors.get() > 0,
            native: self.native.get().is_some() || self.pins.get() > 0,
        };
        let reason = || match operation {
            Operation::FileIo | Operation::SystemIo => PinReason::FileIo,
            Operation::ClassWait | Operation::InterpretedClassWait => PinReason::ClassWait,
            _ => self.native.get().unwrap_or(PinReason::Monitor),
        };
        match self.policy.blocking(operation, frames) {
            // With a spare, or a destructor that waits for a lock could starve the lock's holder.
            _ if P::is_unwinding() => Effect::GetsSpare(PinReason::Unwinding),
            Blocking::Unmount => Effect::Unmounts,
            Blocking::Pin => Effect::Pins(reason()),
            Blocking::Spare => Effect::GetsSpare(reason()),
        }
    }

    /// Begins to block in `event`.
    #[inline(always)]
    pub fn block(&self, operation: Operation, event: OpEvent<'_>) -> Blocked<'_, P> {
        match self.effect_of(operation) {
            Effect::Unmounts => {
                self.thread.0.parked_at.store(Some(event.site));
                Blocked::unmounted(self, event.site)
            }
            effect => Blocked::on_os_thread(self, effect, event.op, event.site, None),
        }
    }

    /// The same, to wait for `resource`.
    #[inline(always)]
    pub fn block_for(
        &self,
        operation: Operation,
        OpEvent { op, site, .. }: OpEvent<'_>,
        resource: &Arc<impl Resource>,
    ) -> Blocked<'_, P> {
        match self.effect_of(operation) {
            Effect::Unmounts => {
                self.publish_unmounted(op, resource, site);
                if op == Op::Join {
                    self.note_join();
                }
                Blocked::unmounted(self, site)
            }
            effect => Blocked::on_os_thread(self, effect, op, site, Some(resource.clone())),
        }
    }

    /// Fails if the thread has been interrupted, as Java's waits do before anything else.
    #[inline]
    pub fn check_interrupt(&self) -> Result<(), Interrupted> {
        let word = &self.thread.0.word;
        if word.is_raised(Signals::INTERRUPT) {
            word.take(Signals::INTERRUPT);
            return Err(Interrupted);
        }
        Ok(())
    }

    /// Acts on how a wait ended, once the thread has left its queue: true unless it timed out.
    #[inline]
    pub fn conclude(&self, gave_up: Option<GaveUp>) -> Result<bool, Interrupted> {
        match gave_up {
            None => Ok(true),
            Some(GaveUp::TimedOut) => Ok(false),
            Some(GaveUp::Interrupted) => {
                self.thread.0.word.take(Signals::INTERRUPT);
                Err(Interrupted)
            }
            Some(GaveUp::Stopped) => self.stop(),
        }
    }

    /// Lowers a `READY` that came after the thread had woken for another reason.
    pub fn clear_ready(&self) {
        self.thread.0.word.take(Signals::READY);
    }

    /// For a wait or a yield that returns without having slept.
    #[inline]
    pub fn stop_if_told(&self) {
        if self.thread.0.word.seems_stopped() && self.stoppable.get() && !P::is_unwinding() {
            self.stop();
        }
    }

    /// Unwinds the thread, because its runtime is shutting down.
    #[cold]
    pub fn stop(&self) -> ! {
        self.stops.update(|stops| stops + 1);
        if self.stops.get() <= MAX_STOPS {
            panic::resume_unwind(Box::new(Stopped));
        }
        // It will not unwind, so it counts as ended and sleeps for good. Its record and its stack
        // are leaked first, since an ended thread's may be freed.
        mem::forget(self.thread.clone());
        self.stoppable.set(false);
        self.thread.end_in_monitor();
        loop {
            match self.is_virtual() {
                true => self.unmount(Signals::NEVER),
                false => self.parker().park(),
            }
        }
    }
}

impl<'a, P: Platform> Blocked<'a, P> {
    #[inline(always)]
    fn unmounted(me: &'a Running<P>, site: Site) -> Self {
        Self {
            me,
            effect: Effect::Unmounts,
            site,
            kept: None,
        }
    }

    #[cold]
    fn on_os_thread(
        me: &'a Running<P>,
        mut effect: Effect,
        op: Op,
        site: Site,
        resource: Option<Arc<dyn Resource>>,
    ) -> Self {
        if let Effect::GetsSpare(reason) = effect
            && !me.thread.scheduler().begin_spare(reason)
        {
            effect = Effect::Pins(PinReason::PoolFull);
        }
        let kept = Kept {
            parker: me.parker(),
            since: P::now(),
            op: Cell::new(op),
            has_returned_spare: Cell::new(false),
        };
        let blocked = Self {
            me,
            effect,
            site,
            kept: Some(kept),
        };
        blocked.publish_kept(op, resource);
        blocked
    }

    fn publish_kept(&self, op: Op, resource: Option<Arc<dyn Resource>>) {
        let kept = self.kept.as_ref().inspect(|kept| kept.op.set(op));
        self.me.publish_on_os_thread(Wait {
            op,
            resource,
            effect: self.effect,
            site: self.site,
            parker: kept.map(|kept| kept.parker.clone()),
        });
    }

    pub fn effect(&self) -> Effect {
        self.effect
    }

    /// Tells dumps that the wait has become one for something else.
    pub fn becomes(&self, op: Op, resource: &Arc<impl Resource>) {
        match self.kept {
            None => self.me.publish_unmounted(op, resource, self.site),
            Some(_) => self.publish_kept(op, Some(resource.clone())),
        }
    }

    /// Sleeps until `signal` comes or `limit` is reached.
    #[inline(always)]
    pub fn sleep(&self, signal: Signals, limit: WaitLimit) -> Woken {
        let (me, word) = (self.me, &self.me.thread.0.word);
        let mut awaited = signal | Signals::ALARM;
        if limit.interruptible {
            awaited = awaited | Signals::INTERRUPT;
        }
        if me.stoppable.get() && (self.kept.is_none() || !P::is_unwinding()) {
            awaited = awaited | Signals::STOP;
        }
        P::observe(Event::Blocks(self.effect));
        let alarm = (limit.deadline).map(|at| P::set_alarm(at, Alarm(me.thread.clone())));
        match &self.kept {
            None => me.unmount(awaited),
            Some(kept) => match word.sleep(awaited, ParkMode::OnOsThread) {
                Slept::Asleep => kept.parker.park(),
                Slept::SignalledFirst => {}
            },
        }
        P::observe(Event::Unblocked);
        if let Some(alarm) = alarm {
            P::cancel_alarm(alarm);
        }
        let came = word.wake(awaited);
        let gave_up = if came.has(Signals::STOP) {
            Some(GaveUp::Stopped)
        } else if came.has(Signals::INTERRUPT) {
            Some(GaveUp::Interrupted)
        } else {
            came.has(Signals::ALARM).then_some(GaveUp::TimedOut)
        };
        Woken {
            signalled: came.has(signal),
            gave_up,
        }
    }

    /// Tells the scheduler that this block no longer needs its spare, if it had one.
    #[inline]
    pub fn return_spare(&self) {
        if let (Effect::GetsSpare(reason), Some(kept)) = (self.effect, &self.kept)
            && !kept.has_returned_spare.replace(true)
        {
            self.me.thread.scheduler().end_spare(reason);
        }
    }

    #[cold]
    fn end_kept(&self, kept: &Kept<P>) {
        self.return_spare();
        if let Effect::Pins(reason) | Effect::GetsSpare(reason) = self.effect {
            let duration = P::now().saturating_duration_since(kept.since);
            let Scheduler { pins, config, .. } = &**self.me.thread.scheduler();
            if duration >= config.pin_threshold && !self.me.listening.replace(true) {
                let event = PinnedEvent {
                    thread: self.me.thread.0.label().clone(),
                    carrier: self.me.carrier().expect("it has kept its carrier"),
                    op: kept.op.get(),
                    reason,
                    compensated: matches!(self.effect, Effect::GetsSpare(_)),
                    duration,
                    site: self.site,
                };
                // It may just have won a monitor that its carrier owns, so it must not unmount.
                let record = || pins.record(event, config.pin_listener.as_ref());
                self.me.above(PinReason::Native, record);
                self.me.listening.set(false);
            }
        }
    }
}

impl<P: Platform> Drop for Blocked<'_, P> {
    #[inline]
    fn drop(&mut self) {
        self.me.end_wait();
        if let Some(kept) = &self.kept {
            self.end_kept(kept);
        }
    }
}
