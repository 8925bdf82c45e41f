//! The one seam between the runtime and what it runs on: the operating system, or a model checker.

use std::{
    any::Any,
    io,
    sync::atomic::Ordering::{self, Relaxed},
    time::Instant,
};

use crate::{
    event::{Event, Pick, Site, ThreadId},
    scheduler::RunQueue,
    thread::Alarm,
};

/// Atomics, cells, OS threads, parking and the clock.
///
/// # Safety
///
/// The runtime switches stacks on the strength of these. Each must give what its `std`
/// counterpart gives, and [`host`](Self::host) must return what this OS thread last stored. The
/// run queue passes a carrier on to no queue but its own runtime's.
pub unsafe trait Platform: Sized + Send + Sync + 'static {
    /// A 64-bit atomic word.
    type Atomic: Atomic;
    /// A lock for short sections that never block.
    type Mutex<T: Send>: Mutex<T>;
    /// Plain memory, which a checker watches for races.
    type Cell<T: Send>: Cell<T>;
    /// What an OS thread sleeps on.
    type Parker: Parker;
    /// Where runnable threads wait for a carrier.
    type RunQueue: RunQueue<Self>;
    /// A running OS thread.
    type OsThread: Send;
    /// What cancels an alarm.
    type AlarmKey;

    /// How many times an idle carrier looks for work before it sleeps.
    const IDLE_SPINS: u32;
    /// From so many threads in a carrier's queue on, forks and joins run depth first.
    const FORK_BACKLOG: u64 = 256;
    /// Whether each runtime has a `std` thread that freezes cold threads and gives memory back.
    const HAS_HOUSEKEEPER: bool = false;

    /// `std::sync::atomic::fence`.
    fn fence(order: Ordering);
    /// `std::hint::spin_loop`: call it in each round of a busy wait.
    fn spin_loop();
    /// Leaves the core for some tens of microseconds. Only a carrier that has spun calls it.
    fn nap() {}

    /// Starts an OS thread.
    fn spawn(name: String, body: Box<dyn FnOnce() + Send>) -> io::Result<Self::OsThread>;
    /// Waits for an OS thread to end.
    fn join(thread: Self::OsThread);
    /// The word that each OS thread keeps for the runtime, at first null.
    fn host() -> *const ();
    /// Sets the word that [`host`](Self::host) returns.
    ///
    /// # Safety
    ///
    /// The runtime follows this pointer, so only the runtime may set it:
    ///
    /// ```compile_fail,E0133
    /// <pinproof_runtime::Os as pinproof_runtime::Platform>::set_host(std::ptr::dangling());
    /// ```
    unsafe fn set_host(host: *const ());
    /// Drops `value` when this OS thread ends.
    fn keep_until_exit(value: Box<dyn Any>);
    /// `std::thread::panicking`.
    fn is_unwinding() -> bool;
    /// A number above 0 that no other thread, carrier or lock has had.
    fn next_id() -> u64;

    /// The time.
    fn now() -> Instant;
    /// Makes sure that alarms can ring, while a refusal can still be told to somebody.
    fn start_clock() -> io::Result<()> {
        Ok(())
    }
    /// Rings `alarm` once `deadline` has passed.
    fn set_alarm(deadline: Instant, alarm: Alarm<Self>) -> Self::AlarmKey;
    /// After this the alarm has either rung or never will.
    fn cancel_alarm(key: Self::AlarmKey);

    /// Called by a carrier between two threads, now and then and whenever it `is_idle`. It may ring
    /// alarms and deliver readiness here, which spares a trip through another OS thread. No
    /// wake-up may depend on it, since every carrier may be pinned.
    #[inline]
    fn poll(_is_idle: bool) {}

    /// Settles a choice that Java leaves open, as an index into `candidates`: oldest first, and
    /// never empty. A checker tries each.
    #[inline]
    fn pick(_what: Pick, _candidates: impl Iterator<Item = ThreadId>) -> usize {
        0
    }

    /// Whether the yield, sleep or timed park at `site` should return at once. A checker says so
    /// inside a spin loop, to keep its search finite.
    #[inline]
    fn skips_pause(_site: Site, _unmounts: impl FnOnce() -> bool) -> bool {
        false
    }

    /// A run queue is about to keep a thread as this bare `word`.
    #[inline]
    fn deposit(_word: u64) {}

    /// A run queue is about to turn `word` back into a thread. A checker unwinds if it was never
    /// deposited, so a broken queue is caught before it follows a bad pointer.
    #[inline]
    fn withdraw(_word: u64) {}

    /// Hears of each thing that happens, at the instant that it takes effect.
    #[inline]
    fn observe(_event: Event<'_>) {}
}

