//! An OS thread that mounts one virtual thread after another.

use std::{cell::Cell, sync::Arc, time::Instant};

use super::{Crew, RunQueue, Scheduler};
use crate::{Platform, platform::Parker, thread::current::Host};

/// Proof that the caller is on the carrier with this index: it cannot leave that OS thread.
pub struct Carrier<P: Platform> {
    scheduler: Arc<Scheduler<P>>,
    index: usize,
    parker: Arc<P::Parker>,
    pub(super) turns: Cell<u32>,
    /// When, and at which turn, it last looked whether another carrier needs help.
    pub(super) helped: Cell<Option<(Instant, u32)>>,
    /// Which carrier it looks at first.
    pub(super) victim: Cell<usize>,
    /// How many threads have ended on it since it last told the housekeeper.
    pub(super) ends: Cell<usize>,
}

impl<P: Platform> Carrier<P> {
    pub(super) fn run(scheduler: Arc<Scheduler<P>>, index: usize) {
        let host = Host::of_carrier(Self {
            scheduler,
            index,
            parker: Arc::new(Parker::new()),
            turns: Cell::new(0),
            helped: Cell::new(None),
            victim: Cell::new(index),
            ends: Cell::new(0),
        });
        let carrier = host.carrier.as_ref().expect("it was just put there");
        let scheduler = &*carrier.scheduler;
        host.serve(|| {
            let mut behind = None;
            while let Some(thread) = scheduler.queue.next(carrier, behind) {
                behind = thread.run(&host, carrier);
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
    pub fn crew(&self) -> Crew<'_, P> {
        Crew(&self.scheduler)
    }

    #[inline]
    pub(crate) fn scheduler(&self) -> &Arc<Scheduler<P>> {
        &self.scheduler
    }
}
