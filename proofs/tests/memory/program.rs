//! Litmus programs: a few threads of straight-line accesses to a few atomics that start at 0.

use std::sync::atomic::Ordering::{self, *};

pub const LOCATIONS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Op {
    Load(usize, Ordering),
    Store(usize, u64, Ordering),
    Swap(usize, u64, Ordering),
    Add(usize, u64, Ordering),
    Exchange {
        at: usize,
        expected: u64,
        new: u64,
        success: Ordering,
        failure: Ordering,
        is_weak: bool,
    },
    Fence(Ordering),
}

#[derive(Clone, Debug)]
pub struct Program(pub Vec<Vec<Op>>);

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Outcome {
    /// What each access but a store read, thread after thread, and whether it wrote.
    pub reads: Vec<(u64, bool)>,
    pub memory: [u64; LOCATIONS],
}

impl Program {
    /// Threads part at `|`. `Wx1` stores, `Rx` loads, `Sx1` swaps, `Ax1` adds, `Cx01` exchanges 0 for 1
    /// and `F` is a fence. Orderings follow after dots, and are else relaxed.
    pub fn parse(text: &str) -> Self {
        let op = |word: &str| {
            let mut parts = word.split('.');
            let name = parts.next().unwrap().as_bytes();
            let mut order = || match parts.next() {
                None => Relaxed,
                Some("acq") => Acquire,
                Some("rel") => Release,
                Some("ar") => AcqRel,
                Some("sc") => SeqCst,
                Some(other) => panic!("{other} is no ordering"),
            };
            let (at, digit) = (
                || usize::from(name[1] - b'x'),
                |at: usize| u64::from(name[at] - b'0'),
            );
            match name[0] {
                b'R' => Op::Load(at(), order()),
                b'W' => Op::Store(at(), digit(2), order()),
                b'S' => Op::Swap(at(), digit(2), order()),
                b'A' => Op::Add(at(), digit(2), order()),
                b'C' => Op::Exchange {
                    at: at(),
                    expected: digit(2),
                    new: digit(3),
                    success: order(),
                    failure: order(),
                    is_weak: false,
                },
                _ => Op::Fence(order()),
            }
        };
        Self(
            text.split('|')
                .map(|it| it.split_whitespace().map(op).collect())
                .collect(),
        )
    }

    /// Half go round a cycle of locations, as the classic shapes do; the others go anywhere.
    pub fn random(seed: u64) -> Self {
        let mut dice = Dice::new(seed);
        let threads = dice.pick(&[2, 2, 3, 3, 3, 4]);
        let locations = dice.pick(&[1, 2, 2, 2, 2, 3, 3]).min(threads);
        let is_cycle = dice.rng.bool();
        let mut spare = dice.rng.usize(..=[0, 0, 3, 2, 0][threads]);
        let mut location = 0;
        let mut thread = |index: usize| {
            let extra = dice.rng.usize(..=spare.min(2));
            spare -= extra;
            let length = extra
                + if threads == 4 && index.is_multiple_of(2) {
                    1
                } else {
                    2
                };
            let mut ops = Vec::new();
            for step in 0..length {
                if step > 0 && dice.rng.u8(..3) == 0 {
                    ops.push(Op::Fence(
                        dice.pick(&[SeqCst, SeqCst, SeqCst, AcqRel, Acquire, Release]),
                    ));
                }
                location = match is_cycle {
                    true => (location + usize::from(step == length - 1 && step > 0)) % locations,
                    false => dice.rng.usize(..locations),
                };
                ops.push(dice.access(location));
            }
            ops
        };
        Self((0..threads).map(&mut thread).collect())
    }

    /// The same accesses, all `SeqCst`.
    pub fn strengthened(&self) -> Self {
        let op = |&op: &Op| match op {
            Op::Load(at, _) => Op::Load(at, SeqCst),
            Op::Store(at, value, _) => Op::Store(at, value, SeqCst),
            Op::Swap(at, value, _) => Op::Swap(at, value, SeqCst),
            Op::Add(at, value, _) => Op::Add(at, value, SeqCst),
            Op::Exchange {
                at,
                expected,
                new,
                is_weak,
                ..
            } => Op::Exchange {
                at,
                expected,
                new,
                success: SeqCst,
                failure: SeqCst,
                is_weak,
            },
            Op::Fence(_) => op,
        };
        Self(
            self.0
                .iter()
                .map(|it| it.iter().map(op).collect())
                .collect(),
        )
    }
}

struct Dice {
    rng: fastrand::Rng,
    /// In tenths.
    seq_cst: u8,
    written: [u64; LOCATIONS],
    /// loom lets one exchange of an execution fail spuriously, so a program has one that can.
    has_weak: bool,
}

impl Dice {
    fn new(seed: u64) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        Self {
            seq_cst: [0, 3, 6, 8][rng.usize(..4)],
            rng,
            written: [0; LOCATIONS],
            has_weak: false,
        }
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())]
    }

    fn order(&mut self, weaker: &[Ordering]) -> Ordering {
        if self.rng.u8(..10) < self.seq_cst {
            SeqCst
        } else {
            self.pick(weaker)
        }
    }

    fn access(&mut self, at: usize) -> Op {
        let (load, store) = (
            self.order(&[Relaxed, Acquire]),
            self.order(&[Relaxed, Release]),
        );
        let update = self.order(&[Relaxed, Acquire, Release, AcqRel]);
        let kind = self.rng.u8(..12);
        self.written[at] += u64::from(kind >= 4);
        let new = self.written[at];
        match kind {
            0..4 => Op::Load(at, load),
            4..8 => Op::Store(at, new, store),
            8 => Op::Swap(at, new, update),
            9 => Op::Add(at, 10 * new, update),
            _ => {
                let is_weak = self.rng.u8(..3) == 0 && !std::mem::replace(&mut self.has_weak, true);
                let expected = self.rng.u64(..=new + 1);
                Op::Exchange {
                    at,
                    expected,
                    new,
                    success: update,
                    failure: load,
                    is_weak,
                }
            }
        }
    }
}
