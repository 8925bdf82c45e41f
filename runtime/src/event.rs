//! What the runtime tells its [`Platform`] as it goes. Traces are made of this; on the operating
//! system nobody listens and it costs nothing.

use std::{any::Any, fmt, panic::Location, sync::Arc};

pub use pinproof_core::{Op, Outcome, PinReason};

use crate::{Misuse, Platform};

/// The line of Rust that called into the runtime.
pub type Site = &'static Location<'static>;

/// Tells a thread from every other, wherever it is mounted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ThreadId(pub(crate) u64);

impl ThreadId {
    /// A number above 0 and below 2^47, for the owner field of a lock.
    pub const fn get(self) -> u64 {
        self.0
    }
}

/// What a thread or a lock is called in traces and dumps.
#[derive(Clone, Debug)]
pub struct Label {
    /// Tells it from every other.
    pub id: u64,
    /// What it is.
    pub kind: Kind,
    /// The name that it was given, if any.
    pub name: Option<Arc<str>>,
}

impl Label {
    #[inline]
    pub(crate) fn new<P: Platform>(kind: Kind, name: Option<&str>) -> Self {
        Self {
            id: P::next_id(),
            kind,
            name: name.map(Arc::from),
        }
    }

    /// With its control characters escaped.
    pub(crate) fn printable(&self) -> String {
        self.to_string().escape_debug().to_string()
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.name {
            Some(name) => f.write_str(name),
            None => write!(f, "{}#{}", self.kind, self.id),
        }
    }
}

/// What a [`Label`] names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each is the type of that name")]
#[non_exhaustive]
pub enum Kind {
    VirtualThread,
    PlatformThread,
    Monitor,
    Lock,
    Condition,
    ReadWriteLock,
    Semaphore,
    Latch,
    Queue,
    Class,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::VirtualThread => "virtual",
            Self::PlatformThread => "platform",
            Self::Monitor => "monitor",
            Self::Lock => "lock",
            Self::Condition => "condition",
            Self::ReadWriteLock => "rwlock",
            Self::Semaphore => "semaphore",
            Self::Latch => "latch",
            Self::Queue => "queue",
            Self::Class => "class",
        })
    }
}

/// Something that has just happened, on the OS thread that reports it.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum Event<'a> {
    /// A thread can run from now on.
    Started(&'a Label, Site),
    /// A carrier is about to run a virtual thread.
    Mounted {
        /// The thread.
        thread: &'a Label,
        /// The carrier's index.
        carrier: usize,
    },
    /// A platform thread begins on this OS thread.
    Began(&'a Label),
    /// The current thread is about to act on a lock, and holds none of the runtime's own. A replay
    /// holds it here until its step comes up.
    SchedulePoint,
    /// The current thread did something.
    Did(OpEvent<'a>),
    /// The current thread tried this without being the owner, and nothing happened.
    Misused(OpEvent<'a>),
    /// The current thread is about to block or yield.
    Blocks(Effect),
    /// The current thread has stopped blocking, and has not yet looked why.
    Unblocked,
    /// The current thread's last operation woke this one.
    Woke(ThreadId),
    /// The current thread's last operation moved this one on to wait for its monitor or lock.
    Notified(ThreadId),
    /// The current thread's body unwound with this payload.
    Panicked(&'a (dyn Any + Send)),
    /// This thread has ended.
    Ended(ThreadId),
}

/// One operation of a thread: what it did, to what, and how that went.
#[derive(Clone, Copy, Debug)]
pub struct OpEvent<'a> {
    /// Which.
    pub op: Op,
    /// On what.
    pub object: Option<&'a Label>,
    /// The lock that goes with a condition.
    pub lock: Option<&'a Label>,
    /// How it went, if it can go more than one way.
    pub outcome: Option<Outcome>,
    /// The permits, count or items that the object has afterwards.
    pub value: Option<i64>,
    /// Who asked.
    pub site: Site,
}

impl<'a> OpEvent<'a> {
    #[inline]
    pub(crate) fn new(op: Op, site: Site) -> Self {
        Self {
            op,
            object: None,
            lock: None,
            outcome: None,
            value: None,
            site,
        }
    }

    #[inline]
    pub(crate) fn on(object: &'a Label, op: Op, site: Site) -> Self {
        Self {
            object: Some(object),
            ..Self::new(op, site)
        }
    }

    /// A later step of the same operation.
    #[inline]
    pub(crate) fn then(self, op: Op) -> Self {
        Self { op, ..self }
    }

    #[inline]
    pub(crate) fn went(self, outcome: Outcome) -> Self {
        Self {
            outcome: Some(outcome),
            ..self
        }
    }

    #[inline]
    pub(crate) fn leaving(self, value: Option<i64>) -> Self {
        Self { value, ..self }
    }

    #[inline]
    pub(crate) fn report<P: Platform>(self) {
        P::observe(Event::Did(self));
    }

    #[cold]
    pub(crate) fn not_owner<P: Platform>(self) -> Misuse {
        P::observe(Event::Misused(self));
        Misuse::NotOwner
    }
}

/// What a thread that blocks does to the OS thread underneath.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// It frees its carrier.
    Unmounts,
    /// It keeps its carrier, and nothing replaces that.
    Pins(PinReason),
    /// It keeps its carrier, and the scheduler may add a spare.
    GetsSpare(PinReason),
    /// It is a platform thread, so it blocks only itself.
    BlocksItself,
}

/// A choice that Java leaves open.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pick {
    /// Which contender a monitor's exit wakes.
    Successor,
    /// Which waiter a `notify` takes.
    Notified,
}
