//! An unlock makes the oldest waiter the owner before it even runs. Nobody can overtake, and the
//! price is that the lock stays taken for as long as that waiter takes to get a carrier.

use std::{collections::VecDeque, time::Duration};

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
}

impl<P: Platform> Lock<P> for HandOff<P> {
    const CLAIMS: &[Property] = &[Property::FirstCome, Property::Timeouts];

    fn new() -> Self {
        Self { queue: Mutex::new(VecDeque::new()) }
    }

    fn lock(&self) {
        let mut mine = self.enqueue();
        while !mine {
            Thread::<P>::park();
            mine = self.queue.with(is_mine);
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
        let (me, start) = (Thread::<P>::current_id(), P::now());
        let mut mine = self.enqueue();
        while !mine {
            let left = timeout.saturating_sub(P::now() - start);
            if left.is_zero() || !Thread::<P>::park_timeout(left) {
                // The lock may have become ours just now. To look and to leave must be one step.
                return self.queue.with(|queue| {
                    let mine = is_mine(queue);
                    queue.retain(|it| mine || it.id() != me);
                    mine
                });
            }
            mine = self.queue.with(is_mine);
        }
        true
    }
}
