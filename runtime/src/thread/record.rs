//! The part of a thread that others can reach, and how they wake it.

use std::{
    mem::ManuallyDrop,
    ops::Deref,
    ptr,
    sync::{
        self, Arc,
        atomic::{
            AtomicU16, AtomicUsize,
            Ordering::{Acquire, Release},
        },
    },
};

use crossbeam_utils::atomic::AtomicCell;

use super::{
    Handover, Thread, current,
    park_word::{Bed, ParkWord, Signals},
    runnable::{Body, Runnable},
    task::AnyResult,
};
use crate::{
    Os, Platform,
    dump::Resource,
    event::{Effect, Kind, Label, Op, Site},
    platform::{Cell, Mutex, Parker},
    scheduler::{Heat, Scheduler},
    sync::{Courtesy, Monitor, Ticket, WaitQueue},
};

/// In this order, so that a mount reads the first two or three cache lines and no others.
#[repr(C)]
pub(crate) struct Record<P: Platform> {
    pub word: ParkWord<P>,
    /// What to prefetch of its stack, as of its last unmount.
    pub stack_hint: AtomicUsize,
    pub place: Place,
    pub heat: Heat,
    /// Its place in the line that it stands in, if any.
    pub ticket: Ticket,
    pub body: P::Cell<Body<P>>,
    /// Where it last blocked, if that was a plain park or sleep.
    pub parked_at: AtomicCell<Option<Site>>,
    /// `None` for an OS thread that no runtime started.
    pub scheduler: Option<Arc<Scheduler<P>>>,
    /// Holds a [`Life`], and the threads that wait for the end. Its label is the thread's.
    pub life: WaitQueue<P>,
    pub result: Handover<Os, AnyResult>,
    /// A platform thread is joined through its monitor, as in Java.
    pub monitor: Option<Monitor<P>>,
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

/// Where a thread was a moment ago.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Whereabouts {
    OffCarrier,
    On {
        carrier: usize,
    },
    /// It has ended, and its carrier has finished with its record.
    Gone,
}

/// Holds a thread's [`Whereabouts`]. No wait depends on it, so checkers need not see it.
#[derive(Default)]
pub(crate) struct Place(AtomicU16);

impl Place {
    #[inline]
    pub fn get(&self) -> Whereabouts {
        // Acquire, paired with `set`: whoever frees a record comes after the carrier's last use.
        match self.0.load(Acquire) {
            0 => Whereabouts::OffCarrier,
            1 => Whereabouts::Gone,
            n => Whereabouts::On {
                carrier: n as usize - 2,
            },
        }
    }

    #[inline]
    pub fn set(&self, to: Whereabouts) {
        let code = match to {
            Whereabouts::OffCarrier => 0,
            Whereabouts::Gone => 1,
            Whereabouts::On { carrier } => carrier as u16 + 2,
        };
        self.0.store(code, Release);
    }
}

impl<P: Platform> Record<P> {
    #[inline(always)]
    pub fn new(label: Label, scheduler: Option<Arc<Scheduler<P>>>, life: u64) -> Self {
        let joinable = label.kind == Kind::PlatformThread && scheduler.is_some();
        Self {
            word: ParkWord::new(),
            stack_hint: AtomicUsize::new(0),
            place: Place::default(),
            heat: Heat::default(),
            ticket: Ticket::default(),
            body: Cell::new(Body::None),
            parked_at: AtomicCell::new(None),
            scheduler,
            monitor: joinable.then(|| Monitor::labelled(label.clone())),
            life: WaitQueue::new(label, Courtesy::None, life),
            result: Handover::default(),
            wait: sync::Mutex::new(None),
        }
    }

    #[inline]
    pub fn label(&self) -> &Label {
        self.life.label()
    }

    #[inline]
    pub fn is_gone(&self) -> bool {
        self.place.get() == Whereabouts::Gone
    }
}

/// A handle that is not counted, because another keeps the record alive. To count it would cost
/// two atomic instructions at each wake-up.
pub(crate) struct Lent<P: Platform> {
    thread: ManuallyDrop<Thread<P>>,
}

impl<P: Platform> Lent<P> {
    /// # Safety
    ///
    /// Some counted handle exists whenever the result is used.
    #[inline]
    pub unsafe fn new(thread: &Thread<P>) -> Self {
        // SAFETY: the copy is never dropped, so the count stays right.
        let thread = ManuallyDrop::new(unsafe { ptr::read(thread) });
        Self { thread }
    }

    #[inline]
    pub fn into_word(self) -> u64 {
        Arc::into_raw(ManuallyDrop::into_inner(self.thread).0).expose_provenance() as u64
    }

    /// # Safety
    ///
    /// `word` came from `into_word`, and the promise of [`new`](Self::new) holds.
    #[inline]
    pub unsafe fn from_word(word: u64) -> Self {
        let record = ptr::with_exposed_provenance::<Record<P>>(word as usize);
        // SAFETY: it came from `Arc::into_raw`, and is never dropped.
        let thread = ManuallyDrop::new(Thread(unsafe { Arc::from_raw(record) }));
        Self { thread }
    }
}

impl<P: Platform> Deref for Lent<P> {
    type Target = Thread<P>;

    #[inline]
    fn deref(&self) -> &Thread<P> {
        &self.thread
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
        WakeUp(self.0.word.raise(signal).map(|bed| match bed {
            // SAFETY: `raise` gave us the duty for a thread that is unmounted (rule 2).
            Bed::Unmounted => Duty::Queue(unsafe { Runnable::new(self) }),
            Bed::OsThread => Duty::Unpark(self.parker()),
        }))
    }

    fn parker(&self) -> Arc<P::Parker> {
        let parker = self.0.wait.with(|wait| wait.as_ref()?.parker.clone());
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
            Some(Duty::Queue(thread)) => current::submit(thread),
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
}
