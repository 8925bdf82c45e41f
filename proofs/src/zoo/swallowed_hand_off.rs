//! A waiter times out just as the lock is handed to it, and leaves without looking. The hand-off
//! goes with it, and the next in line is never woken.

use std::time::Duration;

use super::{HandOff, hand_off::is_mine};
use crate::kit::*;

/// A mistake: the hand-off lock with a careless timeout.
pub struct SwallowedHandOff<P: Platform>(HandOff<P>);

impl<P: Platform> Lock<P> for SwallowedHandOff<P> {
    const CLAIMS: &[Property] = &[Property::Timeouts];

    fn new() -> Self {
        Self(HandOff::new())
    }

    fn lock(&self) {
        self.0.lock();
    }

    fn unlock(&self) {
        self.0.unlock();
    }

    fn try_lock_for(&self, timeout: Duration) -> bool {
        let (me, queue) = (Thread::<P>::current_id(), &self.0.queue);
        let mut mine = self.0.enqueue();
        while !mine {
            if !Thread::<P>::park_timeout(timeout) {
                // The mistake. It may be the owner by now.
                queue.with(|queue| queue.retain(|it| it.id() != me));
                return false;
            }
            mine = queue.with(is_mine);
        }
        true
    }
}
