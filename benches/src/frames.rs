//! Real call frames for a continuation to suspend under.

use std::hint::black_box;

/// Calls `suspend`, `suspends` times, from `depth` real frames down. Returns `depth`.
#[inline(always)]
pub fn descend(suspend: &mut impl FnMut(), depth: usize, suspends: usize) -> usize {
    match depth {
        0 | 1 => leaf(suspend, suspends),
        _ => frame(suspend, depth, suspends),
    }
}

#[inline(never)]
fn frame(suspend: &mut impl FnMut(), depth: usize, suspends: usize) -> usize {
    // Hidden from the optimiser, which would turn the recursion into a loop.
    black_box(descend(suspend, depth - 1, suspends)) + 1
}

/// A function of its own, so that only this frame saves the registers that a switch clobbers.
#[inline(never)]
fn leaf(suspend: &mut impl FnMut(), suspends: usize) -> usize {
    (0..suspends).for_each(|_| suspend());
    1
}
