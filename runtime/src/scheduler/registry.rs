//! Every thread of a runtime that has started and not ended, for dumps and for shutdown.
//!
//! A thread that ends touches nothing here. Its entry goes when its list has doubled, so the cost
//! is constant for each thread and the list stays within twice the most that were alive.
//!
//! Proved by `shutdown::a_thread_that_is_spawned_meanwhile_is_stopped_too`.

use crossbeam_utils::CachePadded;

use super::Carrier;
use crate::{
    Platform,
    platform::Mutex,
    thread::{Thread, current, record::Whereabouts},
};

pub(crate) struct Registry<P: Platform> {
    /// One for each carrier, so that spawning does not contend, and the last for everyone else.
    shards: Box<[Locked<P>]>,
}

type Locked<P> = CachePadded<<P as Platform>::Mutex<Shard<P>>>;

struct Shard<P: Platform> {
    threads: Vec<Thread<P>>,
    purge_at: usize,
    closed: bool,
}

const FIRST_PURGE: usize = 64;

impl<P: Platform> Shard<P> {
    /// Returns how many entries went.
    fn purge(&mut self) -> usize {
        let before = self.threads.len();
        (self.threads).retain(|thread| thread.0.whereabouts() != Whereabouts::Gone);
        self.purge_at = FIRST_PURGE.max(2 * self.threads.len());
        self.threads.shrink_to(2 * self.purge_at);
        before - self.threads.len()
    }
}

impl<P: Platform> Registry<P> {
    pub fn new(carriers: usize) -> Self {
        let shard = |_| {
            CachePadded::new(Mutex::new(Shard {
                threads: Vec::new(),
                purge_at: FIRST_PURGE,
                closed: false,
            }))
        };
        Self {
            shards: (0..=carriers).map(shard).collect(),
        }
    }

    /// Returns false, and adds nothing, once the registry is closed.
    #[must_use]
    pub fn add(&self, thread: &Thread<P>) -> bool {
        let last = self.shards.len() - 1;
        let scheduler = thread
            .0
            .scheduler
            .as_deref()
            .expect("it came from a builder");
        let carrier = current::with_carrier(scheduler, |carrier| carrier.map(Carrier::index));
        self.shards[carrier.map_or(last, |index| index.min(last))].with(|shard| {
            if shard.threads.len() >= shard.purge_at {
                shard.purge();
            }
            if !shard.closed {
                shard.threads.push(thread.clone());
            }
            !shard.closed
        })
    }

    /// Forgets the threads that have ended, and returns how many there were.
    pub fn purge(&self) -> usize {
        self.shards
            .iter()
            .map(|shard| shard.with(Shard::purge))
            .sum()
    }

    /// The threads that have not ended.
    pub fn live(&self) -> Vec<Thread<P>> {
        let live = |shard: &mut Shard<P>| {
            shard.purge();
            shard.threads.clone()
        };
        self.shards
            .iter()
            .flat_map(|shard| shard.with(live))
            .collect()
    }

    /// Refuses new threads from now on, and returns all that may not have ended.
    pub fn close(&self) -> Vec<Thread<P>> {
        let close = |shard: &mut Shard<P>| {
            shard.closed = true;
            std::mem::take(&mut shard.threads)
        };
        self.shards
            .iter()
            .flat_map(|shard| shard.with(close))
            .collect()
    }
}
