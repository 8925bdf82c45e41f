//! The nodes that the code under test has allocated. None is given back before the execution ends.

use std::{alloc::Layout, ops::Range, ptr::NonNull};

use crate::checker::memory::{Origin, PlainId};

pub struct Node {
    pub start: NonNull<u8>,
    pub layout: Layout,
    pub drop_value: unsafe fn(NonNull<u8>),
    /// Each use reads this, and the free writes it.
    pub plain: PlainId,
    pub freed: Option<Origin>,
}

impl Node {
    pub fn addresses(&self) -> Range<usize> {
        let start = self.start.addr().get();
        start..start + self.layout.size()
    }
}
