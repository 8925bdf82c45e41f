//! The count of carriers: how many are awake, and whether one more may be.
//!
//! An awake carrier is mounted or looking for a thread. A pinned one counts as awake, which is why
//! pinning can hang. This is plain data; each run queue keeps it under a lock.
//!
//! Proved by `spares::a_wait_that_keeps_its_carrier_gets_a_spare`.

use std::sync::Arc;

use super::Carrier;
use crate::{Platform, event::PinReason, policy::PoolSize};

/// The carriers of one runtime.
pub struct Pool<P: Platform> {
    size: PoolSize,
    counts: Counts,
    sleepers: Vec<Arc<P::Parker>>,
    /// The system has refused a carrier, so no more are asked for.
    exhausted: bool,
    closed: bool,
}

/// The numbers that decide whether there is room, small enough for one atomic word.
#[derive(Clone, Copy)]
pub(crate) struct Counts {
    pub started: u16,
    pub awake: u16,
    pub compensated: u16,
    /// How many of the compensated are unwinding.
    pub unwinding: u16,
}

/// The most carriers that a runtime can have, as in Java.
const MOST: u16 = 32_767;

impl Counts {
    pub fn pack(self) -> u64 {
        u64::from(self.unwinding) << 48
            | u64::from(self.started) << 32
            | u64::from(self.compensated) << 16
            | u64::from(self.awake)
    }

    #[inline]
    pub fn unpack(word: u64) -> Self {
        Self {
            unwinding: (word >> 48) as u16,
            started: (word >> 32) as u16,
            compensated: (word >> 16) as u16,
            awake: word as u16,
        }
    }

    #[inline]
    pub fn has_room(self, size: PoolSize) -> bool {
        self.has_room_beside(self.awake, size)
    }

    /// Java would unmount a thread that waits while it unwinds, so `max_pool` must not make a hang
    /// of that: at shutdown, any number of destructors may wait for a holder that is still queued.
    #[inline]
    fn has_room_beside(self, busy: u16, size: PoolSize) -> bool {
        size.has_room(busy.into(), self.compensated.into())
            || self.unwinding > 0 && busy == self.compensated && busy < MOST
    }

    /// Whether an awake carrier between two threads is a spare that is no longer needed.
    #[inline]
    pub fn is_surplus(self, size: PoolSize) -> bool {
        !self.has_room_beside(self.awake.saturating_sub(1), size)
    }
}

/// A carrier that now counts as awake, and must be woken or started through [`Carriers::wake`].
///
/// [`Carriers::wake`]: super::Carriers::wake
#[must_use = "a carrier that is counted but not woken is lost"]
pub struct Activation<P: Platform>(pub(super) Activated<P>);

pub(super) enum Activated<P: Platform> {
    Sleeper(Arc<P::Parker>),
    New(usize),
}

impl<P: Platform> Pool<P> {
    /// The most carriers that a runtime can have, as in Java.
    pub const MAX: usize = MOST as usize;

    /// A pool whose first `size.parallelism()` carriers count as awake.
    pub fn new(size: PoolSize) -> Self {
        let carriers = size.parallelism() as u16;
        Self {
            size,
            counts: Counts {
                started: carriers,
                awake: carriers,
                compensated: 0,
                unwinding: 0,
            },
            sleepers: Vec::new(),
            exhausted: false,
            closed: false,
        }
    }

    pub(crate) fn counts(&self) -> Counts {
        self.counts
    }

    /// Counts one more carrier as awake, if there is room.
    pub fn activate(&mut self) -> Option<Activation<P>> {
        if self.closed || !self.counts.has_room(self.size) {
            return None;
        }
        let carrier = match self.sleepers.pop() {
            Some(parker) => Activated::Sleeper(parker),
            None if self.exhausted => return None,
            None => {
                self.counts.started += 1;
                Activated::New(usize::from(self.counts.started) - 1)
            }
        };
        self.counts.awake += 1;
        Some(Activation(carrier))
    }

    /// Whether an awake carrier between two threads must sleep rather than take another.
    pub fn is_surplus(&self) -> bool {
        self.counts.is_surplus(self.size)
    }

    /// Counts `carrier` as asleep. Returns true if it should park, and false if it should exit.
    #[must_use]
    pub fn deactivate(&mut self, carrier: &Carrier<P>) -> bool {
        self.counts.awake -= 1;
        if !self.closed {
            self.sleepers.push(carrier.parker().clone());
        }
        !self.closed
    }

    pub(super) fn refused(&mut self) {
        self.counts.awake -= 1;
        self.exhausted = true;
    }

    pub(super) fn begin_spare(&mut self, reason: PinReason) -> bool {
        let unwinding = reason == PinReason::Unwinding;
        let granted = unwinding || self.size.grants_spare(self.counts.compensated.into());
        self.counts.unwinding += u16::from(unwinding);
        self.counts.compensated += u16::from(granted);
        granted
    }

    pub(super) fn end_spare(&mut self, reason: PinReason) {
        self.counts.unwinding -= u16::from(reason == PinReason::Unwinding);
        self.counts.compensated -= 1;
    }

    pub(super) fn close(&mut self) -> Vec<Activation<P>> {
        self.closed = true;
        self.counts.awake += self.sleepers.len() as u16;
        let sleepers = self.sleepers.drain(..);
        sleepers
            .map(|parker| Activation(Activated::Sleeper(parker)))
            .collect()
    }
}
