//! Mellor-Crummey and Scott's queue lock: each waiter watches a word of its own. The textbook keeps
//! that word on the waiter's stack, which a virtual thread must not, as its stack may be frozen.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

use crate::kit::*;

/// With more threads than this at the lock, the rest wait for a node, in no order.
const NODES: u64 = 8;
const NOBODY: u64 = 0;

/// An MCS lock, with its nodes inside it. They go by number, from 1.
pub struct Mcs<P: Platform> {
    tail: P::Atomic,
    /// Only the holder touches this.
    holder: P::Atomic,
    nodes: Vec<Node<P>>,
}

#[repr(align(64))]
struct Node<P: Platform> {
    taken: P::Atomic,
    waits: P::Atomic,
    next: P::Atomic,
}

impl<P: Platform> Mcs<P> {
    fn node(&self, number: u64) -> &Node<P> {
        &self.nodes[number as usize - 1]
    }

    fn take_node(&self) -> u64 {
        let first = Thread::<P>::current_id().get();
        loop {
            let mut numbers = (first..first + NODES).map(|it| it % NODES + 1);
            match numbers.find(|&it| self.node(it).taken.swap(1, Acquire) == 0) {
                Some(number) => return number,
                None => Thread::<P>::yield_now(),
            }
        }
    }
}

impl<P: Platform> Lock<P> for Mcs<P> {
    const CLAIMS: &[Property] = &[Property::FirstCome];

    fn new() -> Self {
        let node = |_| Node { taken: Atomic::new(0), waits: Atomic::new(0), next: Atomic::new(NOBODY) };
        Self {
            tail: Atomic::new(NOBODY),
            holder: Atomic::new(NOBODY),
            nodes: (0..NODES).map(node).collect(),
        }
    }

    fn lock(&self) {
        let me = self.take_node();
        // Acquire, paired with `unlock`. Release: whoever comes next finds our `next` clear.
        let ahead = self.tail.swap(me, AcqRel);
        if ahead != NOBODY {
            self.node(me).waits.store(1, Relaxed);
            // Release, paired with the load of `next`: `waits` is cleared after we have set it.
            self.node(ahead).next.store(me, Release);
            while self.node(me).waits.load(Acquire) == 1 {
                Thread::<P>::yield_now();
            }
        }
        self.holder.store(me, Relaxed);
    }

    fn unlock(&self) {
        let me = self.holder.load(Relaxed);
        if self.tail.compare_exchange(me, NOBODY, Release, Relaxed).is_err() {
            // Somebody has joined the queue, and may not yet have said so.
            let behind = loop {
                match self.node(me).next.load(Acquire) {
                    NOBODY => P::spin_loop(),
                    behind => break behind,
                }
            };
            self.node(me).next.store(NOBODY, Relaxed);
            self.node(behind).waits.store(0, Release);
        }
        self.node(me).taken.store(0, Release);
    }
}
