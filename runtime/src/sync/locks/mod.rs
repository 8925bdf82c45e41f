//! `java.util.concurrent`. Each lock tells the one [`WaitQueue`] how its state is taken and given back.

pub(super) mod blocking_queue;
pub(super) mod condition;
pub(super) mod latch;
pub(super) mod lock;
pub(super) mod read_write_lock;
pub(super) mod semaphore;
mod wait_queue;

pub(crate) use wait_queue::WaitQueue;

/// Who takes a lock or a permit that has just become free.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Fairness {
    /// A newcomer may, ahead of those that wait.
    #[default]
    Barging,
    /// A newcomer queues if anyone waits. Only a try with no timeout barges.
    Fair,
}

/// One way to take a lock.
pub(crate) trait Claim {
    /// Whether others can succeed beside this one, so that it wakes the next waiter.
    const SHARED: bool;

    /// The state after taking, if it can be taken. `defer` says that somebody should go first.
    fn take(&self, state: u64, defer: bool) -> Option<u64>;

    /// What traces show of the state.
    fn shown(_state: u64) -> Option<i64> {
        None
    }
}

/// Whether a newcomer may take the lock ahead of the head of the queue.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum QueuePolicy {
    Barging,
    Fair,
    /// It may unless the head's claim is exclusive, so that readers cannot starve a writer.
    PreferWriter,
}

impl From<Fairness> for QueuePolicy {
    fn from(fairness: Fairness) -> Self {
        match fairness {
            Fairness::Barging => Self::Barging,
            Fairness::Fair => Self::Fair,
        }
    }
}

/// What giving something back does.
pub(crate) struct Release {
    pub state: u64,
    pub wakes: bool,
}
