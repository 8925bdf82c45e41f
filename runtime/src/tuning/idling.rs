//! What a carrier does between running out of work and going to sleep.
//!
//! A thread that has just been woken usually runs on its waker's carrier within nanoseconds, and to
//! move it costs hundreds. So an idle carrier looks at other rings only every few microseconds, and
//! takes threads that were there at the look before. While the others keep up with their own work
//! it naps between looks, still counted as awake, so that they need not wake it at every push.
//!
//! All of this only delays. The last look before it sleeps takes anything, and under a checker that
//! is the only look.

use std::mem;

use crate::Platform;

/// It looks outside at every spin, and at other rings once in so many.
const STEAL_PERIOD: u32 = 8;
/// From this spin on, it naps if the others are still taking threads.
const NAP_FROM: u32 = 4 * STEAL_PERIOD;

/// What a look will take from the other rings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Steal {
    Nothing,
    WhatHasWaited,
    Anything,
}

#[derive(Default)]
pub(super) struct Idling {
    spins: u32,
    traffic: u64,
}

impl Idling {
    pub fn steal_mode<P: Platform>(&self) -> Steal {
        match self.spins {
            spins if spins == P::IDLE_SPINS => Steal::Anything,
            spins if spins % STEAL_PERIOD == 0 => Steal::WhatHasWaited,
            _ => Steal::Nothing,
        }
    }

    /// Follows a look that found nothing. Returns false, at once, if that was the last.
    /// `traffic` changes whenever a carrier takes a thread.
    pub fn pause<P: Platform>(&mut self, traffic: impl FnOnce() -> u64) -> bool {
        let others_keep_up = match self.steal_mode::<P>() {
            Steal::Anything => return false,
            Steal::Nothing => false,
            Steal::WhatHasWaited => mem::replace(&mut self.traffic, traffic()) != self.traffic,
        };
        if others_keep_up && self.spins >= NAP_FROM {
            P::nap();
            self.spins = NAP_FROM - STEAL_PERIOD;
        } else {
            (0..16).for_each(|_| P::spin_loop());
            self.spins += 1;
        }
        true
    }
}
