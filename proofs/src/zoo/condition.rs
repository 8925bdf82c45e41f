//! A condition variable. A waiter joins the wait set before it unlocks, so that no notify falls
//! between the two. Whoever takes it out of the set settles whether it was notified or timed out.

use std::{collections::VecDeque, time::Duration};

use super::{Futex, deadline::park_until};
use crate::kit::*;

/// The threads that wait to be notified, oldest first.
pub(super) struct WaitSet<P: Platform> {
    waiters: P::Mutex<VecDeque<Thread<P>>>,
}

impl<P: Platform> WaitSet<P> {
    pub fn new() -> Self {
        Self { waiters: Mutex::new(VecDeque::new()) }
    }

    pub fn join(&self) {
        self.waiters.with(|waiters| waiters.push_back(Thread::current()));
    }

    /// Parks until the caller is out of the set. Returns whether a notify took it out.
    pub fn sleep(&self, timeout: Option<Duration>) -> bool {
        let me = Thread::<P>::current_id();
        let deadline = timeout.and_then(|it| P::now().checked_add(it));
        loop {
            let in_time = park_until::<P>(deadline);
            let notified = self.waiters.with(|waiters| {
                let place = waiters.iter().position(|it| it.id() == me);
                place.filter(|_| !in_time).map(|place| waiters.remove(place));
                place.is_none()
            });
            if notified || !in_time {
                return notified;
            }
        }
    }

    pub fn notify(&self, most: usize) {
        let woken = self.waiters.with(|waiters| Vec::from_iter(waiters.drain(..most.min(waiters.len()))));
        woken.iter().for_each(Thread::unpark);
    }
}

/// A lock with one condition.
pub struct Condition<P: Platform> {
    lock: Futex<P>,
    pub(super) waiting: WaitSet<P>,
}

impl<P: Platform> Condition<P> {
    fn wait_at_most(&self, timeout: Option<Duration>) -> bool {
        self.waiting.join();
        self.unlock();
        let notified = self.waiting.sleep(timeout);
        self.lock();
        notified
    }
}

impl<P: Platform> Lock<P> for Condition<P> {
    const CLAIMS: &[Property] = &[Property::TimedWait];

    fn new() -> Self {
        Self { lock: Futex::new(), waiting: WaitSet::new() }
    }

    fn lock(&self) {
        self.lock.lock();
    }

    fn unlock(&self) {
        self.lock.unlock();
    }
}

impl<P: Platform> ConditionLock<P> for Condition<P> {
    fn wait(&self) {
        self.wait_at_most(None);
    }

    fn wait_for(&self, timeout: Duration) -> bool {
        self.wait_at_most(Some(timeout))
    }

    fn notify_one(&self) {
        self.waiting.notify(1);
    }

    fn notify_all(&self) {
        self.waiting.notify(usize::MAX);
    }
}
