//! Predicts hangs from one run of real Java.
//!
//! A [`Watch`] puts the agent into each JVM of a command, and collects a [`Record`]. To judge it,
//! `run` reads each node of a JVM's tree as a hold, a wait or a signal. Then `starvation`, `cycles`,
//! `tasks` and `initialisers` look for threads that could keep each other waiting, and `cast` makes
//! a sketch of each such group, which the explorer confirms or clears. `pins` lists the rest.

mod build_tool;
mod cast;
mod coverage;
mod cycles;
mod initialisers;
mod judge;
mod launch;
mod pins;
mod presence;
mod record;
mod run;
mod stack;
mod starvation;
mod tasks;
#[cfg(test)]
mod tests;

pub use launch::Watch;
pub use record::{ReadError, Record};
