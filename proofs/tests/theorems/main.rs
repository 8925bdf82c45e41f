//! The three theorems about monitors and pinning, on the real runtime.
//!
//! `cargo test --test theorems -- --show-output` prints what each ran, and the counterexamples.

mod exclusion;
mod naive;
mod pinning;
mod workers;
