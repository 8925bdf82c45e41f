//! A set of carriers and the threads that run on them, from creation to shutdown.
//!
//! Proved by `shutdown::every_thread_has_ended_when_the_drop_returns`.

use std::{io, panic::Location, sync::Arc};

use crate::{
    Config, Platform,
    continuation::stack::{Stack, overflow},
    dump::{Dump, PinnedEvent},
    os,
    scheduler::{Pool, Scheduler},
    thread::{Builder, JoinHandle, Running, Signals, Thread, WaitLimit, current},
};

/// Carriers, and the threads that they run.
///
/// Dropping it shuts it down. Each thread that has not ended unwinds from its next wait or yield,
/// so its destructors run, and its join gives [`JoinError::Stopped`](crate::JoinError::Stopped).
/// The drop returns when all have ended, so a thread that never waits or yields holds it up.
/// One that keeps catching the unwinding is left asleep for good, and counts as stopped.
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
        // A stack size that cannot work is reported here, and not at each thread's join.
        drop(Stack::take(config.stack_size)?);
        overflow::name_threads_with(os::name_mounted_thread);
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
    /// threads and unused stacks. The runtime does the same by itself, in time.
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
        let _ = thread.await_life(WaitLimit::NONE, Location::caller());
    }
    current::with(|me: &Running<P>| me.stoppable.set(stoppable));
    scheduler.stop_carriers();
}
