//! The trials in which carriers matter: threads unmount, move, and are pinned.

use super::{queue_up, yields};
use crate::{
    Thread,
    kit::trial::{Guarded, Trial},
};

pub fn migration() -> Vec<Trial> {
    vec![
        Trial::on_carriers(2, "2 on 2 carriers yield inside").threads(2, "worker", yields),
        Trial::on_carriers(2, "3 on 2")
            .threads(3, "worker", yields)
            .sampled(2),
    ]
}

pub fn few_carriers() -> Vec<Trial> {
    vec![
        Trial::on_carriers(1, "2 on 1 carrier yield inside").threads(2, "worker", yields),
        Trial::on_carriers(1, "3 on 1").threads(3, "worker", yields),
        Trial::on_carriers(2, "5 on 2")
            .threads(5, "worker", yields)
            .sampled(2),
    ]
}

pub fn beside_pinned() -> Vec<Trial> {
    let beside = |others, about| {
        Trial::on_carriers(2, about)
            .threads(others, "worker", yields)
            .thread("pinned", pinned)
    };
    vec![
        beside(1, "1 pinned and 1 other on 2 carriers"),
        beside(3, "1 pinned and 3 others on 2").sampled(2),
    ]
}

/// Stacks are watched in the trials of the later properties too.
pub fn frozen_stacks() -> Vec<Trial> {
    let behind_holder = |waiters, about| {
        let holder = move |lock: &Guarded| {
            lock.hold(|| drop(queue_up(lock, waiters, "waiter", Guarded::pass)));
        };
        Trial::on_carriers(waiters + 1, about).thread("holder", holder)
    };
    vec![
        behind_holder(1, "1 waiter has unmounted"),
        behind_holder(3, "3 have").sampled(1),
    ]
}

pub fn all_pinned() -> Vec<Trial> {
    let netflix = |carriers, others, about| {
        Trial::on_carriers(carriers, about)
            .threads(others, "reporter", Guarded::pass)
            .threads(carriers, "pinned", pinned)
            .platform_thread("platform", Guarded::pass)
    };
    vec![
        netflix(1, 1, "1 pinned, 1 other and 1 platform on 1 carrier"),
        netflix(2, 1, "2 pinned, 1 other and 1 platform on 2").shares(1, 1),
        netflix(4, 2, "4 pinned, 2 others and 1 platform on 4").sampled(2),
    ]
}

fn pinned(lock: &Guarded) {
    Thread::native(|| lock.pass());
}
