//! The workloads that no peer has: freeze and thaw, and baselines. `tools/peers/README.md` defines them.

use std::{
    hint::black_box,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    time::{Duration, Instant},
};

use pinproof_benches::{
    frames::descend,
    harness::{self, Args, measure},
    suspended::{self, live_bytes},
    threads::{self, drive},
};
use pinproof_runtime::{Config, Runtime, Thread, continuation::Pages};

/// How long `parked-idle` leaves the runtime alone.
const IDLE: Duration = Duration::from_secs(5);

fn main() {
    let args = Args::from_env();
    let (arg, config) = (args.arg, Config::default().carriers(args.carriers));
    let value = match args.workload.as_str() {
        "calls" => time(|| assert_eq!(descend(&mut || black_box(()), black_box(arg), 1), arg)),
        "live-bytes" => live_bytes(&mut suspended::at_depth(arg)) as f64,
        "copy-twice" => copy_twice(live_bytes(&mut suspended::at_depth(arg))),
        "freeze-kept" => freeze_and_thaw(arg, Pages::Keep),
        "freeze-released" => freeze_and_thaw(arg, Pages::Release),
        "wake" => wake(config, arg, |_| ()),
        "wake-frozen" => wake(config, arg, Runtime::trim),
        "parked-idle" => threads::parked(threads::start(config), arg, |_| std::thread::sleep(IDLE)),
        other => harness::unsupported(&format!("{other} is run by `workloads`")),
    };
    args.report("pinproof", value)
}

fn time(mut operation: impl FnMut()) -> f64 {
    measure(16, 1, |n| {
        let began = Instant::now();
        (0..n).for_each(|_| operation());
        began.elapsed()
    })
}

/// There and back between two buffers that are made once, and placed where a copy is at its best:
/// aligned, and half a page out of step so that loads are not taken for earlier stores.
fn copy_twice(bytes: usize) -> f64 {
    const PAGE: usize = 4096;
    let apart = bytes.next_multiple_of(PAGE) + PAGE / 2;
    let mut memory = vec![1_u8; PAGE + apart + bytes];
    let start = memory.as_ptr().align_offset(PAGE);
    let (stack, chunk) = memory[start..].split_at_mut(apart);
    let (stack, chunk) = (&mut stack[..bytes], &mut chunk[..bytes]);
    time(|| {
        black_box(&mut *chunk).copy_from_slice(stack);
        black_box(&mut *stack).copy_from_slice(chunk);
    })
}

fn freeze_and_thaw(depth: usize, pages: Pages) -> f64 {
    let mut continuation = suspended::at_depth(depth);
    let cost = time(|| {
        black_box(&mut continuation).freeze(pages);
        black_box(&mut continuation).thaw();
    });
    assert!(
        continuation.resume(()).is_some(),
        "its frames have survived"
    );
    cost
}

/// Unparks each of so many `sleepers`, which parks again at once. `prepare` is not timed.
fn wake(config: Config, sleepers: usize, prepare: fn(&Runtime)) -> f64 {
    let runtime = threads::start(config.freeze_after(Duration::MAX));
    let parks = Arc::new(AtomicUsize::new(0));
    let spawn = |_| {
        let parks = parks.clone();
        let sleeper = runtime.spawn::<(), _>(move || {
            loop {
                parks.fetch_add(1, SeqCst);
                Thread::park();
            }
        });
        sleeper.thread().clone()
    };
    let all: Arc<[Thread]> = (0..sleepers).map(spawn).collect();
    let await_parks = |wake_first: bool| {
        let (all, parks) = (all.clone(), parks.clone());
        drive(runtime, move || {
            let began = Instant::now();
            if wake_first {
                all.iter().for_each(Thread::unpark);
            }
            while parks.load(SeqCst) < sleepers {
                Thread::yield_now();
            }
            parks.store(0, SeqCst);
            began.elapsed()
        })
    };
    await_parks(false);
    measure(1, sleepers, |n| {
        let lap = |_| {
            prepare(runtime);
            await_parks(true)
        };
        (0..n).map(lap).sum()
    })
}
