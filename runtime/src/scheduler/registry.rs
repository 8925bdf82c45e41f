//! Every thread of a runtime that has started and not ended: for dumps, for shutdown, and to keep
//! each record alive while carriers use it. No virtual thread's entry goes before the thread is gone.
//!
//! A thread that ends touches nothing here. A new thread takes over the record of one that is gone,
//! if it finds one, and a list that has doubled is searched whole for them. So the cost is constant
//! for each thread, and a list stays within twice the most that were in use.
//!
//! Proved by `shutdown::a_thread_that_is_spawned_meanwhile_is_stopped_too`.

use std::sync::Arc;

use crossbeam_utils::CachePadded;

use super::{Carrier, Scheduler};
use crate::{
    Platform,
    event::Label,
    platform::Mutex,
    thread::{
        Thread, current,
        record::{Life, Record},
    },
};

pub(crate) struct Registry<P: Platform> {
    /// One for each carrier, so that spawning does not contend, and the last for everyone else.
    shards: Box<[Locked<P>]>,
}

type Locked<P> = CachePadded<<P as Platform>::Mutex<Shard<P>>>;

#[must_use = "a thread that is not listed must not run"]
pub(crate) enum Admission {
    Listed,
    /// The runtime is shutting down.
    Closed,
}

struct Shard<P: Platform> {
    threads: Vec<Thread<P>>,
    /// Goes round the list in search of records to use again.
    hand: usize,
    purge_at: usize,
    closed: bool,
}

const FIRST_PURGE: usize = 64;
/// How far ahead of the hand records are prefetched.
const AHEAD: usize = 4;

fn is_unused<P: Platform>(thread: &Thread<P>) -> bool {
    Arc::strong_count(&thread.0) == 1 && thread.0.is_gone()
}

impl<P: Platform> Shard<P> {
    /// Returns how many entries went.
    fn purge(&mut self, goes: impl Fn(&Thread<P>) -> bool) -> usize {
        let before = self.threads.len();
        self.threads.retain(|thread| !goes(thread));
        self.purge_at = FIRST_PURGE.max(2 * self.threads.len());
        self.threads.shrink_to(2 * self.purge_at);
        before - self.threads.len()
    }

    fn purge_ended(&mut self) -> usize {
        self.purge(|thread| thread.0.is_gone())
    }

    fn add(&mut self, thread: &Thread<P>) -> Admission {
        if self.closed {
            return Admission::Closed;
        }
        if self.threads.len() >= self.purge_at {
            // An ended thread that still has a handle stays, to be used again once it has none.
            self.purge(is_unused);
        }
        self.threads.push(thread.clone());
        Admission::Listed
    }

    /// Moves the unused entries to the end, and the hand to the first of them. The hand alone finds
    /// few where threads do not end in the order in which they began.
    #[cold]
    fn gather_unused(&mut self) {
        self.hand = 0;
        for index in 0..self.threads.len() {
            if !is_unused(&self.threads[index]) {
                self.threads.swap(self.hand, index);
                self.hand += 1;
            }
        }
        self.purge_at = FIRST_PURGE.max(2 * self.hand);
    }

    /// The entry under the hand, if nobody has any use for its record.
    #[inline]
    fn next_unused(&mut self) -> Option<&mut Thread<P>> {
        let count = self.threads.len();
        if count >= self.purge_at && !self.threads.get(self.hand).is_some_and(is_unused) {
            self.gather_unused();
        }
        if self.hand >= count {
            self.hand = 0;
        }
        (self.threads.get(self.hand + AHEAD)).inspect(|later| later.prefetch());
        let thread = self.threads.get_mut(self.hand)?;
        let unused = !self.closed && is_unused(thread);
        // Slower than the list grows, or the hand could follow the newest threads for ever.
        self.hand += if unused { 1 } else { count % 2 };
        unused.then_some(thread)
    }
}

impl<P: Platform> Registry<P> {
    pub fn new(carriers: usize) -> Self {
        let shard = |_| {
            CachePadded::new(Mutex::new(Shard {
                threads: Vec::new(),
                hand: 0,
                purge_at: FIRST_PURGE,
                closed: false,
            }))
        };
        Self {
            shards: (0..=carriers).map(shard).collect(),
        }
    }

    #[inline]
    fn own_shard(&self, scheduler: &Scheduler<P>) -> &Locked<P> {
        let last = self.shards.len() - 1;
        let carrier = current::with_carrier(scheduler, |carrier| carrier.map(Carrier::index));
        &self.shards[carrier.map_or(last, |index| index.min(last))]
    }

    /// Lists a thread that was made unstarted.
    pub fn add(&self, thread: &Thread<P>) -> Admission {
        (self.own_shard(thread.scheduler())).with(|shard| shard.add(thread))
    }

    /// Makes a thread that is alive, and lists it. `scheduler` is the one that has this registry.
    #[inline(always)]
    pub fn make(&self, scheduler: &Arc<Scheduler<P>>, label: Label) -> (Thread<P>, Admission) {
        self.own_shard(scheduler).with(|shard| {
            if let Some(thread) = shard.next_unused()
                && let Some(record) = Arc::get_mut(&mut thread.0)
            {
                *record = Record::new(label, record.scheduler.take(), Life::ALIVE);
                return (thread.clone(), Admission::Listed);
            }
            let record = Record::new(label, Some(scheduler.clone()), Life::ALIVE);
            let thread = Thread(Arc::new(record));
            let admission = shard.add(&thread);
            (thread, admission)
        })
    }

    /// Forgets the threads that have ended, and returns how many there were.
    pub fn purge(&self) -> usize {
        (self.shards.iter())
            .map(|shard| shard.with(Shard::purge_ended))
            .sum()
    }

    /// The threads that have not ended.
    pub fn live(&self) -> Vec<Thread<P>> {
        self.gather(|shard| {
            shard.purge_ended();
            shard.threads.clone()
        })
    }

    /// About how many entries there are.
    pub fn len(&self) -> usize {
        (self.shards.iter())
            .map(|shard| shard.with(|shard| shard.threads.len()))
            .sum()
    }

    /// Refuses new threads from now on, and returns all that may not have ended.
    pub fn close(&self) -> Vec<Thread<P>> {
        self.gather(|shard| {
            shard.closed = true;
            let all = shard.threads.clone();
            // A platform thread keeps its own record, and nobody would come back for its entry.
            shard.purge(|thread| !thread.is_virtual());
            all
        })
    }

    fn gather(&self, take: impl Fn(&mut Shard<P>) -> Vec<Thread<P>>) -> Vec<Thread<P>> {
        let shards = self.shards.iter();
        shards.flat_map(|shard| shard.with(&take)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Config, Os, Runtime, thread::record::MountState};

    /// A carrier that shutdown has missed may still be between a thread's end and its last write.
    #[test]
    fn nothing_lets_go_of_a_virtual_thread_before_it_is_gone() {
        // SAFETY: nothing runs on it.
        let runtime = unsafe { Runtime::new(Config::default().carriers(1)) }.unwrap();
        let (registry, thread) = (Registry::<Os>::new(1), runtime.builder().unstarted());
        assert!(matches!(registry.add(&thread), Admission::Listed));
        drop((registry.live(), registry.close(), registry.purge()));
        assert_eq!(Arc::strong_count(&thread.0), 2);
        thread.0.mount.set(MountState::Gone);
        assert_eq!((registry.purge(), Arc::strong_count(&thread.0)), (1, 1));
    }
}
