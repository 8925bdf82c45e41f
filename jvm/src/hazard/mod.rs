//! What `watch` and `scan` share once they suspect a hang.
//!
//! A suspicion becomes a [`Sketch`], which is printed as a scenario. The [`Checker`] explores that,
//! and only what it confirms is a [`Hang`]. All that a command found is a [`Survey`].

mod checker;
mod json;
mod review;
mod script;
mod sketch;
mod survey;
pub mod template;
mod text;

pub use checker::{Checker, Hang};
pub use sketch::{Access, Actor, Crowd, ObjectId, ObjectKind, Op, Sketch, Step, Timeout};
pub use survey::{Finding, Outcome, Path, Survey, Verdict};
