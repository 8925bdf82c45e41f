//! What a busy runtime does most often allocates nothing.

use std::{
    alloc::{GlobalAlloc, Layout, System},
    cell::Cell,
    time::Duration,
};

use pinproof_runtime::{
    Config, Thread,
    continuation::{Continuation, Pages},
};

use crate::runtime;

struct Counting;

thread_local! {
    static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
}

// SAFETY: it is the system's allocator, and a counter that needs no memory.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promise is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise is the same.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// How often this OS thread allocates during `work`.
fn allocations_in(work: impl FnOnce()) -> u64 {
    let before = ALLOCATIONS.get();
    work();
    ALLOCATIONS.get() - before
}

#[test]
fn a_switch_allocates_nothing_and_a_freeze_once() {
    // SAFETY: the body uses no thread-local, and lends nothing.
    let mut counter = unsafe {
        Continuation::new(|suspender, ()| (0..1000).for_each(|n: u32| suspender.suspend(n)))
    }
    .unwrap();
    let switches = || (0..1000).for_each(|n| assert_eq!(counter.resume(()), Some(n)));
    assert_eq!(allocations_in(switches), 0);
    assert_eq!(allocations_in(|| counter.freeze(Pages::Keep)), 1);
    assert_eq!(allocations_in(|| counter.thaw()), 0);
    assert_eq!(allocations_in(|| counter.freeze(Pages::Keep)), 0);
}

#[test]
fn a_yield_through_the_scheduler_allocates_nothing() {
    // With one carrier and no spare, the thread stays on the OS thread whose count it reads.
    let runtime = runtime(Config::default().carriers(1).max_pool(1));
    let yields = runtime.spawn(|| allocations_in(|| (0..1000).for_each(|_| Thread::yield_now())));
    assert_eq!(yields.join().unwrap(), 0);
}

#[test]
fn a_small_thread_takes_over_the_memory_of_one_that_has_ended() {
    let config = Config::default().carriers(1).max_pool(1);
    let runtime = runtime(config.freeze_after(Duration::MAX));
    let parent = runtime.spawn(|| {
        let spawn_and_join = || {
            let children = [(); 20].map(|()| Thread::spawn(|| 1));
            Thread::yield_now();
            assert_eq!(children.map(|child| child.join().unwrap()), [1; 20]);
        };
        spawn_and_join();
        allocations_in(|| (0..50).for_each(|_| spawn_and_join()))
    });
    // The hand that looks for a record finds the parent's in use, once on each round of the list.
    assert!(parent.join().unwrap() < 100, "of 1,000 threads");
}
