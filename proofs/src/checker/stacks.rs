//! Finds a use of an atomic, a cell or a mutex on the stack of a thread that has unmounted.
//!
//! It goes by addresses, and freezes nothing, so the faulty access still reads sound memory.

use std::{hint::black_box, ptr};

use pinproof_core::Fault;

use super::execution::{Execution, with};

/// How far below the caller of [`watch`] frames are looked for. A checked thread's stack is larger.
const DEPTH: usize = 512 << 10;

/// Runs `body`, and watches the frames of all that it calls.
pub fn watch<R>(body: impl FnOnce() -> R) -> R {
    let marker = 0_u8;
    let top = black_box(ptr::from_ref(&marker)).addr();
    let set = |frames| {
        with(|it| {
            let thread = it.log.thread_on(it.current);
            thread.map(|thread| it.log.known(thread).frames = frames)
        })
    };
    set(top - DEPTH..top);
    let result = body();
    set(0..0);
    result
}

impl Execution {
    /// What is wrong with an access to `address`, if that lies in watched frames.
    pub(super) fn use_stack(&self, address: usize) -> Option<Fault> {
        let owner = self.log.unmounted_owner_of(address)?;
        let other = self.log.names().of(owner);
        Some(Fault::FrozenStack { other })
    }
}
