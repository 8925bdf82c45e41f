//! Breaks the code under test from underneath, so that a proof can show that it would notice.
//! The shipped code needs no second copy and no switch for this.

use std::sync::atomic::Ordering;

use pinproof_runtime::event::Site;

/// One deliberate fault. Each names a source file by the end of its path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Sabotage {
    /// Every access and fence in the file that asks for this ordering is `Relaxed`.
    Relax(&'static str, Ordering),
}

impl Sabotage {
    pub(crate) fn ordering(&self, site: Site, asked: Ordering) -> Ordering {
        match *self {
            Self::Relax(file, order) if order == asked && site.file().ends_with(file) => {
                Ordering::Relaxed
            }
            Self::Relax(..) => asked,
        }
    }
}
