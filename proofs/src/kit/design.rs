//! The traits that designs implement.

use std::time::Duration;

use pinproof_runtime::{Interrupted, Platform, Policy};

use super::Property;

/// A mutual-exclusion lock. As in Java it guards no data, so a wrong one is not unsound.
///
/// It must share state only through `P::Atomic`, `P::Mutex`, `P::Cell` and the
/// [`primitives`](crate::primitives), wait only through those, [`Thread`](super::Thread) and
/// `P::spin_loop`, and tell the time only by `P::now`. The checkers see nothing else.
pub trait Lock<P: Platform>: Send + Sync + 'static {
    /// What it promises beyond the [required](Property::is_required) properties.
    const CLAIMS: &[Property] = &[];
    /// The JDK that it runs on. That matters only to a design that is built on monitors.
    const POLICY: Policy = Policy::JDK25;
    /// For [`Property::BoundedBypass`]: how many times in a row a waiter may be overtaken.
    const MAX_BYPASS: u32 = 3;

    /// A lock that nobody holds.
    fn new() -> Self;
    /// Waits until the caller holds it.
    fn lock(&self);
    /// Releases it. Only the holder calls this.
    fn unlock(&self);

    /// Takes it, unless that would mean waiting for its holder.
    fn try_lock(&self) -> bool {
        unimplemented!("a design that claims `TryLock` needs a `try_lock`")
    }

    /// Takes it, unless that would mean waiting longer than `timeout`.
    fn try_lock_for(&self, timeout: Duration) -> bool {
        let _ = timeout;
        unimplemented!("a design that claims `Timeouts` needs a `try_lock_for`")
    }

    /// Takes it, unless the caller is interrupted first.
    fn lock_interruptibly(&self) -> Result<(), Interrupted> {
        unimplemented!("a design that claims `Interruptible` needs a `lock_interruptibly`")
    }
}

/// A read-write lock. The methods of [`Lock`] are the writer's.
pub trait SharedLock<P: Platform>: Lock<P> {
    /// Waits until the caller holds it as a reader.
    fn lock_shared(&self);
    /// Releases it. Only a reader calls this.
    fn unlock_shared(&self);

    /// Takes it as a reader, unless that would mean waiting.
    fn try_lock_shared(&self) -> bool {
        unimplemented!("a read-write lock that claims `TryLock` needs a `try_lock_shared`")
    }

    /// Makes the writer a reader, and lets no other writer in between.
    fn downgrade(&self) {
        unimplemented!("a design that claims `Downgrade` needs a `downgrade`")
    }
}

/// A lock with a condition variable. One that is also re-entrant is a Java monitor.
///
/// Only the holder calls these.
pub trait ConditionLock<P: Platform>: Lock<P> {
    /// Releases the lock, waits to be notified, and takes the lock again. It may wake for no reason.
    fn wait(&self);
    /// Wakes at least one waiter, if there is any.
    fn notify_one(&self);
    /// Wakes every waiter.
    fn notify_all(&self);

    /// [`wait`](Self::wait) for at most `timeout`. It returns false only if it used up no notify.
    fn wait_for(&self, timeout: Duration) -> bool {
        let _ = timeout;
        unimplemented!("a design that claims `TimedWait` needs a `wait_for`")
    }
}

/// A semaphore. With one permit it must also be a right [`Lock`].
pub trait CountingSemaphore<P: Platform>: Send + Sync + 'static {
    /// As [`Lock::CLAIMS`].
    const CLAIMS: &[Property] = &[];
    /// As [`Lock::MAX_BYPASS`].
    const MAX_BYPASS: u32 = 3;

    /// One that starts with so many permits.
    fn new(permits: u32) -> Self;
    /// Waits for a permit, and takes it.
    fn acquire(&self);
    /// Adds a permit. Any thread may call this.
    fn release(&self);

    /// Takes a permit, unless that would mean waiting.
    fn try_acquire(&self) -> bool {
        unimplemented!("a semaphore that claims `TryLock` needs a `try_acquire`")
    }

    /// Takes a permit, unless that would mean waiting longer than `timeout`.
    fn try_acquire_for(&self, timeout: Duration) -> bool {
        let _ = timeout;
        unimplemented!("a semaphore that claims `Timeouts` needs a `try_acquire_for`")
    }

    /// Takes a permit, unless the caller is interrupted first.
    fn acquire_interruptibly(&self) -> Result<(), Interrupted> {
        unimplemented!("a semaphore that claims `Interruptible` needs an `acquire_interruptibly`")
    }
}

/// A semaphore with one permit, as a lock: `bench::<BinarySemaphore<MySemaphore<_>>>()`.
pub struct BinarySemaphore<S>(pub(super) S);

impl<P: Platform, S: CountingSemaphore<P>> Lock<P> for BinarySemaphore<S> {
    const CLAIMS: &[Property] = S::CLAIMS;
    const MAX_BYPASS: u32 = S::MAX_BYPASS;

    fn new() -> Self {
        Self(S::new(1))
    }

    fn lock(&self) {
        self.0.acquire();
    }

    fn unlock(&self) {
        self.0.release();
    }

    fn try_lock(&self) -> bool {
        self.0.try_acquire()
    }

    fn try_lock_for(&self, timeout: Duration) -> bool {
        self.0.try_acquire_for(timeout)
    }

    fn lock_interruptibly(&self) -> Result<(), Interrupted> {
        self.0.acquire_interruptibly()
    }
}

/// The name of a design's type, without its path or its parameters.
pub(super) fn name_of<D>() -> String {
    let path = std::any::type_name::<D>().split('<').next();
    let name = path.and_then(|it| it.rsplit("::").next());
    name.unwrap_or_default().to_owned()
}
