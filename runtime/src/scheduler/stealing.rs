//! The run queue that ships: a ring for each carrier, one queue for outsiders, and theft.
//!
//! # No carrier sleeps through work
//!
//! The race: a carrier finds nothing and goes to sleep just as a thread is queued by someone who
//! still counts that carrier as awake. If the pusher then pins, the thread waits for ever. So both
//! write first and look second, with a `SeqCst` fence between:
//!
//! | Whoever queues a thread       | Whoever changes the pool      |
//! | ----------------------------- | ----------------------------- |
//! | publishes the thread          | publishes the census          |
//! | fence                         | fence                         |
//! | if there is room, calls       | if there is work, calls       |
//!
//! One fence comes first, so the other side sees both and calls a carrier, perhaps the very one
//! that is about to park. Proved by `stealing::a_carrier_never_sleeps_through_work`.

use std::{
    collections::VecDeque,
    sync::{
        OnceLock,
        atomic::Ordering::{Acquire, Relaxed, Release, SeqCst},
    },
};

use crossbeam_utils::CachePadded;

use super::{Carrier, Crew, Pool, RunQueue, pool::Census, ring::Ring};
use crate::{
    Platform,
    platform::{Atomic, Mutex, Parker},
    policy::PoolSize,
    thread::Runnable,
};

/// A carrier looks beyond its own ring once in so many turns, so that nobody there starves.
const FAIRNESS_PERIOD: u32 = 61;
/// The most threads that a carrier takes from outside at once.
const BATCH: usize = 32;

/// A first-in, first-out queue for each carrier, with work stealing.
pub struct Stealing<P: Platform> {
    size: PoolSize,
    /// A carrier's ring is made before the census counts it as started.
    rings: Box<[LateRing<P>]>,
    /// Those of the carriers beyond `max_pool`, which only unwinding threads call for.
    more_rings: OnceLock<Box<[LateRing<P>]>>,
    /// A copy of the pool's, written under its lock.
    census: CachePadded<P::Atomic>,
    pool: P::Mutex<Pool<P>>,
    /// The length of `outside`, written under its lock.
    outside_len: CachePadded<P::Atomic>,
    outside: P::Mutex<VecDeque<Runnable<P>>>,
}

type LateRing<P> = OnceLock<Box<CachePadded<Ring<P>>>>;

impl<P: Platform> RunQueue<P> for Stealing<P> {
    fn new(size: PoolSize) -> Self {
        let pool = Pool::new(size);
        let queue = Self {
            size,
            rings: (0..size.max_pool()).map(|_| OnceLock::new()).collect(),
            more_rings: OnceLock::new(),
            census: CachePadded::new(Atomic::new(pool.census().pack())),
            pool: Mutex::new(pool),
            outside_len: CachePadded::new(Atomic::new(0)),
            outside: Mutex::new(VecDeque::new()),
        };
        (0..size.parallelism()).for_each(|index| queue.make_ring(index));
        queue
    }

    #[inline]
    fn push(&self, thread: Runnable<P>, from: Option<&Carrier<P>>, crew: Crew<'_, P>) {
        match from {
            Some(carrier) => self.push_own(carrier, thread),
            None => self.outside.with(|outside| {
                outside.push_back(thread);
                self.outside_len.store(outside.len() as u64, Relaxed);
            }),
        }
        self.announce(crew);
    }

    #[inline]
    fn next(&self, carrier: &Carrier<P>, behind: Option<Runnable<P>>) -> Option<Runnable<P>> {
        // One goes in and one comes out, so there is nothing to announce.
        if let Some(thread) = behind {
            self.push_own(carrier, thread);
        }
        let turn = carrier.turns.get().wrapping_add(1);
        carrier.turns.set(turn);
        if !turn.is_multiple_of(FAIRNESS_PERIOD)
            && !self.census().is_surplus(self.size)
            && let Some(thread) = self.ring(carrier.index()).pop()
        {
            return Some(thread);
        }
        self.search(carrier)
    }

    fn adjust<R>(&self, crew: Crew<'_, P>, change: impl FnOnce(&mut Pool<P>) -> R) -> R {
        let result = self.with_pool(change);
        P::fence(SeqCst);
        if self.census().has_room(self.size) && self.has_work() {
            self.call(crew);
        }
        result
    }
}

