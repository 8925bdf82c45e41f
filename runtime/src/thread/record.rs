//! The part of a thread that others can reach, and how they wake it.

use std::sync::{
    self, Arc,
    atomic::{AtomicU16, Ordering::Relaxed},
};

use crossbeam_utils::atomic::AtomicCell;

use super::{
    Thread, current,
    park_word::{Bed, ParkWord, Signals},
    runnable::{Body, Runnable},
};
use crate::{
    Platform,
    dump::Resource,
    event::{Effect, Kind, Label, Op, Site},
    platform::{Cell, Mutex, Parker},
    scheduler::{Heat, Scheduler},
    sync::{Courtesy, Monitor, Ticket, WaitQueue},
};

pub(crate) struct Record<P: Platform> {
    pub word: ParkWord<P>,
    /// `None` for an OS thread that no runtime started.
    pub scheduler: Option<Arc<Scheduler<P>>>,
    pub body: P::Cell<Body<P>>,
    /// Holds a [`Life`], and the threads that wait for the end. Its label is the thread's.
    pub life: WaitQueue<P>,
    /// A platform thread is joined through its monitor, as in Java.
    pub monitor: Option<Monitor<P>>,
    whereabouts: AtomicU16,
    pub heat: Heat,
    /// Its place in the line that it stands in, if any.
    pub ticket: Ticket,
    /// Where it last blocked, if that was a plain park or sleep.
    pub parked_at: AtomicCell<Option<Site>>,
    /// Set while it is in any other wait. The lock is never held across a platform call, so
    /// checkers need not see it.
    pub wait: sync::Mutex<Option<Wait<P>>>,
}

/// The states of [`Record::life`].
pub(crate) struct Life;

impl Life {
    pub const NEW: u64 = 0;
    pub const ALIVE: u64 = 1;
    pub const ENDED: u64 = 2;
}

/// What a blocked thread waits for.
pub(crate) struct Wait<P: Platform> {
    pub op: Op,
    pub resource: Option<Arc<dyn Resource>>,
    pub effect: Effect,
    pub site: Site,
    /// What it sleeps on, unless it unmounts.
    pub parker: Option<Arc<P::Parker>>,
}

/// Where a thread was a moment ago. For dumps and housekeeping; nothing synchronises through it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Whereabouts {
    OffCarrier,
    On { carrier: usize },
    Gone,
}

impl<P: Platform> Record<P> {
    pub fn new(
        label: Label,
        scheduler: Option<Arc<Scheduler<P>>>,
        life: u64,
        body: Body<P>,
    ) -> Self {
        let joinable = label.kind == Kind::PlatformThread && scheduler.is_some();
        Self {
            word: ParkWord::new(),
            scheduler,
            body: Cell::new(body),
            monitor: joinable.then(|| Monitor::labelled(label.clone())),
            life: WaitQueue::new(label, Courtesy::None, life),
            whereabouts: AtomicU16::new(0),
            heat: Heat::default(),
            ticket: Ticket::default(),
            parked_at: AtomicCell::new(None),
            wait: sync::Mutex::new(None),
        }
    }

    #[inline]
    pub fn label(&self) -> &Label {
        self.life.label()
    }

    pub fn whereabouts(&self) -> Whereabouts {
        match self.whereabouts.load(Relaxed) {
            0 => Whereabouts::OffCarrier,
            1 => Whereabouts::Gone,
            n => Whereabouts::On {
                carrier: n as usize - 2,
            },
        }
    }

    #[inline]
    pub fn moved(&self, to: Whereabouts) {
        let code = match to {
            Whereabouts::OffCarrier => 0,
            Whereabouts::Gone => 1,
            Whereabouts::On { carrier } => carrier as u16 + 2,
        };
        self.whereabouts.store(code, Relaxed);
    }
}

impl<P: Platform> Resource for Record<P> {
    fn label(&self) -> &Label {
        self.life.label()
    }

    fn holders(&self) -> Vec<super::ThreadId> {
        vec![super::ThreadId(self.life.label().id)]
    }
}

impl<P: Platform> Thread<P> {
    /// Raises a signal. That is all that happens until the result is dropped, so it can be done
    /// with a lock held, and the costly part after.
    #[inline]
    pub(crate) fn raise(&self, signal: Signals) -> WakeUp<P> {
        WakeUp(self.0.word.raise(signal).map(|bed| (self.clone(), bed)))
    }
}

/// The duty, if any, to get a woken thread going. Dropping it does that.
#[must_use = "drop it once no lock is held"]
pub struct WakeUp<P: Platform>(Option<(Thread<P>, Bed)>);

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
            // SAFETY: `raise` gave us the duty for a thread that is unmounted (rule 2).
            Some((thread, Bed::Unmounted)) => current::submit(unsafe { Runnable::new(thread) }),
            Some((thread, Bed::OsThread)) => {
                let parker = thread.0.wait.with(|wait| wait.as_ref()?.parker.clone());
                parker.expect("a sleeper names its parker first").unpark();
            }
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
}
