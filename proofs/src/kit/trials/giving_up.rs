//! The trials of tries, timeouts and interrupts.

use std::time::Duration;

use super::{A_WHILE, GAVE_UP, ample_time, queue_up, starve_waiters, twice, yields};
use crate::{
    Thread, choose,
    kit::trial::{Guarded, Trial, join, require, settle},
    witness,
};

pub fn try_lock() -> Vec<Trial> {
    tries(None)
}

pub fn timeouts() -> Vec<Trial> {
    let trier = |lock: &Guarded| tries_once(lock, Some(A_WHILE));
    let mut trials = tries(Some(A_WHILE));
    trials.extend([
        Trial::on_os_threads("1 has ample time, and must get it")
            .thread("holder", frees_in_time::<1>),
        Trial::on_os_threads("3 have ample time")
            .thread("holder", frees_in_time::<3>)
            .sampled(1),
        Trial::on_carriers(1, "1 trier and 2 others on 1 carrier")
            .thread("trier", trier)
            .threads(2, "worker", yields),
        Trial::on_os_threads("1 trier and 1 other queue behind the holder")
            .thread("holder", leaves_triers::<1>)
            .shares(2, 4),
        Trial::on_os_threads("2 triers and 1 other do")
            .thread("holder", leaves_triers::<2>)
            .sampled(6),
        Trial::on_os_threads("1 gives up as 1 arrives, and later 1 more queues")
            .thread("holder", move |lock| {
                outlasts_a_quitter(lock, trier, |_| ())
            })
            .sampled(4),
    ]);
    trials
}

/// Each ends with a try on the lock that the others have left, which may still bear their marks.
fn tries(timeout: Option<Duration>) -> Vec<Trial> {
    let trier = move |lock: &Guarded| tries_once(lock, timeout);
    let tries_twice = move |lock: &Guarded| (0..2).for_each(|_| trier(lock));
    let last_try = move |lock: &Guarded| {
        take_free(lock, timeout);
        lock.unlock();
    };
    let starves_others = move |lock: &Guarded| {
        let mut others = starve_waiters(lock);
        others.push(lock.spawn("trier", tries_twice));
        lock.unlock();
        trier(lock);
        others.iter().for_each(join);
    };
    vec![
        Trial::on_carriers(1, "a free lock, then one that stays held")
            .thread("holder", move |lock| outlasts(lock, timeout)),
        Trial::on_os_threads("1 trier and 1 regular")
            .thread("trier", trier)
            .thread("regular", twice)
            .afterwards(last_try),
        Trial::on_os_threads("a try after 2 have contended")
            .threads(2, "worker", Guarded::pass)
            .afterwards(last_try),
        Trial::on_os_threads("tries after waiters have been overtaken")
            .thread("holder", starves_others)
            .afterwards(last_try)
            .sampled(2),
        Trial::on_os_threads("2 triers and 2 others, twice each")
            .threads(2, "trier", tries_twice)
            .threads(2, "worker", twice)
            .afterwards(last_try)
            .sampled(4),
    ]
}

pub fn tries_once(lock: &Guarded, timeout: Option<Duration>) {
    release_if(lock, lock.try_lock(timeout));
}

fn release_if(lock: &Guarded, taken: bool) {
    match taken {
        true => lock.unlock(),
        false => witness(GAVE_UP),
    }
}

fn take_free(lock: &Guarded, timeout: Option<Duration>) {
    let taken = lock.try_lock(timeout);
    require(taken, "was refused a lock that nobody else wants");
}

/// Holds the lock until a try has ended, so one that waits for it never does.
fn outlasts(lock: &Guarded, timeout: Option<Duration>) {
    take_free(lock, timeout);
    join(&lock.spawn("trier", move |lock| tries_once(lock, timeout)));
    lock.unlock();
    take_free(lock, timeout);
    lock.unlock();
}

/// A timeout would hide a lost wake-up, so these have one that does not come.
fn frees_in_time<const TRIERS: usize>(lock: &Guarded) {
    let timeout = ample_time();
    let trier = move |lock: &Guarded| {
        if choose(2) == 1 {
            Thread::current().unpark();
        }
        require(
            lock.try_lock(timeout),
            "has given up long before its timeout",
        );
        lock.add(1);
        lock.unlock();
    };
    lock.hold(|| {
        queue_up(lock, TRIERS - 1, "waiter", trier);
        lock.spawn("trier", trier);
    });
    settle();
    let all_in = lock.count() as usize == TRIERS;
    require(
        all_in,
        "finds that a timed try still waits, though the lock is free",
    );
}

