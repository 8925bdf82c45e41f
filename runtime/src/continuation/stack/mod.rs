//! Guarded address ranges for stacks, cut from a few large mappings and used again and again.
//!
//! ```text
//! start           limit                                top    start + size
//!   | guard page    |            <- grows down          | offset |
//! ```
//!
//! A range is never unmapped, so its address stays valid for a stack that is frozen.

pub mod cache_lines;
pub mod memory;
pub mod overflow;
mod pool;
mod slab;

use std::{
    io,
    sync::{Mutex, MutexGuard, PoisonError},
};

pub use pool::{DeferredRelease, release_stale, release_unused, share_cached};
use slab::Range;
pub use slab::release_vacant;

/// The smallest range: a panic's backtrace needs more than 16 KiB.
pub const MIN_SIZE: usize = 64 << 10;
/// The largest range.
pub const MAX_SIZE: usize = 1 << 30;

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A range that one stack has to itself.
pub struct Stack {
    range: Range,
    /// Its contents, and perhaps its guard, are given up until [`occupy`](Self::occupy).
    vacant: bool,
}

impl Stack {
    /// Takes a range of at least `size` bytes, guard included.
    #[inline]
    pub fn take(size: usize) -> io::Result<Self> {
        if size > MAX_SIZE {
            let reason = format!("a stack of {size} bytes is over the limit of {MAX_SIZE}");
            return Err(io::Error::new(io::ErrorKind::InvalidInput, reason));
        }
        let size = size.max(MIN_SIZE).max(4 * *memory::PAGE);
        Ok(Self {
            range: pool::take(size.next_power_of_two())?,
            vacant: false,
        })
    }

    /// The lowest usable address.
    #[inline]
    pub fn limit(&self) -> usize {
        self.range.start() + *memory::PAGE
    }

    /// Where the stack begins.
    #[inline]
    pub fn top(&self) -> usize {
        self.range.top()
    }

    /// Gives the pages back to the system now.
    ///
    /// # Safety
    ///
    /// Nothing may need the range's contents.
    pub unsafe fn release_pages(&self) {
        // SAFETY: the range is ours, and the caller gives up its contents.
        unsafe { memory::release(self.range.start(), self.range.size(), self.range.size()) };
    }

    /// Lets the next [`release_vacant`] take the pages, together with its neighbours'.
    ///
    /// # Safety
    ///
    /// Nothing may need the range's contents, or touch it before [`occupy`](Self::occupy).
    pub unsafe fn vacate(&mut self) {
        if !self.vacant {
            // SAFETY: the caller's promise is the same.
            unsafe { self.range.vacate() };
            self.vacant = true;
        }
    }

    /// Makes the range fit to run on again.
    #[inline]
    pub fn occupy(&mut self) {
        if self.vacant {
            // As when an allocation fails: the thread has begun, and can neither run nor unwind.
            if let Err(cause) = self.range.occupy() {
                eprintln!("pinproof: a frozen stack cannot be thawed: {cause}");
                std::process::abort();
            }
            self.vacant = false;
        }
    }
}

impl Drop for Stack {
    #[inline]
    fn drop(&mut self) {
        self.occupy();
        // SAFETY: its only user is giving it up.
        unsafe { pool::give_back(self.range) };
    }
}
