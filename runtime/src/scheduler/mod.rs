//! Carriers, and the queue that they take threads from.

mod pool;
mod registry;

use std::{
    cell::Cell,
    io,
    sync::{self, Arc},
};

pub(crate) use pool::Counts;
pub use pool::{Activation, Pool};
pub(crate) use registry::Admission;
use registry::Registry;

use crate::{
    Config, Platform,
    event::PinReason,
    extras::pins::PinLog,
    platform::{Mutex, Parker},
    policy::PoolSize,
    thread::{Runnable, current::Host},
    tuning::{Housekeeper, SearchState},
};

/// An OS thread that mounts one virtual thread after another. A reference to it cannot leave that
/// OS thread.
pub struct Carrier<P: Platform> {
    scheduler: Arc<Scheduler<P>>,
    index: usize,
    parker: Arc<P::Parker>,
    pub(crate) search: SearchState,
    /// How many threads have ended on it since it last told the housekeeper, and how many of those
    /// were on the housekeeper's list.
    pub(crate) ends: Cell<(usize, usize)>,
}

impl<P: Platform> Carrier<P> {
    /// The whole life of a carrier: take a thread, mount it, and take the next.
    fn run(scheduler: Arc<Scheduler<P>>, index: usize) {
        let host = Host::of_carrier(Self {
            scheduler,
            index,
            parker: Arc::new(Parker::new()),
            search: SearchState::new(index),
            ends: Cell::default(),
        });
        let carrier = host.carrier.as_ref().expect("it was just put there");
        let scheduler = &*carrier.scheduler;
        host.serve(|| {
            let mut yielded = None;
            while let Some(thread) = scheduler.queue.next(carrier, yielded) {
                yielded = thread.run(&host, carrier);
            }
        });
        scheduler.carrier_exits();
    }

    /// Counted from 0; spares follow the others.
    #[inline]
    pub fn index(&self) -> usize {
        self.index
    }

    /// What it sleeps on.
    pub fn parker(&self) -> &Arc<P::Parker> {
        &self.parker
    }

    /// The other carriers of its runtime.
    #[inline]
    pub fn carriers(&self) -> Carriers<'_, P> {
        Carriers(&self.scheduler)
    }

    #[inline]
    pub(crate) fn scheduler(&self) -> &Arc<Scheduler<P>> {
        &self.scheduler
    }
}

/// Holds runnable threads, and decides which carriers are awake.
///
/// Its duty: while a thread is queued and [`PoolSize::has_room`], some carrier is on its way to it.
pub trait RunQueue<P: Platform>: Send + Sync + Sized + 'static {
    /// An empty queue whose first `size.parallelism()` carriers count as awake.
    fn new(size: PoolSize) -> Self;
    /// Queues `thread`, from one of this queue's carriers or from outside.
    fn push(&self, thread: Runnable<P>, from: Option<&Carrier<P>>, carriers: Carriers<'_, P>);
    /// Queues `yielded`, then waits for a thread to run. `None` tells the carrier to exit.
    fn next(&self, carrier: &Carrier<P>, yielded: Option<Runnable<P>>) -> Option<Runnable<P>>;
    /// Applies `change` to the pool, then activates a carrier if work is waiting and there is room.
    fn adjust<R>(&self, carriers: Carriers<'_, P>, change: impl FnOnce(&mut Pool<P>) -> R) -> R;
}

/// A run queue's handle to the carriers of its runtime.
pub struct Carriers<'a, P: Platform>(&'a Arc<Scheduler<P>>);

impl<P: Platform> Clone for Carriers<'_, P> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<P: Platform> Copy for Carriers<'_, P> {}

impl<P: Platform> Carriers<'_, P> {
    /// Wakes or starts the carrier that the pool has activated. Let go of the pool's lock first.
    pub fn wake(self, activation: Activation<P>) {
        match activation.0 {
            pool::Activated::Sleeper(parker) => parker.unpark(),
            // If the system refuses a spare, the thread that wanted it is simply pinned.
            pool::Activated::New(index) => drop(self.0.start_carrier(index)),
        }
    }
}

/// What the threads and carriers of one runtime share.
pub(crate) struct Scheduler<P: Platform> {
    pub config: Config,
    pub size: PoolSize,
    pub pins: PinLog,
    pub registry: Registry<P>,
    pub housekeeper: Housekeeper<P>,
    queue: P::RunQueue,
    /// Only ever pushed to and emptied, so checkers need not see this lock.
    os_threads: sync::Mutex<Vec<P::OsThread>>,
    /// Whether shutdown has joined those. It decides only who frees the last records.
    stopped: sync::Mutex<bool>,
}

impl<P: Platform> Scheduler<P> {
    pub fn new(mut config: Config, size: PoolSize) -> Self {
        config.eager_freeze.take_if(|_| !config.freezes);
        Self {
            size,
            pins: PinLog::default(),
            housekeeper: Housekeeper::new(config.freeze_after, config.freezes),
            registry: Registry::new(size.parallelism()),
            queue: RunQueue::new(size),
            os_threads: sync::Mutex::default(),
            stopped: sync::Mutex::new(false),
            config,
        }
    }

    pub fn start_carrier(self: &Arc<Self>, index: usize) -> io::Result<()> {
        let scheduler = self.clone();
        let body = Box::new(move || Carrier::run(scheduler, index));
        match P::spawn(format!("carrier-{index}"), body) {
            Ok(thread) => self.os_threads.with(|threads| threads.push(thread)),
            Err(cause) => {
                self.queue.adjust(Carriers(self), Pool::refused);
                return Err(cause);
            }
        }
        Ok(())
    }

    #[inline]
    pub fn submit(self: &Arc<Self>, thread: Runnable<P>, from: Option<&Carrier<P>>) {
        self.queue.push(thread, from, Carriers(self));
    }

    /// The calling carrier is about to block. Returns whether it counts as compensated.
    pub fn begin_spare(self: &Arc<Self>, reason: PinReason) -> bool {
        self.queue
            .adjust(Carriers(self), |pool| pool.begin_spare(reason))
    }

    pub fn end_spare(self: &Arc<Self>, reason: PinReason) {
        self.queue
            .adjust(Carriers(self), |pool| pool.end_spare(reason));
    }

    /// Stops the carriers, once no thread is left, and waits for them.
    pub fn stop_carriers(self: &Arc<Self>) {
        for activation in self.queue.adjust(Carriers(self), Pool::close) {
            Carriers(self).wake(activation);
        }
        while let Some(thread) = self.os_threads.with(Vec::pop) {
            P::join(thread);
        }
        self.housekeeper.stop();
        self.stopped.with(|stopped| *stopped = true);
        // Each record keeps its scheduler, and so the registry, alive.
        self.registry.purge();
    }

    /// A carrier's last call. A spare that an outsider was still starting has not been joined, and
    /// may have finished with its last thread only after the purge above.
    fn carrier_exits(&self) {
        if self.stopped.with(|stopped| *stopped) {
            self.registry.purge();
        }
    }
}
