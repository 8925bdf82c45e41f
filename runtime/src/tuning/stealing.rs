//! The run queue that ships: a ring for each carrier, one queue for outsiders, and work stealing.
//!
//! # No carrier sleeps through work
//!
//! The race: a carrier finds nothing and goes to sleep just as a thread is queued by someone who
//! still counts that carrier as awake. If the pusher then pins, the thread waits for ever. So both
//! write first and look second, with a `SeqCst` fence between:
//!
//! | Whoever queues a thread       | Whoever changes the pool      |
//! | ----------------------------- | ----------------------------- |
//! | publishes the thread          | publishes the counts          |
//! | fence                         | fence                         |
//! | if there is room, wakes one   | if there is work, wakes one   |
//!
//! One fence comes first, so the other side sees both and wakes a carrier, perhaps the very one
//! that is about to park. Proved by `stealing::a_carrier_never_sleeps_through_work`.

use std::{
    cell::Cell,
    collections::VecDeque,
    sync::{
        OnceLock,
        atomic::Ordering::{Acquire, Relaxed, Release, SeqCst},
    },
    time::{Duration, Instant},
};

use crossbeam_utils::CachePadded;

use super::{
    depth_first::DepthFirst,
    idling::{Idling, Steal},
    ring::{OwnRing, Ring},
};
use crate::{
    Platform,
    platform::{Atomic, Mutex, Parker},
    policy::PoolSize,
    scheduler::{Carrier, Carriers, Counts, Pool, RunQueue},
    thread::Runnable,
};

/// A carrier looks beyond its own ring once in so many ticks, so that nobody there starves.
const FAIRNESS_PERIOD: u32 = 61;
/// The most threads that a carrier takes from outside at once.
const BATCH: usize = 32;
/// A busy carrier looks at another's ring after so long, or else after so many ticks. To look more
/// often would take that ring's cache line from its owner for nothing.
const HELP_INTERVAL: Duration = Duration::from_micros(20);
const HELP_PERIOD: u32 = 32 * FAIRNESS_PERIOD;

/// A queue for each carrier, with work stealing. It is first in, first out, but for forks and joins.
pub struct Stealing<P: Platform> {
    size: PoolSize,
    /// A carrier's ring is made before the counts counts it as started.
    rings: Box<[LateRing<P>]>,
    /// Those of the carriers beyond `max_pool`, which only unwinding threads need.
    more_rings: OnceLock<Box<[LateRing<P>]>>,
    /// A copy of the pool's, written under its lock.
    counts: CachePadded<P::Atomic>,
    pool: P::Mutex<Pool<P>>,
    /// The length of `outside`, written under its lock.
    outside_len: CachePadded<P::Atomic>,
    outside: P::Mutex<VecDeque<Runnable<P>>>,
}

/// What one carrier remembers between its searches for work.
pub(crate) struct SearchState {
    /// How many times it has asked for a thread.
    ticks: Cell<u32>,
    /// When, and at which tick, it last looked whether another carrier needs help.
    helped: Cell<Option<(Instant, u32)>>,
    /// Which carrier it looks at first.
    victim: Cell<usize>,
    pub depth_first: DepthFirst,
}

impl SearchState {
    pub fn new(carrier: usize) -> Self {
        Self {
            ticks: Cell::new(0),
            helped: Cell::new(None),
            victim: Cell::new(carrier),
            depth_first: DepthFirst::default(),
        }
    }
}

type LateRing<P> = OnceLock<Box<CachePadded<Ring<P>>>>;

impl<P: Platform> RunQueue<P> for Stealing<P> {
    fn new(size: PoolSize) -> Self {
        let pool = Pool::new(size);
        let queue = Self {
            size,
            rings: (0..size.max_pool()).map(|_| OnceLock::new()).collect(),
            more_rings: OnceLock::new(),
            counts: CachePadded::new(Atomic::new(pool.counts().pack())),
            pool: Mutex::new(pool),
            outside_len: CachePadded::new(Atomic::new(0)),
            outside: Mutex::new(VecDeque::new()),
        };
        (0..size.parallelism()).for_each(|index| queue.make_ring(index));
        queue
    }

    #[inline]
    fn push(&self, thread: Runnable<P>, from: Option<&Carrier<P>>, carriers: Carriers<'_, P>) {
        match from {
            Some(carrier) => self.own(carrier).push(thread),
            None => self.outside.with(|outside| {
                outside.push_back(thread);
                self.outside_len.store(outside.len() as u64, Relaxed);
            }),
        }
        self.announce(from, carriers);
    }

    #[inline]
    fn next(&self, carrier: &Carrier<P>, yielded: Option<Runnable<P>>) -> Option<Runnable<P>> {
        let own = self.own(carrier);
        // One goes in and one comes out, so there is nothing to announce.
        if let Some(thread) = yielded {
            own.push(thread);
        }
        let SearchState {
            ticks, depth_first, ..
        } = &carrier.search;
        ticks.update(|tick| tick.wrapping_add(1));
        let is_newest_next = depth_first.end_turn(&own);
        let must_search =
            ticks.get().is_multiple_of(FAIRNESS_PERIOD) || self.counts().is_surplus(self.size);
        let thread = match (must_search, is_newest_next) {
            (true, _) => None,
            (false, true) => own.pop_newest(),
            (false, false) => own.pop(),
        };
        let thread = thread.or_else(|| self.search(carrier));
        depth_first.begin_turn(&own);
        thread
    }

