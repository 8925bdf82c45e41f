//! The unlock grants the lock, and then reads the waiter's node for the thread to wake. A waiter
//! that had not yet parked has seen the grant by then, and has freed the node.

use std::{
    collections::VecDeque,
    sync::atomic::Ordering::{Acquire, Release},
};

use crate::kit::{primitives::Node, *};

/// A mistake: a node is used after the store that gives it back. It runs only under a check.
pub struct FreedNode<P: Platform> {
    queue: WaitQueue<P, Node<P, Waiter<P>>>,
}

pub(super) struct Waiter<P: Platform> {
    pub granted: P::Atomic,
    pub thread: Thread<P>,
}

impl<P: Platform> Waiter<P> {
    pub fn new() -> Self {
        Self { granted: Atomic::new(0), thread: Thread::current() }
    }

    pub fn await_grant(&self) {
        while self.granted.load(Acquire) == 0 {
            Thread::<P>::park();
        }
    }
}

/// `Some` while the lock is held.
pub(super) struct WaitQueue<P: Platform, T: Send>(P::Mutex<Option<VecDeque<T>>>);

impl<P: Platform, T: Send> WaitQueue<P, T> {
    pub fn new() -> Self {
        let queue = Mutex::new(None);
        Self(queue)
    }

    /// Takes the lock, or else queues `waiter` and returns true.
    pub fn must_wait(&self, waiter: T) -> bool {
        self.0.with(|queue| match queue {
            Some(queue) => {
                queue.push_back(waiter);
                true
            }
            None => queue.replace(VecDeque::new()).is_some(),
        })
    }

    /// Takes out the oldest waiter, or else frees the lock.
    pub fn successor(&self) -> Option<T> {
        self.0.with(|queue| {
            queue.take_if(|it| it.is_empty());
            queue.as_mut()?.pop_front()
        })
    }
}

impl Lock<Checker> for FreedNode<Checker> {
    fn new() -> Self {
        Self { queue: WaitQueue::new() }
    }

    fn lock(&self) {
        let node = Node::new(Waiter::new());
        if self.queue.must_wait(node) {
            // SAFETY: only this thread frees it.
            unsafe { node.get() }.await_grant();
        }
        // SAFETY: under a check, a node that is still in use is reported and not freed.
        unsafe { node.free() };
    }

    fn unlock(&self) {
        if let Some(node) = self.queue.successor() {
            // SAFETY: as above.
            let waiter = || unsafe { node.get() };
            waiter().granted.store(1, Release);
            // The mistake. It must clone the thread's handle before the store.
            waiter().thread.unpark();
        }
    }
}
