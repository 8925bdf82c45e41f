//! The objects and methods of Java's library that every engine has built in.

use std::fmt;

/// A timeout of this many milliseconds or more is long: to hold every carrier until it expires is
/// a stall.
pub const LONG_TIMEOUT: u32 = 1000;

/// How an object is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each variant describes its fields")]
pub enum Object {
    /// A shared int, with its first value.
    Int(i8),
    /// An object used with `synchronized`.
    Monitor,
    /// A `ReentrantLock`. If it is `fair`, a newcomer queues behind those who wait.
    Lock { fair: bool },
    /// A condition of the `lock` with that number. Those of an array go with the locks after it.
    Condition { lock: usize },
    /// A `ReentrantReadWriteLock`, which may be `fair`.
    RwLock { fair: bool },
    /// A `Semaphore`. It may start with fewer `permits` than none.
    Semaphore { fair: bool, permits: i32 },
    /// A `CountDownLatch`, with its first count.
    Latch(u32),
    /// A `CompletableFuture`, without its value.
    Future,
    /// An `ArrayBlockingQueue`, with its capacity.
    Queue(u32),
}

impl Object {
    /// Which kind it is.
    pub const fn kind(self) -> Kind {
        match self {
            Self::Int(_) => Kind::Int,
            Self::Monitor => Kind::Monitor,
            Self::Lock { .. } => Kind::Lock,
            Self::Condition { .. } => Kind::Condition,
            Self::RwLock { .. } => Kind::RwLock,
            Self::Future => Kind::Future,
            Self::Semaphore { .. } => Kind::Semaphore,
            Self::Latch(_) => Kind::Latch,
            Self::Queue(_) => Kind::Queue,
        }
    }

    /// Its first value, permits, count or items, if it holds a number.
    pub fn initial(self) -> Option<i64> {
        match self {
            Self::Int(value) => Some(value.into()),
            Self::Semaphore { permits, .. } => Some(permits.into()),
            Self::Latch(count) => Some(count.into()),
            Self::Future => Some(1),
            Self::Queue(_) => Some(0),
            Self::Monitor | Self::Lock { .. } | Self::Condition { .. } | Self::RwLock { .. } => {
                None
            }
        }
    }
}

/// The kinds of [`Object`], and threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "each is the object of that name")]
pub enum Kind {
    Int,
    Monitor,
    Lock,
    Condition,
    RwLock,
    Semaphore,
    Latch,
    Future,
    Queue,
    Thread,
}

impl Kind {
    const fn nouns(self) -> (&'static str, &'static str) {
        match self {
            Self::Int => ("an int", "ints"),
            Self::Monitor => ("a monitor", "monitors"),
            Self::Lock => ("a lock", "locks"),
            Self::Condition => ("a condition", "conditions"),
            Self::RwLock => ("a read-write lock", "read-write locks"),
            Self::Semaphore => ("a semaphore", "semaphores"),
            Self::Latch => ("a latch", "latches"),
            Self::Future => ("a future", "futures"),
            Self::Queue => ("a queue", "queues"),
            Self::Thread => ("a thread", "threads"),
        }
    }

    /// What several are called.
    pub const fn plural(self) -> &'static str {
        self.nouns().1
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.nouns().0)
    }
}

/// How a [`Method`] is called.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Signature {
    /// What it is called on, if on anything.
    pub receiver: Option<Kind>,
    /// Its name in a scenario.
    pub name: &'static str,
    /// What it takes.
    pub takes: Takes,
    /// Whether it has a result.
    pub gives: Gives,
}

/// The arguments of a method.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Takes {
    /// This many values.
    Values(usize),
    /// Nothing, or a time of at least this many milliseconds.
    Time(u32),
}

/// The result of a method.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gives {
    /// It has none.
    Nothing,
    /// 1 if it succeeded, and else 0.
    Success,
    /// The same, if it is given a time.
    SuccessIfTimed,
    /// A number.
    Number,
}

