//! Breaks the code under test from underneath, so that a proof can show that it would notice.
//! The shipped code needs no second copy and no switch for this.

use std::sync::atomic::Ordering::{self, Relaxed};

use pinproof_runtime::event::Site;

use super::{OrderingSite, Weakening};

/// One deliberate fault. A source file is named by the end of its path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Sabotage {
    /// Every access and fence in the file that asks for this ordering is `Relaxed`.
    Relax(&'static str, Ordering),
    /// One ordering of one access or fence is weaker.
    Weaken(Weakening),
    /// A mutex that is taken in the file excludes, but orders no memory.
    RelaxMutex(&'static str),
    /// Every read-modify-write in the file is a read and then a write.
    Split(&'static str),
    /// No store, swap, `fetch_or` or `compare_exchange` in the file sets these bits.
    LoseBits(&'static str, u64),
    /// A `fetch_and` in the file that is to clear just these bits leaves them.
    KeepBits(&'static str, u64),
    /// The [timer thread](crate::timer_thread) rings alarms that have been cancelled.
    NeverCancel,
}

pub fn is_in(site: Site, file: &str) -> bool {
    site.file().ends_with(file)
}

impl Sabotage {
    /// The ordering that `asked` really gets.
    pub(crate) fn ordering(&self, asked: OrderingSite) -> Ordering {
        match *self {
            Self::Relax(file, order) if order == asked.order && asked.file.ends_with(file) => {
                Relaxed
            }
            Self::Weaken(Weakening { of, to }) if of.key() == asked.key() => to,
            _ => asked.order,
        }
    }
}

/// The operand that `method` at `site` really gets.
pub fn operand(fault: Option<&Sabotage>, site: Site, method: &str, asked: u64) -> u64 {
    match (fault, method) {
        (
            Some(&Sabotage::LoseBits(file, bits)),
            "store" | "swap" | "fetch_or" | "compare_exchange",
        ) if is_in(site, file) => asked & !bits,
        (Some(&Sabotage::KeepBits(file, bits)), "fetch_and")
            if is_in(site, file) && asked == !bits =>
        {
            u64::MAX
        }
        _ => asked,
    }
}
