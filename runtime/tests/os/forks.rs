//! The order in which a carrier runs forks and joins.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use pinproof_runtime::{Config, Thread};

use crate::{Log, join_all, one_carrier, runtime, with};

/// Counts the leaves, and keeps in `open` how many parents have begun and not ended, and their peak.
fn tree(depth: u32, open: &'static [AtomicUsize; 2]) -> usize {
    if depth == 0 {
        return 1;
    }
    open[1].fetch_max(open[0].fetch_add(1, Relaxed) + 1, Relaxed);
    let leaves = join_all((0..4).map(|_| Thread::spawn(move || tree(depth - 1, open))));
    open[0].fetch_sub(1, Relaxed);
    leaves.into_iter().sum()
}

#[test]
fn a_tree_does_not_start_every_parent_before_any_leaf() {
    static OPEN: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];
    let leaves = one_carrier().spawn(|| tree(8, &OPEN)).join();
    assert_eq!(leaves.unwrap(), 65_536);
    let (peak, parents) = (OPEN[1].load(Relaxed), 21_845);
    assert!(peak < parents / 8, "{peak} were open at once");
}

#[test]
fn a_tree_that_is_robbed_loses_no_leaf() {
    static OPEN: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];
    let runtime = runtime(Config::default().carriers(3));
    assert_eq!(runtime.spawn(|| tree(8, &OPEN)).join().unwrap(), 65_536);
}

#[test]
fn with_no_backlog_before_them_children_start_in_order() {
    let log = Log::default();
    let parent = with!(log => {
        join_all((0..2000).map(|index| Thread::spawn(with!(log => log.note(index)))))
    });
    one_carrier().spawn(parent).join().unwrap();
    assert_eq!(log.entries(), Vec::from_iter(0..2000));
}

#[test]
fn a_thread_that_forks_and_joins_for_ever_starves_no_backlog() {
    static DONE: AtomicBool = AtomicBool::new(false);
    let forker = || {
        let mut forks = 0;
        while !DONE.load(Relaxed) {
            forks += Thread::spawn(|| 1).join().unwrap();
        }
        forks
    };
    let parent = move || {
        let forker = Thread::spawn(forker);
        join_all((0..1000).map(|_| Thread::spawn(|| ())));
        DONE.store(true, Relaxed);
        forker.join().unwrap()
    };
    let forks: usize = one_carrier().spawn(parent).join().unwrap();
    assert!((1000..61 * 1000).contains(&forks), "{forks} forks");
}
