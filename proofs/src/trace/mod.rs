//! What happened in one execution: a log that is cheap to keep, and the finding made from it.

mod finding;
mod log;
pub(crate) mod sources;
mod tidy;

pub(crate) use log::{AtomicAccess, Log, Told};
pub(crate) use tidy::tidy;
