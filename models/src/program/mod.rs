//! A checked scenario: what every engine runs.
//!
//! Names are resolved, constants are replaced by their values, and nothing is expanded. An array
//! is a declaration and a count, and a call stays a call, so a program is as small as its text.

mod expression;
mod print;
mod statement;
mod table;

use pinproof_core::policy::PoolSize;

pub use expression::{BinaryOp, Expr, Fault, UnaryOp};
pub use statement::{Action, Attempt, Block, Condition, Millis, Statement};
pub use table::{Declared, Ref, Table};

use crate::report::{Profile, Verdict};

/// A scenario at one size. [`Scenario::program`](crate::Scenario::program) makes one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Program {
    /// The number of carriers asked for, even if `max_pool` is lower.
    pub carriers: usize,
    /// The limit on carriers, spares included, if the scenario sets one.
    pub max_pool: Option<usize>,
    /// The `expect` lines, at most one for each profile.
    pub expectations: Vec<(Profile, Verdict)>,
    /// Each constant and its value, in the order of the file.
    pub constants: Vec<(String, i32)>,
    /// Shared ints, with their first values.
    pub ints: Table<i8>,
    /// Objects used with `synchronized`.
    pub monitors: Table<()>,
    /// `ReentrantLock`s.
    pub locks: Table<Lock>,
    /// Conditions, each with the number of its lock.
    pub conditions: Table<usize>,
    /// `ReentrantReadWriteLock`s.
    pub rwlocks: Table<()>,
    /// `Semaphore`s.
    pub semaphores: Table<Semaphore>,
    /// `CountDownLatch`es, with their first counts.
    pub latches: Table<u32>,
    /// `ArrayBlockingQueue`s, with their capacities.
    pub queues: Table<u32>,
    /// Threads.
    pub threads: Table<Thread>,
    /// Methods, which [`Action::Call`] names by position. None calls itself, even indirectly.
    pub functions: Vec<Routine>,
    /// Static initialisers, which [`Action::Init`] names by position.
    pub classes: Vec<Routine>,
}

impl Program {
    /// The scheduler's pool, as the JDK would size it.
    pub fn pool(&self) -> PoolSize {
        PoolSize::new(self.carriers, self.max_pool)
    }

    /// How many of its threads are platform threads.
    pub fn platform_threads(&self) -> usize {
        let declarations = self.threads.declarations().iter();
        let platform = declarations.filter(|it| !it.spec.is_virtual);
        platform.map(|it| it.numbers.len()).sum()
    }

    /// How many objects it has besides threads, counting each element of an array.
    pub fn objects(&self) -> usize {
        let locks = self.monitors.len() + self.locks.len() + self.rwlocks.len();
        let counted = self.ints.len() + self.semaphores.len() + self.latches.len();
        locks + counted + self.conditions.len() + self.queues.len() + self.classes.len()
    }

    /// The verdict that the scenario says it expects under `profile`.
    pub fn expected(&self, profile: Profile) -> Option<Verdict> {
        let line = self.expectations.iter().find(|line| line.0 == profile);
        line.map(|line| line.1)
    }
}

/// How a `ReentrantLock` is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lock {
    /// Whether a newcomer queues behind those who wait.
    pub fair: bool,
}

/// How a `Semaphore` is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Semaphore {
    /// Whether a newcomer queues behind those who wait.
    pub fair: bool,
    /// The permits at the start, which may be fewer than none.
    pub permits: i32,
}

/// What the threads of one declaration have in common.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Thread {
    /// Whether it needs a carrier; otherwise it is a platform thread.
    pub is_virtual: bool,
    /// Whether it need not end.
    pub daemon: bool,
    /// Whether it waits for `start()`.
    pub unstarted: bool,
    /// What it runs.
    pub body: Block,
}

/// A method or a static initialiser.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Routine {
    /// Its name in the scenario.
    pub name: String,
    /// The line of its declaration.
    pub line: u32,
    /// What it runs.
    pub body: Block,
}
