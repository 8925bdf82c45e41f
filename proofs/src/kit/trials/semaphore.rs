//! The trials of semaphores that have some other number of permits than one.

use super::{A_WHILE, GAVE_UP, queue_up};
use crate::{
    Latch, Plain, Thread, choose,
    kit::trial::{Guarded, Trial, require},
    witness,
};

pub fn permits() -> Vec<Trial> {
    let pairs = |count, about| {
        Trial::on_os_threads(about)
            .permits(0)
            .threads(count, "taker", takes)
            .threads(count, "giver", Guarded::release)
    };
    vec![
        Trial::on_os_threads("1 hands data to another")
            .permits(0)
            .thread("giver", hands_data_on),
        Trial::on_os_threads("2 meet inside, with 2 permits")
            .permits(2)
            .thread("first", meets_another),
        Trial::on_os_threads("2 wait, and 1 releases twice")
            .permits(0)
            .thread("giver", releases_for_queue::<2>)
            .shares(2, 1),
        Trial::on_os_threads("3 share 2 permits")
            .permits(2)
            .threads(3, "worker", borrows)
            .shares(2, 1),
        pairs(2, "2 take and 2 release").shares(1, 6),
        pairs(3, "3 take and 3 release").sampled(3),
        Trial::on_os_threads("4 wait, and 1 releases 4 times")
            .permits(0)
            .thread("giver", releases_for_queue::<4>)
            .sampled(1),
        Trial::on_carriers(3, "5 on 3 carriers share 2 permits, twice each")
            .permits(2)
            .threads(5, "worker", |it| (0..2).for_each(|_| borrows(it)))
            .sampled(2),
    ]
}

fn takes(semaphore: &Guarded) {
    if choose(2) == 1 {
        Thread::current().unpark();
    }
    semaphore.acquire(None);
}

fn borrows(semaphore: &Guarded) {
    semaphore.acquire(None);
    semaphore.release();
}

fn hands_data_on(semaphore: &Guarded) {
    let data = Plain::new("data", 0);
    let received = data.clone();
    semaphore.spawn("taker", move |semaphore| {
        takes(semaphore);
        received.get();
    });
    data.set(1);
    semaphore.release();
}

fn meets_another(semaphore: &Guarded) {
    let both_inside = Latch::with(Some("both inside"), 2);
    let meets = move |semaphore: &Guarded| {
        semaphore.acquire(None);
        both_inside.count_down();
        both_inside.wait().expect("nobody interrupts");
        semaphore.release();
    };
    semaphore.spawn("second", meets.clone());
    meets(semaphore);
}

fn releases_for_queue<const WAITERS: usize>(semaphore: &Guarded) {
    queue_up(semaphore, WAITERS, "taker", |it| _ = it.acquire(None));
    (0..WAITERS).for_each(|_| semaphore.release());
}

pub fn try_lock() -> Vec<Trial> {
    let trier = |it: &Guarded| require(it.try_acquire(), "was refused a permit that nobody wants");
    let trial = Trial::on_os_threads("1 tries and 1 borrows, with 2 permits").permits(2);
    vec![trial.thread("trier", trier).thread("worker", borrows)]
}

pub fn timeouts() -> Vec<Trial> {
    let trier = |semaphore: &Guarded| match semaphore.acquire(Some(A_WHILE)) {
        true => semaphore.release(),
        false => witness(GAVE_UP),
    };
    let trial = Trial::on_os_threads("2 may give up as 2 take and 2 release")
        .permits(0)
        .threads(2, "trier", trier)
        .threads(2, "taker", takes)
        .threads(2, "giver", Guarded::release);
    vec![trial.sampled(4)]
}
