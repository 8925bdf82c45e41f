//! The operating system as a [`Platform`].

mod brief_lock;
mod deadlines;
pub mod edges;
pub mod poller;
mod timer;

use std::{
    any::Any,
    cell::{self, RefCell, UnsafeCell},
    io, mem, ptr,
    sync::{
        self, PoisonError,
        atomic::{self, AtomicU64, Ordering},
    },
    thread,
    time::{Duration, Instant},
};

pub use brief_lock::BriefLock;
use crossbeam_utils::CachePadded;

use crate::{
    platform::{Atomic, Cell, Mutex, Parker, Platform},
    thread::{Alarm, current},
    tuning::Stealing,
};

/// While carriers ring alarms or poll sockets themselves, the OS thread that would do so looks only
/// this often. It is the most that a carrier adds to a wait by starting to compute.
const GRACE: Duration = Duration::from_millis(1);

/// Real atomics, OS threads and time.
#[derive(Debug)]
pub enum Os {}

thread_local! {
    static HOST: cell::Cell<*const ()> = const { cell::Cell::new(ptr::null()) };
    static KEPT: RefCell<Vec<Box<dyn Any>>> = const { RefCell::new(Vec::new()) };
}

// SAFETY: each item is its `std` counterpart, or for the mutex, `spin`'s.
unsafe impl Platform for Os {
    type Atomic = AtomicU64;
    type Mutex<T: Send> = BriefLock<T>;
    type Cell<T: Send> = OsCell<T>;
    type Parker = OsParker;
    type RunQueue = Stealing<Self>;
    type OsThread = thread::JoinHandle<()>;
    type AlarmKey = timer::Key;

    const IDLE_SPINS: u32 = 64;
    const HAS_HOUSEKEEPER: bool = true;

    #[inline]
    fn fence(order: Ordering) {
        atomic::fence(order);
    }

    #[inline]
    fn spin_loop() {
        std::hint::spin_loop();
    }

    fn nap() {
        // Linux adds 50 µs to any sleep.
        thread::sleep(Duration::from_micros(20));
    }

    fn spawn(name: String, body: Box<dyn FnOnce() + Send>) -> io::Result<Self::OsThread> {
        thread::Builder::new().name(name).spawn(body)
    }

    fn join(thread: Self::OsThread) {
        // A panic here is a fault of the runtime itself, and the panic hook has shown it.
        let _ = thread.join();
    }

    // Inlined, the address of a thread-local could be kept across a move to another carrier.
    #[inline(never)]
    fn host() -> *const () {
        HOST.get()
    }

    #[inline(never)]
    unsafe fn set_host(host: *const ()) {
        HOST.set(host);
    }

    #[inline(never)]
    fn keep_until_exit(value: Box<dyn Any>) {
        let mut value = Some(value);
        let _ = KEPT.try_with(|kept| kept.borrow_mut().extend(value.take()));
        // Still here only if the thread is already in its last destructors, which may need it.
        mem::forget(value);
    }

    #[inline(never)]
    fn is_unwinding() -> bool {
        thread::panicking()
    }

    #[inline]
    fn next_id() -> u64 {
        // On a cache line of its own, or each spawn would evict its neighbours on other carriers.
        static NEXT: CachePadded<AtomicU64> = CachePadded::new(AtomicU64::new(1));
        NEXT.fetch_add(1, Ordering::Relaxed)
    }

    #[inline]
    fn now() -> Instant {
        Instant::now()
    }

    fn start_clock() -> io::Result<()> {
        timer::start()
    }

    fn set_alarm(deadline: Instant, alarm: Alarm<Self>) -> timer::Key {
        timer::set(deadline, alarm)
    }

    fn cancel_alarm(key: timer::Key) {
        timer::cancel(key);
    }

    #[inline]
    fn poll(is_idle: bool) {
        timer::poll();
        poller::poll(is_idle);
    }
}

/// Names the thread whose stack has overflowed, with no lock and no allocation.
pub fn name_mounted_thread(text: &mut dyn io::Write) -> Option<io::Result<()>> {
    current::peek_virtual::<Os, _>(|label| match label.name.as_deref() {
        Some(name) => write!(
            text,
            "virtual thread {:?}",
            &name[..name.floor_char_boundary(40)]
        ),
        None => write!(text, "{label}"),
    })
}

macro_rules! forward {
    ($($method:ident)*) => {$(
        #[inline]
        fn $method(&self, value: u64, order: Ordering) -> u64 {
            self.$method(value, order)
        }
    )*};
}

impl Atomic for AtomicU64 {
    forward!(swap fetch_add fetch_sub fetch_or fetch_and fetch_xor fetch_nand fetch_max fetch_min);

    #[inline]
    fn new(value: u64) -> Self {
        Self::new(value)
    }

    #[inline]
    fn load(&self, order: Ordering) -> u64 {
        self.load(order)
    }

    #[inline]
    fn store(&self, value: u64, order: Ordering) {
        self.store(value, order);
    }

    #[inline]
    fn compare_exchange(
        &self,
        current: u64,
        new: u64,
        success: Ordering,
        failure: Ordering,
    ) -> Result<u64, u64> {
        self.compare_exchange(current, new, success, failure)
    }

    #[inline]
    fn compare_exchange_weak(
        &self,
        current: u64,
        new: u64,
        success: Ordering,
        failure: Ordering,
    ) -> Result<u64, u64> {
        self.compare_exchange_weak(current, new, success, failure)
    }

    #[inline]
    fn get_mut(&mut self) -> &mut u64 {
        self.get_mut()
    }

    #[inline]
    fn guess(&self) -> u64 {
        self.load(Ordering::Relaxed)
    }
}

impl<T: Send> Mutex<T> for sync::Mutex<T> {
    #[inline]
    fn new(value: T) -> Self {
        Self::new(value)
    }

    #[inline]
    fn with<R>(&self, section: impl FnOnce(&mut T) -> R) -> R {
        section(&mut self.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

pub struct OsCell<T>(UnsafeCell<T>);

// SAFETY: the only access is `with_mut`, whose callers promise not to overlap.
unsafe impl<T: Send> Sync for OsCell<T> {}

impl<T: Send> Cell<T> for OsCell<T> {
    #[inline]
    fn new(value: T) -> Self {
        Self(UnsafeCell::new(value))
    }

    #[inline]
    unsafe fn with_mut<R>(&self, access: impl FnOnce(&mut T) -> R) -> R {
        // SAFETY: the caller promises that no other access overlaps this one.
        access(unsafe { &mut *self.0.get() })
    }
}

pub struct OsParker {
    /// One thread sleeps here, so the mutex is never contended; it only makes the parker `Sync`.
    parker: sync::Mutex<crossbeam_utils::sync::Parker>,
    unparker: crossbeam_utils::sync::Unparker,
}

impl Parker for OsParker {
    fn new() -> Self {
        let parker = crossbeam_utils::sync::Parker::new();
        Self {
            unparker: parker.unparker().clone(),
            parker: sync::Mutex::new(parker),
        }
    }

    fn park(&self) {
        timer::hand_over();
        poller::hand_over();
        self.parker.with(|parker| parker.park());
    }

    fn unpark(&self) {
        self.unparker.unpark();
    }
}
