//! Checks virtual threads, scenarios and lock designs under loom and shuttle.
//!
//! The code that is checked is `pinproof-runtime` itself, on real switched stacks, with
//! [`Checker`] as its platform. The names at the root of this crate are its types on that platform.
//!
//! ```
//! use pinproof_proofs::{Check, Monitor, Policy, Room, Search, Thread, Verdict};
//!
//! let two_workers = || {
//!     let (monitor, room) = (Monitor::new(), Room::new("the monitor"));
//!     for _ in 0..2 {
//!         let (monitor, room) = (monitor.clone(), room.clone());
//!         Thread::spawn(move || monitor.synchronized(|| room.visit(Thread::yield_now)));
//!     }
//! };
//! let on = |policy| Check::new(policy).carriers(1).run(&Search::loom(3), two_workers).verdict();
//! assert_eq!(on(Policy::JDK25), Verdict::Passed);
//! assert_eq!(on(Policy::NAIVE), Verdict::ExclusionBroken);
//! ```

mod check;
mod checker;
pub mod kit;
mod outcome;
pub mod primitives;
mod probes;
pub mod scenario;
mod search;
mod session;
mod trace;
pub mod zoo;

pub use check::{Check, Queue, check};
pub use checker::{Checker, OrderingSite, Sabotage, Weakening, step::fail, timer_thread};
pub use outcome::Outcome;
pub use pinproof_models::report::{Cause, Fault, Finding, Verdict};
pub use pinproof_runtime::Policy;
pub use probes::{Plain, Room, choose, interchangeable, note, witness};
pub use search::{Scheduler, Search};

pinproof_runtime::platform_types!(Checker);

/// An atomic word on [`Checker`]. Its methods are those of [`kit::Atomic`].
pub type Atomic = <Checker as pinproof_runtime::Platform>::Atomic;
