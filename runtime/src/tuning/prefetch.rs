//! Asks for a thread's memory a little before it is needed.
//!
//! With many threads, each mount misses the caches and the TLB, for the record and then for the
//! stack. A queue knows who comes next, so those misses can overlap.

use crate::{Os, thread::record::Record};

const LINE: usize = 64;
/// What a mount reads of a record.
const MOUNT_LINES: usize = 3;
/// What the frames of a wait take, beyond those of a yield.
const WAIT_LINES: usize = 5;
const WAITS: usize = 1 << 21;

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

/// The three places in its stack that a mount touches, as one word for [`stack`]: the innermost
/// `frame`, the thread's own `state` above that, and the `link` to its carrier at the top.
///
/// ```text
/// | cache line of the frame | `waits` | lines up to the state: 15 bits | and on to the link: 6 bits |
/// ```
///
/// A distance that does not fit gives a useless prefetch, and nothing worse.
#[inline]
pub fn stack_hint(frame: usize, state: usize, link: usize, waits: bool) -> usize {
    let [frame, state, link] = [frame, state, link].map(|address| address / LINE);
    let distances = (state.wrapping_sub(frame) & 0x7FFF) << 6 | link.wrapping_sub(state) & 0x3F;
    frame << 22 | (usize::from(waits) * WAITS) | distances
}

/// `hint` is 0 for a thread that has no stack yet.
#[inline]
pub fn stack(hint: usize) {
    if hint != 0 {
        let frame = hint >> 22;
        let state = frame + (hint >> 6 & 0x7FFF);
        // The switch pushes registers below the frame.
        lines(frame.wrapping_sub(1).wrapping_mul(LINE), 3);
        if hint & WAITS != 0 {
            lines(frame.wrapping_add(2).wrapping_mul(LINE), WAIT_LINES);
        }
        lines(state * LINE, 2);
        line((state + (hint & 0x3F)) * LINE);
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
