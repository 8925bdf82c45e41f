//! What a switch, a freeze and a thaw cost, against the depth of the suspended stack.

use std::time::{Duration, Instant};

use corosensei::{Coroutine, Yielder};
use criterion::{BenchmarkId, Criterion, Throughput};
use pinproof_benches::frames::descend;
use pinproof_runtime::continuation::{Continuation, Pages};

const DEPTHS: [usize; 3] = [1, 16, 256];
const PAGES: [(&str, Pages); 2] = [("kept", Pages::Keep), ("released", Pages::Release)];
/// A freeze or a thaw alone is shorter than a look at the clock, so this many share one.
const BATCH: usize = 64;

type Suspended = Continuation<(), ()>;

/// A continuation that is suspended `depth` frames down, and suspends there again at each resume.
fn suspended_at(depth: usize) -> Suspended {
    // SAFETY: the body uses no thread-local, and lends nothing.
    let continuation = unsafe {
        Continuation::new(move |suspender, ()| {
            descend(&mut || suspender.suspend(()), depth, usize::MAX);
        })
    };
    let mut continuation = continuation.expect("the system has room for a stack");
    continuation.resume(());
    continuation
}

/// One resume and one suspend.
fn switch(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("switch");
    for depth in DEPTHS {
        group.bench_function(BenchmarkId::new("pinproof", depth), |bencher| {
            let mut continuation = suspended_at(depth);
            bencher.iter(|| continuation.resume(()));
        });
        group.bench_function(BenchmarkId::new("corosensei", depth), |bencher| {
            let mut coroutine = Coroutine::new(move |yielder: &Yielder<(), ()>, ()| {
                descend(&mut || yielder.suspend(()), depth, usize::MAX);
            });
            coroutine.resume(());
            bencher.iter(|| coroutine.resume(()).as_yield());
        });
    }
}

/// Times `step` alone, each time on a continuation that `prepare` has made ready for it.
fn time_step(
    criterion: &mut Criterion,
    name: &str,
    prepare: impl Fn(&mut Suspended, Pages),
    step: impl Fn(&mut Suspended, Pages),
) {
    let mut group = criterion.benchmark_group(name);
    for depth in DEPTHS {
        let mut batch: Vec<_> = (0..BATCH).map(|_| suspended_at(depth)).collect();
        batch[0].freeze(Pages::Keep);
        let live_bytes = batch[0].frozen_bytes().expect("it has just been frozen");
        group.throughput(Throughput::Bytes(live_bytes as u64));
        for (label, pages) in PAGES {
            group.bench_function(BenchmarkId::new(label, depth), |bencher| {
                bencher.iter_custom(|steps| {
                    let batches = steps.div_ceil(BATCH as u64);
                    let time_batch = |_| {
                        batch.iter_mut().for_each(|it| prepare(it, pages));
                        let start = Instant::now();
                        batch.iter_mut().for_each(|it| step(it, pages));
                        start.elapsed()
                    };
                    let total: Duration = (0..batches).map(time_batch).sum();
                    total.mul_f64(steps as f64 / (batches as f64 * BATCH as f64))
                });
            });
        }
    }
}

fn main() {
    let mut criterion = Criterion::default()
        .warm_up_time(Duration::from_millis(500))
        .measurement_time(Duration::from_secs(2))
        .configure_from_args();
    let thaw = |continuation: &mut Suspended, _| continuation.thaw();
    switch(&mut criterion);
    time_step(&mut criterion, "freeze", thaw, Suspended::freeze);
    time_step(&mut criterion, "thaw", Suspended::freeze, thaw);
    criterion.final_summary();
}
