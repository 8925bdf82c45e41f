//! A waiter queues a node that lies on its own stack, as most native locks do. But the stack of a
//! virtual thread that has unmounted may be frozen, and then the node is not there.

use std::{ptr, sync::atomic::Ordering::Release};

use super::freed_node::{WaitQueue, Waiter};
use crate::kit::*;

/// A mistake: a pointer into a stack is lent across a park. It runs only under a check.
pub struct NodeOnStack<P: Platform> {
    queue: WaitQueue<P, usize>,
}

impl Lock<Checker> for NodeOnStack<Checker> {
    fn new() -> Self {
        Self { queue: WaitQueue::new() }
    }

    fn lock(&self) {
        // The mistake. It must be on the heap.
        let me = Waiter::<Checker>::new();
        if self.queue.must_wait(ptr::from_ref(&me).expose_provenance()) {
            me.await_grant();
        }
    }

    fn unlock(&self) {
        if let Some(address) = self.queue.successor() {
            // SAFETY: the waiter stays in `lock` until the store, and the kit freezes no stack.
            let waiter = unsafe { &*ptr::with_exposed_provenance::<Waiter<Checker>>(address) };
            let thread = waiter.thread.clone();
            waiter.granted.store(1, Release);
            thread.unpark();
        }
    }
}
