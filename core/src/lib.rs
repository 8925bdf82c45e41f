//! What every part of pinproof shares: the rules of each JDK, and what a check finds.
//!
//! Engines give facts and never prose: a [`CheckResult`] with its [`Finding`]s, each a list of
//! [`Step`]s. These types, as JSON, are the saved format. Later releases must read it, so a field
//! or a variant may be added (a field with a default), but none renamed or removed.

#![forbid(unsafe_code)]

pub mod analysis;
mod finding;
pub mod graph;
mod memory;
mod name;
mod note;
mod op;
pub mod policy;
mod profile;
mod remedy;
mod result;
mod site;
mod step;
mod stuck;
mod vocabulary;

pub use finding::{Fault, Finding, Object, OnRuntime, Thread, ThreadKind};
pub use memory::{MemoryAccess, MissedWrite, Word};
pub use name::Name;
pub use note::Note;
pub use op::{Action, Op, Outcome, PinReason};
pub use profile::{Jdk, Profile};
pub use remedy::{Change, Load, Remedy};
pub use result::{CheckResult, Counts, Coverage, Limit, Unchecked};
pub use site::Site;
pub use step::{CarrierEffect, MemoryOrder, Place, Reading, Step};
pub use stuck::{Stuck, Wait, cause_of, ring_in};
pub use vocabulary::{Assumption, Cause, Edition, Engine, UnknownWord, Verdict};

/// Keeps a field that has its default value out of the JSON.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
