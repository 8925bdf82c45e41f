//! All that can change.
//!
//! There are no lists of waiters. A blocked thread's instruction says what it waits for, and its
//! `rank` where it stands, so to swap two threads is to swap their records.

use super::{Machine, Pc};

/// A position in [`State::threads`].
pub(crate) type ThreadId = usize;

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct State {
    pub threads: Vec<Thread>,
    /// One for each of the machine's objects.
    pub cells: Vec<Cell>,
    /// How many carriers there may be: the parallelism, or more once spares have been asked for.
    pub carriers: u16,
}

impl Clone for State {
    fn clone(&self) -> Self {
        let mut copy = Self::default();
        copy.clone_from(self);
        copy
    }

    /// Keeps the allocations, which the derived method would not.
    #[inline]
    fn clone_from(&mut self, source: &Self) {
        self.threads.clone_from(&source.threads);
        self.cells.clone_from(&source.cells);
        self.carriers = source.carriers;
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Thread {
    pub pc: Pc,
    pub phase: Phase,
    /// The carrier of a mounted virtual thread.
    pub carrier: Option<u16>,
    /// How many are ahead of it in the queue of a lock, semaphore, latch or condition.
    pub rank: u16,
    /// What `x = E` has read, or the holds that `await` gave up.
    pub saved: i8,
    /// It is blocked but may try again: the head of its queue, or a monitor's successor.
    pub woken: bool,
    /// It has a timeout still to fire.
    pub timer: bool,
    /// Only that timeout made it mount. So its time is up, even if it is woken before it acts.
    pub overdue: bool,
    /// A virtual thread woke it, and it has not mounted since.
    pub favoured: bool,
    /// It is in a block that earns a spare carrier.
    pub spare: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Phase {
    #[default]
    Unstarted,
    /// It runs its instruction next. If it is virtual and has no carrier, it has just started.
    Ready,
    /// It left its carrier in a sleep, a socket read or a yield, and goes on once it has one.
    Away,
    /// It waits in its instruction.
    Blocked,
    Ended,
}

impl Thread {
    /// As `Thread.isAlive`.
    #[inline]
    pub fn is_alive(&self) -> bool {
        !matches!(self.phase, Phase::Unstarted | Phase::Ended)
    }
}

/// The state of one object: see [`Kind`](super::Kind).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Cell {
    pub value: i32,
    pub owner: Option<u16>,
}

impl Cell {
    pub const FREE: Self = Self {
        value: 0,
        owner: None,
    };

    #[inline]
    pub fn holder(&self) -> Option<ThreadId> {
        self.owner.map(ThreadId::from)
    }
}

impl Machine {
    pub fn initial(&self) -> State {
        let threads = self.threads.iter().map(|code| Thread {
            pc: code.code.start as Pc,
            phase: match code.unstarted {
                true => Phase::Unstarted,
                false => Phase::Ready,
            },
            ..Thread::default()
        });
        let cells = self.objects.iter().map(|object| Cell {
            value: object.initial,
            owner: None,
        });
        State {
            threads: threads.collect(),
            cells: cells.collect(),
            carriers: self.pool.parallelism() as u16,
        }
    }
}

impl State {
    /// Whether each of these threads has ended, or was never started.
    pub fn have_ended(&self, threads: std::ops::Range<usize>) -> bool {
        !self.threads[threads].iter().any(Thread::is_alive)
    }
}
