//! What a switch, a freeze and a thaw cost, against the depth and size of the suspended stack.

use std::time::Duration;

use corosensei::{Coroutine, Yielder};
use criterion::{BenchmarkId, Criterion, Throughput};
use pinproof_benches::{
    costs::{self, BATCH, DEPTHS, LEGEND, PAGES},
    frames::descend,
    suspended::{self, Suspended, live_bytes},
};
use pinproof_runtime::continuation::Pages;

/// Stacks of many small frames, and of one large one, each with its name.
fn batches() -> Vec<(String, Vec<Suspended>)> {
    let batch = |make: &dyn Fn() -> Suspended| (0..BATCH).map(|_| make()).collect();
    let deep = DEPTHS.map(|depth| {
        (
            format!("depth {depth}"),
            batch(&|| suspended::at_depth(depth)),
        )
    });
    let large = [
        batch(&suspended::holding::<1024>),
        batch(&suspended::holding::<16384>),
    ];
    deep.into_iter()
        .chain(large.map(|it| ("depth 1".into(), it)))
        .collect()
}

/// One resume and one suspend.
fn switch(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("switch");
    for depth in DEPTHS {
        group.bench_function(BenchmarkId::new("pinproof", depth), |bencher| {
            let mut continuation = suspended::at_depth(depth);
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
    for (depth, mut batch) in batches() {
        let bytes = live_bytes(&mut batch[0]);
        let size = format!("{depth}, {bytes} B");
        group.throughput(Throughput::Bytes(bytes as u64));
        for (label, pages) in PAGES {
            group.bench_function(BenchmarkId::new(label, &size), |bencher| {
                bencher.iter_custom(|steps| {
                    let batches = steps.div_ceil(BATCH as u64);
                    let time_batch = |_| {
                        costs::time_batch(&mut batch, |it| prepare(it, pages), |it| step(it, pages))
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
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(1))
        .nresamples(10_000)
        .without_plots()
        .configure_from_args();
    let thaw = |continuation: &mut Suspended, _| continuation.thaw();
    eprintln!("{LEGEND}");
    switch(&mut criterion);
    time_step(&mut criterion, "freeze", thaw, Suspended::freeze);
    time_step(&mut criterion, "thaw", Suspended::freeze, thaw);
    criterion.final_summary();
}
