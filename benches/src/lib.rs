//! Benchmarks of pinproof.
