//! Breaks the code under test from underneath, so that a proof can show that it would notice.
//! The shipped code needs no second copy and no switch for this.

use std::sync::atomic::Ordering;

use pinproof_runtime::event::Site;

use super::execution::with;

/// One deliberate fault. A source file is named by the end of its path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Sabotage {
    /// Every access and fence in the file that asks for this ordering is `Relaxed`.
    Relax(&'static str, Ordering),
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

fn is_in(site: Site, file: &str) -> bool {
    site.file().ends_with(file)
}

fn current() -> Option<Sabotage> {
    with(|it| it.settings.sabotage.clone())
}

impl Sabotage {
    /// Whether it only weakens orderings. shuttle cannot see that.
    pub fn only_reorders(&self) -> bool {
        matches!(self, Self::Relax(..) | Self::RelaxMutex(_))
    }

    pub(crate) fn ordering(&self, site: Site, asked: Ordering) -> Ordering {
        match *self {
            Self::Relax(file, order) if order == asked && is_in(site, file) => Ordering::Relaxed,
            _ => asked,
        }
    }
}

/// The operand that `method` at `site` really gets.
pub fn operand(site: Site, method: &str, asked: u64) -> u64 {
    match current() {
        Some(Sabotage::LoseBits(file, bits)) if is_in(site, file) => match method {
            "store" | "swap" | "fetch_or" | "compare_exchange" => asked & !bits,
            _ => asked,
        },
        Some(Sabotage::KeepBits(file, bits))
            if is_in(site, file) && (method, asked) == ("fetch_and", !bits) =>
        {
            u64::MAX
        }
        _ => asked,
    }
}

pub fn splits(site: Site, method: &str) -> bool {
    matches!(current(), Some(Sabotage::Split(file)) if is_in(site, file))
        && !matches!(method, "load" | "store")
}

pub fn relaxes_mutex(site: Site) -> bool {
    matches!(current(), Some(Sabotage::RelaxMutex(file)) if is_in(site, file))
}

pub fn never_cancels() -> bool {
    current() == Some(Sabotage::NeverCancel)
}
