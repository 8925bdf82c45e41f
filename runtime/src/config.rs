//! The settings of a runtime.

use std::{io, num::NonZero, sync::Arc, time::Duration};

use crate::{
    continuation::{DEFAULT_STACK_SIZE, Pages},
    extras::pins::{PinListener, PinnedEvent},
    policy::{Policy, PoolSize},
};

/// The settings of a [`Runtime`](crate::runtime::Runtime).
#[derive(Clone)]
#[must_use]
pub struct Config {
    pub(crate) policy: Policy,
    carriers: Option<usize>,
    max_pool: Option<usize>,
    pub(crate) stack_size: usize,
    pub(crate) eager_freeze: Option<Pages>,
    pub(crate) freeze_after: Option<Duration>,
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
            freeze_after: None,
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

    /// Freezes a thread once it has slept, unmounted, for between `period` and twice that, which is
    /// at least 1 ms. In a crowd of sleepers it is a tenth of that. [`Duration::MAX`] leaves
    /// freezing to [`Runtime::trim`](crate::runtime::Runtime::trim).
    ///
    /// Unless this is set, the period is 1 s while memory is short, and a thread otherwise keeps
    /// its pages for 30 s.
    pub fn freeze_after(mut self, period: Duration) -> Self {
        self.freeze_after = Some(period.max(Duration::from_millis(1)));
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
    /// If the listener blocks it pins, and that makes no event. If it panics, only the panic hook
    /// hears of it.
    pub fn on_pinned(mut self, listener: impl Fn(&PinnedEvent) + Send + Sync + 'static) -> Self {
        self.pin_listener = Some(Arc::new(listener));
        self
    }

    /// The shortest pin that is reported: 20 ms unless set.
    pub fn pin_threshold(mut self, threshold: Duration) -> Self {
        self.pin_threshold = threshold;
        self
    }

    pub(crate) fn pool_size(&self, most: usize) -> io::Result<PoolSize> {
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
