//! Benchmarks of pinproof.

pub mod costs;
pub mod frames;
pub mod harness;
pub mod programs;
pub mod suspended;
pub mod threads;
