//! What a check found, and every way to show it.
//!
//! Engines give facts and never prose: a [`CheckResult`] with its [`Finding`]s, each a list of
//! [`Step`]s. The renderers derive the rest by folding over the steps.
//!
//! These types, as JSON, are the saved format. Later releases must read it, so a field or a
//! variant may be added (a field with a default), but none renamed or removed.

mod finding;
pub mod html;
pub mod perfetto;
mod remedy;
mod result;
mod saved;
mod selection;
mod step;
mod story;
mod stuck;
mod summary;
pub mod text;
mod vocabulary;

pub use finding::{Fault, Finding, Object, OnRuntime, Thread, ThreadKind};
pub use remedy::{Change, Load, Remedy};
pub use result::{CheckResult, Coverage, FORMAT_VERSION, Limit, Report, Source, Unchecked};
pub use saved::ReadError;
pub use step::{Action, CarrierEffect, MemoryOrder, Outcome, PinReason, Place, Reading, Step};
pub(crate) use story::Culprits;
pub use story::{left_waiting, phrase};
pub use stuck::{Stuck, Wait, cause_of, ring_in};
pub use summary::label;
pub use vocabulary::{Assumption, Cause, Engine, Profile, UnknownWord, Verdict};

/// Keeps a field that has its default value out of the JSON.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
