//! The JDK's calls that block a thread, or wake one.

/// How long a call is willing to wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Waiting {
    /// Until it succeeds.
    Forever,
    /// Until a timeout.
    Timed,
    /// Not at all, as `tryLock()`.
    Never,
}

/// What a call does to its object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Call {
    /// Takes a lock or a permit.
    Acquire(Waiting),
    /// Gives one back.
    Release,
    /// Waits for a signal, a result or a thread's end.
    Await(Waiting),
    /// Ends such a wait.
    Signal,
    /// Adds to a queue.
    Put(Waiting),
    /// Takes from a queue.
    Take(Waiting),
    /// Waits for time to pass.
    Sleep,
}

impl Call {
    /// Whether it can block.
    pub fn may_wait(self) -> bool {
        match self {
            Self::Acquire(it) | Self::Await(it) | Self::Put(it) | Self::Take(it) => {
                it != Waiting::Never
            }
            Self::Release | Self::Signal => false,
            Self::Sleep => true,
        }
    }
}

/// JDK classes and interfaces that block in the same way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Family {
    /// `Lock`, the halves of a `ReadWriteLock`, and `StampedLock`.
    Lock,
    /// A lock's `Condition`.
    Condition,
    /// `Semaphore`.
    Semaphore,
    /// `CountDownLatch`.
    Latch,
    /// `CyclicBarrier`, `Phaser` and `Exchanger`, whose waiters wake each other.
    Barrier,
    /// The blocking queues and deques.
    Queue,
    /// `Future` and its implementations.
    Future,
    /// `Thread`, and `TimeUnit`, which sleeps and joins for it.
    Thread,
    /// Whatever runs tasks and can wait for them.
    Executor,
    /// `LockSupport`.
    Parker,
    /// The base classes of locks that libraries write.
    Synchronizer,
    /// Any object's monitor.
    Object,
}

impl Family {
    /// The family of a class that is named as in `java/util/concurrent/Semaphore`.
    pub fn of(class: &str) -> Option<Self> {
        match class {
            "java/lang/Object" => return Some(Self::Object),
            "java/lang/Thread" | "java/lang/VirtualThread" => return Some(Self::Thread),
            _ => {}
        }
        Some(match class.strip_prefix("java/util/concurrent/")? {
            "locks/Lock"
            | "locks/ReentrantLock"
            | "locks/ReentrantReadWriteLock$ReadLock"
            | "locks/ReentrantReadWriteLock$WriteLock"
            | "locks/StampedLock" => Self::Lock,
            "locks/Condition"
            | "locks/AbstractQueuedSynchronizer$ConditionObject"
            | "locks/AbstractQueuedLongSynchronizer$ConditionObject" => Self::Condition,
            "Semaphore" => Self::Semaphore,
            "CountDownLatch" => Self::Latch,
            "CyclicBarrier" | "Phaser" | "Exchanger" => Self::Barrier,
            "BlockingQueue"
            | "BlockingDeque"
            | "TransferQueue"
            | "ArrayBlockingQueue"
            | "LinkedBlockingQueue"
            | "LinkedBlockingDeque"
            | "LinkedTransferQueue"
            | "PriorityBlockingQueue"
            | "SynchronousQueue"
            | "DelayQueue" => Self::Queue,
            "Future" | "RunnableFuture" | "ScheduledFuture" | "FutureTask"
            | "CompletableFuture" | "ForkJoinTask" => Self::Future,
            "TimeUnit" => Self::Thread,
            "Executor"
            | "ExecutorService"
            | "ScheduledExecutorService"
            | "AbstractExecutorService"
            | "ThreadPoolExecutor"
            | "ScheduledThreadPoolExecutor"
            | "ForkJoinPool"
            | "CompletionService"
            | "ExecutorCompletionService"
            | "StructuredTaskScope"
            | "StructuredTaskScope$ShutdownOnFailure"
            | "StructuredTaskScope$ShutdownOnSuccess" => Self::Executor,
            "locks/LockSupport" => Self::Parker,
            "locks/AbstractQueuedSynchronizer" | "locks/AbstractQueuedLongSynchronizer" => {
                Self::Synchronizer
            }
            _ => return None,
        })
    }

