//! The language, the machine and the explorer, through their public interface.

mod assumes;
mod catalogue;
mod counting;
mod errors;
mod forms;
mod java_rules;
mod library;
mod limits;
mod many;
mod reductions;
mod schedules;
mod stuck;
mod support;
mod traces;
