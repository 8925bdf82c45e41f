//! One step of a trace: who did what, where, and what it brought.
//!
//! The monitor that `join` uses for a platform thread has that thread's name.

use std::{fmt, panic::Location, sync::atomic::Ordering};

use serde::{Deserialize, Serialize};

use super::{Action, MissedWrite, Name, Outcome, PinReason, is_default};

/// One step, with every free choice that it made, so that it can be taken again.
///
/// Start from [`Step::new`] and set the other fields as the facts arrive.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Step {
    /// Who takes it.
    pub thread: Name,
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
    pub woke: Vec<Name>,
    /// Whom a `notify` or `signal` moved on to wait for the monitor or lock, in order.
    #[serde(default, skip_serializing_if = "is_default")]
    pub notified: Vec<Name>,
    /// For an atomic: the first write that a stale load does not see, or that overwrites this one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub missed: Option<Box<MissedWrite>>,
    /// The JDK may take this step but does not promise to.
    #[serde(default, skip_serializing_if = "is_default")]
    pub optional: bool,
}

impl Step {
    /// A step that has brought nothing yet.
    pub fn new(thread: impl Into<Name>, place: Option<Place>, action: Action) -> Self {
        Self {
            thread: thread.into(),
            place,
            action,
            outcome: None,
            value: None,
            effect: None,
            woke: Vec::new(),
            notified: Vec::new(),
            missed: None,
            optional: false,
        }
    }
}

/// A statement of the scenario, or a place in a Rust file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Place {
    /// The Rust file. A scenario's lines have none.
    #[serde(default, skip_serializing_if = "is_default")]
    pub file: Option<String>,
    /// Counted from 1.
    pub line: u32,
    /// Where the statement starts in the line, counted from 1; 0 if that is not known.
    #[serde(default, skip_serializing_if = "is_default")]
    pub column: u32,
    /// How much of the line a scenario's statement takes. Both count bytes of UTF-8 there.
    #[serde(default, skip_serializing_if = "is_default")]
    pub length: u32,
}

impl Place {
    /// A line of the scenario.
    pub const fn line(line: u32) -> Self {
        Self {
            file: None,
            line,
            column: 0,
            length: 0,
        }
    }

    /// Whether it is `other`, as far as it says where it is.
    pub fn fits(&self, other: &Self) -> bool {
        (&self.file, self.line) == (&other.file, other.line)
            && [0, other.column].contains(&self.column)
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
            column: location.column(),
            length: 0,
        }
    }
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

/// The value that an expression saw in a shared int.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Reading {
    /// The int.
    pub object: Name,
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
