//! The trials of read-write locks.

use super::{A_WHILE, GAVE_UP, giving_up::tries_once, queue_up, twice, yields};
use crate::{
    Latch, Thread, choose,
    kit::trial::{Guarded, Trial, join, require, settle},
    witness,
};

pub fn read_write() -> Vec<Trial> {
    let reads_twice = |lock: &Guarded| (0..2).for_each(|_| reads(lock));
    let yields_as_reader = |lock: &Guarded| lock.hold_shared(Thread::yield_now);
    vec![
        Trial::on_carriers(2, "1 reader and 1 writer on 2 carriers")
            .thread("reader", reads)
            .thread("writer", Guarded::pass),
        Trial::on_os_threads("1 and 1, twice each")
            .thread("reader", reads_twice)
            .thread("writer", twice),
        Trial::on_os_threads("2 readers and 1 writer")
            .threads(2, "reader", reads)
            .thread("writer", Guarded::pass)
            .shares(2, 2),
        Trial::on_os_threads("1 reader and 2 writers")
            .thread("reader", reads)
            .threads(2, "writer", Guarded::pass)
            .shares(2, 2),
        Trial::on_os_threads("any 3 wait behind either kind")
            .thread("holder", leaves_a_queue)
            .sampled(4),
        Trial::on_os_threads("4 do either, with stray permits")
            .threads(4, "worker", |lock| (0..2).for_each(|_| does_either(lock)))
            .sampled(4),
        Trial::on_carriers(1, "1 and 1 yield inside, on 1 carrier")
            .thread("reader", yields_as_reader)
            .thread("writer", yields),
        Trial::on_carriers(2, "3 readers and 2 writers do, on 2")
            .threads(3, "reader", yields_as_reader)
            .threads(2, "writer", yields)
            .sampled(2),
    ]
}

fn reads(lock: &Guarded) {
    lock.hold_shared(|| ());
}

fn does_either(lock: &Guarded) {
    if choose(3) == 0 {
        Thread::current().unpark();
    }
    [reads, Guarded::pass][choose(2)](lock);
}

fn leaves_a_queue(lock: &Guarded) {
    let queue = || drop(queue_up(lock, 3, "waiter", does_either));
    match choose(2) {
        0 => lock.hold(queue),
        _ => lock.hold_shared(queue),
    }
    does_either(lock);
}

pub fn readers_share() -> Vec<Trial> {
    let after_writer = |readers: u32, about| {
        Trial::on_os_threads(about).thread("writer", move |lock| {
            let reader = meets_others(readers);
            lock.hold(|| drop(queue_up(lock, readers as usize, "reader", reader)));
        })
    };
    vec![
        Trial::on_os_threads("2 readers meet inside").thread("first", |lock| {
            let reader = meets_others(2);
            lock.spawn("second", reader.clone());
            reader(lock);
        }),
        after_writer(2, "2 do, after waiting for a writer"),
        after_writer(4, "4 do").sampled(1),
    ]
}

/// A reader that stays inside until so many `readers` are.
fn meets_others(readers: u32) -> impl Fn(&Guarded) + Clone + Send + 'static {
    let all_inside = Latch::with(Some("all inside"), readers);
    move |lock| {
        lock.hold_shared(|| {
            all_inside.count_down();
            all_inside.wait().expect("nobody interrupts");
        });
    }
}

pub fn writers_first() -> Vec<Trial> {
    let first_reader = |lock: &Guarded| {
        lock.hold_shared(|| {
            queue_up(lock, 1, "writer", Guarded::pass);
            queue_up(lock, 1, "latecomer", |it| it.hold_shared(|| it.add(1)));
            let is_held_back = lock.count() == 0;
            require(is_held_back, "finds that a reader has overtaken a writer");
        });
    };
    vec![Trial::on_os_threads("a reader arrives after a writer").thread("reader", first_reader)]
}

pub fn downgrade() -> Vec<Trial> {
    let downgrades = |lock: &Guarded| {
        lock.lock();
        lock.downgrade();
        lock.unlock_shared();
    };
    let lets_reader_in = |lock: &Guarded| {
        lock.lock();
        let reader = lock.spawn("reader", reads);
        lock.downgrade();
        join(&reader);
        lock.unlock_shared();
    };
    vec![
        Trial::on_os_threads("a reader gets in beside it").thread("holder", lets_reader_in),
        Trial::on_os_threads("a writer does not")
            .thread("holder", downgrades)
            .thread("writer", Guarded::pass),
        Trial::on_os_threads("2 downgrade, beside 2 others")
            .threads(2, "holder", downgrades)
            .threads(2, "worker", does_either)
            .sampled(4),
    ]
}

pub fn try_lock() -> Vec<Trial> {
    let take_as_reader = |lock: &Guarded| {
        let taken = lock.try_lock_shared();
        require(taken, "was refused a lock that no writer wants");
        lock.unlock_shared();
    };
    let stays_held = move |lock: &Guarded| match choose(3) {
        0 => lock.hold_shared(|| join(&lock.spawn("trier", tries_to_write))),
        1 => lock.hold_shared(|| join(&lock.spawn("reader", take_as_reader))),
        _ => lock.hold(|| join(&lock.spawn("trier", tries_to_read))),
    };
    vec![
        Trial::on_os_threads("tries on a lock that stays held").thread("holder", stays_held),
        Trial::on_os_threads("1 tries to read, and 1 reads")
            .thread("trier", take_as_reader)
            .thread("reader", reads),
        Trial::on_os_threads("1 tries to read, and 1 writes")
            .thread("trier", tries_to_read)
            .thread("writer", twice)
            .afterwards(take_as_reader),
        Trial::on_os_threads("2 try, beside 2 others")
            .threads(2, "trier", |it| {
                [tries_to_read, tries_to_write][choose(2)](it)
            })
            .threads(2, "worker", does_either)
            .afterwards(take_as_reader)
            .sampled(3),
    ]
}

fn tries_to_read(lock: &Guarded) {
    match lock.try_lock_shared() {
        true => lock.unlock_shared(),
        false => witness(GAVE_UP),
    }
}

fn tries_to_write(lock: &Guarded) {
    tries_once(lock, None);
}

pub fn timeouts() -> Vec<Trial> {
    let trier = |lock: &Guarded| tries_once(lock, Some(A_WHILE));
    // The second reader may have queued behind the writer, and must not stay there.
    let outlasts_writer = move |lock: &Guarded| {
        lock.hold_shared(|| {
            let threads = [lock.spawn("trier", trier), lock.spawn("reader", reads)];
            settle();
            threads.iter().for_each(join);
        });
    };
    vec![
        Trial::on_os_threads("a writer gives up between 2 readers")
            .thread("holder", outlasts_writer)
            .shares(1, 2),
        Trial::on_os_threads("2 writers may, beside 3 others")
            .threads(2, "trier", trier)
            .threads(3, "worker", does_either)
            .sampled(3),
    ]
}
