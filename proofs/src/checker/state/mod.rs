//! The parts of an execution's state. They are plain data, and none runs or waits.

mod clock;
mod loops;
mod sabotage;
mod schedule;
mod spinner;
mod spins;
mod steering;
mod task;

pub use self::{
    clock::*, loops::*, sabotage::*, schedule::*, spinner::*, spins::*, steering::*, task::*,
};
use pinproof_runtime::{SOURCE_FOLDER, event::Site};

/// Whether a line belongs to the code under test, and not to the runtime or to this platform.
pub fn is_users(site: Site) -> bool {
    const FOLDER: &str = file!().split_at(file!().len() - "state/mod.rs".len()).0;
    !site.file().starts_with(SOURCE_FOLDER) && !site.file().starts_with(FOLDER)
}
