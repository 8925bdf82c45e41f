//! One step of a trace: who did what, where, and what it brought.
//!
//! Threads and objects go by name, with the index of an array's element: `request[0]`. The parts
//! of a queue `q` are the lock `q.lock` and the conditions `q.notEmpty` and `q.notFull`. The
//! monitor that `join` uses for a platform thread has that thread's name.

use std::{fmt, panic::Location, sync::atomic::Ordering};

use serde::{Deserialize, Serialize};

use super::is_default;

/// One step, with every free choice that it made, so that it can be taken again.
///
/// Start from [`Step::new`] and set the other fields as the facts arrive.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Step {
    /// Who takes it.
    pub thread: String,
    /// The statement. For a new try or a timeout, the one that is waiting; for the exit from a
    /// `synchronized` block, its closing brace. Mounting and ending need none.
    #[serde(default, skip_serializing_if = "is_default")]
    pub place: Option<Place>,
    /// What it does.
    #[serde(flatten)]
    pub action: Action,
    /// How it went, for an action that can go more than one way.
    #[serde(default, skip_serializing_if = "is_default")]
    pub outcome: Option<Outcome>,
    /// What the object holds afterwards: an int's value, a semaphore's permits, a latch's count
    /// or a queue's items.
    #[serde(default, skip_serializing_if = "is_default")]
    pub value: Option<i64>,
    /// What a virtual thread did to its carrier, if it blocked or yielded.
    #[serde(default, skip_serializing_if = "is_default")]
    pub effect: Option<CarrierEffect>,
    /// Whom it woke: the head of a queue, a monitor's successor, or a parked thread.
    #[serde(default, skip_serializing_if = "is_default")]
    pub woke: Vec<String>,
    /// Whom a `notify` or `signal` moved on to wait for the monitor or lock, in order.
    #[serde(default, skip_serializing_if = "is_default")]
    pub notified: Vec<String>,
    /// The JDK may take this step but does not promise to.
    #[serde(default, skip_serializing_if = "is_default")]
    pub optional: bool,
}

impl Step {
    /// A step that has brought nothing yet.
    pub fn new(thread: impl Into<String>, place: Option<Place>, action: Action) -> Self {
        Self {
            thread: thread.into(),
            place,
            action,
            outcome: None,
            value: None,
            effect: None,
            woke: Vec::new(),
            notified: Vec::new(),
            optional: false,
        }
    }
}

/// A line of the scenario, or of a Rust file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Place {
    /// The Rust file. A scenario's lines have none.
    #[serde(default, skip_serializing_if = "is_default")]
    pub file: Option<String>,
    /// Counted from 1.
    pub line: u32,
}

impl Place {
    /// A line of the scenario.
    pub const fn line(line: u32) -> Self {
        Self { file: None, line }
    }
}

impl fmt::Display for Place {
    /// The line, after the last part of the file's path if there is one.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self
            .file
            .as_ref()
            .and_then(|path| path.rsplit(['/', '\\']).next())
        {
            Some(file) => write!(f, "{file}:{}", self.line),
            None => write!(f, "{}", self.line),
        }
    }
}

impl From<&Location<'_>> for Place {
    fn from(location: &Location<'_>) -> Self {
        Self {
            file: Some(location.file().to_owned()),
            line: location.line(),
        }
    }
}

/// What a step does.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "kebab-case")]
#[expect(missing_docs, reason = "each variant describes its fields")]
pub enum Action {
    /// Takes a carrier. Carriers count from 0, and spares follow the others.
    Mount { carrier: usize },
    /// The thread ends, and frees its carrier.
    End,
    /// Tries again for what it was waiting for; after `wait` or `await`, for the monitor or lock.
    Retry,
    /// Its timed wait expires. `Succeeded`: it got (or got back) the object all the same.
    /// `Refused`: it gives up. `Queued`: it now waits for the monitor or lock. No outcome: it has
    /// left a `wait` or `await`, and a `Retry` follows.
    Timeout,
    /// A sleep or an I/O that kept its carrier is over.
    Resume,
    /// It no longer comes first for a carrier. Only the model has this step.
    LoseFavour,

    /// Enters a monitor.
    Enter { object: String },
    /// Leaves a monitor.
    Exit { object: String },
    /// `Object.wait`.
    Wait { object: String, timed: bool },
    /// `Object.notify`, or `notifyAll`.
    Notify { object: String, all: bool },

