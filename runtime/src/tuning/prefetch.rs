//! Asks for a thread's memory a little before it is needed.
//!
//! With many threads, each mount misses the caches and the TLB, for the record and then for the
//! stack. A queue knows who comes next, so those misses can overlap.

use crate::{
    Os,
    continuation::stack::cache_lines::{LINE, prefetch},
    thread::record::Record,
};

/// A queue prefetches for so many threads at once, that many turns ahead. A prefetch that misses
/// the TLB holds up the next atomic instruction, so only those of one burst overlap.
pub const BURST: usize = 8;
/// What a mount reads of a record.
const MOUNT_LINES: usize = 3;
/// The stacks of so many threads do not stay in the caches.
pub const CROWD: usize = 8192;
const DEEP_LINES: usize = 24;
/// What the calls that follow a wait take, below its frame.
const BELOW_LINES: usize = 6;
const WAITS: usize = 1 << 21;

#[inline]
pub fn record(address: u64) {
    prefetch(address as usize, MOUNT_LINES);
}

/// For a start, an end or a join, when another carrier may have had the record last.
#[inline]
pub fn whole_record(address: u64) {
    // It follows the two counts of its `Arc`.
    let counts = size_of::<[usize; 2]>();
    let first = (address as usize).wrapping_sub(counts);
    prefetch(first, (counts + size_of::<Record<Os>>()).div_ceil(LINE) + 1);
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
pub fn stack(hint: usize, is_crowd: bool) {
    if hint & WAITS != 0 && is_crowd {
        whole_stack(hint);
    } else if hint != 0 {
        let frame = hint >> 22;
        let state = frame + (hint >> 6 & 0x7FFF);
        // The switch pushes registers below the frame.
        prefetch(frame.wrapping_sub(1).wrapping_mul(LINE), 3);
        prefetch(state * LINE, 2);
        prefetch((state + (hint & 0x3F)) * LINE, 1);
    }
}

/// All the frames of a thread that may return from each of them, unless they are deep.
#[inline]
pub fn whole_stack(hint: usize) {
    if hint != 0 {
        let frames = (hint >> 6 & 0x7FFF).min(DEEP_LINES);
        let (frame, above) = (hint >> 22, hint & 0x3F);
        prefetch(
            frame.wrapping_sub(BELOW_LINES).wrapping_mul(LINE),
            BELOW_LINES + frames + above + 2,
        );
    }
}
