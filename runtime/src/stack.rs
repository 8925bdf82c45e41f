//! Guarded address ranges for stacks, cut from a few large mappings and used again and again.
//!
//! ```text
//! start           limit                                top    start + size
//!   | guard page    |            <- grows down          | offset |
//! ```
//!
//! A range is never unmapped, so its address stays valid for a stack that is frozen.

use std::{
    io, ptr,
    sync::{LazyLock, Mutex},
};

use crate::platform::Mutex as _;

/// The smallest range: a panic's backtrace needs more than 16 KiB.
pub const MIN_SIZE: usize = 64 << 10;
/// The largest range.
pub const MAX_SIZE: usize = 1 << 30;

/// Linux allows about 65,000 mappings, so each holds many ranges.
const MAPPING_SIZE: usize = 64 << 20;
/// How many unused ranges of one size keep their pages.
const WARM_LIMIT: usize = 1024;

static PAGE: LazyLock<usize> = LazyLock::new(|| {
    // SAFETY: `sysconf` has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
});

/// The unused ranges of one size.
struct Pool {
    warm: Vec<usize>,
    cold: Vec<usize>,
    /// The part of the newest mapping that has not been cut up yet.
    uncut: std::ops::Range<usize>,
}

/// One pool for each power of two.
static POOLS: [Mutex<Pool>; MAX_SIZE.ilog2() as usize + 1] = [const {
    Mutex::new(Pool {
        warm: Vec::new(),
        cold: Vec::new(),
        uncut: 0..0,
    })
}; _];

/// A range that one stack has to itself.
pub struct Stack {
    start: usize,
    size: usize,
}

impl Stack {
    /// Takes a range of at least `size` bytes, guard included.
    pub fn take(size: usize) -> io::Result<Self> {
        if size > MAX_SIZE {
            let reason = format!("a stack of {size} bytes is over the limit of {MAX_SIZE}");
            return Err(io::Error::new(io::ErrorKind::InvalidInput, reason));
        }
        let size = size.max(MIN_SIZE).max(4 * *PAGE).next_power_of_two();
        let start = POOLS[size.ilog2() as usize].with(|pool| {
            match pool.warm.pop().or_else(|| pool.cold.pop()) {
                Some(start) => Ok(start),
                None => pool.cut(size),
            }
        })?;
        Ok(Self { start, size })
    }

    /// The lowest usable address.
    pub fn limit(&self) -> usize {
        self.start + *PAGE
    }

    /// Where the stack begins. Neighbours differ, so that they do not share cache sets.
    #[inline]
    pub fn top(&self) -> usize {
        self.start + self.size - (self.start >> self.size.trailing_zeros()) % 32 * 64
    }

    /// Gives the pages back to the system.
    ///
    /// # Safety
    ///
    /// Nothing may need the range's contents.
    pub unsafe fn release_pages(&self) {
        let usable = ptr::with_exposed_provenance_mut(self.limit());
        // SAFETY: the range is ours, and the caller gives up its contents. A failure only means
        // that the pages stay.
        unsafe { libc::madvise(usable, self.size - *PAGE, libc::MADV_DONTNEED) };
    }
}

impl Drop for Stack {
    fn drop(&mut self) {
        POOLS[self.size.ilog2() as usize].with(|pool| {
            if pool.warm.len() < WARM_LIMIT {
                pool.warm.push(self.start);
            } else {
                // SAFETY: its only user is giving it up.
                unsafe { self.release_pages() };
                pool.cold.push(self.start);
            }
        });
    }
}

impl Pool {
    fn cut(&mut self, size: usize) -> io::Result<usize> {
        if self.uncut.is_empty() {
            let length = MAPPING_SIZE.max(size);
            let start = map(length)?;
            self.uncut = start..start + length;
        }
        let start = self.uncut.start;
        guard(start)?;
        self.uncut.start += size;
        Ok(start)
    }
}

fn map(length: usize) -> io::Result<usize> {
    let access = libc::PROT_READ | libc::PROT_WRITE;
    let flags = libc::MAP_PRIVATE | libc::MAP_ANON | libc::MAP_NORESERVE;
    // SAFETY: a new anonymous mapping, at an address of the system's choice, disturbs nothing.
    let start = unsafe { libc::mmap(ptr::null_mut(), length, access, flags, -1, 0) };
    if start == libc::MAP_FAILED {
        return Err(refused("no address space is left for another stack"));
    }
    #[cfg(target_os = "linux")]
    // SAFETY: the mapping is ours. With huge pages, touching one stack would fill its neighbours.
    unsafe {
        libc::madvise(start, length, libc::MADV_NOHUGEPAGE)
    };
    Ok(start.expose_provenance())
}

/// Makes the unused page at `start` fault when touched.
fn guard(start: usize) -> io::Result<()> {
    let page = ptr::with_exposed_provenance_mut(start);
    #[cfg(target_os = "linux")]
    {
        /// Since Linux 6.13: a guard that does not split the mapping.
        const MADV_GUARD_INSTALL: libc::c_int = 102;
        // SAFETY: the page is ours and unused.
        if unsafe { libc::madvise(page, *PAGE, MADV_GUARD_INSTALL) } == 0 {
            return Ok(());
        }
    }
    // SAFETY: the page is ours and unused.
    if unsafe { libc::mprotect(page, *PAGE, libc::PROT_NONE) } != 0 {
        return Err(refused(
            "the system allows no more guard pages (on Linux, see vm.max_map_count)",
        ));
    }
    Ok(())
}

fn refused(what: &str) -> io::Error {
    let cause = io::Error::last_os_error();
    io::Error::new(cause.kind(), format!("{what}: {cause}"))
}
