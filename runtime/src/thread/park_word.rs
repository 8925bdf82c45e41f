//! Settles the race between a thread that goes to sleep and those that wake it.
//!
//! The word holds the signals that have been raised, and those that the thread awaits. Whoever
//! first makes the two overlap has the duty to get the thread going again, so that is done once.
//!
//! | From                     | `raise` (any thread)        | `sleep` (once it has stopped) |
//! | ------------------------ | --------------------------- | ----------------------------- |
//! | awake                    | keeps the signal            | asleep; or, if an awaited signal is there, woken, and the caller goes on with it |
//! | asleep                   | if awaited: woken, and the caller has the duty | impossible: one sleeper |
//! | woken                    | keeps the signal            | impossible: `wake` comes first |
//!
//! Proved by `park::an_unpark_is_never_lost_or_doubled`.

use std::{
    ops::BitOr,
    sync::atomic::Ordering::{AcqRel, Acquire},
};

use crate::{Platform, platform::Atomic};

/// A set of reasons to wake. Each has its own bit, so no wait ends for another's reason.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Signals(u64);

impl Signals {
    pub const NONE: Self = Self(0);
    /// From `unpark`.
    pub const PERMIT: Self = Self(1);
    /// From the lock, monitor or socket that the thread is queued on: try again.
    pub const READY: Self = Self(2);
    /// Its deadline has passed.
    pub const ALARM: Self = Self(4);
    /// From `interrupt`. It stays until the thread takes note.
    pub const INTERRUPT: Self = Self(8);
    /// The runtime is shutting down. It stays for good.
    pub const STOP: Self = Self(16);
    /// Nobody raises it.
    pub const NEVER: Self = Self(32);

    #[inline]
    pub const fn has(self, any_of: Self) -> bool {
        self.0 & any_of.0 != 0
    }

    /// The signals among these that one wake-up consumes.
    #[inline]
    const fn transient(self) -> Self {
        Self(self.0 & (Self::PERMIT.0 | Self::READY.0 | Self::ALARM.0))
    }
}

impl BitOr for Signals {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// Where a thread sleeps, and so how to get it going again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ParkMode {
    /// Off any carrier: put it in the run queue.
    Unmounted,
    /// On an OS thread's parker: unpark that.
    OnOsThread,
}

#[must_use = "a thread that was signalled first has no waker, so the caller must go on with it"]
pub(crate) enum Slept {
    Asleep,
    SignalledFirst,
}

const AWAITED_SHIFT: u32 = 8;
const RAISED: u64 = (1 << AWAITED_SHIFT) - 1;
const ON_OS_THREAD: u64 = 1 << (2 * AWAITED_SHIFT);
/// Where a claim puts the awaited signals, out of the wakers' sight but not the dumps'.
const CLAIMED_SHIFT: u32 = 3 * AWAITED_SHIFT;

pub(crate) struct ParkWord<P: Platform>(P::Atomic);

#[inline]
fn awaited(word: u64) -> u64 {
    word >> AWAITED_SHIFT & RAISED
}

#[inline]
fn is_asleep(word: u64) -> bool {
    awaited(word) != 0 && word & awaited(word) == 0
}

impl<P: Platform> ParkWord<P> {
    pub fn new() -> Self {
        Self(Atomic::new(0))
    }

    /// Raises `signal`. If that wakes the thread, the caller must queue or unpark it.
    #[inline]
    #[must_use = "a thread that nobody gets going never runs again"]
    pub fn raise(&self, signal: Signals) -> Option<ParkMode> {
        // Acquire, paired with `sleep`: the waker passes on the suspended stack. Release, paired
        // with `wake` and `sleep`: the thread sees what came before its signal.
        let old = self.0.fetch_or(signal.0, AcqRel);
        let mode = match old & ON_OS_THREAD {
            0 => ParkMode::Unmounted,
            _ => ParkMode::OnOsThread,
        };
        (is_asleep(old) && awaited(old) & signal.0 != 0).then_some(mode)
    }

    /// Publishes that the thread awaits `signals`. Its stack must be suspended already, or stay put.
    #[inline]
    pub fn sleep(&self, signals: Signals, mode: ParkMode) -> Slept {
        let place = match mode {
            ParkMode::Unmounted => 0,
            ParkMode::OnOsThread => ON_OS_THREAD,
        };
        // Release, paired with `raise`: the next carrier sees the whole stack.
        let old = self.0.fetch_or(signals.0 << AWAITED_SHIFT | place, AcqRel);
        match old & signals.0 {
            0 => Slept::Asleep,
            _ => Slept::SignalledFirst,
        }
    }

    /// The thread runs again: returns which of the `awaited` came, and consumes the transient ones.
    #[inline]
    pub fn wake(&self, awaited: Signals) -> Signals {
        // Acquire, paired with `raise`.
        let old = self.0.fetch_and(RAISED & !awaited.transient().0, Acquire);
        Signals(old & awaited.0)
    }

    /// Lowers `signals`. Only the thread itself may.
    #[inline]
    pub fn take(&self, signals: Signals) {
        // Acquire, paired with `raise`.
        self.0.fetch_and(!signals.0, Acquire);
    }

    /// Whether one of `signals` is raised.
    #[inline]
    pub fn is_raised(&self, signals: Signals) -> bool {
        // Acquire, paired with `raise`.
        self.0.load(Acquire) & signals.0 != 0
    }

    /// Whether shutdown has begun, or soon after. A thread that misses it sees it when it sleeps.
    #[inline]
    pub fn seems_stopped(&self) -> bool {
        self.0.guess() & Signals::STOP.0 != 0
    }

    /// For dumps: whether the thread was asleep a moment ago.
    pub fn seems_asleep(&self) -> bool {
        let word = self.0.guess();
        is_asleep(word | word >> CLAIMED_SHIFT << AWAITED_SHIFT)
    }

    /// Takes a sleeping, unmounted thread away from its wakers, and returns what it awaits. The
    /// caller then has its stack, and must give it back with `sleep`.
    #[must_use = "a claimed thread has no waker"]
    pub fn claim(&self) -> Option<Signals> {
        let claimable = |word| is_asleep(word) && word & ON_OS_THREAD == 0;
        // Acquire, paired with `sleep`: the claimant sees the whole stack.
        let old = self.0.modify(Acquire, |word| match claimable(word) {
            true => word & RAISED | awaited(word) << CLAIMED_SHIFT,
            false => word,
        });
        claimable(old).then_some(Signals(awaited(old)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Os;

    #[test]
    fn a_claimed_thread_has_no_waker_and_seems_asleep_until_its_signal() {
        let word = ParkWord::<Os>::new();
        let _ = word.sleep(Signals::READY, ParkMode::Unmounted);
        assert_eq!(word.claim(), Some(Signals::READY));
        assert_eq!(
            (word.raise(Signals::PERMIT), word.seems_asleep()),
            (None, true)
        );
        assert_eq!(
            (word.raise(Signals::READY), word.seems_asleep()),
            (None, false)
        );
    }

    #[test]
    fn a_thread_that_its_claimant_has_given_back_still_seems_asleep() {
        let word = ParkWord::<Os>::new();
        let _ = word.sleep(Signals::READY, ParkMode::Unmounted);
        let _ = word.sleep(word.claim().unwrap(), ParkMode::Unmounted);
        assert!(word.seems_asleep());
    }
}
