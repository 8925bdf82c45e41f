//! `ArrayBlockingQueue`: one barging lock and two conditions. Each item that goes in or comes out
//! signals one waiter, which tests again.
//!
//! Proved by `blocking_queue::items_arrive_once_and_in_order`.

use std::{collections::VecDeque, fmt, num::NonZero, panic::Location, sync::Arc, time::Duration};

use super::Fairness;
use crate::{
    Interrupted, Platform,
    event::{Event, Kind, Label, Op, OpEvent, Outcome, Site},
    finally::Finally,
    os::OsCell,
    platform::Cell,
    sync::{Condition, ReentrantLock, handle},
    thread::{Running, WaitLimit, current},
};

/// A first-in, first-out queue with room for a fixed number of items.
pub struct BlockingQueue<P: Platform, T>(Arc<Inner<P, T>>);
handle!(BlockingQueue<T>, |it| &it.label);

struct Inner<P: Platform, T> {
    lock: ReentrantLock<P>,
    not_empty: Condition<P>,
    not_full: Condition<P>,
    /// Touched only with `lock` held.
    items: OsCell<VecDeque<T>>,
    capacity: usize,
    label: Label,
}

/// An item that did not go in, and why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rejected<T> {
    /// There was no room in time.
    Full(T),
    /// The thread was interrupted, and its interrupt flag is now clear.
    Interrupted(T),
}

impl<T> fmt::Display for Rejected<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Full(_) => f.write_str("the queue is full"),
            Self::Interrupted(_) => Interrupted.fmt(f),
        }
    }
}

impl<T: fmt::Debug> std::error::Error for Rejected<T> {}

impl<P: Platform, T: Send> BlockingQueue<P, T> {
    /// An empty queue.
    pub fn new(capacity: NonZero<usize>) -> Self {
        Self::with(None, capacity)
    }

    /// The same, with a name for traces and dumps.
    pub fn with(name: Option<&str>, capacity: NonZero<usize>) -> Self {
        let label = Label::new::<P>(Kind::Queue, name);
        let lock = ReentrantLock::with(Some(&format!("{label}.lock")), Fairness::Barging);
        Self(Arc::new(Inner {
            not_empty: lock.condition(Some(&format!("{label}.notEmpty"))),
            not_full: lock.condition(Some(&format!("{label}.notFull"))),
            lock,
            items: Cell::new(VecDeque::new()),
            capacity: capacity.get(),
            label,
        }))
    }

    /// Adds `item`, waiting for room.
    #[track_caller]
    pub fn put(&self, item: T) -> Result<(), Rejected<T>> {
        self.add(item, Some(WaitLimit::until::<P>(None)), Location::caller())
    }

    /// Adds `item` if there is room. It can still wait for the queue's lock.
    #[track_caller]
    pub fn offer(&self, item: T) -> Result<(), Rejected<T>> {
        self.add(item, None, Location::caller())
    }

    /// Adds `item`, waiting at most `timeout` for room.
    #[track_caller]
    pub fn offer_for(&self, item: T, timeout: Duration) -> Result<(), Rejected<T>> {
        self.add(
            item,
            Some(WaitLimit::until::<P>(Some(timeout))),
            Location::caller(),
        )
    }

    /// Removes the oldest item, waiting for one.
    #[track_caller]
    pub fn take(&self) -> Result<T, Interrupted> {
        let item = self.remove(Some(WaitLimit::until::<P>(None)), Location::caller())?;
        Ok(item.expect("a wait with no timeout ends with an item"))
    }

    /// Removes the oldest item if there is one. It can still wait for the queue's lock.
    #[track_caller]
    pub fn poll(&self) -> Option<T> {
        self.remove(None, Location::caller()).ok().flatten()
    }

    /// Removes the oldest item, waiting at most `timeout` for one.
    #[track_caller]
    pub fn poll_for(&self, timeout: Duration) -> Result<Option<T>, Interrupted> {
        self.remove(
            Some(WaitLimit::until::<P>(Some(timeout))),
            Location::caller(),
        )
    }

    fn add(&self, item: T, limit: Option<WaitLimit>, site: Site) -> Result<(), Rejected<T>> {
        let mut item = Some(item);
        let added = self.transfer(Op::Put, limit, site, |items| {
            let fits = item.take_if(|_| items.len() < self.0.capacity);
            fits.map(|item| items.push_back(item))
        });
        match (item, added) {
            (None, _) => Ok(()),
            (Some(item), Ok(_)) => Err(Rejected::Full(item)),
            (Some(item), Err(Interrupted)) => Err(Rejected::Interrupted(item)),
        }
    }

    fn remove(&self, limit: Option<WaitLimit>, site: Site) -> Result<Option<T>, Interrupted> {
        self.transfer(Op::Take, limit, site, VecDeque::pop_front)
    }

    /// Lock, test (and wait, in a loop, unless `limit` is `None`), signal, unlock.
    #[inline(always)]
    fn transfer<R>(
        &self,
        op: Op,
        mut limit: Option<WaitLimit>,
        site: Site,
        mut test: impl FnMut(&mut VecDeque<T>) -> Option<R>,
    ) -> Result<Option<R>, Interrupted> {
        let Inner { lock, items, .. } = &*self.0;
        let (awaited, signalled) = match op {
            Op::Put => (&self.0.not_full, &self.0.not_empty),
            _ => (&self.0.not_empty, &self.0.not_full),
        };
        let id = current::with(|me: &Running<P>| {
            limit
                .map_or(Ok(()), |_| me.check_interrupt())
                .map(|()| me.id())
        })?;
        if !lock.lock_alone(id, site) {
            let for_lock = limit.map_or(WaitLimit::NONE, |_| WaitLimit::until::<P>(None));
            lock.acquire(Op::Lock, for_lock, site)?;
        }
        let _unlock = Finally::new(|| lock.unlock_as(id, site).unwrap_or_default());
        loop {
            // SAFETY: we hold the lock, which a `wait` takes back before it returns, and `test`
            // makes no call that could let another thread run.
            let (result, count) =
                unsafe { items.with_mut(|items| (test(items), items.len() as i64)) };
            let event = OpEvent::on(self.label(), op, site).leaving(Some(count));
            if result.is_some() {
                event.went(Outcome::Succeeded).report::<P>();
                P::observe(Event::SchedulePoint);
                signalled.signal_as_owner(false, signalled.event(Op::Signal { all: false }, site));
                return Ok(result);
            }
            event.went(Outcome::Refused).report::<P>();
            let Some(remaining) = limit else {
                return Ok(None);
            };
            if !awaited
                .wait_at(remaining, site)
                .expect("the lock is held")?
            {
                limit = None;
            }
        }
    }
}
