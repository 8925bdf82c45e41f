//! The words that scenarios, the command line and the JSON share.

use std::{error::Error, fmt};

/// A word that is not one of those allowed in its place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnknownWord {
    /// What was written.
    pub found: String,
    /// What could have been.
    pub allowed: &'static [&'static str],
}

impl fmt::Display for UnknownWord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (found, allowed) = (self.found.escape_debug(), self.allowed.join(", "));
        write!(f, "`{found}` is not one of {allowed}")
    }
}

impl Error for UnknownWord {}

/// An enum that is spelled the same way in text and in JSON.
macro_rules! words {
    ($(#[$doc:meta])* $name:ident {
        $($(#[$variant_doc:meta])* $variant:ident = $word:literal $(| $alias:literal)?,)+
    }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        pub enum $name {
            $($(#[$variant_doc])* #[serde(rename = $word $(, alias = $alias)?)] $variant,)+
        }

        impl $name {
            /// Every value, in order.
            pub const ALL: &[Self] = &[$(Self::$variant),+];
            /// Every spelling that is accepted.
            pub const NAMES: &[&str] = &[$($word $(, $alias)?),+];

            /// How it is spelled.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)+
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.name())
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::UnknownWord;

            fn from_str(word: &str) -> Result<Self, Self::Err> {
                match word {
                    $($word $(| $alias)? => Ok(Self::$variant),)+
                    _ => Err($crate::UnknownWord { found: word.to_owned(), allowed: Self::NAMES }),
                }
            }
        }
    };
}

pub(crate) use words;

words! {
    /// What searches the schedules.
    Engine {
        /// Every state of the abstract machine.
        States = "states",
        /// The real runtime, on every schedule up to a bound.
        Loom = "loom",
        /// The real runtime, on a sample of schedules.
        Shuttle = "shuttle",
    }
}

words! {
    /// The answer to a check. The least of several is the one that heads them.
    #[non_exhaustive]
    Verdict {
        /// Two threads are inside one monitor or lock.
        ExclusionBroken = "exclusion-broken",
        /// Two accesses to plain memory, one a write, have no order between them. Rust only.
        DataRace = "data-race",
        /// An `assert` was false, or Rust code panicked.
        AssertionFailed = "assertion-failed",
        /// Something that Java throws for.
        Misuse = "misuse",
        /// Threads are stuck for good, and only daemons and service loops still run.
        Deadlock = "deadlock",
        /// Threads run for ever and get nowhere.
        Livelock = "livelock",
        /// Every carrier is held until a timeout of a second or more.
        Stall = "stall",
        /// Nothing was found, but a limit cut the search short.
        Inconclusive = "inconclusive",
        /// A bounded or random search found nothing: evidence, not proof.
        Passed = "passed",
        /// Every schedule was covered, and none fails.
        Safe = "safe",
    }
}

impl Verdict {
    /// Whether it says that some schedule fails.
    pub const fn is_violation(self) -> bool {
        !matches!(self, Self::Inconclusive | Self::Passed | Self::Safe)
    }

    /// Whether it satisfies an `expect` line. `expect … safe` accepts `passed`.
    pub fn meets(self, expected: Self) -> bool {
        self == expected || (self, expected) == (Self::Passed, Self::Safe)
    }
}

words! {
    /// Why threads are stuck. The least of several is the one that heads them.
    #[non_exhaustive]
    Cause {
        /// Threads wait in a ring, each for something that the next holds, or for its end.
        LockCycle = "lock-cycle",
        /// A thread that could run is never sure of a carrier.
        CarriersExhausted = "carriers-exhausted",
        /// Threads wait for something that nobody will do.
        NeverSignalled = "never-signalled",
        /// JDK 21 lost the wake-up of its last free carrier.
        WakeUpLost = "wake-up-lost",
    }
}

words! {
    /// Something that a `safe` verdict rests on.
    Assumption {
        /// It would hang if timed waits never expired.
        Timeouts = "timeouts",
        /// It would hang without a spare carrier, which the JDK retires after 30 s of quiet.
        ShortWaits = "short-waits",
    }
}

/// The rules of the scenario language. A saved result keeps those that it was found under.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    serde::Serialize,
    serde::Deserialize,
)]
#[serde(rename_all = "kebab-case")]
pub enum Edition {
    /// That of format version 1: `+=` is atomic, an expression reads all its ints in one step, and
    /// no loop is a service loop.
    First,
    /// Java's.
    #[default]
    Second,
}
