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
    time::Duration,
};

use crossbeam_utils::CachePadded;

use super::{
    Carrier, Crew, Pool, RunQueue,
    idling::{Idling, Theft},
    pool::Census,
    ring::{OwnRing, Ring},
};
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
/// A busy carrier looks at another's ring after so long, or else after so many turns. To look more
/// often would take that ring's cache line from its owner for nothing.
const HELP_INTERVAL: Duration = Duration::from_micros(20);
const HELP_PERIOD: u32 = 32 * FAIRNESS_PERIOD;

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
            Some(carrier) => self.own(carrier).push(thread),
            None => self.outside.with(|outside| {
                outside.push_back(thread);
                self.outside_len.store(outside.len() as u64, Relaxed);
            }),
        }
        self.announce(from, crew);
    }

    #[inline]
    fn next(&self, carrier: &Carrier<P>, behind: Option<Runnable<P>>) -> Option<Runnable<P>> {
        let own = self.own(carrier);
        // One goes in and one comes out, so there is nothing to announce.
        if let Some(thread) = behind {
            own.push(thread);
        }
        let turn = carrier.turns.get().wrapping_add(1);
        carrier.turns.set(turn);
        if !turn.is_multiple_of(FAIRNESS_PERIOD)
            && !self.census().is_surplus(self.size)
            && let Some(thread) = own.pop()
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
    fn own<'a>(&'a self, carrier: &'a Carrier<P>) -> OwnRing<'a, P> {
        // SAFETY: one OS thread has the `Carrier` with this index, and the scheduler passes a queue
        // only its own carriers.
        unsafe { OwnRing::new(self.ring(carrier.index())) }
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
    fn announce(&self, from: Option<&Carrier<P>>, crew: Crew<'_, P>) {
        // The only carrier knows its own state. Unless it has a spare, there is no room for another.
        if from.is_some() && self.size.parallelism() == 1 && self.census().compensated == 0 {
            return;
        }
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

    /// A number that changes whenever any carrier takes a thread.
    fn traffic(&self) -> u64 {
        let rings = (0..self.census().started.into()).map(|index| self.ring(index));
        rings.map(Ring::guess_taken).sum()
    }

    /// Looks everywhere, and sleeps when there is nothing.
    #[inline(never)]
    fn search(&self, carrier: &Carrier<P>) -> Option<Runnable<P>> {
        let mut idling = Idling::default();
        loop {
            let surplus = self.census().is_surplus(self.size);
            if !surplus && let Some(thread) = self.find(carrier, idling.theft::<P>()) {
                // Threads may have been out of sight while they moved, or be left for others.
                P::fence(SeqCst);
                if self.census().has_room(self.size) && self.has_work() {
                    self.call(carrier.crew());
                }
                return Some(thread);
            }
            if !surplus && idling.pause::<P>(|| self.traffic()) {
                continue;
            }
            carrier.scheduler().housekeeper.note_idle(carrier);
            if !self.adjust(carrier.crew(), |pool| pool.rest(carrier)) {
                return None;
            }
            carrier.parker().park();
            idling = Idling::default();
        }
    }

    /// Brings threads from outside and from one other carrier, and takes the oldest of its own.
    fn find(&self, carrier: &Carrier<P>, theft: Theft) -> Option<Runnable<P>> {
        let own = self.own(carrier);
        if self.outside_len.load(Relaxed) > 0 {
            self.outside.with(|outside| {
                let share = outside.len().div_ceil(self.size.parallelism()).min(BATCH);
                (outside.drain(..share)).for_each(|thread| own.push(thread));
                self.outside_len.store(outside.len() as u64, Relaxed);
            });
        }
        if let Some(thread) = own.pop() {
            self.help(carrier, &own);
            return Some(thread);
        }
        let is_ripe = |ring: &&Ring<P>| match theft {
            Theft::Nothing => false,
            Theft::WhatHasWaited => ring.keeps_one_waiting(),
            Theft::Anything => true,
        };
        self.others(carrier).filter(is_ripe).find_map(|ring| {
            let mut oldest = None;
            ring.steal(|thread| match oldest {
                None => oldest = Some(thread),
                Some(_) => own.push(thread),
            });
            oldest
        })
    }

    /// Takes threads from a carrier that is stuck, or far behind. A pinned carrier's ring would
    /// otherwise wait for as long as we stay busy.
    fn help(&self, carrier: &Carrier<P>, own: &OwnRing<'_, P>) {
        let (now, turn) = (P::now(), carrier.turns.get());
        let is_due = |(then, its_turn)| {
            now.duration_since(then) >= HELP_INTERVAL || turn.wrapping_sub(its_turn) >= HELP_PERIOD
        };
        if !carrier.helped.get().is_none_or(is_due) {
            return;
        }
        carrier.helped.set(Some((now, turn)));
        let needs_help =
            |ring: &&Ring<P>| ring.stands_still() || ring.guess_len() > 2 * (own.guess_len() + 1);
        carrier.victim.set(carrier.victim.get().wrapping_add(1));
        if let Some(ring) = self.others(carrier).next().filter(needs_help) {
            ring.steal(|waiting| own.push(waiting));
        }
    }

    /// The other carriers' rings, beginning with another one after each `help`.
    fn others(&self, carrier: &Carrier<P>) -> impl Iterator<Item = &Ring<P>> {
        let (started, own) = (usize::from(self.census().started), carrier.index());
        let first = carrier.victim.get() % started;
        (first..first + started)
            .map(move |index| index % started)
            .filter(move |&index| index != own)
            .map(|index| self.ring(index))
    }
}
