//! The threads that wait to read one socket, or to write it. The system reports only *edges*: each
//! change to ready, once.
//!
//! # No edge is lost
//!
//! The race: an edge comes after a read has failed and before its thread is listed. But a thread
//! counts the edges before it reads, and is listed only if that count still holds under the lock.
//! Proved by `socket::no_edge_is_lost`.

use std::{
    sync::atomic::Ordering::{Acquire, Relaxed, Release},
    time::Instant,
};

use crate::{
    Interrupted, Platform,
    finally::Finally,
    platform::{Atomic, Mutex},
    thread::{Readiness, Thread, ThreadId},
};

/// One direction of one socket.
pub struct Edges<P: Platform> {
    /// Written under the lock.
    count: P::Atomic,
    waiters: P::Mutex<Vec<(ThreadId, Readiness<P>)>>,
}

impl<P: Platform> Default for Edges<P> {
    fn default() -> Self {
        Self {
            count: Atomic::new(0),
            waiters: Mutex::new(Vec::new()),
        }
    }
}

impl<P: Platform> Edges<P> {
    /// Counts an edge, and moves what wakes each waiter to `ready`.
    pub fn report(&self, ready: &mut Vec<Readiness<P>>) {
        self.waiters.with(|waiters| {
            // Release, paired with `count`: a try that follows the edge finds what caused it.
            self.count.modify(Release, |count| count + 1);
            ready.extend(waiters.drain(..).map(|(_, readiness)| readiness));
        });
    }

    fn count(&self) -> u64 {
        // Acquire, paired with `report`.
        self.count.load(Acquire)
    }

    /// Calls `attempt` until it gives a value, and waits for an edge in between. Gives `None` once
    /// `deadline` has passed.
    #[track_caller]
    pub fn retry<T>(
        &self,
        deadline: Option<Instant>,
        mut attempt: impl FnMut() -> Option<T>,
    ) -> Result<Option<T>, Interrupted> {
        loop {
            let seen = self.count();
            if let Some(done) = attempt() {
                return Ok(Some(done));
            }
            let me = Thread::<P>::current_id();
            let unlist = Finally::new(|| self.waiters.with(|all| all.retain(|it| it.0 != me)));
            let timeout = deadline.map(|deadline| deadline.saturating_duration_since(P::now()));
            let is_ready = Thread::await_socket(timeout, |readiness| {
                let too_late = self.waiters.with(|waiters| {
                    waiters.push((me, readiness));
                    waiters.pop_if(|_| self.count.load(Relaxed) != seen)
                });
                too_late.into_iter().for_each(|it| it.1.deliver());
            })?;
            if !is_ready {
                return Ok(None);
            }
            // Whoever delivered has taken it off the list.
            unlist.cancel();
        }
    }
}
