//! A set of carriers and the threads that run on them, from creation to shutdown.
//!
//! Proved by `shutdown::every_thread_has_ended_when_the_drop_returns`.

use std::{io, num::NonZero, panic::Location, sync::Arc, time::Duration};

use crate::{
    Platform, Policy,
    continuation::{DEFAULT_STACK_SIZE, Pages},
    dump::{Dump, PinListener, PinnedEvent},
    policy::PoolSize,
    scheduler::{Pool, Scheduler},
    stack::Stack,
    thread::{Builder, JoinHandle, Patience, Running, Signals, Thread, current},
};

/// The settings of a [`Runtime`].
#[derive(Clone)]
#[must_use]
pub struct Config {
    pub(crate) policy: Policy,
    carriers: Option<usize>,
    max_pool: Option<usize>,
    pub(crate) stack_size: usize,
    pub(crate) eager_freeze: Option<Pages>,
    pub(crate) freeze_after: Duration,
    pub(crate) freezes: bool,
    pub(crate) pin_threshold: Duration,
    pub(crate) pin_listener: Option<PinListener>,
}

impl Default for Config {
    fn default() -> Self {
        Self::new(Policy::JDK25)
    }
}

impl Config {
    /// The defaults of that JDK: a carrier for each core, and spares up to 256 carriers.
    pub fn new(policy: Policy) -> Self {
        Self {
            policy,
            carriers: None,
            max_pool: None,
            stack_size: DEFAULT_STACK_SIZE,
            eager_freeze: None,
            freeze_after: Duration::from_secs(1),
            freezes: true,
            pin_threshold: Duration::from_millis(20),
            pin_listener: None,
        }
    }

    /// How many virtual threads run at once.
    pub fn carriers(mut self, carriers: usize) -> Self {
        self.carriers = Some(carriers);
        self
    }

    /// The most carriers there can be, spares included. Only threads that wait while they unwind
    /// can call for more.
    pub fn max_pool(mut self, max_pool: usize) -> Self {
        self.max_pool = Some(max_pool);
        self
    }

    /// The address range of each stack, rounded up to a power of two from 64 KiB to 1 GiB.
    pub fn stack_size(mut self, bytes: usize) -> Self {
        self.stack_size = bytes;
        self
    }

    /// Freezes a thread every time it unmounts, as HotSpot does.
    pub fn eager_freeze(mut self, pages: Pages) -> Self {
        self.eager_freeze = Some(pages);
        self
    }

    /// Freezes a thread once it has slept, unmounted, for between `period` and twice that: 1 s
    /// unless set, and at least 1 ms. In a crowd of sleepers it is a tenth of that.
    /// [`Duration::MAX`] leaves freezing to [`Runtime::trim`].
    pub fn freeze_after(mut self, period: Duration) -> Self {
        self.freeze_after = period.max(Duration::from_millis(1));
        self
    }

    /// Leaves every stack where it is, whoever asks for a freeze. The second rule of
    /// [the contract](crate#the-contract) then does not apply.
    pub fn never_freeze(mut self) -> Self {
        self.freezes = false;
        self
    }

    /// Calls `listener`, on the thread itself, whenever a block that kept its carrier for the
    /// [threshold](Self::pin_threshold) or longer ends. As with JFR, a hang leaves no event.
    /// If the listener blocks it pins, and that makes no event. A panic of the listener goes no further than the panic hook.
    pub fn on_pinned(mut self, listener: impl Fn(&PinnedEvent) + Send + Sync + 'static) -> Self {
        self.pin_listener = Some(Arc::new(listener));
        self
    }

    /// The shortest pin that is reported: 20 ms unless set.
    pub fn pin_threshold(mut self, threshold: Duration) -> Self {
        self.pin_threshold = threshold;
        self
    }

    fn pool_size(&self, most: usize) -> io::Result<PoolSize> {
        let cores = || std::thread::available_parallelism().map_or(1, NonZero::get);
        let carriers = self.carriers.unwrap_or_else(cores);
        if !(1..=most).contains(&carriers) || self.max_pool == Some(0) {
            let reason = format!("a runtime needs from 1 to {most} carriers");
            return Err(io::Error::new(io::ErrorKind::InvalidInput, reason));
        }
        Ok(PoolSize::new(
            carriers,
            self.max_pool.map(|max| max.min(most)),
        ))
    }
}

