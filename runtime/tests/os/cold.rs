//! Threads that stay asleep lose their pages, and wake with every byte in place.

use std::{hint::black_box, sync::Arc, time::Duration};

use pinproof_runtime::{Config, JoinHandle, Runtime, Thread};

use crate::{BRIEFLY, Log, asleep, blocked, join_all, runtime, state_of, until, with};

/// Parks twice, `depth` frames down, and returns whether each frame's bytes are still its own.
#[inline(never)]
fn park_under(depth: usize, seed: usize, pages: &Log) -> bool {
    let fill = |index| {
        if index % 5 == 0 {
            seed * index + depth
        } else {
            index
        }
    };
    let words: [usize; 40] = std::array::from_fn(fill);
    let inside = black_box(&words);
    let below = match depth {
        0 => {
            pages.note(inside.as_ptr().addr());
            (0..2).for_each(|_| Thread::park());
            true
        }
        _ => park_under(depth - 1, seed, pages),
    };
    below && *black_box(inside) == std::array::from_fn(fill)
}

/// Returns them once all are asleep, with an address in each one's stack.
fn sleepers(runtime: &Runtime, count: usize) -> (Vec<JoinHandle<bool>>, Vec<usize>) {
    let pages = Log::default();
    let spawn = |seed| runtime.spawn(with!(pages => park_under(seed % 3 * 9, seed, &pages)));
    let handles = (0..count).map(spawn).collect();
    until(|| all_asleep(runtime));
    (handles, pages.entries())
}

fn all_asleep(runtime: &Runtime) -> bool {
    runtime.dump().threads.iter().all(|thread| thread.asleep)
}

fn wake(runtime: &Runtime, handles: &[JoinHandle<bool>]) {
    handles.iter().for_each(|handle| handle.thread().unpark());
    until(|| all_asleep(runtime));
}

/// How many of these addresses have memory behind them.
fn resident(addresses: &[usize]) -> usize {
    // SAFETY: `sysconf` has no preconditions.
    let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
    let is_resident = |address: &&usize| {
        let (start, mut flags) = (std::ptr::without_provenance_mut(**address / page * page), 0);
        // SAFETY: it writes one byte for the one page.
        assert_eq!(unsafe { libc::mincore(start, 1, &raw mut flags) }, 0);
        flags & 1 != 0
    };
    addresses.iter().filter(is_resident).count()
}

#[test]
fn trim_takes_the_pages_of_sleepers_each_time() {
    let runtime = runtime(Config::default().carriers(2).freeze_after(Duration::MAX));
    let (handles, stacks) = sleepers(&runtime, 600);
    for _ in 0..2 {
        assert_eq!(resident(&stacks), 600);
        runtime.trim();
        assert_eq!(resident(&stacks), 0);
        wake(&runtime, &handles);
    }
    assert_eq!(join_all(handles), [true; 600]);
}

#[test]
fn the_runtime_freezes_sleepers_by_itself_each_time() {
    let runtime = runtime(Config::default().carriers(2).freeze_after(BRIEFLY));
    let (handles, stacks) = sleepers(&runtime, 600);
    for _ in 0..2 {
        until(|| resident(&stacks) == 0);
        wake(&runtime, &handles);
    }
    assert_eq!(join_all(handles), [true; 600]);
}

#[test]
fn a_pinned_thread_keeps_its_stack_among_frozen_neighbours() {
    let (runtime, stack) = (runtime(Config::default().carriers(2)), Log::default());
    sleepers(&runtime, 20);
    let pinned = blocked(
        &runtime,
        with!(stack => Thread::native(|| park_under(0, 1, &stack))),
    );
    sleepers(&runtime, 20);
    runtime.trim();
    assert_eq!(resident(&stack.entries()), 1);
    pinned.thread().unpark();
    until(|| state_of(&runtime, pinned.thread()).asleep);
    pinned.thread().unpark();
    assert!(pinned.join().unwrap());
}

#[test]
fn an_idle_runtime_gives_back_the_stacks_and_records_of_ended_threads() {
    // No other test uses this size, so none takes these stacks over.
    let runtime = runtime(
        Config::default()
            .stack_size(128 << 10)
            .freeze_after(BRIEFLY),
    );
    let (name, stacks) = (Arc::<str>::from("worker"), Log::default());
    let spawn = |_| {
        let stacks = stacks.clone();
        runtime.builder().name(name.clone()).spawn(move || {
            let on_the_stack = 0;
            stacks.note(black_box(&raw const on_the_stack).addr());
        })
    };
    join_all((0..40).map(spawn));
    // Each record holds its name.
    until(|| Arc::strong_count(&name) == 1 && resident(&stacks.entries()) == 0);
}

#[test]
fn ended_threads_do_not_pile_up_when_nothing_sweeps() {
    let runtime = runtime(Config::default().carriers(1).freeze_after(Duration::MAX));
    let name = Arc::<str>::from("worker");
    for _ in 0..500 {
        let worker = asleep(
            &runtime,
            runtime.builder().name(name.clone()).spawn(Thread::park),
        );
        worker.thread().unpark();
        worker.join().unwrap();
    }
    assert!(Arc::strong_count(&name) < 100);
}

#[test]
fn a_runtime_that_never_idles_gives_back_the_stacks_of_a_crowd_that_has_ended() {
    // No other test uses this size, so none takes these stacks over.
    let config = Config::default().carriers(1).stack_size(512 << 10);
    let runtime = runtime(config.freeze_after(BRIEFLY));
    runtime.spawn::<(), _>(|| {
        loop {
            Thread::yield_now();
        }
    });
    let (handles, stacks) = (0..200)
        .map(|_| Log::default())
        .map(|stack| {
            (
                runtime.spawn(with!(stack => park_under(0, 1, &stack))),
                stack,
            )
        })
        .unzip::<_, _, Vec<_>, Vec<_>>();
    for handle in &handles {
        until(|| {
            handle.thread().unpark();
            !handle.thread().is_alive()
        });
    }
    let stacks: Vec<_> = stacks.iter().flat_map(Log::entries).collect();
    // The carrier keeps a few to itself.
    until(|| resident(&stacks) <= 32);
}

#[test]
fn a_frozen_crowd_that_wakes_and_ends_does_not_get_all_its_pages_back_at_once() {
    // No other test uses this size, and no sweep comes soon enough to help.
    let config = Config::default().carriers(1).stack_size(1 << 20);
    let runtime = runtime(config.freeze_after(Duration::from_secs(5)));
    let (handles, stacks) = sleepers(&runtime, 4000);
    wake(&runtime, &handles);
    runtime.trim();
    wake(&runtime, &handles);
    assert_eq!(join_all(handles), [true; 4000]);
    assert!(resident(&stacks) < 2000);
}

#[test]
fn a_runtime_that_never_idles_gives_back_the_records_of_ended_threads() {
    let runtime = runtime(Config::default().carriers(1).freeze_after(BRIEFLY));
    let name = Arc::<str>::from("worker");
    let crowd = runtime.spawn(with!(name => {
        let spawn = |_| Thread::builder().name(name.clone()).spawn(|| ());
        Thread::spawn::<(), _>(|| loop {
            Thread::yield_now();
        });
        join_all((0..1000).map(spawn));
    }));
    crowd.join().unwrap();
    // Each record holds its name. The carrier has yet to report the last few ends.
    until(|| Arc::strong_count(&name) < 100);
}
