//! What each JDK does to the carrier of a thread that blocks.
//!
//! The runtime and the model both read these rules, and neither asks which JDK it is playing.

/// Whose identity a monitor records as its owner.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MonitorOwner {
    /// The OS thread underneath, as up to JDK 23.
    Carrier,
    /// The virtual thread itself, as since JEP 491.
    Thread,
}

/// What a blocked virtual thread does to its carrier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Blocking {
    /// The carrier is free for another thread.
    Unmount,
    /// The carrier is held, and nothing replaces it.
    Pin,
    /// The carrier is held, and the scheduler may add a spare one.
    Spare,
}

/// What kind of thread tells a blocked reader that its socket is ready.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SocketPoller {
    /// An OS thread, which can always run.
    Platform,
    /// A virtual thread, which needs a carrier like any other.
    Virtual,
}

/// Which of the threads blocked on a monitor may take it once it is free.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Successor {
    /// Any of them: each has an OS thread, so whichever is woken runs.
    AnyContender,
    /// The one that an exit woke, though it may lack a carrier; and pinned threads that are
    /// entering, which look again by themselves.
    Chosen,
}

/// The ways to block that some JDK tells apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    /// Entering a monitor that another thread owns.
    MonitorEnter,
    /// `Object.wait`, until the monitor is held again. Joining a platform thread is one.
    MonitorWait,
    /// Everything built on `LockSupport.park`: locks, queues, sleep, sockets and joining a
    /// virtual thread. A `yield` gives up the carrier exactly when this would.
    Park,
    /// A file operation, which blocks the OS thread.
    FileIo,
    /// I/O that the JDK makes up for: the standard streams, name look-ups, `force` and file locks.
    SystemIo,
    /// `Selector.select`.
    Select,
    /// Waiting for a class initialiser that another thread is running.
    ClassWait,
    /// The same wait, where the interpreter began it and not compiled code or reflection.
    InterpretedClassWait,
}

/// What is on the stack of a thread that blocks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Frames {
    /// It holds at least one monitor.
    pub monitor: bool,
    /// It runs above a native frame, or in a class initialiser.
    pub native: bool,
}

/// One field for each difference between the JDKs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Policy {
    /// Whose identity a monitor records.
    pub monitor_owner: MonitorOwner,
    /// Whether a thread keeps its carrier while it holds a monitor or waits for one.
    pub monitors_pin: bool,
    /// Whether an `Object.wait` that keeps its carrier asks for a spare.
    pub wait_gets_spare: bool,
    /// Whether file I/O, which always keeps its carrier, asks for a spare.
    pub file_io_gets_spare: bool,
    /// Whether `Selector.select` keeps its carrier and asks for a spare.
    pub select_gets_spare: bool,
    /// Whether a wait for a class unmounts where the interpreter began it.
    pub class_wait_may_unmount: bool,
    /// What kind of thread polls sockets, on Linux and by default.
    pub socket_poller: SocketPoller,
    /// Who may take a monitor that has become free.
    pub successor: Successor,
    /// Whether the scheduler can lose the wake-up of its last free carrier. The model covers
    /// this defect; the runtime does not copy it.
    pub loses_last_wake_up: bool,
}

impl Policy {
    /// JDK 21: the carrier owns a monitor, so its thread is pinned.
    pub const JDK21: Self = Self {
        monitor_owner: MonitorOwner::Carrier,
        monitors_pin: true,
        wait_gets_spare: true,
        file_io_gets_spare: true,
        select_gets_spare: true,
        class_wait_may_unmount: false,
        socket_poller: SocketPoller::Platform,
        successor: Successor::AnyContender,
        loses_last_wake_up: true,
    };

    /// JDK 22 pins as 21 does, and polls sockets from virtual threads.
    pub const JDK22: Self = Self {
        socket_poller: SocketPoller::Virtual,
        ..Self::JDK21
    };

    /// JDK 23 is as 22, and adds no spare for file I/O.
    pub const JDK23: Self = Self {
        file_io_gets_spare: false,
        ..Self::JDK22
    };

    /// JDK 24 and 25: the virtual thread owns a monitor, and unmounts with it.
    pub const JDK25: Self = Self {
        monitor_owner: MonitorOwner::Thread,
        monitors_pin: false,
        wait_gets_spare: false,
        file_io_gets_spare: false,
        select_gets_spare: false,
        class_wait_may_unmount: false,
        socket_poller: SocketPoller::Virtual,
        successor: Successor::Chosen,
        loses_last_wake_up: false,
    };

    /// The shortcut that no JDK could ship: unmount, but let the carrier stay the owner.
    pub const NAIVE: Self = Self {
        monitor_owner: MonitorOwner::Carrier,
        ..Self::JDK25
    };

    /// What a virtual thread with these `frames` does to its carrier when `operation` blocks.
    #[inline]
    pub const fn blocking(&self, operation: Operation, frames: Frames) -> Blocking {
        let (keeps_carrier, gets_spare) = match operation {
            Operation::MonitorEnter => (self.monitors_pin, false),
            Operation::MonitorWait => (self.monitors_pin, self.wait_gets_spare),
            Operation::FileIo => (true, self.file_io_gets_spare),
            Operation::SystemIo => (true, true),
            Operation::Select if self.select_gets_spare => (true, true),
            Operation::ClassWait => (true, false),
            Operation::InterpretedClassWait => (!self.class_wait_may_unmount, false),
            Operation::Park | Operation::Select => (self.monitors_pin && frames.monitor, false),
        };
        match (keeps_carrier || frames.native, gets_spare) {
            (false, _) => Blocking::Unmount,
            (true, false) => Blocking::Pin,
            (true, true) => Blocking::Spare,
        }
    }
}

/// How many carriers a scheduler may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PoolSize {
    parallelism: usize,
    max_pool: usize,
}

impl PoolSize {
    /// `carriers` is `jdk.virtualThreadScheduler.parallelism`, and `max_pool` is `maxPoolSize`:
    /// by default the larger of 256 and `carriers`. Neither goes below 1.
    pub fn new(carriers: usize, max_pool: Option<usize>) -> Self {
        let max_pool = max_pool.unwrap_or(carriers.max(256)).max(1);
        Self {
            parallelism: carriers.clamp(1, max_pool),
            max_pool,
        }
    }

    /// How many threads are mounted at once when none has asked for a spare.
    pub const fn parallelism(self) -> usize {
        self.parallelism
    }

    /// The most carriers there can be, spares included.
    pub const fn max_pool(self) -> usize {
        self.max_pool
    }

    /// Whether one more thread is sure of a carrier while `busy` are taken, `compensated` of
    /// them by threads in a [`Blocking::Spare`] block.
    #[inline]
    pub const fn has_room(self, busy: usize, compensated: usize) -> bool {
        busy < self.parallelism || (busy == compensated && busy < self.max_pool)
    }

    /// Whether a block that asks for a spare counts as compensated, given how many already do.
    /// With one carrier, the block that reaches `max_pool` is a plain pin to its end.
    #[inline]
    pub const fn grants_spare(self, compensated: usize) -> bool {
        self.parallelism > 1 || compensated + 1 < self.max_pool
    }
}
