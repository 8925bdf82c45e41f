//! `switch` and `dive` on generator, whose stack switch may uses.

use generator::Gn;
use std::time::Instant;

const STACK_WORDS: usize = 0x8000;

fn main() {
    peers::bare("generator", |depth, dives, suspends| {
        let mut generator = Gn::<()>::new_scoped_opt(STACK_WORDS, move |mut scope| {
            for _ in 0..dives {
                assert_eq!(
                    peers::descend(&mut || scope.yield_with(true), depth, suspends),
                    depth
                );
            }
            false
        });
        let (start, mut seen) = (Instant::now(), 0);
        while generator.resume() == Some(true) {
            seen += 1;
        }
        let took = start.elapsed();
        assert_eq!(seen, dives * suspends);
        took
    })
}
