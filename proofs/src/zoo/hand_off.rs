//! An unlock makes the oldest waiter the owner before it even runs. Nobody can overtake, and the
//! price is that the lock stays taken for as long as that waiter takes to get a carrier.

use std::{collections::VecDeque, time::Duration};

use super::deadline::park_until;
use crate::kit::*;

/// A fair lock that is handed from thread to thread.
pub struct HandOff<P: Platform> {
    /// The owner, and then those who wait.
    pub(super) queue: P::Mutex<VecDeque<Thread<P>>>,
}

pub(super) fn is_mine<P: Platform>(queue: &mut VecDeque<Thread<P>>) -> bool {
    queue[0].id() == Thread::<P>::current_id()
}

impl<P: Platform> HandOff<P> {
    /// Returns whether the caller is the owner at once.
    pub(super) fn enqueue(&self) -> bool {
        self.queue.with(|queue| {
            queue.push_back(Thread::current());
            is_mine(queue)
        })
    }

    /// Waits for the lock for as long as `park` returns true. Returns whether the caller got it.
    fn acquire(&self, mut park: impl FnMut() -> bool) -> bool {
        let mut mine = self.enqueue();
        while !mine {
            if !park() {
                // The lock may have become ours just now. To look and to leave must be one step.
                return self.queue.with(|queue| {
                    let mine = is_mine(queue);
                    queue.retain(|it| mine || it.id() != Thread::<P>::current_id());
                    mine
                });
            }
            mine = self.queue.with(is_mine);
        }
        true
    }
}

impl<P: Platform> Lock<P> for HandOff<P> {
    const CLAIMS: &[Property] = &[Property::FirstCome, Property::Timeouts, Property::Interruptible];

    fn new() -> Self {
        Self { queue: Mutex::new(VecDeque::new()) }
    }

    fn lock(&self) {
        // While the flag is set `park` returns at once, so it is put aside until the wait is over.
        let mut interrupted = false;
        self.acquire(|| {
            Thread::<P>::park();
            interrupted |= Thread::<P>::check_interrupt().is_err();
            true
        });
        if interrupted {
            Thread::<P>::current().interrupt();
        }
    }

    fn unlock(&self) {
        let successor = self.queue.with(|queue| {
            queue.pop_front();
            queue.front().cloned()
        });
        if let Some(successor) = successor {
            successor.unpark();
        }
    }

    fn try_lock_for(&self, timeout: Duration) -> bool {
        let deadline = P::now().checked_add(timeout);
        self.acquire(|| park_until::<P>(deadline))
    }

    fn lock_interruptibly(&self) -> Result<(), Interrupted> {
        let taken = self.acquire(|| {
            Thread::<P>::park();
            !Thread::<P>::current().is_interrupted()
        });
        if taken { Ok(()) } else { Thread::<P>::check_interrupt() }
    }
}
