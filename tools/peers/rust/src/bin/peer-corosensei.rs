//! `switch` and `dive` on corosensei, whose stack switch pinproof uses.

use corosensei::{Coroutine, CoroutineResult, Yielder};
use std::time::Instant;

fn main() {
    peers::bare("corosensei", |depth, dives, suspends| {
        let mut coroutine = Coroutine::new(move |yielder: &Yielder<(), ()>, ()| {
            for _ in 0..dives {
                assert_eq!(
                    peers::descend(&mut || yielder.suspend(()), depth, suspends),
                    depth
                );
            }
        });
        let (start, mut seen) = (Instant::now(), 0);
        while let CoroutineResult::Yield(()) = coroutine.resume(()) {
            seen += 1;
        }
        let took = start.elapsed();
        assert_eq!(seen, dives * suspends);
        took
    })
}
