//! What loom is shown of one execution, and what it was shown of the last.

use std::{
    cell::{Cell, OnceCell},
    rc::Rc,
};

use loom::{
    MAX_THREADS,
    sync::{Notify, atomic::AtomicBool},
};

use super::TaskId;

#[derive(Default)]
pub struct Loom {
    /// Atomics that the driver has set, and of which nobody has seen that.
    pub coins: Vec<Rc<AtomicBool>>,
    /// More of them, which somebody has seen unset since the last yield.
    pub tossed: Vec<Rc<AtomicBool>>,
    /// By the number of their atomic.
    pub proxies: Vec<Option<Rc<Proxy>>>,
    /// How many have been made, and how many of those each task knows of.
    pub made: usize,
    pub known: [usize; MAX_THREADS],
    pub calls: Calls,
    pub is_abandoned: bool,
}

/// Stands for one atomic, so that loom knows which accesses conflict. Its value never changes.
pub struct Proxy {
    pub word: AtomicBool,
    pub number: usize,
    /// One for each task to touch when it reads.
    pub marks: [OnceCell<Notify>; MAX_THREADS],
    /// The tasks that have read since the last write, as bits, and the last of them.
    pub readers: Cell<(u8, usize)>,
}

/// A call into loom, or its answer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Call {
    Read(usize),
    Write(usize),
    Lock(usize),
    Spawn,
    Park,
    Unpark(TaskId),
    Yield,
    Exit,
    Toss,
    Face(bool),
}

/// loom begins each execution as it did the last, up to a point where it decides otherwise. It
/// cannot go on if the code under test departs from that first.
#[derive(Default)]
pub struct Calls {
    calls: Vec<(TaskId, Call)>,
    made: usize,
}

impl Calls {
    pub fn rewind(&mut self) {
        self.made = 0;
    }

    /// Notes a call, and returns whether loom can take it.
    pub fn note(&mut self, task: TaskId, call: Call) -> bool {
        match self.calls.get(self.made) {
            Some(&last_time) if last_time == (task, call) => {}
            Some(&(same, _)) if same == task && !matches!(call, Call::Face(_)) => return false,
            _ => {
                self.calls.truncate(self.made);
                self.calls.push((task, call));
            }
        }
        self.made += 1;
        true
    }
}
