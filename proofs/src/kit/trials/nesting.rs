//! The trials in which a thread takes a lock while it holds one: another, or the same.

use super::queue_up;
use crate::{
    Thread, choose,
    kit::{
        Property,
        subject::Subject,
        trial::{Guarded, Trial, numbered, require, settle},
    },
};

/// More than the eight that HotSpot's lock stack has room for.
const PAST_A_LOCK_STACK: usize = 10;
/// More than a count of one byte holds.
const PAST_A_BYTE: usize = 300;

pub fn several_locks() -> Vec<Trial> {
    vec![
        Trial::on_os_threads("1 holds 2 locks, and 1 waits for either")
            .thread("holder", holds::<2>),
        Trial::on_os_threads("2 take the same 2").thread("first", all_take_both::<1>),
        Trial::on_os_threads("1 holds 10, and 1 waits for any")
            .thread("holder", holds::<PAST_A_LOCK_STACK>)
            .sampled(1),
        Trial::on_os_threads("1 holds 2, and 4 wait for either")
            .thread("holder", has_mixed_waiters)
            .sampled(1),
        Trial::on_carriers(3, "4 on 3 carriers take either or both")
            .thread("first", all_take_both::<3>)
            .sampled(2),
    ]
}

/// Releases them in the order that it took them, or in the reverse.
fn holds<const LOCKS: usize>(lock: &Guarded) {
    let another = |index| lock.another(&numbered("lock", index, LOCKS));
    let mut locks = Vec::from_iter((0..LOCKS).map(another));
    let wanted = choose(LOCKS);
    for (index, lock) in locks.iter().enumerate() {
        lock.lock();
        if index == wanted {
            queue_up(lock, 1, "waiter", Guarded::pass);
        }
    }
    if choose(2) == 1 {
        locks.reverse();
    }
    locks.iter().for_each(Guarded::unlock);
    locks.iter().for_each(Guarded::pass);
}

/// A design may keep the waiters for all its locks in one queue.
fn has_mixed_waiters(outer: &Guarded) {
    let locks = [outer.clone(), outer.another("inner")];
    locks.iter().for_each(Guarded::lock);
    for index in 0..4 {
        let name = numbered("waiter", index, 4);
        queue_up(&locks[choose(2)], 1, &name, Guarded::pass);
    }
    locks.iter().rev().for_each(Guarded::unlock);
}

fn all_take_both<const OTHERS: usize>(outer: &Guarded) {
    let inner = outer.another("inner");
    let take = move |outer: &Guarded| match choose(if OTHERS > 1 { 3 } else { 2 }) {
        0 => outer.hold(|| inner.pass()),
        // Hand over hand.
        1 => {
            outer.hold(|| inner.lock());
            inner.unlock();
        }
        _ => inner.hold(Thread::yield_now),
    };
    for index in 0..OTHERS {
        outer.spawn(&numbered("other", index, OTHERS), take.clone());
    }
    take(outer);
}

pub fn reentrant(subject: Subject) -> Vec<Trial> {
    let mut trials = vec![
        Trial::on_carriers(1, "1 thread, 3 deep").thread("nester", nests),
        Trial::on_os_threads("1 goes 3 deep, and 1 other")
            .thread("nester", nests)
            .thread("worker", Guarded::pass),
        Trial::on_carriers(2, "2 on 2 carriers").threads(2, "nester", nests),
        Trial::on_os_threads("again, with another lock in between").thread("nester", alternates),
        Trial::on_os_threads("10 deep, and 1 arrives at any depth").thread("nester", |lock| {
            dives(lock, PAST_A_LOCK_STACK, choose(PAST_A_LOCK_STACK))
        }),
        Trial::on_os_threads("300 deep, and 1 waits")
            .thread("nester", |lock| dives(lock, PAST_A_BYTE, PAST_A_BYTE - 1)),
        Trial::on_carriers(2, "3 on 2")
            .threads(3, "nester", nests)
            .sampled(2),
    ];
    let tries = [
        (Property::TryLock, None),
        (Property::Timeouts, Some(super::A_WHILE)),
    ];
    for (_, timeout) in tries.into_iter().filter(|(it, _)| subject.claims(*it)) {
        let about = timeout.map_or("again, by a try", |_| "again, by a timed try");
        let tries_again = move |lock: &Guarded| {
            lock.hold(|| {
                require(lock.try_lock(timeout), "was refused a lock that it holds");
                lock.unlock();
            });
        };
        let trial = Trial::on_os_threads(about).thread("nester", tries_again);
        trials.push(trial.thread("worker", Guarded::pass));
    }
    trials
}

fn nests(lock: &Guarded) {
    lock.hold(|| {
        lock.hold(|| lock.pass());
        Thread::yield_now();
    });
}

fn alternates(lock: &Guarded) {
    let other = lock.another("other");
    lock.spawn("worker", Guarded::pass);
    lock.hold(|| other.hold(|| lock.hold(|| other.pass())));
    other.spawn("latecomer", Guarded::pass);
}

/// The waiter gets its chance after each release, and must take only the last.
fn dives(lock: &Guarded, depth: usize, waiter_at: usize) {
    for level in 0..depth {
        lock.lock();
        if level == waiter_at {
            queue_up(lock, 1, "waiter", Guarded::pass);
        }
    }
    for _ in 0..depth {
        settle();
        lock.unlock();
    }
}
