//! The very frames and harness that pinproof's own workloads run on.

#[path = "../../../../benches/src/frames.rs"]
mod frames;
#[path = "../../../../benches/src/harness.rs"]
mod harness;

pub use frames::*;
pub use harness::*;
