//! What the runtime tells its [`Platform`] as it goes. Traces are made of this; on the operating
//! system nobody listens and it costs nothing.

use std::{any::Any, fmt, panic::Location, sync::Arc};

use crate::{Misuse, Platform, thread::ThreadId};

/// The line of Rust that called into the runtime.
pub type Site = &'static Location<'static>;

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
    /// keeps it here until its turn.
    Approaches,
    /// The current thread did something.
    Did(Deed<'a>),
    /// The current thread tried this without being the owner, and nothing happened.
    Misused(Deed<'a>),
    /// The current thread is about to block or yield.
    Blocks(Effect),
    /// The current thread has stopped blocking, and has not yet looked why.
    Unblocked,
    /// The current thread's last deed woke this one.
    Woke(ThreadId),
    /// The current thread's last deed moved this one on to wait for its monitor or lock.
    Notified(ThreadId),
    /// The current thread's body unwound with this payload.
    Panicked(&'a (dyn Any + Send)),
    /// This thread has ended.
    Ended(ThreadId),
}

/// One operation of a thread.
#[derive(Clone, Copy, Debug)]
pub struct Deed<'a> {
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

impl<'a> Deed<'a> {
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
    pub(crate) fn by_stranger<P: Platform>(self) -> Misuse {
        P::observe(Event::Misused(self));
        Misuse::NotOwner
    }
}

/// The operations, under Java's names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each is the method of that name")]
pub enum Op {
    Enter,
    Exit,
    Wait {
        timed: bool,
    },
    Notify {
        all: bool,
    },
    Lock,
    TryLock {
        timed: bool,
    },
    Unlock,
    Await {
        timed: bool,
    },
    Signal {
        all: bool,
    },
    ReadLock,
    ReadUnlock,
    WriteLock,
    WriteUnlock,
    Acquire,
    TryAcquire {
        timed: bool,
    },
    Release,
    AwaitLatch {
        timed: bool,
    },
    CountDown,
    Put,
    Take,
    Join,
    Sleep,
    Yield,
    SocketIo,
    FileIo,
    Init,
    Initialised,
    Park {
        timed: bool,
    },
    Unpark,
    Interrupt,
    /// A woken thread tries again.
    Retry,
    /// A wait is cut short, by its timeout or an interrupt.
    Timeout,
    /// A sleep, a park or an I/O is over.
    Resume,
}

/// How an operation went.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// It got what it asked for.
    Succeeded,
    /// It has to wait.
    Queued,
    /// It goes on without.
    Refused,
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

/// Why a blocked thread keeps its carrier.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PinReason {
    /// It holds a monitor, or waits for one.
    Monitor,
    /// It runs above a native frame.
    Native,
    /// It runs a class initialiser.
    Initialiser,
    /// It waits for another thread's class initialiser.
    ClassWait,
    /// It does file I/O.
    FileIo,
    /// It asked for a spare, and the pool is full.
    PoolFull,
    /// It is unwinding, and std counts panics for each OS thread.
    Unwinding,
}

impl fmt::Display for PinReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Monitor => "monitor",
            Self::Native => "native frame",
            Self::Initialiser => "class initialiser",
            Self::ClassWait => "waiting for a class",
            Self::FileIo => "file I/O",
            Self::PoolFull => "no spare carrier left",
            Self::Unwinding => "unwinding",
        })
    }
}

/// A choice that Java leaves open.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pick {
    /// Which contender a monitor's exit wakes.
    Successor,
    /// Which waiter a `notify` takes.
    Notified,
}
