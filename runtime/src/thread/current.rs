//! Who is running: the OS thread ([`Host`]), and the thread on it ([`Running`]).
//!
//! The platform's host word points at a `Host`, which points at a `Running`. Neither is shared:
//!
//! 1. A `Host` is used only on its own OS thread, and outlives the host word that points at it.
//! 2. A `Running` lives as long as its thread's code runs, and is used only by that code.
//! 3. A thread points the two at each other whenever it mounts, and its carrier clears the host's
//!    side as soon as it unmounts. So no reference to a `Host` may be kept across a suspend.

use std::{
    any::Any,
    cell::Cell,
    marker::PhantomData,
    mem,
    ptr::{self, NonNull},
    rc::Rc,
    sync::{Arc, atomic::Ordering::Relaxed},
};

use super::{
    JoinError, Thread,
    record::{Life, Record, ThreadRef},
    runnable::Unmount,
    wait::LastWait,
};
use crate::{
    Platform, Policy,
    continuation::Suspender,
    event::{Kind, Label, PinReason},
    finally::Finally,
    platform::Parker,
    policy::MonitorOwner,
    scheduler::{Carrier, Scheduler},
    tuning::{TurnEnd, prefetch},
};

/// An OS thread that runs threads: a carrier, or a platform thread's own.
pub(crate) struct Host<P: Platform> {
    /// What a monitor records when carriers own monitors.
    id: u64,
    parker: Arc<P::Parker>,
    pub carrier: Option<Carrier<P>>,
    running: Cell<*const Running<P>>,
    /// The platform thread that a carrier is between two mounts, once it has had to be one.
    adopted: Cell<*const Running<P>>,
}

impl<P: Platform> Host<P> {
    pub fn of_carrier(carrier: Carrier<P>) -> Self {
        Self {
            id: P::next_id(),
            parker: carrier.parker().clone(),
            carrier: Some(carrier),
            running: Cell::new(ptr::null()),
            adopted: Cell::new(ptr::null()),
        }
    }

    pub fn of_platform_thread(thread: &Thread<P>) -> Self {
        Self {
            id: thread.id().0,
            parker: Arc::new(Parker::new()),
            carrier: None,
            running: Cell::new(ptr::null()),
            adopted: Cell::new(ptr::null()),
        }
    }

    /// Makes this the current OS thread's host while `body` runs.
    pub fn serve(&self, body: impl FnOnce()) {
        let _installed = Installed::<P>::new(self);
        body();
    }

    #[inline]
    pub fn vacate(&self) {
        self.running.set(ptr::null());
    }
}

/// Keeps the host word pointing at a host.
struct Installed<P: Platform>(PhantomData<Rc<P>>);

impl<P: Platform> Installed<P> {
    fn new(host: &Host<P>) -> Self {
        // SAFETY: by rule 1 the host outlives this guard, which clears the word.
        unsafe { P::set_host(ptr::from_ref(host).cast()) };
        Self(PhantomData)
    }
}

impl<P: Platform> Drop for Installed<P> {
    fn drop(&mut self) {
        // SAFETY: null is never followed.
        unsafe { P::set_host(ptr::null()) };
    }
}

/// The host that is resuming a thread, valid until that thread next suspends.
pub(crate) struct HostRef<P: Platform>(NonNull<Host<P>>);

// SAFETY: it only ever passes from a host to the continuation that this host is resuming.
unsafe impl<P: Platform> Send for HostRef<P> {}

impl<P: Platform> HostRef<P> {
    #[inline]
    pub fn new(host: &Host<P>) -> Self {
        Self(NonNull::from(host))
    }
}

/// The part of a thread that only it can reach. It lives on the thread's own stack.
pub(crate) struct Running<P: Platform> {
    pub thread: ThreadRef<P>,
    id: u64,
    pub policy: Policy,
    host: Cell<NonNull<Host<P>>>,
    suspender: Option<NonNull<Suspender<HostRef<P>, Unmount>>>,
    /// How many times it has entered a monitor and not left, if that pins it.
    pub monitors: Cell<u32>,
    /// How many calls of [`Thread::pin`] it has not undone.
    pub pins: Cell<u32>,
    /// The innermost native frame or class initialiser that it runs above.
    pub native: Cell<Option<PinReason>>,
    /// Cleared once its body is over, so that shutdown does not cut its ending short.
    pub stoppable: Cell<bool>,
    /// How many times shutdown has unwound it.
    pub stops: Cell<u16>,
    /// It is in the listener for pinned events, whose own pins make no event.
    pub listening: Cell<bool>,
    pub(super) last_wait: Cell<LastWait>,
    /// The handle that its last wait list gave back. To count another costs two atomic instructions.
    handle: Cell<Option<Thread<P>>>,
    /// What a layer above keeps for the thread. It is dropped before the thread ends.
    pub attachment: Cell<Option<Rc<dyn Any>>>,
}

