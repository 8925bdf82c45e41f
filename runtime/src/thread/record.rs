//! The part of a thread that others can reach.

use std::{
    mem::ManuallyDrop,
    ops::Deref,
    ptr,
    sync::{
        Arc,
        atomic::{
            AtomicBool, AtomicU8, AtomicU16, AtomicU32, AtomicUsize,
            Ordering::{Acquire, Release},
        },
    },
};

use crossbeam_utils::atomic::AtomicCell;

use super::{
    Oneshot, Thread, ThreadId,
    park_word::ParkWord,
    runnable::Body,
    task::AnyResult,
    wait::{Resource, Wait},
};
use crate::{
    Os, Platform,
    event::{Kind, Label, Site},
    os::BriefLock,
    platform::Cell,
    scheduler::Scheduler,
    sync::{Monitor, QueuePolicy, WaitQueue},
};

/// In this order, so that a mount reads the first two or three cache lines and no others.
#[repr(C)]
pub(crate) struct Record<P: Platform> {
    pub word: ParkWord<P>,
    /// What to prefetch of its stack, as of its last unmount.
    pub stack_hint: AtomicUsize,
    pub mount: AtomicMountState,
    /// How long ago it went to sleep, for the housekeeper.
    pub age: AtomicU8,
    /// Whether `wait` is current.
    pub is_waiting: AtomicBool,
    /// Its position in the wait list that it is on, if any. That list's lock guards it, so checkers
    /// need not see it.
    pub position: AtomicU32,
    pub body: P::Cell<Body<P>>,
    /// Where it last blocked, if that was a plain park or sleep.
    pub parked_at: AtomicCell<Option<Site>>,
    /// `None` for an OS thread that no runtime started.
    pub scheduler: Option<Arc<Scheduler<P>>>,
    /// Holds a [`Life`], and the threads that wait for the end. Its label is the thread's.
    pub life: WaitQueue<P>,
    pub result: Oneshot<Os, AnyResult>,
    /// A platform thread is joined through its monitor, as in Java.
    pub monitor: Option<Monitor<P>>,
    /// Its last wait of any other kind. The lock is never held across a platform call, so checkers
    /// need not see it.
    pub wait: BriefLock<Option<Wait<P>>>,
}

/// The states of [`Record::life`].
pub(crate) struct Life;

impl Life {
    pub const NEW: u64 = 0;
    pub const ALIVE: u64 = 1;
    pub const ENDED: u64 = 2;
}

/// Where a thread was a moment ago.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MountState {
    Unmounted,
    Mounted {
        carrier: usize,
    },
    /// It has ended, and its carrier has finished with its record.
    Gone,
}

/// Holds a thread's [`MountState`]. No wait depends on it, so checkers need not see it.
#[derive(Default)]
pub(crate) struct AtomicMountState(AtomicU16);

impl AtomicMountState {
    #[inline]
    pub fn get(&self) -> MountState {
        // Acquire, paired with `set`: whoever frees a record comes after the carrier's last use.
        match self.0.load(Acquire) {
            0 => MountState::Unmounted,
            1 => MountState::Gone,
            n => MountState::Mounted {
                carrier: n as usize - 2,
            },
        }
    }

    #[inline]
    pub fn set(&self, to: MountState) {
        let code = match to {
            MountState::Unmounted => 0,
            MountState::Gone => 1,
            MountState::Mounted { carrier } => carrier as u16 + 2,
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
            mount: AtomicMountState::default(),
            age: AtomicU8::new(0),
            is_waiting: AtomicBool::new(false),
            position: AtomicU32::new(0),
            body: Cell::new(Body::None),
            parked_at: AtomicCell::new(None),
            scheduler,
            monitor: joinable.then(|| Monitor::labelled(label.clone())),
            life: WaitQueue::new(label, QueuePolicy::Barging, life),
            result: Oneshot::default(),
            wait: BriefLock::new(None),
        }
    }

    #[inline]
    pub fn label(&self) -> &Label {
        self.life.label()
    }

    #[inline]
    pub fn is_gone(&self) -> bool {
        self.mount.get() == MountState::Gone
    }
}

/// A handle that is not counted, because another keeps the record alive. To count it would cost
/// two atomic instructions at each wake-up.
pub(crate) struct ThreadRef<P: Platform> {
    thread: ManuallyDrop<Thread<P>>,
}

impl<P: Platform> ThreadRef<P> {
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

impl<P: Platform> Deref for ThreadRef<P> {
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

    fn holders(&self) -> Vec<ThreadId> {
        vec![ThreadId(self.life.label().id)]
    }
}
