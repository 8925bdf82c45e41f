//! A scenario language for Java locking patterns, and an explorer of all their schedules.

#![forbid(unsafe_code)]

pub mod catalogue;
pub mod language;
pub mod program;
pub mod remedy;
pub mod report;

pub use language::{Error, Overrides, Scenario};
pub use program::Program;
