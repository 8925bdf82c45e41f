//! Asks for a thread's memory a little before it is needed.
//!
//! With many threads, each mount misses the caches and the TLB, for the record and then for the
//! stack. A queue knows who comes next, so those misses can overlap.

use crate::{Os, thread::record::Record};

const LINE: usize = 64;
/// What a mount reads of a record, and of a stack from its pointer up.
const MOUNT_LINES: usize = 3;
const STACK_LINES: usize = 6;

#[inline]
pub fn record(address: u64) {
    lines(address as usize, MOUNT_LINES);
}

/// For a start, an end or a join, when another carrier may have had the record last.
#[inline]
pub fn whole_record(address: u64) {
    // It follows the two counts of its `Arc`.
    let counts = size_of::<[usize; 2]>();
    let first = (address as usize).wrapping_sub(counts);
    lines(first, (counts + size_of::<Record<Os>>()).div_ceil(LINE) + 1);
}

/// `frame` is 0 for a thread that has no stack yet.
#[inline]
pub fn stack(frame: usize) {
    if frame != 0 {
        // The switch pushes registers below the frame that noted this address.
        lines(frame - LINE, STACK_LINES);
    }
}

#[inline]
fn lines(first: usize, count: usize) {
    (0..count).for_each(|index| line(first.wrapping_add(index * LINE)));
}

#[cfg(target_arch = "x86_64")]
#[inline]
fn line(address: usize) {
    // SAFETY: a prefetch changes nothing that a program can see, and never faults.
    unsafe {
        std::arch::asm!("prefetchw [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
}

#[cfg(not(target_arch = "x86_64"))]
#[inline]
fn line(_address: usize) {}
