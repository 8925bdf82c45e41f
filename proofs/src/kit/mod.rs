//! A kit for lock designs: implement [`Lock`], and [`check`] reports on every [`Property`].
//!
//! A design is generic over its [`Platform`], so the code that is checked is the code that is timed.
//! `use pinproof_proofs::kit::*` brings all that it needs. The guide is `docs/locks.md`, and the
//! [`zoo`](crate::zoo) has examples.

mod bench;
mod guarded;
mod parts;
mod property;
mod report;
mod trials;

use std::{sync::Arc, time::Duration};

pub use bench::{Timings, bench};
pub use pinproof_runtime::{
    Os, Platform, Policy,
    platform::{Atomic, Mutex},
    thread::Thread,
};
pub use property::Property;
pub use report::{Evidence, Report};

pub use crate::Checker;

/// A mutual-exclusion lock. As in Java it guards no data, so a wrong one is not unsound.
///
/// It must share state only through `P::Atomic` and `P::Mutex`, wait only through [`Thread`] and
/// `P::spin_loop`, and tell the time only by `P::now`. The checkers see nothing else.
pub trait Lock<P: Platform>: Send + Sync + 'static {
    /// What it promises beyond the [required](Property::is_required) properties.
    const CLAIMS: &[Property] = &[];
    /// The JDK that it runs on. That matters only to a design that is built on monitors.
    const POLICY: Policy = Policy::JDK25;

    /// A lock that nobody holds.
    fn new() -> Self;
    /// Waits until the caller holds it.
    fn lock(&self);
    /// Releases it. Only the holder calls this.
    fn unlock(&self);

    /// Takes it, unless that would mean waiting for its holder.
    fn try_lock(&self) -> bool {
        unimplemented!("a design that claims `TryLock` needs a `try_lock`")
    }

    /// Takes it, unless that would mean waiting longer than `timeout`.
    fn try_lock_for(&self, timeout: Duration) -> bool {
        let _ = timeout;
        unimplemented!("a design that claims `Timeouts` needs a `try_lock_for`")
    }
}

/// Checks the required properties of a design, and those that it claims. Write `check::<MyLock<_>>()`.
pub fn check<L: Lock<Checker>>() -> Report {
    let claimed = |it: &Property| it.is_required() || L::CLAIMS.contains(it);
    check_only::<L>(&Vec::from_iter(Property::ALL.into_iter().filter(claimed)))
}

/// Checks just these properties, whether the design claims them or not.
pub fn check_only<L: Lock<Checker>>(properties: &[Property]) -> Report {
    let (subject, loops) = (guarded::Subject::of::<L>(), Arc::default());
    let evidence = |&property: &Property| (property, trials::gather(property, subject, &loops));
    Report::new(short_name::<L>(), properties.iter().map(evidence).collect())
}

/// The name of a type, without its path or its parameters.
fn short_name<L>() -> String {
    let path = std::any::type_name::<L>().split('<').next();
    path.and_then(|it| it.rsplit("::").next())
        .unwrap_or_default()
        .to_owned()
}
