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
    record::{Resource, Wait},
};
use crate::{
    Platform,
    error::{Interrupted, Stopped},
    event::{Effect, Event, Op, OpEvent, PinReason, Site},
    extras::pins::PinnedEvent,
    platform::{Mutex, Parker},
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
    /// The OS thread that it keeps, and since when.
    kept: Option<(Arc<P::Parker>, Instant)>,
    site: Site,
    published: bool,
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

    /// Begins to block in `event`, for `resource` if there is one.
    #[inline(always)]
    pub fn block(
        &self,
        operation: Operation,
        event: OpEvent<'_>,
        resource: Option<Arc<dyn Resource>>,
    ) -> Blocked<'_, P> {
        let effect = self.effect_of(operation);
        if effect != Effect::Unmounts || resource.is_some() {
            return Blocked::published(self, effect, event.op, event.site, resource);
        }
        self.thread.0.parked_at.store(Some(event.site));
        Blocked {
            me: self,
            effect,
            kept: None,
            site: event.site,
            published: false,
            has_returned_spare: Cell::new(false),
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
    /// A block that waits for a resource or keeps its OS thread. The record then says so, for
    /// dumps and wakers.
    #[inline(never)]
    fn published(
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
        let kept = (effect != Effect::Unmounts).then(|| (me.parker(), P::now()));
        let wait = Wait {
            op,
            resource,
            effect,
            site,
            parker: kept.as_ref().map(|(parker, _)| parker.clone()),
        };
        me.thread.0.wait.with(|slot| *slot = Some(wait));
        Self {
            me,
            effect,
            kept,
            site,
            published: true,
            has_returned_spare: Cell::new(false),
        }
    }

    pub fn effect(&self) -> Effect {
        self.effect
    }

    /// Tells dumps that the wait has become one for something else.
    pub fn becomes(&self, op: Op, resource: Arc<dyn Resource>) {
        self.me.thread.0.wait.with(|wait| {
            if let Some(wait) = wait {
                (wait.op, wait.resource) = (op, Some(resource));
            }
        });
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
            Some((parker, _)) => match word.sleep(awaited, ParkMode::OnOsThread) {
                Slept::Asleep => parker.park(),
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
    pub fn return_spare(&self) {
        if let Effect::GetsSpare(reason) = self.effect
            && !self.has_returned_spare.replace(true)
        {
            self.me.thread.scheduler().end_spare(reason);
        }
    }

    #[inline(never)]
    fn end(&mut self) {
        let wait = self.me.thread.0.wait.with(Option::take);
        let op = wait.map(|wait| wait.op);
        self.return_spare();
        if let (Effect::Pins(reason) | Effect::GetsSpare(reason), Some((_, since))) =
            (self.effect, &self.kept)
            && let Some(op) = op
        {
            let duration = P::now().saturating_duration_since(*since);
            let Scheduler { pins, config, .. } = &**self.me.thread.scheduler();
            if duration >= config.pin_threshold && !self.me.listening.replace(true) {
                let event = PinnedEvent {
                    thread: self.me.thread.0.label().clone(),
                    carrier: self.me.carrier().expect("it has kept its carrier"),
                    op,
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
        if self.published {
            self.end();
        }
    }
}
