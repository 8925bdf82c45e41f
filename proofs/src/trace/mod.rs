//! What happened in one execution: a log that is cheap to keep, and the finding made from it.

mod finding;
mod log;
mod objects;
pub(crate) mod sources;
mod tidy;

pub(crate) use log::{Log, Told};
pub(crate) use objects::{AtomicAccess, Format, node_name};
pub(crate) use tidy::tidy;
