//! Every way to show what a check found. The facts are the types of `pinproof-core`, and the
//! renderers derive the rest by folding over their steps.

#![forbid(unsafe_code)]

pub mod html;
mod note;
pub mod perfetto;
pub mod review;
mod saved;
mod selection;
mod story;
mod summary;
mod sweep;
pub mod text;

pub use pinproof_core::*;
pub use saved::{FORMAT_VERSION, ReadError, Report, Source};
pub use story::phrase;
pub use summary::{InWords, Summary, label};
