//! The trials of exclusion, visibility and progress. Every thread has an OS thread to run on.

use super::{overtake, queue_up, sleep, starve_waiters, twice};
use crate::{
    Thread,
    checker::spin::{delay_after, end_delay},
    choose,
    kit::trial::{Guarded, Trial, settle},
};

pub fn trials() -> Vec<Trial> {
    vec![
        Trial::on_carriers(2, "2 threads on 2 carriers").threads(2, "worker", Guarded::pass),
        Trial::on_os_threads("2 platform threads").threads(2, "worker", Guarded::pass),
        Trial::on_os_threads("2, twice each").threads(2, "worker", twice),
        Trial::on_os_threads("2 with stray permits").threads(2, "worker", has_a_permit),
        Trial::on_os_threads("1 waits, and is woken for no reason")
            .thread("holder", wakes_waiters::<1>),
        Trial::on_os_threads("3 at once")
            .threads(3, "worker", Guarded::pass)
            .shares(2, 2),
        Trial::on_os_threads("1 waits, 1 arrives, and the holder comes back")
            .thread("holder", leaves_a_queue::<1, 1>)
            .shares(2, 4),
        Trial::on_os_threads("1 waits, and 1 arrives twice")
            .thread("holder", leaves_to_a_regular)
            .shares(3, 2),
        Trial::on_os_threads("2 wait, and the holder comes back")
            .thread("holder", leaves_a_queue::<2, 0>)
            .shares(2, 2),
        Trial::on_os_threads("2 wait, 1 arrives, and the holder comes back")
            .thread("holder", leaves_a_queue::<2, 1>)
            .sampled(6),
        Trial::on_os_threads("3 wait, and one is woken for no reason")
            .thread("holder", wakes_waiters::<3>)
            .sampled(2),
        Trial::on_os_threads("all 3 are, as the holder leaves")
            .thread("holder", wakes_every_waiter)
            .sampled(2),
        Trial::on_os_threads("waiters are overtaken, and then 2 arrive")
            .thread("holder", leaves_starving_waiters)
            .sampled(2),
        Trial::on_os_threads("1 is held up in unlock(), while waiters are overtaken")
            .thread("holder", is_slow_to_unlock)
            .sampled(3),
        Trial::on_os_threads("1 is held up in lock(), while they are")
            .thread("holder", has_a_slow_newcomer)
            .sampled(2),
        Trial::on_os_threads("4, twice each")
            .threads(4, "worker", twice)
            .sampled(6),
        Trial::on_os_threads("5, with sleeps and stray permits")
            .threads(5, "worker", varies)
            .sampled(3),
        Trial::on_carriers(4, "4 on 4 carriers, twice each")
            .threads(4, "worker", twice)
            .sampled(2),
    ]
}

/// Any code that the thread has run before may have left it one.
fn has_a_permit(lock: &Guarded) {
    Thread::current().unpark();
    lock.pass();
}

fn wakes_waiters<const WAITERS: usize>(lock: &Guarded) {
    lock.hold(|| {
        let waiters = queue_up(lock, WAITERS, "waiter", Guarded::pass);
        waiters[choose(WAITERS)].unpark();
    });
    lock.pass();
}

/// Where waiters may barge, they then leave the queue in any order.
fn wakes_every_waiter(lock: &Guarded) {
    lock.lock();
    let waiters = queue_up(lock, 3, "waiter", Guarded::pass);
    lock.unlock();
    waiters.iter().for_each(Thread::unpark);
}

fn leaves_a_queue<const WAITERS: usize, const NEWCOMERS: usize>(lock: &Guarded) {
    lock.hold(|| {
        queue_up(lock, WAITERS, "waiter", Guarded::pass);
        for _ in 0..NEWCOMERS {
            lock.spawn("newcomer", Guarded::pass);
        }
    });
    lock.pass();
}

fn leaves_to_a_regular(lock: &Guarded) {
    lock.hold(|| {
        queue_up(lock, 1, "waiter", Guarded::pass);
        lock.spawn("regular", twice);
    });
}

fn leaves_starving_waiters(lock: &Guarded) {
    starve_waiters(lock);
    lock.spawn("newcomer", Guarded::pass);
    lock.spawn("regular", twice);
    lock.unlock();
}

/// What it has read of the lock is long out of date when it goes on.
fn is_slow_to_unlock(lock: &Guarded) {
    lock.lock();
    queue_up(lock, 1 + choose(2), "waiter", Guarded::pass);
    lock.spawn("regular", |lock| {
        settle();
        lock.lock();
        overtakes_the_delayed(lock);
    });
    delay_after(1 + choose(3));
    lock.unlock();
}

fn has_a_slow_newcomer(lock: &Guarded) {
    lock.lock();
    queue_up(lock, 1, "waiter", Guarded::pass);
    queue_up(lock, 1, "newcomer", |lock| {
        delay_after(1 + choose(8));
        lock.pass();
    });
    overtakes_the_delayed(lock);
}

fn overtakes_the_delayed(lock: &Guarded) {
    (0..=choose(2)).for_each(|_| overtake(lock));
    end_delay();
    lock.unlock();
}

/// A sleep lets time pass, for a design that changes its ways when a thread has waited long.
fn varies(lock: &Guarded) {
    for _ in 0..2 {
        match choose(3) {
            0 => lock.pass(),
            1 => has_a_permit(lock),
            _ => lock.hold(sleep),
        }
    }
}