/// The triers may time out just as the lock is released, ahead of the other waiter or behind it.
fn leaves_triers<const TRIERS: usize>(lock: &Guarded) {
    lock.hold(|| {
        match choose(2) {
            0 => drop(queue_up(lock, 1, "waiter", Guarded::pass)),
            _ => drop(lock.spawn("waiter", Guarded::pass)),
        }
        for _ in 0..TRIERS {
            lock.spawn("trier", |lock| tries_once(lock, Some(A_WHILE)));
        }
    });
}

/// A queue that was left wrong may serve those who are in it, and strand only the next to come.
fn outlasts_a_quitter(lock: &Guarded, quitter: fn(&Guarded), prompt: fn(&Thread)) {
    lock.lock();
    let quitter = lock.spawn("quitter", quitter);
    let waiter = lock.spawn("waiter", Guarded::pass);
    prompt(&quitter);
    join(&quitter);
    lock.unlock();
    join(&waiter);
    lock.hold(|| drop(queue_up(lock, 1, "latecomer", Guarded::pass)));
}

/// An interrupted thread's `park` returns at once, so a design that does not clear the flag spins.
/// That is allowed here, and each thread has an OS thread to spin on.
pub fn interrupts() -> Vec<Trial> {
    vec![
        Trial::on_os_threads("1 waiter is interrupted")
            .thread("holder", |lock| interrupts_waiter(lock, 0))
            .sampled(1),
        Trial::on_os_threads("the same, behind another")
            .thread("holder", |lock| interrupts_waiter(lock, 1))
            .sampled(1),
    ]
}

fn interrupts_waiter(lock: &Guarded, ahead: usize) {
    lock.hold(|| {
        queue_up(lock, ahead, "other", Guarded::pass);
        queue_up(lock, 1, "waiter", keeps_its_interrupt)[0].interrupt();
    });
}

fn keeps_its_interrupt(lock: &Guarded) {
    lock.pass();
    let is_set = Thread::current().is_interrupted();
    require(is_set, "was interrupted in lock(), but its flag is clear");
}

pub fn interruptible() -> Vec<Trial> {
    vec![
        Trial::on_os_threads("nobody is interrupted").threads(2, "worker", |lock| {
            require(lock.lock_interruptibly(), "has given up with no interrupt");
            lock.unlock();
        }),
        Trial::on_carriers(2, "1 is interrupted, and the lock stays held")
            .thread("holder", outlasts_interrupt),
        Trial::on_carriers(1, "1 is interrupted in lock(), on 1 carrier").thread(
            "holder",
            |lock| {
                lock.hold(|| {
                    lock.spawn("waiter", keeps_its_interrupt).interrupt();
                    Thread::yield_now();
                });
            },
        ),
        Trial::on_os_threads("1 of 2 waiters is interrupted as the holder leaves")
            .thread("holder", interrupts_some::<2>)
            .shares(2, 2),
        Trial::on_os_threads("some of 4 are")
            .thread("holder", interrupts_some::<4>)
            .sampled(4),
        Trial::on_os_threads("1 is as 1 arrives, and later 1 more queues")
            .thread("holder", |lock| {
                outlasts_a_quitter(lock, waits_interruptibly, Thread::interrupt)
            })
            .sampled(4),
    ]
}

fn waits_interruptibly(lock: &Guarded) {
    release_if(lock, lock.lock_interruptibly());
}

fn outlasts_interrupt(lock: &Guarded) {
    lock.hold(|| {
        let waiter = lock.spawn("waiter", waits_interruptibly);
        waiter.interrupt();
        join(&waiter);
    });
    lock.pass();
}

fn interrupts_some<const WAITERS: usize>(lock: &Guarded) {
    lock.lock();
    let waiters = queue_up(lock, WAITERS, "waiter", waits_interruptibly);
    for _ in 0..WAITERS / 2 {
        waiters[choose(WAITERS)].interrupt();
    }
    lock.unlock();
}
