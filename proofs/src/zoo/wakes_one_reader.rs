//! A writer leaves, and wakes only the first of the readers behind it. The others have the lock too,
//! and sleep on.

use super::FairReadWrite;
use crate::kit::*;

/// A mistake: the read-write lock with a mutex's unlock.
pub struct WakesOneReader<P: Platform>(FairReadWrite<P>);

impl<P: Platform> Lock<P> for WakesOneReader<P> {
    fn new() -> Self {
        Self(FairReadWrite::new())
    }

    fn lock(&self) {
        self.0.lock();
    }

    fn unlock(&self) {
        let let_in = self.0.queue.with(|queue| queue.step_back(None));
        // The mistake. It must wake them all.
        let_in.iter().take(1).for_each(Thread::unpark);
    }
}

impl<P: Platform> SharedLock<P> for WakesOneReader<P> {
    fn lock_shared(&self) {
        self.0.lock_shared();
    }

    fn unlock_shared(&self) {
        self.0.unlock_shared();
    }
}
