//! Carriers, and the queue that they take threads from.

mod carrier;
mod housekeeper;
mod idling;
mod pool;
mod registry;
mod ring;
mod stealing;

use std::{
    io,
    sync::{self, Arc},
};

pub use carrier::Carrier;
pub(crate) use housekeeper::Heat;
use housekeeper::Housekeeper;
pub use pool::{Call, Pool};
pub(crate) use registry::Admission;
use registry::Registry;
pub use stealing::Stealing;

use crate::{
    Platform, Policy,
    continuation::Pages,
    dump::PinLog,
    event::PinReason,
    platform::{Mutex, Parker},
    policy::PoolSize,
    runtime::Config,
    thread::Runnable,
};

/// Holds runnable threads, and decides which carriers are awake.
///
/// Its duty: while a thread is queued and [`PoolSize::has_room`], some carrier is on its way to it.
pub trait RunQueue<P: Platform>: Send + Sync + Sized + 'static {
    /// An empty queue whose first `size.parallelism()` carriers count as awake.
    fn new(size: PoolSize) -> Self;
    /// Queues `thread`, from one of this queue's carriers or from outside.
    fn push(&self, thread: Runnable<P>, from: Option<&Carrier<P>>, crew: Crew<'_, P>);
    /// Queues `behind`, then waits for a thread to run. `None` tells the carrier to exit.
    fn next(&self, carrier: &Carrier<P>, behind: Option<Runnable<P>>) -> Option<Runnable<P>>;
    /// Applies `change` to the pool, then calls a carrier if work is waiting and there is room.
    fn adjust<R>(&self, crew: Crew<'_, P>, change: impl FnOnce(&mut Pool<P>) -> R) -> R;
}

/// What a run queue calls carriers through.
pub struct Crew<'a, P: Platform>(&'a Arc<Scheduler<P>>);

impl<P: Platform> Clone for Crew<'_, P> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<P: Platform> Copy for Crew<'_, P> {}

impl<P: Platform> Crew<'_, P> {
    /// Wakes or starts the carrier that the pool has called. Let go of the pool's lock first.
    pub fn call(self, call: Call<P>) {
        match call.0 {
            pool::Called::Sleeper(parker) => parker.unpark(),
            // If the system refuses a spare, the thread that wanted it is simply pinned.
            pool::Called::New(index) => drop(self.0.start_carrier(index)),
        }
    }
}

/// What the threads and carriers of one runtime share.
pub(crate) struct Scheduler<P: Platform> {
    pub policy: Policy,
    pub size: PoolSize,
    pub stack_size: usize,
    pub eager_freeze: Option<Pages>,
    pub freezes: bool,
    pub pins: PinLog,
    pub registry: Registry<P>,
    pub housekeeper: Housekeeper<P>,
    queue: P::RunQueue,
    /// Only ever pushed to and emptied, so checkers need not see this lock.
    os_threads: sync::Mutex<Vec<P::OsThread>>,
    /// Shutdown has joined those. It decides only who frees the last records, so the same holds.
    dismissed: sync::Mutex<bool>,
}

impl<P: Platform> Scheduler<P> {
    pub fn new(config: Config, size: PoolSize) -> Self {
        Self {
            policy: config.policy,
            size,
            stack_size: config.stack_size,
            eager_freeze: config.eager_freeze.filter(|_| config.freezes),
            freezes: config.freezes,
            pins: PinLog::new(config.pin_threshold, config.pin_listener),
            housekeeper: Housekeeper::new(config.freeze_after, config.freezes),
            registry: Registry::new(size.parallelism()),
            queue: RunQueue::new(size),
            os_threads: sync::Mutex::default(),
            dismissed: sync::Mutex::new(false),
        }
    }

    pub fn start_carrier(self: &Arc<Self>, index: usize) -> io::Result<()> {
        let scheduler = self.clone();
        let body = Box::new(move || Carrier::run(scheduler, index));
        match P::spawn(format!("carrier-{index}"), body) {
            Ok(thread) => self.os_threads.with(|threads| threads.push(thread)),
            Err(cause) => {
                self.queue.adjust(Crew(self), Pool::refused);
                return Err(cause);
            }
        }
        Ok(())
    }

    #[inline]
    pub fn submit(self: &Arc<Self>, thread: Runnable<P>, from: Option<&Carrier<P>>) {
        self.queue.push(thread, from, Crew(self));
    }

    /// The calling carrier is about to block. Returns whether it counts as compensated.
    pub fn begin_spare(self: &Arc<Self>, reason: PinReason) -> bool {
        self.queue
            .adjust(Crew(self), |pool| pool.begin_spare(reason))
    }

    pub fn end_spare(self: &Arc<Self>, reason: PinReason) {
        self.queue.adjust(Crew(self), |pool| pool.end_spare(reason));
    }

    /// Sends the carriers home, once no thread is left, and waits for them.
    pub fn dismiss_carriers(self: &Arc<Self>) {
        for call in self.queue.adjust(Crew(self), Pool::close) {
            Crew(self).call(call);
        }
        while let Some(thread) = self.os_threads.with(Vec::pop) {
            P::join(thread);
        }
        self.housekeeper.dismiss();
        self.dismissed.with(|dismissed| *dismissed = true);
        // Each record keeps its scheduler, and so the registry, alive.
        self.registry.purge();
    }

    /// A carrier's last call. A spare that an outsider was still starting has not been joined, and
    /// may have finished with its last thread only after the purge above.
    fn carrier_exits(&self) {
        if self.dismissed.with(|dismissed| *dismissed) {
            self.registry.purge();
        }
    }
}
