//! What differs between running a scenario under a checker and in real time.

use std::time::Duration;

use pinproof_models::{
    program::{Span, Statement},
    report::Fault,
};
use pinproof_runtime::Platform;

use super::monitor::MakeMonitor;
use crate::trace::Told;

/// What the interpreter runs on. Threads go by their number in the program.
pub trait Stage: Send + Sync + Sized + 'static {
    type P: Platform;
    /// What it remembers of one thread's way round one loop.
    type Lap;
    /// Whether ints have the explorer's range, rather than Java's.
    const LIMITS_INTS: bool;

    /// The thread has come to `span`, inside a `while` or not.
    fn at(&self, thread: usize, span: Span, looping: bool);
    /// It is about to run `statement` inside a `while`.
    fn loops_through(&self, _thread: usize, _statement: &Statement) {}
    /// The thread is about to take a step that the runtime knows nothing of.
    fn approach(&self) {}
    /// It has taken that step.
    fn tell(&self, _told: impl FnOnce() -> Told) {}
    /// It has changed something that another thread, or its own next lap, could notice.
    fn changed(&self);
    /// It has come to a service loop.
    fn serves(&self, thread: usize);
    /// It is about to sleep this long.
    fn sleeps(&self, _thread: usize, _time: Duration) {}
    /// It is about to wait for at most this long.
    fn waits(&self, _thread: usize, _timeout: Duration) {}
    /// Returns once all the threads that start by themselves have.
    fn await_all_started(&self) {}

    /// It has made a call, or been round a `repeat`, which can be all that it does for a long time.
    fn repeated(&self);
    fn begin_lap(&self, thread: usize) -> Self::Lap;
    /// The lap was `idle` if it changed nothing, so that the next may be just the same. It
    /// `serves` if its loop is a service loop.
    fn end_lap(&self, thread: usize, lap: Self::Lap, idle: bool, serves: bool);

    /// The design that stands in for the runtime's monitor, if any.
    fn own_monitor(&self) -> Option<&MakeMonitor> {
        None
    }

    fn maybe(&self) -> bool;
    fn socket_io(&self);
    fn file_io(&self);

    /// The int called `object` was to store a value outside -128 to 127.
    fn out_of_range(&self, _object: String, _line: u32) -> ! {
        unreachable!("this stage does not limit ints")
    }
    fn fail(&self, thread: usize, fault: Fault) -> !;
    fn started(&self, _thread: usize) {}
    fn ended(&self, _thread: usize) {}
}
