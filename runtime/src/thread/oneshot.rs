//! Passes one value from a giver to a taker who may stop waiting for it.
//!
//! Whoever comes second has the value, so it is dropped at once by one of the two, and never by
//! whoever happens to free the memory.
//!
//! | From      | `give`                 | `take`                 |
//! | --------- | ---------------------- | ---------------------- |
//! | `EMPTY`   | `GIVEN`                | `FORGONE`, and nothing |
//! | `GIVEN`   | impossible: given once | the value, once        |
//! | `FORGONE` | the value comes back   | impossible: taken last |
//!
//! Proved by `join::a_result_goes_to_exactly_one_side`.

use std::sync::atomic::Ordering::{Acquire, Release};

use crate::{
    Platform,
    platform::{Atomic, Cell},
};

const EMPTY: u64 = 0;
const GIVEN: u64 = 1;
const FORGONE: u64 = 2;

/// Where a thread leaves its result. It is proved on its own, so the runtime uses it on
/// [`Os`](crate::Os) under every platform, which spares each other proof its two steps.
pub struct Oneshot<P: Platform, T: Send> {
    state: P::Atomic,
    value: P::Cell<Option<T>>,
}

impl<P: Platform, T: Send> Default for Oneshot<P, T> {
    #[inline]
    fn default() -> Self {
        Self {
            state: Atomic::new(EMPTY),
            value: Cell::new(None),
        }
    }
}

impl<P: Platform, T: Send> Oneshot<P, T> {
    /// Leaves `value` for the taker, or returns it if the taker has been and gone.
    ///
    /// # Safety
    ///
    /// It is called once.
    #[inline]
    pub unsafe fn give(&self, value: T) -> Option<T> {
        // SAFETY: the taker does not touch the value before it sees `GIVEN`.
        unsafe { self.value.with_mut(|slot| *slot = Some(value)) };
        // Release, paired with `take`: the taker sees the value.
        match self.state.swap(GIVEN, Release) {
            // SAFETY: the taker will not come again.
            FORGONE => unsafe { self.value.with_mut(Option::take) },
            _ => None,
        }
    }

    /// Returns the value if it is there, and else forgoes it.
    ///
    /// # Safety
    ///
    /// There is one taker, whose calls do not overlap, and who does not call after a `None`.
    #[inline]
    pub unsafe fn take(&self) -> Option<T> {
        // Acquire, both paired with `give`.
        let given = self.state.load(Acquire) == GIVEN || self.state.swap(FORGONE, Acquire) == GIVEN;
        // SAFETY: a giver that did not see `FORGONE` has finished with the value.
        given.then(|| unsafe { self.value.with_mut(Option::take) })?
    }
}
