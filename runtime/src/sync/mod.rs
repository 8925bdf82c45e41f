//! Java's monitors and locks. As in Java they guard no data, and each value is a handle: its clones
//! are the same lock.

mod class_init;
mod completion;
mod locks;
mod monitor;
mod wait_list;

pub use class_init::ClassInit;
pub use completion::Completion;
pub(crate) use locks::{Claim, QueuePolicy, Release, WaitQueue};
pub use locks::{
    Fairness,
    blocking_queue::{BlockingQueue, Rejected},
    condition::Condition,
    latch::Latch,
    lock::ReentrantLock,
    read_write_lock::ReadWriteLock,
    semaphore::Semaphore,
};
pub use monitor::Monitor;
use wait_list::WaitList;

pub use crate::error::Misuse;
use crate::finally::Finally;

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

/// What every handle has: a label, and clones that are the same object.
macro_rules! handle {
    ($name:ident $(<$item:ident>)?, |$inner:ident| $label:expr) => {
        impl<P: $crate::Platform $(, $item)?> $name<P $(, $item)?> {
            /// What traces and dumps call it.
            #[inline]
            pub fn label(&self) -> &$crate::event::Label {
                let $inner = &self.0;
                $label
            }
        }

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
