//! An unlock makes the oldest waiter the owner before it even runs. Nobody can overtake, and the
//! price is that the lock stays taken for as long as that waiter takes to get a carrier.

use std::{collections::VecDeque, time::Duration};

use crate::kit::*;

/// A fair lock that is handed from thread to thread.
pub struct HandOff<P: Platform> {
    /// The owner, and then those who wait.
    pub(super) line: P::Mutex<VecDeque<Thread<P>>>,
}

pub(super) fn is_mine<P: Platform>(line: &mut VecDeque<Thread<P>>) -> bool {
    line[0].id() == Thread::<P>::current_id()
}

impl<P: Platform> HandOff<P> {
    /// Returns whether the caller is the owner at once.
    pub(super) fn join_line(&self) -> bool {
        self.line.with(|line| {
            line.push_back(Thread::current());
            is_mine(line)
        })
    }
}

impl<P: Platform> Lock<P> for HandOff<P> {
    const CLAIMS: &[Property] = &[Property::FirstCome, Property::Timeouts];

    fn new() -> Self {
        Self { line: Mutex::new(VecDeque::new()) }
    }

    fn lock(&self) {
        let mut mine = self.join_line();
        while !mine {
            Thread::<P>::park();
            mine = self.line.with(is_mine);
        }
    }

    fn unlock(&self) {
        let heir = self.line.with(|line| {
            line.pop_front();
            line.front().cloned()
        });
        if let Some(heir) = heir {
            heir.unpark();
        }
    }

    fn try_lock_for(&self, timeout: Duration) -> bool {
        let (me, start) = (Thread::<P>::current_id(), P::now());
        let mut mine = self.join_line();
        while !mine {
            let left = timeout.saturating_sub(P::now() - start);
            if left.is_zero() || !Thread::<P>::park_timeout(left) {
                // The lock may have become ours just now. To look and to leave must be one step.
                return self.line.with(|line| {
                    let mine = is_mine(line);
                    line.retain(|it| mine || it.id() != me);
                    mine
                });
            }
            mine = self.line.with(is_mine);
        }
        true
    }
}
