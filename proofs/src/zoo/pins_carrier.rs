//! JDK 21's monitor, as you would write it. The owner is the carrier, which is sound because the
//! thread pins itself first. So it passes two theorems, and hangs in the third.

use std::sync::atomic::Ordering::Relaxed;

use super::HandOff;
use crate::kit::*;

/// A re-entrant monitor that pins.
pub struct PinsCarrier<P: Platform> {
    lock: HandOff<P>,
    /// The carrier that holds `lock`, or 0. Only that carrier can find its own id here.
    owner: P::Atomic,
    depth: P::Atomic,
}

impl<P: Platform> Lock<P> for PinsCarrier<P> {
    const CLAIMS: &[Property] = &[Property::Reentrant, Property::MonitorExcludes, Property::KnowsOwner];

    fn new() -> Self {
        Self { lock: HandOff::new(), owner: Atomic::new(0), depth: Atomic::new(0) }
    }

    fn lock(&self) {
        Thread::<P>::pin();
        let carrier = Thread::<P>::current_carrier_id();
        if self.owner.load(Relaxed) != carrier {
            self.lock.lock();
            self.owner.store(carrier, Relaxed);
        }
        self.depth.fetch_add(1, Relaxed);
    }

    fn unlock(&self) {
        assert_eq!(self.owner.load(Relaxed), Thread::<P>::current_carrier_id(), "not the owner");
        if self.depth.fetch_sub(1, Relaxed) == 1 {
            self.owner.store(0, Relaxed);
            self.lock.unlock();
        }
        Thread::<P>::unpin();
    }
}
