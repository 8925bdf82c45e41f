//! Asks the processor for memory a little before it is needed.

/// Bytes in a cache line.
pub const LINE: usize = 64;

/// Prefetches `count` lines from the address `first`, for writing. Any address will do.
#[inline]
pub fn prefetch(first: usize, count: usize) {
    (0..count).for_each(|index| prefetch_one(first.wrapping_add(index * LINE)));
}

#[cfg(target_arch = "x86_64")]
#[inline]
fn prefetch_one(address: usize) {
    // SAFETY: a prefetch changes nothing that a program can see, and never faults.
    unsafe {
        std::arch::asm!("prefetchw [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
}

#[cfg(not(target_arch = "x86_64"))]
#[inline]
fn prefetch_one(_address: usize) {}