    fn adjust<R>(&self, carriers: Carriers<'_, P>, change: impl FnOnce(&mut Pool<P>) -> R) -> R {
        let result = self.with_pool(change);
        P::fence(SeqCst);
        if self.counts().has_room(self.size) && self.has_work() {
            self.activate(carriers);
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
    fn counts(&self) -> Counts {
        // Acquire, paired with the Release in `with_pool`: we see the rings that it counts.
        Counts::unpack(self.counts.load(Acquire))
    }

    fn with_pool<R>(&self, change: impl FnOnce(&mut Pool<P>) -> R) -> R {
        self.pool.with(|pool| {
            let result = change(pool);
            self.make_ring(usize::from(pool.counts().started) - 1);
            self.counts.store(pool.counts().pack(), Release);
            result
        })
    }

    /// Follows the queueing of a thread.
    #[inline]
    fn announce(&self, from: Option<&Carrier<P>>, carriers: Carriers<'_, P>) {
        // The only carrier knows its own state. Unless it has a spare, there is no room for another.
        if from.is_some() && self.size.parallelism() == 1 && self.counts().compensated == 0 {
            return;
        }
        P::fence(SeqCst);
        if self.counts().has_room(self.size) {
            self.activate(carriers);
        }
    }

    #[cold]
    fn activate(&self, carriers: Carriers<'_, P>) {
        if let Some(activation) = self.with_pool(Pool::activate) {
            carriers.wake(activation);
        }
    }

    fn has_work(&self) -> bool {
        let started = self.counts().started.into();
        self.outside_len.load(Relaxed) > 0 || (0..started).any(|index| !self.ring(index).is_empty())
    }

    /// A number that changes whenever any carrier takes a thread.
    fn traffic(&self) -> u64 {
        let rings = (0..self.counts().started.into()).map(|index| self.ring(index));
        rings.map(Ring::guess_taken).sum()
    }

    /// Looks everywhere, and sleeps when there is nothing.
    #[inline(never)]
    fn search(&self, carrier: &Carrier<P>) -> Option<Runnable<P>> {
        let mut idling = Idling::default();
        loop {
            let surplus = self.counts().is_surplus(self.size);
            if !surplus {
                P::poll(self.ring(carrier.index()).guess_len() == 0);
            }
            if !surplus && let Some(thread) = self.find(carrier, idling.steal_mode::<P>()) {
                // Threads may have been out of sight while they moved, or be left for others.
                P::fence(SeqCst);
                if self.counts().has_room(self.size) && self.has_work() {
                    self.activate(carrier.carriers());
                }
                return Some(thread);
            }
            if !surplus && idling.pause::<P>(|| self.traffic()) {
                continue;
            }
            carrier.scheduler().housekeeper.note_idle(carrier);
            if !self.adjust(carrier.carriers(), |pool| pool.deactivate(carrier)) {
                return None;
            }
            carrier.parker().park();
            idling = Idling::default();
        }
    }

    /// Brings threads from outside and from one other carrier, and takes the oldest of its own.
    fn find(&self, carrier: &Carrier<P>, steal_mode: Steal) -> Option<Runnable<P>> {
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
        let may_steal = |ring: &&Ring<P>| match steal_mode {
            Steal::Nothing => false,
            Steal::WhatHasWaited => ring.keeps_one_waiting(),
            Steal::Anything => true,
        };
        self.others(carrier).filter(may_steal).find_map(|ring| {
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
        let (now, tick) = (P::now(), carrier.search.ticks.get());
        let is_due = |(then, its_tick)| {
            now.duration_since(then) >= HELP_INTERVAL || tick.wrapping_sub(its_tick) >= HELP_PERIOD
        };
        if !carrier.search.helped.get().is_none_or(is_due) {
            return;
        }
        carrier.search.helped.set(Some((now, tick)));
        let needs_help =
            |ring: &&Ring<P>| ring.stands_still() || ring.guess_len() > 2 * (own.guess_len() + 1);
        carrier
            .search
            .victim
            .set(carrier.search.victim.get().wrapping_add(1));
        if let Some(ring) = self.others(carrier).next().filter(needs_help) {
            ring.steal(|waiting| own.push(waiting));
        }
    }

    /// The other carriers' rings, beginning with another one after each `help`.
    fn others(&self, carrier: &Carrier<P>) -> impl Iterator<Item = &Ring<P>> {
        let (started, own) = (usize::from(self.counts().started), carrier.index());
        let first = carrier.search.victim.get() % started;
        (first..first + started)
            .map(move |index| index % started)
            .filter(move |&index| index != own)
            .map(|index| self.ring(index))
    }
}
