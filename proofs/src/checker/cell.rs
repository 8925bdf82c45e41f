//! Plain memory under a checker. Two accesses that nothing orders are a data race.

use std::{
    cell::UnsafeCell,
    panic::Location,
    ptr,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use pinproof_core::{Action, Fault};
use pinproof_runtime::{event::Site, platform};

use super::{
    execution::{Phase, with},
    memory::PlainId,
    state::is_users,
    step,
};

/// Stands for some plain memory, and hears of each access to it.
pub struct RaceDetector {
    id: PlainId,
    serial: u64,
}

impl RaceDetector {
    #[track_caller]
    pub fn new() -> Self {
        let site = Location::caller();
        with(|it| Self {
            id: it.memory.new_plain(it.current.0, it.origin(Some(site))),
            serial: it.serial,
        })
    }

    /// Fails the execution if an access to `object` now races with an earlier one.
    pub fn check(&self, write: bool, site: Site, object: impl FnOnce() -> String) {
        let race = with(|it| {
            it.check_serial(self.serial);
            let origin = (it.phase <= Phase::Exploring).then(|| it.origin(Some(site)))?;
            Some((
                it.memory
                    .access_plain(it.current.0, self.id, write, origin)?,
                origin,
            ))
        });
        if let Some((earlier, origin)) = race {
            let object = object();
            if with(|it| it.log.last_place(it.current)) != Some(site.into()) {
                let object = object.clone();
                step::tell(Some(site), || {
                    Action::Access {
                        object: object.into(),
                        write,
                    }
                    .into()
                });
            }
            step::fail(with(|it| it.log.race(object, earlier, origin, write)));
        }
    }
}

pub struct Cell<T> {
    value: UnsafeCell<T>,
    lent: AtomicBool,
    detector: RaceDetector,
    /// Its number, if a user made it.
    shown: Option<u64>,
}

// SAFETY: `with_mut` lends the value to one borrower at a time.
unsafe impl<T: Send> Sync for Cell<T> {}

struct Loan<'a>(&'a AtomicBool);

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        self.0.store(false, Relaxed);
    }
}

impl<T> Cell<T> {
    fn name(&self) -> String {
        with(|it| {
            it.log.name_or(
                self.shown,
                "a thread's stack, or another cell of the platform",
            )
        })
    }

    fn borrow(&self, site: Site) -> Loan<'_> {
        step::step_and_switch();
        let address = ptr::from_ref(self).addr();
        let fault = with(|it| {
            let number = self.shown.filter(|_| it.phase == Phase::Exploring)?;
            it.log.object(number).used(address, site);
            it.log.borrowed(it.current, site, number);
            it.use_field(address, site)
        });
        if let Some(fault) = fault {
            step::fail(fault);
        }
        self.detector.check(true, site, || self.name());
        if self.lent.swap(true, Relaxed) {
            step::fail(Fault::DataRace {
                object: self.name(),
                accesses: Vec::new(),
            });
        }
        Loan(&self.lent)
    }
}

impl<T: Send> platform::Cell<T> for Cell<T> {
    #[track_caller]
    fn new(value: T) -> Self {
        let site = Location::caller();
        Self {
            value: UnsafeCell::new(value),
            lent: AtomicBool::new(false),
            detector: RaceDetector::new(),
            shown: is_users(site).then(|| with(|it| it.log.new_object(site))),
        }
    }

    #[track_caller]
    unsafe fn with_mut<R>(&self, access: impl FnOnce(&mut T) -> R) -> R {
        let site = Location::caller();
        let loan = self.borrow(site);
        // SAFETY: `lent` was clear, and stays set until the loan is dropped.
        let result = access(unsafe { &mut *self.value.get() });
        // Or shuttle would miss a thread that is published before it has finished suspending.
        step::step_and_switch();
        drop(loan);
        self.detector.check(true, site, || self.name());
        result
    }
}