impl<P: Platform> Running<P> {
    #[inline]
    fn new(
        thread: ThreadRef<P>,
        host: &HostRef<P>,
        suspender: Option<&Suspender<HostRef<P>, Unmount>>,
    ) -> Self {
        let scheduler = thread.0.scheduler.as_ref();
        Self {
            id: thread.id().0,
            policy: scheduler.map_or(Policy::JDK25, |scheduler| scheduler.config.policy),
            thread,
            host: Cell::new(host.0),
            suspender: suspender.map(NonNull::from),
            monitors: Cell::new(0),
            pins: Cell::new(0),
            native: Cell::new(None),
            stoppable: Cell::new(true),
            stops: Cell::new(0),
            listening: Cell::new(false),
            last_wait: Cell::new(LastWait::None),
            handle: Cell::new(None),
            attachment: Cell::new(None),
        }
    }

    /// Runs `body` as `thread`. A virtual thread has a `suspender`.
    #[inline]
    pub fn enter(
        thread: ThreadRef<P>,
        host: HostRef<P>,
        suspender: Option<&Suspender<HostRef<P>, Unmount>>,
        body: impl FnOnce(&Self),
    ) {
        let me = Self::new(thread, &host, suspender);
        me.mounted(host);
        body(&me);
        me.host().vacate();
    }

    #[inline]
    fn mounted(&self, host: HostRef<P>) {
        self.host.set(host.0);
        self.host().running.set(self);
    }

    /// Private, because of rule 3.
    #[inline]
    fn host(&self) -> &Host<P> {
        // SAFETY: by rules 1 and 3, this is the host of the OS thread that we are on.
        unsafe { self.host.get().as_ref() }
    }

    #[inline]
    pub fn is_virtual(&self) -> bool {
        self.suspender.is_some()
    }

    /// The number that locks know this thread by.
    #[inline]
    pub fn id(&self) -> u64 {
        self.id
    }

    /// What a monitor records as its owner. A carrier's id identifies this thread only while it
    /// stays mounted. JDK 21 pins to keep it so, and `naive` does not.
    #[inline]
    pub fn monitor_id(&self) -> u64 {
        match self.policy.monitor_owner {
            MonitorOwner::Carrier => self.host().id,
            MonitorOwner::Thread => self.id,
        }
    }

    #[inline]
    pub fn count_monitors(&self, change: i32) {
        if self.policy.monitors_pin {
            self.monitors
                .set(self.monitors.get().saturating_add_signed(change));
        }
    }

    /// A handle to this thread, for a wait list.
    #[inline]
    pub fn handle(&self) -> Thread<P> {
        self.handle.take().unwrap_or_else(|| self.thread.clone())
    }

    /// Keeps for the next wait the handle that a list had.
    #[inline]
    pub fn keep(&self, handle: Option<Thread<P>>) {
        self.handle.set(handle);
    }

    pub fn host_id(&self) -> u64 {
        self.host().id
    }

    pub fn carrier(&self) -> Option<usize> {
        self.host().carrier.as_ref().map(Carrier::index)
    }

    /// Tells its carrier that this turn is about to end in a join.
    #[inline]
    pub fn note_join(&self) {
        if let Some(carrier) = &self.host().carrier {
            carrier.search.depth_first.note(TurnEnd::Joins);
        }
    }

    pub fn parker(&self) -> Arc<P::Parker> {
        self.host().parker.clone()
    }

    #[inline]
    pub fn may_start(&self) -> Result<(), JoinError> {
        match self.thread.0.word.seems_stopped() {
            true => Err(JoinError::Stopped),
            false => Ok(()),
        }
    }

    /// Runs after the thread's body. A destructor may attach something anew, so it tries a few times.
    #[inline]
    pub fn drop_attachment(&self) {
        const ROUNDS: usize = 4;
        self.stoppable.set(false);
        for _ in 0..ROUNDS {
            let Some(attachment) = self.attachment.take() else {
                return;
            };
            // The panic hook shows a panic here; the thread has its result already.
            JoinError::contain::<P>(|| drop(attachment));
        }
        mem::forget(self.attachment.take());
    }