impl<P: Platform> Stealing<P> {
    #[inline]
    fn late_ring(&self, index: usize) -> &LateRing<P> {
        self.rings.get(index).unwrap_or_else(|| {
            let unmade = || (0..Pool::<P>::MAX).map(|_| OnceLock::new()).collect();
            &self.more_rings.get_or_init(unmade)[index]
        })
    }

    fn make_ring(&self, index: usize) {
        self.late_ring(index)
            .get_or_init(|| Box::new(CachePadded::new(Ring::new())));
    }

    #[inline]
    fn ring(&self, index: usize) -> &Ring<P> {
        let ring = self.late_ring(index).get();
        ring.expect("a carrier is counted after its ring is made")
    }

    #[inline]
    fn push_own(&self, carrier: &Carrier<P>, thread: Runnable<P>) {
        // SAFETY: one OS thread has the `Carrier` with this index, and the scheduler passes a queue
        // only its own carriers.
        unsafe { self.ring(carrier.index()).push(thread) };
    }

    #[inline]
    fn census(&self) -> Census {
        // Acquire, paired with the Release in `with_pool`: we see the rings that it counts.
        Census::unpack(self.census.load(Acquire))
    }

    fn with_pool<R>(&self, change: impl FnOnce(&mut Pool<P>) -> R) -> R {
        self.pool.with(|pool| {
            let result = change(pool);
            self.make_ring(usize::from(pool.census().started) - 1);
            self.census.store(pool.census().pack(), Release);
            result
        })
    }

    /// Follows the queueing of a thread.
    #[inline]
    fn announce(&self, crew: Crew<'_, P>) {
        P::fence(SeqCst);
        if self.census().has_room(self.size) {
            self.call(crew);
        }
    }

    #[cold]
    fn call(&self, crew: Crew<'_, P>) {
        if let Some(call) = self.with_pool(Pool::call) {
            crew.call(call);
        }
    }

    fn has_work(&self) -> bool {
        let started = self.census().started.into();
        self.outside_len.load(Relaxed) > 0 || (0..started).any(|index| !self.ring(index).is_empty())
    }

    /// Looks everywhere, and sleeps when there is nothing.
    #[inline(never)]
    fn search(&self, carrier: &Carrier<P>) -> Option<Runnable<P>> {
        let mut spins = 0;
        loop {
            let surplus = self.census().is_surplus(self.size);
            if !surplus && let Some(thread) = self.find(carrier) {
                // Threads may have been out of sight while they moved, or be left for others.
                P::fence(SeqCst);
                if self.census().has_room(self.size) && self.has_work() {
                    self.call(carrier.crew());
                }
                return Some(thread);
            }
            if !surplus && spins < P::IDLE_SPINS {
                spins += 1;
                (0..16).for_each(|_| P::spin_loop());
                continue;
            }
            carrier.scheduler().housekeeper.note_idle();
            if !self.adjust(carrier.crew(), |pool| pool.rest(carrier)) {
                return None;
            }
            carrier.parker().park();
            spins = 0;
        }
    }

    /// Brings threads from outside and from one other carrier, and takes the oldest of its own.
    fn find(&self, carrier: &Carrier<P>) -> Option<Runnable<P>> {
        let own = self.ring(carrier.index());
        if self.outside_len.load(Relaxed) > 0 {
            self.outside.with(|outside| {
                let share = outside.len().div_ceil(self.size.parallelism()).min(BATCH);
                (outside.drain(..share)).for_each(|thread| self.push_own(carrier, thread));
                self.outside_len.store(outside.len() as u64, Relaxed);
            });
        }
        let started = usize::from(self.census().started);
        let first = (carrier.turns.get() / FAIRNESS_PERIOD) as usize;
        let mut others = (first..first + started)
            .map(|index| index % started)
            .filter(|&index| index != carrier.index());
        if let Some(thread) = own.pop() {
            // A pinned carrier's ring would otherwise wait for as long as we stay busy.
            if let Some(waiting) = others.next().and_then(|index| self.ring(index).pop()) {
                self.push_own(carrier, waiting);
            }
            return Some(thread);
        }
        others.find_map(|index| {
            let mut oldest = None;
            self.ring(index).steal(|thread| match oldest {
                None => oldest = Some(thread),
                Some(_) => self.push_own(carrier, thread),
            });
            oldest
        })
    }
}
