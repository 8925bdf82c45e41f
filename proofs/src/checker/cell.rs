//! Plain memory under a checker. Two accesses that nothing orders are a data race.

use std::{
    cell::UnsafeCell,
    panic::{self, AssertUnwindSafe},
    sync::{
        self,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use pinproof_models::report::Fault;
use pinproof_runtime::platform::{self, Mutex};

use super::{
    execution::{Ending, Phase, with},
    state::Backend,
    step,
};

/// Stands for some plain memory, and hears of each access to it.
pub struct RaceDetector {
    /// In a mutex only to be `Sync`.
    loom: Option<sync::Mutex<loom::cell::UnsafeCell<()>>>,
    serial: u64,
}

impl RaceDetector {
    pub fn new() -> Self {
        let (backend, serial) = with(|it| (it.live_backend(), it.serial));
        let in_loom = || sync::Mutex::new(loom::cell::UnsafeCell::new(()));
        Self {
            loom: (backend == Some(Backend::Loom)).then(in_loom),
            serial,
        }
    }

    /// Whether an access now races with an earlier one. Only loom can tell.
    pub fn races(&self, write: bool) -> bool {
        let exploring = with(|it| {
            it.check_serial(self.serial);
            it.phase <= Phase::Exploring
        });
        let access = |cell: &mut loom::cell::UnsafeCell<()>| {
            let touch = || match write {
                true => cell.with_mut(|_| ()),
                false => cell.with(|_| ()),
            };
            panic::catch_unwind(AssertUnwindSafe(touch)).is_err()
        };
        exploring && self.loom.as_ref().is_some_and(|cell| cell.with(access))
    }
}

pub struct Cell<T> {
    value: UnsafeCell<T>,
    lent: AtomicBool,
    detector: RaceDetector,
}

// SAFETY: `with_mut` lends the value to one borrower at a time.
unsafe impl<T: Send> Sync for Cell<T> {}

struct Loan<'a>(&'a AtomicBool);

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        self.0.store(false, Relaxed);
    }
}

fn race() -> ! {
    let object = "a thread's stack, or another cell of the platform".to_owned();
    step::abort(Ending::Fault(Fault::DataRace { object }))
}

impl<T: Send> platform::Cell<T> for Cell<T> {
    fn new(value: T) -> Self {
        Self {
            value: UnsafeCell::new(value),
            lent: AtomicBool::new(false),
            detector: RaceDetector::new(),
        }
    }

    unsafe fn with_mut<R>(&self, access: impl FnOnce(&mut T) -> R) -> R {
        step::step_and_switch();
        if self.detector.races(true) || self.lent.swap(true, Relaxed) {
            race();
        }
        let loan = Loan(&self.lent);
        // SAFETY: `lent` was clear, and stays set until the loan is dropped.
        let result = access(unsafe { &mut *self.value.get() });
        // Or shuttle would miss a thread that is published before it has finished suspending.
        step::step_and_switch();
        drop(loan);
        if self.detector.races(true) {
            race();
        }
        result
    }
}
