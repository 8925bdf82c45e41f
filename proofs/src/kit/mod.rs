//! A kit for lock designs: implement [`Lock`], and [`check`] reports on every [`Property`].
//!
//! A design is generic over its [`Platform`], so the code that is checked is the code that is timed.
//! `use pinproof_proofs::kit::*` brings all that it needs. The guide is `docs/locks.md`, and the
//! [`zoo`](crate::zoo) has examples.

mod advice;
mod bench;
mod design;
mod global;
mod guarded;
mod property;
mod report;
mod scenario;
mod subject;
mod suite;
pub mod trial;
mod trials;

pub use advice::{Advice, Necessity};
pub use bench::{Timings, bench};
pub use design::{BinarySemaphore, ConditionLock, CountingSemaphore, Lock, SharedLock};
pub use global::global;
pub use pinproof_runtime::{
    Interrupted, Os, Platform, Policy,
    local::Local,
    platform::{Atomic, Mutex},
    thread::Thread,
};
pub use property::Property;
pub use report::{Evidence, Report};
pub use suite::Suite;

pub use crate::{Checker, primitives};

/// Checks the required properties of a lock, and those that it claims. Write `check::<MyLock<_>>()`.
pub fn check<L: Lock<Checker>>() -> Report {
    Suite::lock::<L>().check()
}

/// Checks just these properties, whether the lock claims them or not.
pub fn check_only<L: Lock<Checker>>(properties: &[Property]) -> Report {
    Suite::lock::<L>().only(properties).check()
}

/// Puts a monitor through the [three theorems](Property::THEOREMS). One that pins fails the third.
pub fn theorems<L: Lock<Checker>>() -> Report {
    check_only::<L>(&Property::THEOREMS)
}
