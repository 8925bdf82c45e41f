//! Java's monitors and locks. As in Java they guard no data, and each value is a handle: its clones
//! are the same lock.

mod blocking_queue;
mod claim;
mod class_init;
mod condition;
mod latch;
mod line;
mod lock;
mod monitor;
mod read_write_lock;
mod semaphore;
mod wait_queue;

use std::{error::Error, fmt};

pub use blocking_queue::{BlockingQueue, Rejected};
pub(crate) use claim::{Claim, Courtesy, Release};
pub use class_init::ClassInit;
pub use condition::Condition;
pub use latch::Latch;
use line::Line;
pub(crate) use line::Ticket;
pub use lock::ReentrantLock;
pub use monitor::Monitor;
pub use read_write_lock::ReadWriteLock;
pub use semaphore::Semaphore;
pub(crate) use wait_queue::WaitQueue;

/// What Java throws an unchecked exception for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Misuse {
    /// The caller is not the owner of the monitor or lock.
    NotOwner,
    /// The thread has been started before.
    AlreadyStarted,
    /// The class's initialiser panicked.
    InitialiserFailed,
}

impl fmt::Display for Misuse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NotOwner => "the caller is not the owner",
            Self::AlreadyStarted => "the thread has been started before",
            Self::InitialiserFailed => "the class's initialiser panicked",
        })
    }
}

impl Error for Misuse {}

/// Who takes a lock or a permit that has just become free.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Fairness {
    /// A newcomer may, ahead of those that wait.
    #[default]
    Barging,
    /// A newcomer queues if anyone waits. Only a try with no timeout barges.
    Fair,
}

/// An owner and how many times it has entered, in the low 62 bits of a word.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Ownership(u64);

impl Ownership {
    const FREE: Self = Self(0);
    const HOLD_BITS: u32 = 15;
    const MAX_HOLDS: u64 = (1 << Self::HOLD_BITS) - 1;

    /// Held once by `id`.
    #[inline]
    fn once(id: u64) -> Self {
        Self(id << Self::HOLD_BITS | 1)
    }

    #[inline]
    fn owner(self) -> u64 {
        self.0 >> Self::HOLD_BITS
    }

    #[inline]
    fn holds(self) -> u64 {
        self.0 & Self::MAX_HOLDS
    }

    /// After `id` takes `holds` more, unless someone else is the owner.
    #[inline]
    fn entered(self, id: u64, holds: u64) -> Option<Self> {
        if self == Self::FREE {
            return Some(Self(id << Self::HOLD_BITS | holds));
        }
        (self.owner() == id).then(|| {
            assert!(
                self.holds() + holds <= Self::MAX_HOLDS,
                "a lock can be held at most 32,767 times"
            );
            Self(self.0 + holds)
        })
    }

    /// After `id` gives up one hold.
    #[inline]
    fn exited(self, id: u64) -> Result<Self, Misuse> {
        match (self.owner() == id, self.holds()) {
            (false, _) => Err(Misuse::NotOwner),
            (true, 1) => Ok(Self::FREE),
            (true, _) => Ok(Self(self.0 - 1)),
        }
    }
}

/// Runs a closure when it is dropped, so also while unwinding.
pub(crate) struct Finally<F: FnOnce()>(Option<F>);

impl<F: FnOnce()> Finally<F> {
    #[inline]
    pub fn new(action: F) -> Self {
        Self(Some(action))
    }

    #[inline]
    pub fn cancel(mut self) {
        self.0 = None;
    }
}

impl<F: FnOnce()> Drop for Finally<F> {
    #[inline]
    fn drop(&mut self) {
        if let Some(action) = self.0.take() {
            action();
        }
    }
}

/// Runs `body`, then `leave`; or only `leave`, if `body` unwinds.
#[inline(always)]
fn then_leave<R>(
    body: impl FnOnce() -> R,
    leave: impl Fn() -> Result<(), Misuse>,
) -> Result<R, Misuse> {
    let unwinding = Finally::new(|| leave().unwrap_or_default());
    let result = body();
    unwinding.cancel();
    leave().map(|()| result)
}

/// A handle's clone is the same object, whatever the platform.
macro_rules! handle {
    ($name:ident $(<$item:ident>)?) => {
        impl<P: $crate::Platform $(, $item)?> Clone for $name<P $(, $item)?> {
            fn clone(&self) -> Self {
                Self(self.0.clone())
            }
        }

        impl<P: $crate::Platform $(, $item)?> std::fmt::Debug for $name<P $(, $item)?> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, "{}({})", stringify!($name), self.label())
            }
        }
    };
}
use handle;