/// Carriers, and the threads that they run.
///
/// Dropping it shuts it down. Each thread that has not ended unwinds from its next wait or yield,
/// so its destructors run, and its join gives [`JoinError::Stopped`](crate::JoinError::Stopped).
/// The drop returns when all have ended, so a thread that never waits or yields holds it up.
///
/// With `panic = "abort"` nothing can unwind, so the drop leaves such threads running.
pub struct Runtime<P: Platform> {
    scheduler: Arc<Scheduler<P>>,
}

impl<P: Platform> Runtime<P> {
    /// Starts the carriers.
    ///
    /// # Safety
    ///
    /// All the code that runs on its virtual threads keeps [the contract](crate#the-contract).
    pub unsafe fn new(config: Config) -> io::Result<Self> {
        let size = config.pool_size(Pool::<P>::MAX)?;
        // A size that cannot work is the caller's to hear of, rather than each thread's joiner's.
        drop(Stack::take(config.stack_size)?);
        P::start_clock()?;
        let runtime = Self {
            scheduler: Arc::new(Scheduler::new(config, size)),
        };
        (0..size.parallelism()).try_for_each(|index| runtime.scheduler.start_carrier(index))?;
        runtime.scheduler.start_housekeeper()?;
        Ok(runtime)
    }

    /// Describes a new thread.
    pub fn builder(&self) -> Builder<P> {
        Builder::new(self.scheduler.clone())
    }

    /// Starts a virtual thread.
    #[track_caller]
    pub fn spawn<T, F>(&self, body: F) -> JoinHandle<P, T>
    where
        T: Send + 'static,
        F: FnOnce() -> T + Send + 'static,
    {
        self.builder().spawn(body)
    }

    /// What every thread is doing. They are looked at one by one, and do not stop for it.
    pub fn dump(&self) -> Dump {
        Dump::of(&self.scheduler)
    }

    /// The latest 1,024 blocks that kept their carrier for the [threshold](Config::pin_threshold)
    /// or longer, oldest first. To miss none, use [`Config::on_pinned`].
    pub fn pinned_events(&self) -> Vec<PinnedEvent> {
        self.scheduler.pins.latest()
    }

    /// Freezes every thread that is asleep and unmounted, and gives back the memory of ended
    /// threads and unused stacks. The runtime does the same by itself, within seconds.
    pub fn trim(&self) {
        self.scheduler.trim();
    }
}

impl<P: Platform> Drop for Runtime<P> {
    fn drop(&mut self) {
        let scheduler = self.scheduler.clone();
        let is_own = |me: &Running<P>| {
            let mine = me.thread.0.scheduler.as_ref();
            mine.is_some_and(|mine| Arc::ptr_eq(mine, &scheduler))
        };
        if current::with(is_own) || current::with_carrier(&*scheduler, |carrier| carrier.is_some())
        {
            // It cannot wait for its own end, so another OS thread does.
            let _ = P::spawn("shutdown".into(), Box::new(move || shut_down(&scheduler)));
        } else {
            shut_down(&scheduler);
        }
    }
}

fn shut_down<P: Platform>(scheduler: &Arc<Scheduler<P>>) {
    let threads = scheduler.registry.close();
    if cfg!(panic = "abort") && threads.iter().any(Thread::is_alive) {
        // The registry keeps them: to drop one that nobody will wake would unwind its stack.
        return;
    }
    // All hear of it before any runs, or one that unwinds could let another carry on with its work.
    let wake_ups: Vec<_> = threads
        .iter()
        .map(|thread| thread.raise(Signals::STOP))
        .collect();
    drop(wake_ups);
    let stoppable = current::with(|me: &Running<P>| me.stoppable.replace(false));
    for thread in threads {
        let _ = thread.await_life(Patience::ENDLESS, Location::caller());
    }
    current::with(|me: &Running<P>| me.stoppable.set(stoppable));
    scheduler.dismiss_carriers();
}
