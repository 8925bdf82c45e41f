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

/// `request[3]` without its index.
pub fn family(name: &str) -> &str {
    match name.rsplit_once('[') {
        Some((family, _)) if name.ends_with(']') => family,
        _ => name,
    }
}

/// The declaration that an element of an array, or a part of a queue, belongs to.
pub fn root(object: &str) -> &str {
    family(object.split('.').next().unwrap_or(object))
}
