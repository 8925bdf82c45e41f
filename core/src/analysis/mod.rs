//! What follows from the steps of a trace alone: the state after each, who is left waiting for
//! whom, and which steps play no part.
//!
//! loom and shuttle have only their steps to go on, so this decides the cause of their hangs.

mod actions;
mod bystanders;
mod culprits;
mod left_waiting;
mod wait_graph;
mod world;

pub use bystanders::{drop_bystanders, idle_steps};
pub use culprits::Culprits;
pub use left_waiting::left_waiting;
pub use wait_graph::{Node, Relation, WaitGraph};
pub use world::{Hold, ObjectState, Pending, Phase, ThreadState, Want, World};
