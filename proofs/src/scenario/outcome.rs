//! What a run in real time reports.

use pinproof_core::Name;
use std::time::Duration;

use pinproof_models::report::{Fault, PinReason};

/// What happened in one run. Times are from its start.
#[derive(Clone, Debug)]
pub struct Run {
    /// How it ended.
    pub ending: Ending,
    /// When the last thread ended that must end, or else when the run did.
    pub elapsed: Duration,
    /// The blocks that kept their carrier for 20 ms or more, in the order in which they ended.
    pub pins: Vec<Pin>,
    /// For each thread of the program, in order.
    pub lifetimes: Vec<Lifetime>,
}

/// How a run ended.
#[derive(Clone, Debug)]
pub enum Ending {
    /// Every thread ended, was an idle daemon, or kept going round a service loop.
    Finished,
    /// The time allowed ran out first. This is the dump.
    TimedOut(Vec<Waiting>),
    /// Every carrier was held for about a second by waits for a long timeout. This is the dump.
    Stall(Vec<Waiting>),
    /// Nothing happened for 2.5 s after the last sleep or timeout was due. This is the dump.
    Hang(Vec<Waiting>),
    /// A thread failed.
    Failed {
        /// Which.
        thread: Name,
        /// Where.
        line: u32,
        /// How.
        fault: Fault,
    },
}

/// A thread of a run that hangs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Waiting {
    /// Its name.
    pub thread: Name,
    /// Whether it needs a carrier to run.
    pub is_virtual: bool,
    /// Its statement, unless it never ran.
    pub line: Option<u32>,
    /// The carrier that it is mounted on.
    pub carrier: Option<usize>,
    /// Why it keeps that carrier while it is blocked.
    pub pinned: Option<PinReason>,
    /// Whether it is asleep. If not, it is going round a loop, or lacks only a carrier.
    pub asleep: bool,
    /// The object or thread that it waits for.
    pub waits_for: Option<String>,
    /// Who has that.
    pub holders: Vec<Name>,
}

/// One pinned event.
#[derive(Clone, Debug)]
pub struct Pin {
    /// The thread that blocked.
    pub thread: Name,
    /// The statement.
    pub line: u32,
    /// The carrier that it kept.
    pub carrier: usize,
    /// Why.
    pub reason: PinReason,
    /// Whether the scheduler could add a spare.
    pub compensated: bool,
    /// When it began.
    pub start: Duration,
    /// How long it lasted.
    pub duration: Duration,
}

/// When a thread first ran and when it ended, if it did.
#[derive(Clone, Copy, Debug, Default)]
pub struct Lifetime {
    /// Its first statement.
    pub began: Option<Duration>,
    /// Its end.
    pub ended: Option<Duration>,
}
