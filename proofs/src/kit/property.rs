//! What the kit checks.

use std::fmt;

/// Something that a lock may get right.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Property {
    /// No two threads hold it at once.
    Exclusion,
    /// Each holder sees what the one before it wrote, under loom's memory model.
    Visibility,
    /// No deadlock, no lost wake-up and no endless spin, with a carrier for each thread.
    Progress,
    /// It still excludes, and can be released, when its holder unmounts and moves to another carrier.
    Migration,
    /// All get it when there are fewer carriers than threads, and its holder unmounts.
    FewCarriers,
    /// All get it when one of them is pinned, and there is one other carrier.
    BesidePinned,
    /// Its holder can take it again, and holds it until the last release.
    Reentrant,
    /// A thread that is waiting gets it before any that asks later.
    FirstCome,
    /// `try_lock` gets a lock that nobody else wants, never waits for the holder, and excludes.
    TryLock,
    /// `try_lock_for` gives up on a lock that stays held, and strands nobody when it does.
    Timeouts,
    /// Pinned waiters get it though they have every carrier, and a waiter ahead of them has none.
    AllPinned,
}

impl Property {
    /// In the order of a report.
    pub const ALL: [Self; 11] = [
        Self::Exclusion,
        Self::Visibility,
        Self::Progress,
        Self::Migration,
        Self::FewCarriers,
        Self::BesidePinned,
        Self::Reentrant,
        Self::FirstCome,
        Self::TryLock,
        Self::Timeouts,
        Self::AllPinned,
    ];

    /// Whether every lock must have it. The others are checked where they are claimed.
    pub fn is_required(self) -> bool {
        self <= Self::BesidePinned
    }

    /// As it is spelled in reports and in JSON.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Exclusion => "exclusion",
            Self::Visibility => "visibility",
            Self::Progress => "progress",
            Self::Migration => "migration",
            Self::FewCarriers => "few-carriers",
            Self::BesidePinned => "beside-pinned",
            Self::Reentrant => "reentrant",
            Self::FirstCome => "first-come",
            Self::TryLock => "try-lock",
            Self::Timeouts => "timeouts",
            Self::AllPinned => "all-pinned",
        }
    }
}

impl fmt::Display for Property {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
