//! The very frames and harness that pinproof's own workloads run on.

#[path = "../../../src/frames.rs"]
mod frames;
#[path = "../../../src/harness.rs"]
mod harness;

pub use frames::*;
pub use harness::*;