macro_rules! methods {
    ($($method:ident: $receiver:expr, $name:literal, $takes:expr, $gives:ident;)+) => {
        /// A call that every engine has built in.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Method {
            $(#[doc = concat!("`", $name, "`")] $method,)+
        }

        impl Method {
            /// Every method.
            pub const ALL: &[Self] = &[$(Self::$method),+];

            /// How it is called.
            pub const fn signature(self) -> Signature {
                use {Kind::*, Takes::*};
                match self {
                    $(Self::$method => Signature {
                        receiver: $receiver,
                        name: $name,
                        takes: $takes,
                        gives: Gives::$gives,
                    },)+
                }
            }
        }
    };
}

methods! {
    AddAndGet:     Some(Int),       "addAndGet",     Values(1), Number;
    CompareAndSet: Some(Int),       "compareAndSet", Values(2), Success;
    Wait:          Some(Monitor),   "wait",          Time(0),   Nothing;
    Notify:        Some(Monitor),   "notify",        Values(0), Nothing;
    NotifyAll:     Some(Monitor),   "notifyAll",     Values(0), Nothing;
    Lock:          Some(Lock),      "lock",          Values(0), Nothing;
    Unlock:        Some(Lock),      "unlock",        Values(0), Nothing;
    TryLock:       Some(Lock),      "tryLock",       Time(1),   Success;
    Await:         Some(Condition), "await",         Time(1),   SuccessIfTimed;
    Signal:        Some(Condition), "signal",        Values(0), Nothing;
    SignalAll:     Some(Condition), "signalAll",     Values(0), Nothing;
    ReadLock:      Some(RwLock),    "readLock",      Values(0), Nothing;
    ReadUnlock:    Some(RwLock),    "readUnlock",    Values(0), Nothing;
    WriteLock:     Some(RwLock),    "writeLock",     Values(0), Nothing;
    WriteUnlock:   Some(RwLock),    "writeUnlock",   Values(0), Nothing;
    Acquire:       Some(Semaphore), "acquire",       Values(0), Nothing;
    Release:       Some(Semaphore), "release",       Values(0), Nothing;
    TryAcquire:    Some(Semaphore), "tryAcquire",    Time(1),   Success;
    AwaitLatch:    Some(Latch),     "await",         Time(1),   SuccessIfTimed;
    CountDown:     Some(Latch),     "countDown",     Values(0), Nothing;
    Get:           Some(Future),    "get",           Time(1),   SuccessIfTimed;
    Complete:      Some(Future),    "complete",      Values(0), Nothing;
    Put:           Some(Queue),     "put",           Values(0), Nothing;
    Take:          Some(Queue),     "take",          Values(0), Nothing;
    Offer:         Some(Queue),     "offer",         Time(1),   Success;
    Poll:          Some(Queue),     "poll",          Time(1),   Success;
    Start:         Some(Thread),    "start",         Values(0), Nothing;
    Join:          Some(Thread),    "join",          Values(0), Nothing;
    Sleep:         None,            "sleep",         Time(0),   Nothing;
    Yield:         None,            "yield",         Values(0), Nothing;
    SocketIo:      None,            "socketIo",      Values(0), Nothing;
    FileIo:        None,            "fileIo",        Values(0), Nothing;
    SystemIo:      None,            "systemIo",      Values(0), Nothing;
    Select:        None,            "select",        Values(0), Nothing;
    Maybe:         None,            "maybe",         Values(0), Success;
}

impl Method {
    /// The methods of this kind of receiver, or those that have none.
    pub fn of(receiver: Option<Kind>) -> impl Iterator<Item = Self> {
        (Self::ALL.iter().copied()).filter(move |it| it.signature().receiver == receiver)
    }

    /// The method that gives back what this one takes.
    pub const fn undone_by(self) -> Option<Self> {
        match self {
            Self::Lock | Self::TryLock => Some(Self::Unlock),
            Self::ReadLock => Some(Self::ReadUnlock),
            Self::WriteLock => Some(Self::WriteUnlock),
            Self::Acquire | Self::TryAcquire => Some(Self::Release),
            _ => None,
        }
    }

    /// Whether a call with this many arguments has a result.
    pub const fn has_result(self, arguments: usize) -> bool {
        match self.signature().gives {
            Gives::Nothing => false,
            Gives::Success | Gives::Number => true,
            Gives::SuccessIfTimed => arguments > 0,
        }
    }
}
