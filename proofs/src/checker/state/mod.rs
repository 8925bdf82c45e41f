//! The parts of an execution's state. They are plain data, and none runs or waits.

mod clock;
mod loom;
mod loops;
mod nodes;
mod orderings;
mod sabotage;
mod schedule;
mod spinner;
mod spins;
mod steering;
mod task;

pub use self::{
    clock::*, loom::*, loops::*, nodes::*, orderings::*, sabotage::*, schedule::*, spinner::*,
    spins::*, steering::*, task::*,
};
use pinproof_runtime::{SOURCE_FOLDER, event::Site};

/// Whether a line belongs to the code under test, and not to the runtime or to this platform.
pub fn is_users(site: Site) -> bool {
    is_users_file(site.file())
}

pub fn is_users_file(file: &str) -> bool {
    const FOLDER: &str = file!().split_at(file!().len() - "state/mod.rs".len()).0;
    !file.starts_with(SOURCE_FOLDER) && !file.starts_with(FOLDER)
}
