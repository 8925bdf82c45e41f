//! The ranges that no stack is using: a few for each OS thread, and the rest shared.
//!
//! A *warm* range still counts as occupied, so it has its guard and its pages, and to take it costs
//! no system call. None is made with the lock held.

use std::{cell::RefCell, io, mem, sync};

use super::{
    MAX_SIZE,
    slab::{self, Range, Slab},
};
use crate::platform::Mutex;

/// How many warm ranges one OS thread keeps to itself.
const CACHE_LIMIT: usize = 32;
/// How many shared ranges of one size stay warm.
const WARM_LIMIT: usize = 1024;
/// How many more there may be before they go cold, all together.
const SPILL: usize = 256;

/// The shared ranges of one size.
struct Pool {
    warm: Vec<Range>,
    cold: Vec<Range>,
}

/// One pool for each power of two.
static POOLS: [sync::Mutex<Pool>; MAX_SIZE.ilog2() as usize + 1] = [const {
    sync::Mutex::new(Pool {
        warm: Vec::new(),
        cold: Vec::new(),
    })
}; _];

fn pool(size: usize) -> &'static sync::Mutex<Pool> {
    &POOLS[size.ilog2() as usize]
}

struct Cache(Vec<Range>);

impl Drop for Cache {
    fn drop(&mut self) {
        self.0.drain(..).for_each(share);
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
    loop {
        match pool.with(|pool| pool.warm.pop().ok_or_else(|| pool.cold.pop())) {
            Ok(warm) => return Ok(warm),
            Err(Some(cold)) => {
                let occupied = cold.occupy().map(|()| cold);
                // To the bottom, so that those with guards are tried before it.
                return occupied.inspect_err(|_| pool.with(|pool| pool.cold.insert(0, cold)));
            }
            Err(None) => {
                let ranges = Slab::map(size)?;
                pool.with(|pool| pool.cold.extend(ranges.rev()));
            }
        }
    }
}

/// # Safety
///
/// The caller occupies `range`, and nothing uses it any more.
#[inline]
pub unsafe fn give_back(range: Range) {
    if with_cache(|cache| (cache.len() < CACHE_LIMIT).then(|| cache.push(range))).is_none() {
        share(range);
    }
}

fn share(range: Range) {
    let pool = pool(range.size());
    let surplus = pool.with(|pool| {
        pool.warm.push(range);
        (pool.warm.len() >= WARM_LIMIT + SPILL).then(|| pool.warm.drain(..SPILL).collect())
    });
    if let Some(surplus) = surplus {
        cool(pool, surplus);
    }
}

fn cool(pool: &sync::Mutex<Pool>, ranges: Vec<Range>) {
    // SAFETY: they were warm, so occupied and unused, and whoever takes a cold one occupies it.
    ranges.iter().for_each(|range| unsafe { range.vacate() });
    slab::release_vacant();
    pool.with(|pool| pool.cold.extend(ranges));
}

/// Hands this OS thread's warm ranges over to everyone, as it will not need them for a while.
pub fn share_cached() {
    drop(with_cache(|cache| Some(Cache(mem::take(cache)))));
}

/// Gives back the memory of every shared range, and of every vacant one.
pub fn release_unused() {
    for pool in &POOLS {
        cool(pool, pool.with(|pool| mem::take(&mut pool.warm)));
    }
}
