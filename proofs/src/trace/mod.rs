//! What happened in one execution: a log that is cheap to keep, and the finding made from it.

mod finding;
mod log;

pub(crate) use finding::pin_reason;
pub(crate) use log::{Log, Told};
