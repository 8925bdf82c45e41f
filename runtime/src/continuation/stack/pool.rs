//! The ranges that no stack is using: a few for each OS thread, and the rest shared.
//!
//! A *warm* range still counts as occupied, so it has its guard and its pages, and to take it costs
//! no system call. None is made with the lock held.

use std::{
    cell::RefCell,
    io, mem,
    sync::{
        self,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use super::{
    MAX_SIZE,
    cache_lines::{LINE, prefetch},
    lock, memory,
    slab::{self, Range, Slab},
};

/// How many warm ranges one OS thread keeps to itself.
const CACHE_LIMIT: usize = 32;
/// How many it takes at once, when it has none.
const REFILL: usize = 8;
/// What a new thread touches of its stack, in cache lines.
const START_LINES: usize = 20;
/// How many shared ranges of one size stay warm, unless there is a [`DeferredRelease`].
const WARM_LIMIT: usize = 1024;
/// Those over the limit go cold together, each time that so many more have been shared.
const SPILL: usize = 256;

/// The shared ranges of one size.
struct Pool {
    warm: Vec<Range>,
    /// How many of those, from the bottom, nobody has taken since the last [`release_stale`].
    stale: usize,
    /// How many have been shared since any last had a chance to go cold.
    shared: usize,
    /// How many have been asked for since then.
    taken: usize,
    cold: Vec<Range>,
}

impl Pool {
    /// A warm range, or else a cold one.
    fn pop(&mut self) -> Result<Range, Option<Range>> {
        self.taken += 1;
        let warm = self.warm.pop();
        self.stale = self.stale.min(self.warm.len());
        warm.ok_or_else(|| self.cold.pop())
    }

    /// Moves a few warm ranges to an empty cache.
    fn refill(&mut self, cache: &mut Vec<Range>) {
        cache.extend(self.warm.drain(self.warm.len().saturating_sub(REFILL)..));
        self.taken += cache.len();
        self.stale = self.stale.min(self.warm.len());
    }

    /// Takes out the `count` warm ranges that have lain longest.
    fn oldest(&mut self, count: usize) -> Vec<Range> {
        self.stale = self.stale.saturating_sub(count);
        let oldest = self.warm.drain(..count).collect();
        self.warm.shrink_to(2 * self.warm.len() + WARM_LIMIT);
        oldest
    }

    /// Takes out up to `most` of the warm ranges that are over the limit.
    fn surplus(&mut self, most: usize) -> Vec<Range> {
        self.oldest(self.warm.len().saturating_sub(WARM_LIMIT).min(most))
    }
}

/// A promise to call [`release_stale`] every few seconds. While there is one, the stacks of ended
/// threads are given back at once only as fast as the process touches new pages. So a crowd ends
/// with few system calls, and yet its stacks never raise the peak.
pub struct DeferredRelease(());

static DEFERRALS: AtomicUsize = AtomicUsize::new(0);

impl DeferredRelease {
    pub fn new() -> Self {
        DEFERRALS.fetch_add(1, Relaxed);
        Self(())
    }
}

impl Drop for DeferredRelease {
    fn drop(&mut self) {
        DEFERRALS.fetch_sub(1, Relaxed);
        cool_each(|pool| pool.surplus(usize::MAX));
    }
}

/// One pool for each power of two.
static POOLS: [sync::Mutex<Pool>; MAX_SIZE.ilog2() as usize + 1] = [const {
    sync::Mutex::new(Pool {
        warm: Vec::new(),
        stale: 0,
        shared: 0,
        taken: 0,
        cold: Vec::new(),
    })
}; _];

fn pool(size: usize) -> &'static sync::Mutex<Pool> {
    &POOLS[size.ilog2() as usize]
}

struct Cache(Vec<Range>);

impl Drop for Cache {
    fn drop(&mut self) {
        share(&self.0);
    }
}

thread_local! {
    static CACHE: RefCell<Cache> = const { RefCell::new(Cache(Vec::new())) };
}

/// Gives `None` on an OS thread that is in its last destructors.
// Inlined, the address of the thread-local could be kept across a move to another carrier.
#[inline(never)]
fn with_cache<R>(access: impl FnOnce(&mut Vec<Range>) -> Option<R>) -> Option<R> {
    let result = CACHE.try_with(|cache| access(&mut cache.borrow_mut().0));
    result.ok().flatten()
}

/// An occupied range of `size` bytes, which is a power of two.
#[inline]
pub fn take(size: usize) -> io::Result<Range> {
    let cached = with_cache(|cache| cache.pop_if(|range| range.size() == size));
    cached.map_or_else(|| take_shared(size), Ok)
}

fn take_shared(size: usize) -> io::Result<Range> {
    let pool = pool(size);
    let refilled = with_cache(|cache| {
        cache.is_empty().then(|| lock(pool).refill(cache))?;
        // Together, so that their misses overlap.
        for range in cache.iter().rev() {
            prefetch(range.top() - START_LINES * LINE, START_LINES);
        }
        cache.pop()
    });
    if let Some(warm) = refilled {
        return Ok(warm);
    }
    loop {
        let popped = lock(pool).pop();
        match popped {
            Ok(warm) => return Ok(warm),
            Err(Some(cold)) => {
                let occupied = cold.occupy().map(|()| cold);
                // To the bottom, so that those with guards are tried before it.
                return occupied.inspect_err(|_| lock(pool).cold.insert(0, cold));
            }
            Err(None) => {
                let ranges = Slab::map(size)?;
                lock(pool).cold.extend(ranges.rev());
            }
        }
    }
}

/// # Safety
///
/// The caller occupies `range`, and nothing uses it any more.
#[inline]
pub unsafe fn give_back(range: Range) {
    let cached = with_cache(|cache| {
        if cache.len() == CACHE_LIMIT {
            // Together, so that carriers on which a crowd ends do not queue for the lock.
            share(&cache[..CACHE_LIMIT / 2]);
            cache.drain(..CACHE_LIMIT / 2);
        }
        cache.push(range);
        Some(())
    });
    cached.unwrap_or_else(|| share(&[range]));
}

#[inline(never)]
fn share(ranges: &[Range]) {
    let alike = ranges.chunk_by(|one, other| one.size() == other.size());
    alike.for_each(share_alike);
}

fn share_alike(ranges: &[Range]) {
    let pool = pool(ranges[0].size());
    let is_due = {
        let mut pool = lock(pool);
        pool.warm.extend_from_slice(ranges);
        pool.shared += ranges.len();
        let is_round = pool.shared >= SPILL;
        pool.shared %= SPILL;
        is_round && pool.warm.len() > WARM_LIMIT
    };
    if is_due {
        let (touched, taken) = (pages_touched(), mem::take(&mut lock(pool).taken));
        let most = match DEFERRALS.load(Relaxed) {
            0 => usize::MAX,
            // Stacks were in demand, and those pages are mostly their own. To give them back would
            // make each burst of threads pay for the one before.
            _ if taken >= SPILL => 0,
            _ => touched,
        };
        let surplus = lock(pool).surplus(most);
        cool(pool, surplus);
    }
}

/// How many new pages the process has touched since the last call.
fn pages_touched() -> usize {
    static COUNTED: AtomicUsize = AtomicUsize::new(0);
    let faults = memory::page_faults();
    faults.saturating_sub(COUNTED.fetch_max(faults, Relaxed))
}

fn cool(pool: &sync::Mutex<Pool>, ranges: Vec<Range>) {
    // SAFETY: they were warm, so occupied and unused, and whoever takes a cold one occupies it.
    ranges.iter().for_each(|range| unsafe { range.vacate() });
    slab::release_vacant();
    lock(pool).cold.extend(ranges);
}

/// Hands this OS thread's warm ranges over to everyone, as it will not need them for a while.
pub fn share_cached() {
    drop(with_cache(|cache| Some(Cache(mem::take(cache)))));
}

/// Gives back the memory of every shared range, and of every vacant one.
pub fn release_unused() {
    cool_each(|pool| pool.oldest(pool.warm.len()));
}

/// The same, but keeps the ranges that have been in use since the last call.
pub fn release_stale() {
    cool_each(|pool| {
        let stale = pool.oldest(pool.stale);
        pool.stale = pool.warm.len();
        stale
    });
}

fn cool_each(choose: impl Fn(&mut Pool) -> Vec<Range>) {
    for pool in &POOLS {
        let chosen = choose(&mut lock(pool));
        cool(pool, chosen);
    }
}
