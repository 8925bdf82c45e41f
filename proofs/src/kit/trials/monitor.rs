//! The programs of the three theorems in `tests/theorems`, for a user's monitor.

use pinproof_runtime::sync::Fairness;

use super::{notice_move, sleep};
use crate::{
    ReentrantLock,
    kit::trial::{Guarded, Trial, numbered},
};

fn workers(threads: usize, carriers: usize, about: &str) -> Trial {
    let worker = |monitor: &Guarded| monitor.hold(|| notice_move(sleep));
    Trial::on_carriers(carriers, about).threads(threads, "worker", worker)
}

pub fn excludes() -> Vec<Trial> {
    vec![
        workers(2, 2, "2 on 2 carriers sleep inside"),
        workers(3, 2, "3 on 2").shares(1, 1),
        workers(8, 4, "8 on 4").sampled(1),
    ]
}

pub fn knows_owner() -> Vec<Trial> {
    let comes_back = |monitor: &Guarded| {
        monitor.hold(|| notice_move(sleep));
        monitor.pass();
    };
    vec![
        workers(2, 1, "another thread takes the sleeper's carrier"),
        Trial::on_carriers(2, "the sleeper wakes on another carrier").thread("worker", comes_back),
        workers(6, 3, "6 on 3").sampled(1),
    ]
}

pub fn frees_carriers() -> Vec<Trial> {
    let requests = |carriers, about| {
        Trial::on_carriers(carriers, about).thread("background", move |it| background(it, carriers))
    };
    vec![
        requests(1, "a request blocks inside, on the only carrier"),
        requests(2, "one on each of 2 carriers").shares(1, 1),
        requests(4, "one on each of 4").sampled(1),
    ]
}

/// Sleeps while it holds a lock that each request wants, inside a monitor of the request's own.
fn background(monitor: &Guarded, requests: usize) {
    let shared = ReentrantLock::with(Some("shared"), Fairness::Barging);
    for index in 0..requests {
        let own = monitor.another(&numbered("monitor", index, requests));
        let shared = shared.clone();
        own.spawn(&numbered("request", index, requests), move |own| {
            own.hold(|| shared.locked(|| ()).expect("the holder unlocks"));
        });
    }
    shared.locked(sleep).expect("the holder unlocks");
}
