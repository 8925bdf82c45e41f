//! One way to fail, with the schedule that leads there.

use serde::{Deserialize, Serialize};

use super::{Cause, MemoryAccess, Name, Note, Step, Stuck, Verdict, cause_of, is_default};

/// A counterexample.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    /// Which violation it is.
    pub verdict: Verdict,
    /// Why, for a deadlock or a livelock.
    pub cause: Option<Cause>,
    /// Every thread of the program, in the order of declaration, whether or not it takes a step.
    pub threads: Vec<Thread>,
    /// The objects that hold a number, as they start.
    #[serde(default, skip_serializing_if = "is_default")]
    pub objects: Vec<Object>,
    /// The steps from the start.
    pub trace: Vec<Step>,
    /// The steps from this index to the end lead back to where they began, and repeat for ever.
    #[serde(default, skip_serializing_if = "is_default")]
    pub lap: Option<usize>,
    /// For a hang: every started thread that has not ended, daemons included.
    #[serde(default, skip_serializing_if = "is_default")]
    pub stuck: Vec<Stuck>,
    /// For any other violation: what is wrong with the last step.
    #[serde(default, skip_serializing_if = "is_default")]
    pub fault: Option<Fault>,
    /// What came of driving the runtime through the explorer's trace, if that was done.
    #[serde(default, skip_serializing_if = "is_default")]
    pub runtime: Option<OnRuntime>,
    /// What explains it besides.
    #[serde(default, skip_serializing_if = "is_default")]
    pub notes: Vec<Note>,
}

/// What the real runtime makes of a trace of the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum OnRuntime {
    /// It takes every step, and fails with the same verdict and cause.
    Confirmed,
    /// It takes every step, toward a hang that only the model can show to last.
    Followed,
    /// It does something else, so it or the model has a fault.
    Differs,
}

impl Finding {
    /// A deadlock; or a livelock, if some thread [spins](Stuck::spins).
    pub fn hang(threads: Vec<Thread>, trace: Vec<Step>, stuck: Vec<Stuck>) -> Self {
        Self {
            verdict: match stuck.iter().any(|it| it.spins) {
                true => Verdict::Livelock,
                false => Verdict::Deadlock,
            },
            cause: Some(cause_of(&stuck)),
            threads,
            objects: Vec::new(),
            trace,
            lap: None,
            stuck,
            fault: None,
            runtime: None,
            notes: Vec::new(),
        }
    }

    /// Whether the runtime can show it. It can take the steps to JDK 21's lost wake-up, to a stall, or to a
    /// hang in which some thread runs for ever, but only the model can show that these last.
    pub fn shows_on_runtime(&self) -> bool {
        let spins = self.stuck.iter().any(|it| it.wait == super::Wait::Nothing);
        !spins
            && !matches!(self.verdict, Verdict::Livelock | Verdict::Stall)
            && self.cause != Some(Cause::WakeUpLost)
    }

    /// A schedule whose last step has a `fault`.
    pub fn failure(threads: Vec<Thread>, trace: Vec<Step>, fault: Fault) -> Self {
        Self {
            verdict: fault.verdict(),
            cause: None,
            threads,
            objects: Vec::new(),
            trace,
            lap: None,
            stuck: Vec::new(),
            fault: Some(fault),
            runtime: None,
            notes: Vec::new(),
        }
    }
}

/// A thread of the program.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Thread {
    /// Unique in its program. Threads of one array differ only in a last `[index]`.
    pub name: Name,
    /// Whether it needs a carrier.
    pub kind: ThreadKind,
    /// It need not end.
    #[serde(default, skip_serializing_if = "is_default")]
    pub daemon: bool,
}

/// Whether a thread needs a carrier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ThreadKind {
    /// It runs only while it is mounted.
    Virtual,
    /// It has an OS thread of its own.
    Platform,
}

/// An int, a semaphore, a latch or a queue.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Object {
    /// Its name.
    pub name: Name,
    /// Its value, permits, count or items before the first step.
    pub initial: i64,
}

/// What is wrong with the last step of a trace.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
#[expect(missing_docs, reason = "each variant describes its fields")]
pub enum Fault {
    /// It is inside `object`, and so is the thread `other`.
    TwoInside { object: Name, other: Name },
    /// It releases, waits on or signals `object` without holding it.
    NotOwner { object: Name },
    /// It holds the monitor `object`, but entered it on another carrier, which is the owner.
    WrongCarrier { object: Name },
    /// It starts the thread `object` a second time.
    SecondStart { object: Name },
    /// It divides by zero.
    DivisionByZero,
    /// It waits for a time that is negative, or 0 where that is not allowed.
    BadTime { millis: i64 },
    /// It uses an `index` that the array `object` of this `length` lacks.
    IndexOutOfBounds {
        object: Name,
        index: i64,
        length: usize,
    },
    /// Its `assert` is false.
    AssertionFailed,
    /// Rust code panicked.
    Panic { message: String },
    /// Its access to `object` is not ordered after an earlier one. `accesses` has that and
    /// then its own, where they are known.
    DataRace {
        object: String,
        #[serde(default, skip_serializing_if = "is_default")]
        accesses: Vec<MemoryAccess>,
    },
    /// It uses or frees the node `object`, which has been `freed`.
    UseAfterFree {
        object: String,
        freed: Box<MemoryAccess>,
    },
    /// It uses something on the stack of the thread `other`, which has unmounted.
    FrozenStack { other: Name },
}

impl Fault {
    /// The verdict that it earns.
    pub const fn verdict(&self) -> Verdict {
        match self {
            Self::TwoInside { .. } => Verdict::ExclusionBroken,
            Self::NotOwner { .. }
            | Self::WrongCarrier { .. }
            | Self::SecondStart { .. }
            | Self::DivisionByZero
            | Self::BadTime { .. }
            | Self::UseAfterFree { .. }
            | Self::FrozenStack { .. }
            | Self::IndexOutOfBounds { .. } => Verdict::Misuse,
            Self::AssertionFailed | Self::Panic { .. } => Verdict::AssertionFailed,
            Self::DataRace { .. } => Verdict::DataRace,
        }
    }
}
