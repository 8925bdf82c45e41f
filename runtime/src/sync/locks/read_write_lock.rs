//! `ReentrantReadWriteLock`. The state is the number of read holds and of write holds.
//!
//! Writers barge, and a new reader queues if the head is a writer. In a fair lock both queue behind
//! anyone. A thread that holds the lock already never does.
//!
//! Proved by `read_write_lock::readers_share_and_a_writer_is_alone`.

use std::{
    collections::BTreeMap,
    panic::Location,
    sync::{self, Arc},
};

use super::{Claim, Fairness, QueuePolicy, Release, WaitQueue};
use crate::{
    Platform,
    event::{Kind, Label, Op, OpEvent, Site},
    platform::Mutex,
    sync::{Misuse, handle},
    thread::{Resource, Thread, ThreadId, WaitLimit, current},
};

/// A lock for many readers or one writer. A writer may also read; a reader that asks to write
/// waits for itself for ever, as in Java.
pub struct ReadWriteLock<P: Platform>(Arc<Inner<P>>);
handle!(ReadWriteLock, |it| it.queue.label());

struct Inner<P: Platform> {
    queue: WaitQueue<P>,
    is_fair: bool,
    /// Each holder's share of the state. A thread reads and writes only its own, so checkers need
    /// not see this lock.
    shares: sync::Mutex<BTreeMap<ThreadId, u64>>,
}

const READ: u64 = 1;
const WRITE: u64 = 1 << 31;

/// How many holds of the kind `unit` there are in `state`.
fn holds(state: u64, unit: u64) -> u64 {
    state / unit % WRITE
}

/// The claim to one more `UNIT` by a thread that has `share` already.
struct Hold<const UNIT: u64> {
    share: u64,
    is_fair: bool,
}

impl<const UNIT: u64> Claim for Hold<UNIT> {
    const SHARED: bool = UNIT == READ;

    fn take(&self, state: u64, defer: bool) -> Option<u64> {
        assert!(
            holds(state, UNIT) < WRITE - 1,
            "a lock can be held at most 2^31 - 1 times"
        );
        let allowed = match UNIT {
            READ => self.share != 0 || holds(state, WRITE) == 0 && !defer,
            _ => state == 0 && !(self.is_fair && defer) || holds(self.share, WRITE) > 0,
        };
        allowed.then_some(state + UNIT)
    }
}

impl<P: Platform> Default for ReadWriteLock<P> {
    fn default() -> Self {
        Self::new()
    }
}

impl<P: Platform> ReadWriteLock<P> {
    /// A free lock.
    pub fn new() -> Self {
        Self::with(None)
    }

    /// The same, with a name for traces and dumps.
    pub fn with(name: Option<&str>) -> Self {
        Self::with_fairness(name, Fairness::Barging)
    }

    /// The same, and fair if `fairness` says so.
    pub fn with_fairness(name: Option<&str>, fairness: Fairness) -> Self {
        let policy = match fairness {
            Fairness::Barging => QueuePolicy::PreferWriter,
            Fairness::Fair => QueuePolicy::Fair,
        };
        let label = Label::new::<P>(Kind::ReadWriteLock, name);
        Self(Arc::new(Inner {
            queue: WaitQueue::new(label, policy, 0),
            is_fair: fairness == Fairness::Fair,
            shares: sync::Mutex::default(),
        }))
    }

    /// Takes a read hold.
    #[track_caller]
    pub fn read_lock(&self) {
        self.lock::<READ>(Op::ReadLock, Location::caller());
    }

    /// Gives up a read hold.
    #[track_caller]
    pub fn read_unlock(&self) -> Result<(), Misuse> {
        self.unlock(READ, Op::ReadUnlock, Location::caller())
    }

    /// Takes a write hold.
    #[track_caller]
    pub fn write_lock(&self) {
        self.lock::<WRITE>(Op::WriteLock, Location::caller());
    }

    /// Gives up a write hold.
    #[track_caller]
    pub fn write_unlock(&self) -> Result<(), Misuse> {
        self.unlock(WRITE, Op::WriteUnlock, Location::caller())
    }

    fn share(&self, id: ThreadId) -> u64 {
        self.0
            .shares
            .with(|shares| shares.get(&id).copied().unwrap_or(0))
    }

    fn set_share(&self, id: ThreadId, share: u64) {
        self.0.shares.with(|shares| match share {
            0 => shares.remove(&id),
            _ => shares.insert(id, share),
        });
    }

    fn lock<const UNIT: u64>(&self, op: Op, site: Site) {
        let id = Thread::<P>::current_id();
        let (share, event) = (self.share(id), OpEvent::on(self.label(), op, site));
        let claim = Hold::<UNIT> {
            share,
            is_fair: self.0.is_fair,
        };
        let _ =
            current::with(|me| (self.0.queue).acquire(me, &claim, WaitLimit::NONE, event, &self.0));
        self.set_share(id, share + UNIT);
    }

    fn unlock(&self, unit: u64, op: Op, site: Site) -> Result<(), Misuse> {
        let id = Thread::<P>::current_id();
        let share = self.share(id);
        if holds(share, unit) == 0 {
            return Err(OpEvent::on(self.label(), op, site).not_owner::<P>());
        }
        self.set_share(id, share - unit);
        let give_back = |before: u64| {
            let state = before - unit;
            let wakes = state == 0 || unit == WRITE && holds(state, WRITE) == 0;
            Ok(Release { state, wakes })
        };
        (self.0.queue).release(give_back, |_| {
            OpEvent::on(self.label(), op, site).report::<P>()
        })
    }
}

impl<P: Platform> Resource for Inner<P> {
    fn label(&self) -> &Label {
        self.queue.label()
    }

    fn holders(&self) -> Vec<ThreadId> {
        self.shares.with(|shares| shares.keys().copied().collect())
    }
}