    /// What this family's method with that name and descriptor does, if it blocks or wakes.
    pub fn call(self, name: &str, descriptor: &str) -> Option<Call> {
        use Waiting::{Forever, Never, Timed};
        let (parameters, _) = descriptor.split_once(')')?;
        let timed = parameters.ends_with("/TimeUnit;") || parameters.ends_with("/Duration;");
        let timed_or = |otherwise| if timed { Timed } else { otherwise };
        let bare = parameters == "(";
        Some(match (self, name) {
            (
                Self::Lock,
                "lock"
                | "lockInterruptibly"
                | "readLock"
                | "writeLock"
                | "readLockInterruptibly"
                | "writeLockInterruptibly",
            )
            | (Self::Semaphore, "acquire" | "acquireUninterruptibly") => Call::Acquire(Forever),
            (Self::Lock, "tryLock" | "tryReadLock" | "tryWriteLock")
            | (Self::Semaphore, "tryAcquire") => Call::Acquire(timed_or(Never)),
            (Self::Lock, "unlock" | "unlockRead" | "unlockWrite")
            | (Self::Semaphore, "release") => Call::Release,

            (Self::Condition | Self::Latch | Self::Barrier, "await" | "awaitUninterruptibly")
            | (
                Self::Barrier,
                "arriveAndAwaitAdvance" | "awaitAdvance" | "awaitAdvanceInterruptibly" | "exchange",
            )
            | (Self::Future, "get" | "join")
            | (Self::Executor, "invokeAll" | "invokeAny" | "invoke" | "close" | "take" | "join")
            | (
                Self::Synchronizer,
                "acquire" | "acquireInterruptibly" | "acquireShared" | "acquireSharedInterruptibly",
            )
            | (Self::Parker, "park") => Call::Await(timed_or(Forever)),
            (Self::Thread, "join") | (Self::Object, "wait") if bare => Call::Await(Forever),
            (Self::Object, "wait") if matches!(parameters, "(J" | "(JI") => Call::Await(Timed),
            (Self::Condition, "awaitNanos" | "awaitUntil")
            | (Self::Thread, "join" | "timedJoin")
            | (Self::Synchronizer, "tryAcquireNanos" | "tryAcquireSharedNanos")
            | (Self::Executor, "awaitTermination" | "joinUntil") => Call::Await(Timed),
            (Self::Executor, "poll") if timed => Call::Await(Timed),
            (Self::Object, "notify" | "notifyAll") if bare => Call::Signal,
            (Self::Condition, "signal" | "signalAll")
            | (Self::Latch, "countDown")
            | (Self::Barrier, "arrive" | "arriveAndDeregister")
            | (Self::Future, "complete" | "completeExceptionally")
            | (Self::Synchronizer, "release" | "releaseShared")
            | (Self::Parker, "unpark") => Call::Signal,

            (Self::Queue, "put" | "putFirst" | "putLast" | "transfer") => Call::Put(Forever),
            (
                Self::Queue,
                "offer" | "offerFirst" | "offerLast" | "tryTransfer" | "add" | "addAll"
                | "addFirst" | "addLast" | "push",
            ) => Call::Put(timed_or(Never)),
            (Self::Queue, "take" | "takeFirst" | "takeLast") => Call::Take(Forever),
            (
                Self::Queue,
                "poll" | "pollFirst" | "pollLast" | "drainTo" | "remove" | "removeFirst"
                | "removeLast" | "pop" | "clear",
            ) => Call::Take(timed_or(Never)),

            (Self::Thread, "sleep") | (Self::Parker, "parkNanos" | "parkUntil") => Call::Sleep,
            _ => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::{Call::*, Waiting::*, *};

    #[test]
    fn overloads_differ_in_how_long_they_wait() {
        let unit = "JLjava/util/concurrent/TimeUnit;";
        for (class, name, parameters, expected) in [
            (
                "util/concurrent/locks/Lock",
                "lock",
                "",
                Some(Acquire(Forever)),
            ),
            (
                "util/concurrent/locks/Lock",
                "tryLock",
                "",
                Some(Acquire(Never)),
            ),
            (
                "util/concurrent/locks/Lock",
                "tryLock",
                unit,
                Some(Acquire(Timed)),
            ),
            (
                "util/concurrent/BlockingQueue",
                "poll",
                unit,
                Some(Take(Timed)),
            ),
            ("util/concurrent/Future", "isDone", "", None),
            ("lang/Thread", "join", "", Some(Await(Forever))),
            ("lang/Thread", "join", "J", Some(Await(Timed))),
            ("lang/Object", "wait", "Ljava/lang/String;", None),
        ] {
            let family = Family::of(&format!("java/{class}")).unwrap();
            assert_eq!(
                family.call(name, &format!("({parameters})V")),
                expected,
                "{class}.{name}"
            );
        }
    }
}
