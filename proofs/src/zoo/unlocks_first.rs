//! A waiter unlocks, and only then joins the wait set. A notify between the two finds nobody, and
//! the waiter sleeps though what it waits for has happened.

use super::Condition;
use crate::kit::*;

/// A mistake: the condition with two lines of `wait` the wrong way round.
pub struct UnlocksFirst<P: Platform>(Condition<P>);

impl<P: Platform> Lock<P> for UnlocksFirst<P> {
    fn new() -> Self {
        Self(Condition::new())
    }

    fn lock(&self) {
        self.0.lock();
    }

    fn unlock(&self) {
        self.0.unlock();
    }
}

impl<P: Platform> ConditionLock<P> for UnlocksFirst<P> {
    fn wait(&self) {
        // The mistake. It must join while it still holds the lock.
        self.unlock();
        self.0.waiting.join();
        self.0.waiting.sleep(None);
        self.lock();
    }

    fn notify_one(&self) {
        self.0.notify_one();
    }

    fn notify_all(&self) {
        self.0.notify_all();
    }
}
