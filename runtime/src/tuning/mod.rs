//! What makes the runtime fast and small. Skip it on a first reading: any run queue gives the same
//! theorems, and the rest changes only how much time and memory a program takes.

mod depth_first;
mod housekeeper;
mod idling;
pub mod prefetch;
mod pressure;
mod ring;
mod stealing;

pub(crate) use depth_first::TurnEnd;
pub(crate) use housekeeper::Housekeeper;
pub(crate) use stealing::SearchState;
pub use stealing::Stealing;