    /// `lock()`.
    Lock { object: String },
    /// `tryLock()`, or `tryLock(MS)`.
    TryLock { object: String, timed: bool },
    /// `unlock()`.
    Unlock { object: String },
    /// `await` on a condition of `lock`.
    Await {
        object: String,
        lock: String,
        timed: bool,
    },
    /// `signal`, or `signalAll`, on a condition of `lock`.
    Signal {
        object: String,
        lock: String,
        all: bool,
    },
    /// `readLock()`.
    ReadLock { object: String },
    /// `readUnlock()`.
    ReadUnlock { object: String },
    /// `writeLock()`.
    WriteLock { object: String },
    /// `writeUnlock()`.
    WriteUnlock { object: String },
    /// A semaphore's `acquire()`.
    Acquire { object: String },
    /// A semaphore's `tryAcquire()`, or `tryAcquire(MS)`.
    TryAcquire { object: String, timed: bool },
    /// A semaphore's `release()`.
    Release { object: String },
    /// A latch's `await()`, or `await(MS)`.
    AwaitLatch { object: String, timed: bool },
    /// A latch's `countDown()`.
    CountDown { object: String },
    /// The test inside `put` or `offer`: `Succeeded` adds the item, `Refused` finds no room.
    Put { object: String },
    /// The test inside `take` or `poll`: `Succeeded` removes an item, `Refused` finds none.
    Take { object: String },

    /// Starts, or spawns, the thread `object`.
    Start { object: String },
    /// Joins the thread `object`.
    Join { object: String },
    /// `Thread.sleep`.
    Sleep,
    /// `Thread.yield`. Its effect says whether it gave up the carrier.
    Yield,
    /// A socket read.
    SocketIo,
    /// The start of a file operation; `Resume` is its end.
    FileIo,
    /// First use of a class. `Succeeded`: this thread runs the initialiser. `Queued`: another is
    /// running it. No outcome: there is nothing to do.
    Init { object: String },
    /// The initialiser of a class ends.
    Initialised { object: String },

    /// Evaluates an expression. If it is a condition, the outcome says whether it held.
    Read { reads: Vec<Reading> },
    /// Stores the step's `value` in an int.
    Write { object: String },
    /// `+=` or `-=`.
    Add { object: String, amount: i64 },
    /// `compareAndSet`.
    CompareAndSet {
        object: String,
        expected: i64,
        new: i64,
    },
    /// `assert`: `Succeeded` if it held.
    Assert { reads: Vec<Reading> },
    /// `maybe()`: `Succeeded` if it was true.
    Maybe,

    /// Parks. `Succeeded`: a permit was there. `Queued`: it waits.
    Park { timed: bool },
    /// Unparks the thread `object`.
    Unpark { object: String },
    /// Interrupts the thread `object`.
    Interrupt { object: String },
    /// Calls `method` (`load`, `swap`, `compare_exchange`, …) on a Rust atomic.
    Atomic {
        object: String,
        method: String,
        ordering: MemoryOrder,
        read: Option<u64>,
        wrote: Option<u64>,
    },
    /// A memory fence.
    Fence { ordering: MemoryOrder },
    /// Reads or writes plain memory that is checked for races.
    Access { object: String, write: bool },
    /// One turn of a spin loop.
    Spin,
    /// Calls `method` on a user-defined lock. The steps inside it follow.
    Call { object: String, method: String },
    /// From here it holds a user-defined lock once more.
    Acquired { object: String },
    /// From here it holds a user-defined lock once less.
    Released { object: String },
    /// A remark by the code under test.
    Note { text: String },
    /// Fails before it can do anything; the finding's fault says how.
    Fail,
}

/// How an action went.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    /// It got what it asked for, or the condition was true.
    Succeeded,
    /// It has to wait, or to go on waiting.
    Queued,
    /// It goes on without, or the condition was false.
    Refused,
}

/// What a virtual thread that blocks does to its carrier. A pin or a spare lasts until the
/// thread's next step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CarrierEffect {
    /// It frees the carrier.
    Unmounted,
    /// It keeps the carrier, and the scheduler may add a spare.
    Spare,
    /// It keeps the carrier, and nothing replaces it.
    Pinned(PinReason),
}

/// Why a blocked thread keeps its carrier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PinReason {
    /// It holds a monitor, or waits to enter one.
    Monitor,
    /// It runs above a native frame.
    Native,
    /// It runs a class initialiser.
    Initialiser,
    /// It waits for another thread's class initialiser.
    ClassWait,
    /// It does file I/O.
    FileIo,
    /// It asked for a spare, and the pool is at `max_pool`.
    PoolFull,
    /// It is unwinding from a panic.
    Unwinding,
}

/// The value that an expression saw in a shared int.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Reading {
    /// The int.
    pub object: String,
    /// Its value.
    pub value: i64,
}

/// The ordering of a Rust atomic access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(
    missing_docs,
    reason = "they are those of `std::sync::atomic::Ordering`"
)]
pub enum MemoryOrder {
    Relaxed,
    Acquire,
    Release,
    AcqRel,
    SeqCst,
}

impl From<Ordering> for MemoryOrder {
    fn from(ordering: Ordering) -> Self {
        match ordering {
            Ordering::Relaxed => Self::Relaxed,
            Ordering::Acquire => Self::Acquire,
            Ordering::Release => Self::Release,
            Ordering::AcqRel => Self::AcqRel,
            _ => Self::SeqCst,
        }
    }
}
