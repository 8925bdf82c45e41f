//! Games of exclusion.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use fastrand::Rng;
use pinproof_runtime::{
    ClassInit, Monitor, ReadWriteLock, ReentrantLock, Semaphore, sync::Fairness,
};

use super::{PLAYERS, TURNS, dawdle, moment, play};

/// A count that goes wrong unless a lock guards it.
#[derive(Clone, Default)]
struct Count(Arc<AtomicU64>);

impl Count {
    fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    fn add_one(&self, rng: &mut Rng) {
        let seen = self.get();
        dawdle(rng);
        self.0.store(seen + 1, Relaxed);
    }
}

/// Has every player take every turn, which returns how much it added, and checks the count.
fn count_turns(
    rng: &mut Rng,
    turn: impl Fn(&Count, &mut Rng) -> u64 + Send + Sync + 'static,
) -> u64 {
    let count = Count::default();
    let shared = count.clone();
    let added = play(rng, PLAYERS, move |_, rng| {
        (0..TURNS).map(|_| turn(&shared, rng)).sum()
    });
    assert_eq!(count.get(), added);
    PLAYERS * TURNS
}

fn fairness(rng: &mut Rng) -> Fairness {
    [Fairness::Fair, Fairness::Barging][rng.usize(..2)]
}

pub fn monitor(rng: &mut Rng) -> u64 {
    let monitor = Monitor::new();
    count_turns(rng, move |count, rng| {
        monitor.enter();
        monitor.synchronized(|| count.add_one(rng)).unwrap();
        count.add_one(rng);
        monitor.exit().unwrap();
        2
    })
}

pub fn reentrant_lock(rng: &mut Rng) -> u64 {
    let lock = ReentrantLock::with(None, fairness(rng));
    count_turns(rng, move |count, rng| {
        let locked = match rng.u8(..4) {
            0 => lock.try_lock(),
            1 => lock.try_lock_for(moment(rng)).unwrap(),
            _ => lock.lock_interruptibly().is_ok(),
        };
        if locked {
            lock.locked(|| count.add_one(rng)).unwrap();
            lock.unlock().unwrap();
        }
        locked.into()
    })
}

pub fn read_write_lock(rng: &mut Rng) -> u64 {
    let lock = ReadWriteLock::new();
    count_turns(rng, move |count, rng| {
        let writes = rng.bool();
        if writes {
            lock.write_lock();
            count.add_one(rng);
        }
        lock.read_lock();
        if writes {
            lock.write_unlock().unwrap();
        }
        let seen = count.get();
        dawdle(rng);
        assert_eq!(count.get(), seen, "a writer came in beside a reader");
        lock.read_unlock().unwrap();
        writes.into()
    })
}

pub fn semaphore(rng: &mut Rng) -> u64 {
    const PERMITS: i32 = 2;
    let semaphore = Semaphore::with(None, fairness(rng), PERMITS);
    let shared = semaphore.clone();
    let turns = count_turns(rng, move |inside, rng| {
        let acquired = match rng.u8(..4) {
            0 => shared.try_acquire(),
            1 => shared.try_acquire_for(moment(rng)).unwrap(),
            _ => shared.acquire().is_ok(),
        };
        if acquired {
            assert!(inside.0.fetch_add(1, Relaxed) < PERMITS as u64);
            dawdle(rng);
            inside.0.fetch_sub(1, Relaxed);
            shared.release();
        }
        0
    });
    assert_eq!(semaphore.available_permits(), PERMITS);
    turns
}

pub fn class_init(rng: &mut Rng) -> u64 {
    let (class, runs) = (ClassInit::new(), Count::default());
    play(rng, PLAYERS, move |_, rng| {
        class.init(|| runs.add_one(rng)).unwrap();
        assert_eq!(runs.get(), 1);
        1
    })
}
