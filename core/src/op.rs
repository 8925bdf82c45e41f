//! What a thread can do, how that can go, and why it may keep its carrier meanwhile.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{MemoryOrder, Name, Reading};

/// Declares [`Op`] and [`Action`] from one table. In `Await(object, lock) { timed }`, the names in
/// brackets are those that a trace adds, and the flag in braces belongs to the operation itself.
macro_rules! operations {
    (
        ops { $($(#[$doc:meta])* $op:ident $(($($name:ident),*) $({ $flag:ident })?)?,)* }
        other_actions { $($others:tt)* }
    ) => {
        /// An operation on a thread or a lock, under Java's name for it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        #[expect(missing_docs, reason = "each variant describes its field")]
        pub enum Op {
            $($(#[$doc])* $op $($({ $flag: bool })?)?,)*
        }

        /// What a step does: an [`Op`] with the names of its objects, or something that only a
        /// trace shows.
        #[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(tag = "action", rename_all = "kebab-case")]
        #[expect(missing_docs, reason = "each variant describes its fields")]
        pub enum Action {
            $($(#[$doc])* $op $({ $($name: Name,)* $($flag: bool,)? })?,)*
            $($others)*
        }

        impl Op {
            /// This operation on `object`. Only a condition has a `lock`.
            pub fn action(self, object: Name, lock: Name) -> Action {
                let names = Names { object, lock };
                match self {
                    $(Self::$op $($({ $flag })?)? => {
                        Action::$op $({ $($name: names.$name,)* $($flag,)? })?
                    })*
                }
            }
        }
    };
}

struct Names {
    object: Name,
    lock: Name,
}

operations! {
    ops {
        /// Tries again for what it was waiting for; after `wait` or `await`, for the monitor or lock.
        Retry,
        /// Its timed wait expires. `Succeeded`: it got (or got back) the object all the same.
        /// `Refused`: it gives up. `Queued`: it now waits for the monitor or lock. No outcome: it has
        /// left a `wait` or `await`, and a `Retry` follows.
        Timeout,
        /// A sleep or an I/O that kept its carrier is over.
        Resume,

        /// Enters a monitor.
        Enter(object),
        /// Leaves a monitor.
        Exit(object),
        /// `Object.wait`.
        Wait(object) { timed },
        /// `Object.notify`, or `notifyAll`.
        Notify(object) { all },

        /// `lock()`.
        Lock(object),
        /// `tryLock()`, or `tryLock(MS)`.
        TryLock(object) { timed },
        /// `unlock()`.
        Unlock(object),
        /// `await` on a condition of `lock`.
        Await(object, lock) { timed },
        /// `signal`, or `signalAll`, on a condition of `lock`.
        Signal(object, lock) { all },
        /// `readLock()`.
        ReadLock(object),
        /// `readUnlock()`.
        ReadUnlock(object),
        /// `writeLock()`.
        WriteLock(object),
        /// `writeUnlock()`.
        WriteUnlock(object),
        /// A semaphore's `acquire()`.
        Acquire(object),
        /// A semaphore's `tryAcquire()`, or `tryAcquire(MS)`.
        TryAcquire(object) { timed },
        /// A semaphore's `release()`.
        Release(object),
        /// A latch's `await()`, or `await(MS)`.
        AwaitLatch(object) { timed },
        /// A latch's `countDown()`.
        CountDown(object),
        /// The test inside `put` or `offer`: `Succeeded` adds the item, `Refused` finds no room.
        Put(object),
        /// The test inside `take` or `poll`: `Succeeded` removes an item, `Refused` finds none.
        Take(object),

        /// Joins the thread `object`.
        Join(object),
        /// `Thread.sleep`.
        Sleep,
        /// `Thread.yield`. Its effect says whether it gave up the carrier.
        Yield,
        /// Parks. `Succeeded`: a permit was there. `Queued`: it waits.
        Park() { timed },
        /// Unparks the thread `object`.
        Unpark(object),
        /// Interrupts the thread `object`.
        Interrupt(object),
        /// A socket read.
        SocketIo,
        /// The start of a file operation; `Resume` is its end.
        FileIo,
        /// The start of any other call that blocks in the system, and that the JDK gives a spare.
        SystemIo,
        /// First use of a class. `Succeeded`: this thread runs the initialiser. `Queued`: another is
        /// running it. No outcome: there is nothing to do.
        Init(object),
        /// The initialiser of a class ends.
        Initialised(object),
    }
    other_actions {
        /// Starts, or spawns, the thread `object`.
        Start { object: Name },
        /// Takes a carrier. Carriers count from 0, and spares follow the others.
        Mount { carrier: usize },
        /// The thread ends, and frees its carrier.
        End,
        /// It no longer comes first for a carrier. Only the model has this step.
        LoseFavour,

        /// Evaluates an expression. If it is a condition, the outcome says whether it held.
        Read { reads: Vec<Reading> },
        /// Stores the step's `value` in an int.
        Write { object: Name },
        /// `+=` or `-=`.
        Add { object: Name, amount: i64 },
        /// `compareAndSet`.
        CompareAndSet {
            object: Name,
            expected: i64,
            new: i64,
        },
        /// `assert`: `Succeeded` if it held.
        Assert { reads: Vec<Reading> },
        /// `maybe()`: `Succeeded` if it was true.
        Maybe,

        /// Calls `method` (`load`, `swap`, `compare_exchange`, …) on a Rust atomic. A weak exchange
    /// that fails for no reason is [`Refused`](crate::Outcome::Refused).
        Atomic {
            object: Name,
            method: String,
            ordering: MemoryOrder,
            read: Option<crate::Word>,
            wrote: Option<crate::Word>,
        },
        /// A memory fence.
        Fence { ordering: MemoryOrder },
        /// Reads or writes plain memory that is checked for races.
        Access { object: Name, write: bool },
        /// One turn of a spin loop.
        Spin,
        /// Calls `method` on a user-defined lock. The steps inside it follow.
        Call { object: Name, method: String },
        /// From here it holds a user-defined lock once more.
        Acquired { object: Name },
        /// From here it holds a user-defined lock once less.
        Released { object: Name },
        /// A remark by the code under test.
        Note { text: String },
        /// Fails before it can do anything; the finding's fault says how.
        Fail,
    }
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