    /// Gives up the carrier, and returns on whichever mounts the thread next.
    #[inline(always)]
    pub fn unmount(&self, awaited: Unmount) {
        let suspender = self.suspender.expect("only a virtual thread unmounts");
        let here = 0_u8;
        let (state, link) = (ptr::from_ref(self).addr(), suspender.addr().get());
        let waits = awaited != Unmount::NONE;
        let hint = prefetch::stack_hint((&raw const here).addr(), state, link, waits);
        self.thread.0.stack_hint.store(hint, Relaxed);
        // SAFETY: by rule 2 we are inside the body that was lent this suspender.
        let host = unsafe { suspender.as_ref() }.suspend(awaited);
        self.mounted(host);
    }
}

/// Lends the current thread to `body`, which may block.
// The processor mispredicts each return that follows a switch, so the ways to a suspend that are
// taken most often are inlined into their callers, closures and all.
#[inline(always)]
pub(crate) fn with<P: Platform, R>(body: impl FnOnce(&Running<P>) -> R) -> R {
    // SAFETY: by rule 1 the host word is null or points at this OS thread's host.
    let host = unsafe { P::host().cast::<Host<P>>().as_ref() };
    let running = match host.map(|host| host.running.get()) {
        Some(running) if !running.is_null() => running,
        _ => adopt(host),
    };
    // SAFETY: by rules 2 and 3 this is the thread that is calling, and it outlives the call.
    body(unsafe { &*running })
}

/// Makes a platform thread of an OS thread that no runtime started, or of a carrier that is
/// dropping a thread's leftovers between two mounts.
#[cold]
fn adopt<P: Platform>(host: Option<&Host<P>>) -> *const Running<P> {
    if let Some(host) = host.filter(|host| !host.adopted.get().is_null()) {
        host.running.set(host.adopted.get());
        return host.running.get();
    }
    let label = Label::new::<P>(Kind::PlatformThread, std::thread::current().name());
    let thread = Thread(Arc::new(Record::new(label, None, Life::ALIVE)));
    let own_host = host
        .is_none()
        .then(|| Rc::new(Host::of_platform_thread(&thread)));
    let host = host
        .or(own_host.as_deref())
        .expect("one of the two is there");
    // SAFETY: `thread` is kept until this OS thread has stopped being its host.
    let borrowed = unsafe { ThreadRef::new(&thread) };
    let me = Rc::new(Running::new(borrowed, &HostRef::new(host), None));
    me.mounted(HostRef::new(host));
    let running = Rc::as_ptr(&me);
    host.adopted.set(running);
    let ending = me.clone();
    // A tuple drops in order, so the host word is cleared before what it points at goes.
    let installed = own_host.as_deref().map(Installed::new);
    P::keep_until_exit(Box::new((
        Finally::new(move || ending.drop_attachment()),
        installed,
        Finally::new(move || thread.end()),
        me,
        own_host,
    )));
    running
}

/// Shows `look` the label of the virtual thread that is mounted here, if one is. It takes no lock
/// and allocates nothing, so a signal handler may call it.
pub(crate) fn peek_virtual<P: Platform, R>(look: impl FnOnce(&Label) -> R) -> Option<R> {
    // SAFETY: by rules 1 to 3, each pointer is null or points at what is running here.
    let me =
        unsafe { (P::host().cast::<Host<P>>().as_ref()).and_then(|it| it.running.get().as_ref()) };
    me.filter(|me| me.is_virtual())
        .map(|me| look(me.thread.label()))
}

/// Lends `body` the current OS thread's carrier, if it is one of `scheduler`'s. `body` must not
/// suspend.
#[inline]
pub(crate) fn with_carrier<P: Platform, R>(
    scheduler: *const Scheduler<P>,
    body: impl FnOnce(Option<&Carrier<P>>) -> R,
) -> R {
    // SAFETY: by rule 1 the host word is null or points at this OS thread's host.
    let host = unsafe { P::host().cast::<Host<P>>().as_ref() };
    let carrier = host.and_then(|host| host.carrier.as_ref());
    body(carrier.filter(|carrier| Arc::as_ptr(carrier.scheduler()) == scheduler))
}
