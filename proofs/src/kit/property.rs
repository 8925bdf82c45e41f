//! What the kit checks.

use std::fmt;

/// Which trait a design implements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Lock,
    Shared,
    Condition,
    Semaphore,
}

macro_rules! properties {
    ($($(#[$doc:meta])* $variant:ident: $name:literal, $need:ident by $($kind:ident)|+;)*) => {
        /// Something that a design may get right.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        #[non_exhaustive]
        pub enum Property {
            $($(#[$doc])* $variant,)*
        }

        impl Property {
            /// In the order of a report.
            pub const ALL: [Self; [$($name),*].len()] = [$(Self::$variant),*];

            /// As it is spelled in reports and in JSON.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            /// Whether every design of its kind must have it. The others are checked if claimed.
            pub fn is_required(self) -> bool {
                match self {
                    $(Self::$variant => properties!(@$need),)*
                }
            }

            pub(crate) fn applies_to(self, kind: Kind) -> bool {
                match self {
                    $(Self::$variant => matches!(kind, $(properties!(@$kind))|+),)*
                }
            }
        }
    };
    (@required) => { true };
    (@claimed) => { false };
    (@all) => { _ };
    (@locks) => { Kind::Lock | Kind::Shared | Kind::Condition };
    (@$kind:ident) => { Kind::$kind };
}

properties! {
    /// No two threads hold it at once.
    Exclusion: "exclusion", required by all;
    /// Each holder sees what the one before it wrote.
    Visibility: "visibility", required by all;
    /// No deadlock, no lost wake-up and no endless spin, with an OS thread for each thread.
    Progress: "progress", required by all;
    /// It still excludes, and can be released, when its holder unmounts and moves to another carrier.
    Migration: "migration", required by all;
    /// All get it when there are fewer carriers than threads, and its holder unmounts.
    FewCarriers: "few-carriers", required by all;
    /// All get it when one of them is pinned, and there is one other carrier.
    BesidePinned: "beside-pinned", required by all;
    /// Nobody uses anything on the stack of a thread that has unmounted, which may be frozen.
    FrozenStacks: "frozen-stacks", required by all;
    /// A thread can hold several, and release them in any order.
    SeveralLocks: "several-locks", required by all;
    /// An interrupt does not let a waiter in, and is still set when `lock` returns.
    Interrupts: "interrupts", required by all;

    /// Its holder can take it again, and holds it until the last release.
    Reentrant: "reentrant", claimed by locks;
    /// A thread that is waiting gets it before any that asks later.
    FirstCome: "first-come", claimed by all;
    /// A waiter that gets to run is overtaken at most [`MAX_BYPASS`](super::Lock::MAX_BYPASS) times.
    BoundedBypass: "bounded-bypass", claimed by all;
    /// `try_lock` gets a lock that nobody else wants, never waits for the holder, and excludes.
    TryLock: "try-lock", claimed by all;
    /// `try_lock_for` gets a lock that comes free in time, and else gives up and strands nobody.
    Timeouts: "timeouts", claimed by all;
    /// `lock_interruptibly` gives up at an interrupt and strands nobody; `lock` does not spin at one.
    Interruptible: "interruptible", claimed by all;
    /// Pinned waiters get it though they have every carrier, and a waiter ahead of them has none.
    AllPinned: "all-pinned", claimed by all;

    /// Theorem 1: it excludes, and loses no wake-up, while its holder sleeps inside.
    MonitorExcludes: "monitor-excludes", claimed by locks;
    /// Theorem 2: it takes no stranger on its holder's carrier for the holder, and still knows a
    /// holder that wakes on another.
    KnowsOwner: "knows-owner", claimed by locks;
    /// Theorem 3: threads that block inside it leave their carriers to others.
    FreesCarriers: "frees-carriers", claimed by locks;

    /// A writer is alone, each sees what it should, and all readers and writers get in.
    ReadWrite: "read-write", required by Shared;
    /// Readers can be inside together, also after they have waited for a writer.
    ReadersShare: "readers-share", required by Shared;
    /// A reader that arrives while a writer waits does not join the readers inside.
    WritersFirst: "writers-first", claimed by Shared;
    /// `downgrade` lets waiting readers in, and no writer.
    Downgrade: "downgrade", claimed by Shared;

    /// `wait` gives up every hold and takes them back, and no notify is lost.
    Notify: "notify", required by Condition;
    /// `wait_for` ends with no notify, wakes at one, and swallows none when it times out.
    TimedWait: "timed-wait", claimed by Condition;

    /// Each permit lets exactly one thread in, and carries what its releaser wrote.
    Permits: "permits", required by Semaphore;
}

impl Property {
    /// The three theorems about monitors, as [`theorems`](super::theorems) checks them.
    pub const THEOREMS: [Self; 3] = [Self::MonitorExcludes, Self::KnowsOwner, Self::FreesCarriers];
}

impl fmt::Display for Property {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
