//! The contract of each piece of the runtime, under loom and shuttle, and its broken twins.
//!
//! `cargo test --test pieces -- --show-output` prints what each ran, and the counterexamples.

mod bits;
mod cast;
mod proof;
mod wait_set;

mod blocking_queue;
mod class_init;
mod completion;
mod condition;
mod freeze;
mod interrupt;
mod join;
mod latch;
mod litmus;
mod local;
mod lock;
mod monitor;
mod panics;
mod park;
mod read_write_lock;
mod scope;
mod semaphore;
mod shutdown;
mod socket;
mod spares;
mod stealing;
mod steps;
