//! Benchmarks of pinproof.

pub mod frames;
pub mod harness;
