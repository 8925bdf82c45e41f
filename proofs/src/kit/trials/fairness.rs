//! The trials of who gets the lock next.

use super::{overtake, queue_up};
use crate::kit::trial::{Guarded, Trial, numbered, require, settle};

pub fn first_come() -> Vec<Trial> {
    vec![
        Trial::on_carriers(2, "1 waits, and the holder comes back")
            .thread("holder", lets_queue::<1>),
        Trial::on_os_threads("2 wait").thread("holder", lets_queue::<2>),
        Trial::on_carriers(5, "4 wait")
            .thread("holder", lets_queue::<4>)
            .sampled(2),
    ]
}

/// Lets each waiter come to rest before it starts the next, and then asks again behind them all.
fn lets_queue<const WAITERS: usize>(lock: &Guarded) {
    let is_served = |lock: &Guarded, place: usize| {
        lock.hold(|| {
            let in_order = lock.count() as usize == place;
            require(in_order, "has overtaken a thread that was waiting");
            lock.add(1);
        });
    };
    lock.hold(|| {
        for place in 0..WAITERS {
            let name = numbered("waiter", place, WAITERS);
            lock.spawn(&name, move |lock| is_served(lock, place));
            settle();
        }
    });
    is_served(lock, WAITERS);
}

pub fn bounded_bypass(max: u32) -> Vec<Trial> {
    let behind_regular = |waiters, about| {
        Trial::on_os_threads(about).thread("regular", move |it| keeps_coming_back(it, waiters, max))
    };
    vec![
        behind_regular(1, "1 waits, and the holder keeps coming back").shares(1, 1),
        behind_regular(2, "2 wait").shares(1, 1),
        behind_regular(4, "4 wait").sampled(1),
    ]
}

fn keeps_coming_back(lock: &Guarded, waiters: u32, max: u32) {
    lock.lock();
    let is_served = |lock: &Guarded| lock.hold(|| lock.add(1));
    queue_up(lock, waiters as usize, "waiter", is_served);
    let mut bypasses = 0;
    while lock.count() < waiters {
        let served = lock.count();
        overtake(lock);
        bypasses = if lock.count() == served {
            bypasses + 1
        } else {
            0
        };
        require(
            bypasses <= max,
            "has overtaken a waiter more than `MAX_BYPASS` times in a row",
        );
    }
    lock.unlock();
}
