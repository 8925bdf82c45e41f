//! What threads do, as the hook reports it.

macro_rules! numbered {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident,)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name {
            $($(#[$variant_doc])* $variant,)+
        }

        impl $name {
            /// The one that `as u32` turns into `number`.
            pub fn numbered(number: u32) -> Option<Self> {
                [$(Self::$variant),+].get(number as usize).copied()
            }
        }
    };
}

numbered! {
    /// An operation. Kept records hold these numbers, so a new one goes at the end.
    Op {
        /// Ends the innermost [region](Self::is_region).
        Leave,
        /// Unparks a thread. Its object is the shape of that thread's `Park`.
        Wake,
        /// Makes a semaphore. The place's label is its permits.
        Permits,
        /// Enters a monitor.
        Monitor,
        /// Runs a class's initialiser.
        Initialiser,
        /// Runs `loadClass`. The place's label is [`Place::CALLED_FROM_JAVA`], or the JVM called.
        Loader,
        /// Is in `Object.wait`.
        Wait,
        /// Is in `Condition.await`.
        Await,
        /// Is in `CountDownLatch.await`, which need not park.
        Latch,
        /// Is in `LockSupport.park`.
        Park,
        /// Is in `Thread.sleep`.
        Sleep,
        /// Asks for a `ReentrantLock`, and then has it.
        Lock,
        /// The same for a read lock.
        Read,
        /// The same for a write lock.
        Write,
        /// The same for a permit.
        Permit,
        /// Gives back a `Lock`.
        Unlock,
        /// Gives back a `Read`.
        UnlockRead,
        /// Gives back a `Write`.
        UnlockWrite,
        /// Gives back a `Permit`. It is a node only if the thread had taken none.
        Release,
        /// Notifies, signals, counts down, writes to a socket, or sets a `Stage` off.
        Signal,
        /// Reads a socket, or connects or accepts.
        Socket,
        /// Finds a monitor taken. This alone shows a wait at a `synchronized` method, whose first
        /// instruction runs only once it has the monitor. The thread's next event ends it.
        Blocked,
        /// Is a virtual thread. The node stands for all that started in the same phase.
        Lives,
        /// Runs an asynchronous stage of a `CompletableFuture`, which another thread has set off.
        Stage,
        /// Is a worker of a `ThreadPoolExecutor`. Its object is the pool's queue.
        Worker,
        /// Gives a task to such a pool. It is a node only if the thread is one of its workers.
        Submit,
    }
}

impl Op {
    /// Whether it lasts until a `Leave`.
    pub fn is_region(self) -> bool {
        (Self::Monitor..=Self::Sleep).contains(&self) || self == Self::Worker
    }

    /// Whether it lasts until it is given back, in any order.
    pub fn is_lock(self) -> bool {
        (Self::Lock..=Self::Permit).contains(&self)
    }

    /// What it gives back.
    pub const fn undoes(self) -> Option<Self> {
        match self {
            Self::Unlock => Some(Self::Lock),
            Self::UnlockRead => Some(Self::Read),
            Self::UnlockWrite => Some(Self::Write),
            Self::Release => Some(Self::Permit),
            _ => None,
        }
    }
}

numbered! {
    /// When a wait gives up.
    Timeout {
        /// Never, or after an hour or more.
        None,
        /// After a second or more.
        Long,
        /// Within a second.
        Short,
        /// At once.
        Zero,
    }
}

numbered! {
    /// The first nodes of the tree: the contexts of threads that hold nothing.
    Root {
        /// Of the JDK's own threads, and of any once the tree is full. Nothing is recorded under it.
        Ignored,
        /// Of virtual threads.
        Virtual,
        /// Of platform threads.
        Platform,
    }
}

/// The number of the first node that is no [`Root`].
pub const ROOTS: u32 = 3;

numbered! {
    /// How a thread came to be at a node.
    Role {
        /// It did the operation there.
        Done,
        /// It had the object already, or is nested too deeply to tell. It cannot have waited.
        Again,
        /// It took the object under something that it has since given back.
        Kept,
    }
}

numbered! {
    /// Something that puts what one thread has done before what another will do.
    Order {
        /// The thread has waited for a thread or a task to end.
        Joined,
        /// It counts a latch down, or trips a barrier.
        Opens,
        /// It has passed one.
        Passed,
        /// It gives a task to a pool.
        Submits,
        /// It is a worker of a pool, and has taken a task.
        Works,
    }
}

/// An operation at one place in the code, as one constant in a rewritten class.
///
/// ```text
///  31            8    7      6     5 4   0
/// |     label     | caller | timeout |  op |
/// ```
///
/// The label tells places apart, and is mostly a hash of the class, method and offset. If `caller`
/// is set, the label of the thread's last `at` is mixed into it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place(pub u32);

impl Place {
    /// The label of a call of `loadClass` in bytecode.
    pub const CALLED_FROM_JAVA: u32 = 1;

    /// The label of a put or a take in a `LinkedBlockingQueue` that has a capacity.
    pub const BOUNDED: u32 = 1;
    /// The bit of a call's label that says that a loop tries it again whenever it times out.
    pub const RETRIED: u32 = 1 << 23;

    /// With no label and no timeout.
    pub const fn new(op: Op) -> Self {
        Self(op as u32)
    }

    /// With the low 24 bits of `label` mixed into its own.
    pub const fn labelled(self, label: u32) -> Self {
        Self(self.0 ^ label << 8)
    }

    /// With this timeout.
    pub const fn within(self, timeout: Timeout) -> Self {
        Self(self.0 | (timeout as u32) << 5)
    }

    /// Told apart by its caller.
    pub const fn using_caller(self) -> Self {
        Self(self.0 | 1 << 7)
    }

    /// The place that it is when the thread's last `at` was given `caller`.
    pub const fn called_from(self, caller: u32) -> Self {
        match self.0 & 1 << 7 {
            0 => self,
            _ => Self(self.0 ^ caller),
        }
    }

    /// Its operation, unless it is damaged.
    pub fn op(self) -> Option<Op> {
        Op::numbered(self.0 & 31)
    }

    /// Its timeout.
    pub fn timeout(self) -> Timeout {
        Timeout::numbered(self.0 >> 5 & 3).expect("two bits, four timeouts")
    }

    /// Its label.
    pub const fn label(self) -> u32 {
        self.0 >> 8
    }
}
