//! Benchmarks of pinproof.

pub mod frames;