/// The old value: as `Ok` if it was replaced.
type Exchanged = Result<u64, u64>;

/// The methods of `AtomicU64`.
#[expect(missing_docs, reason = "they are those of `AtomicU64`")]
pub trait Atomic: Sized + Send + Sync + 'static {
    fn new(value: u64) -> Self;
    fn load(&self, order: Ordering) -> u64;
    fn store(&self, value: u64, order: Ordering);
    fn swap(&self, value: u64, order: Ordering) -> u64;
    fn fetch_add(&self, value: u64, order: Ordering) -> u64;
    fn fetch_sub(&self, value: u64, order: Ordering) -> u64;
    fn fetch_or(&self, value: u64, order: Ordering) -> u64;
    fn fetch_and(&self, value: u64, order: Ordering) -> u64;
    fn fetch_xor(&self, value: u64, order: Ordering) -> u64;
    fn fetch_nand(&self, value: u64, order: Ordering) -> u64;
    fn fetch_max(&self, value: u64, order: Ordering) -> u64;
    fn fetch_min(&self, value: u64, order: Ordering) -> u64;
    fn compare_exchange(&self, old: u64, new: u64, set: Ordering, get: Ordering) -> Exchanged;
    fn compare_exchange_weak(&self, old: u64, new: u64, set: Ordering, get: Ordering) -> Exchanged;
    fn get_mut(&mut self) -> &mut u64;

    fn into_inner(mut self) -> u64 {
        *self.get_mut()
    }

    #[inline]
    #[track_caller]
    fn try_update(
        &self,
        set: Ordering,
        get: Ordering,
        mut change: impl FnMut(u64) -> Option<u64>,
    ) -> Exchanged {
        let mut old = self.load(get);
        loop {
            match self.compare_exchange_weak(old, change(old).ok_or(old)?, set, get) {
                Ok(_) => return Ok(old),
                Err(seen) => old = seen,
            }
        }
    }

    #[inline]
    #[track_caller]
    fn fetch_update(
        &self,
        set: Ordering,
        get: Ordering,
        change: impl FnMut(u64) -> Option<u64>,
    ) -> Exchanged {
        self.try_update(set, get, change)
    }

    #[inline]
    #[track_caller]
    fn update(&self, set: Ordering, get: Ordering, mut change: impl FnMut(u64) -> u64) -> u64 {
        let (Ok(old) | Err(old)) = self.try_update(set, get, |old| Some(change(old)));
        old
    }

    /// Some recent value. Checkers do not see this read, so nothing may depend on it for safety.
    fn guess(&self) -> u64;

    /// Replaces the value by `change` of it in one read-modify-write, and returns the old one.
    /// It writes even when nothing changes, so what it returns is never stale.
    #[inline]
    #[track_caller]
    fn modify(&self, order: Ordering, mut change: impl FnMut(u64) -> u64) -> u64 {
        let mut current = self.guess();
        loop {
            match self.compare_exchange(current, change(current), order, Relaxed) {
                Ok(_) => return current,
                Err(seen) => current = seen,
            }
        }
    }
}

/// A mutex that is held for the length of a closure, which must not block or suspend.
pub trait Mutex<T>: Send + Sync {
    /// Wraps `value`.
    fn new(value: T) -> Self;
    /// Runs `section` alone.
    fn with<R>(&self, section: impl FnOnce(&mut T) -> R) -> R;
}

/// An `UnsafeCell`.
pub trait Cell<T>: Send + Sync {
    /// Wraps `value`.
    fn new(value: T) -> Self;
    /// Lends the value to `access`.
    ///
    /// # Safety
    ///
    /// Every other access happens before this one starts, or after it returns.
    unsafe fn with_mut<R>(&self, access: impl FnOnce(&mut T) -> R) -> R;
}

/// A one-bit permit that an OS thread can sleep on. It never wakes without one.
pub trait Parker: Send + Sync + 'static {
    /// A parker with no permit.
    fn new() -> Self;
    /// Waits for the permit and takes it.
    fn park(&self);
    /// Gives the permit. The runtime does not count on this to order memory.
    fn unpark(&self);
}
