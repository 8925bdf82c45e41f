//! The words that scenarios, the command line and the JSON share.

use std::{error::Error, fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::policy::Policy;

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
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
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

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.name())
            }
        }

        impl FromStr for $name {
            type Err = UnknownWord;

            fn from_str(word: &str) -> Result<Self, UnknownWord> {
                match word {
                    $($word $(| $alias)? => Ok(Self::$variant),)+
                    _ => Err(UnknownWord { found: word.to_owned(), allowed: Self::NAMES }),
                }
            }
        }
    };
}

words! {
    /// A [`Policy`] that has a name.
    Profile {
        /// JDK 21: the carrier owns a monitor, and is pinned by it.
        Jdk21 = "jdk21",
        /// JDK 22: the same, and a pinned socket read needs another carrier to end.
        Jdk22 = "jdk22",
        /// JDK 23: as 22, and file I/O gets no spare carrier.
        Jdk23 = "jdk23",
        /// JDK 24 and 25: the virtual thread owns a monitor, and unmounts with it.
        Jdk25 = "jdk25" | "jdk24",
        /// The carrier owns a monitor and its thread unmounts all the same.
        Naive = "naive",
    }
}

impl Profile {
    /// Those that are checked side by side unless one is named: the JDKs with long-term support,
    /// and the lesson.
    pub const USUAL: &[Self] = &[Self::Jdk21, Self::Jdk25, Self::Naive];

    /// Its rules.
    pub const fn policy(self) -> Policy {
        match self {
            Self::Jdk21 => Policy::JDK21,
            Self::Jdk22 => Policy::JDK22,
            Self::Jdk23 => Policy::JDK23,
            Self::Jdk25 => Policy::JDK25,
            Self::Naive => Policy::NAIVE,
        }
    }

    /// The profile with exactly these rules.
    pub fn of(policy: Policy) -> Option<Self> {
        Self::ALL.iter().copied().find(|it| it.policy() == policy)
    }

    /// Whether some JDK behaves this way.
    pub const fn is_real(self) -> bool {
        !matches!(self, Self::Naive)
    }
}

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
    Verdict {
        /// Two threads are inside one monitor or lock.
        ExclusionBroken = "exclusion-broken",
        /// Two accesses to plain memory, one a write, have no order between them. Rust only.
        DataRace = "data-race",
        /// An `assert` was false, or Rust code panicked.
        AssertionFailed = "assertion-failed",
        /// Something that Java throws for.
        Misuse = "misuse",
        /// Threads are stuck for good, and only daemons still run.
        Deadlock = "deadlock",
        /// Threads run for ever and never end.
        Livelock = "livelock",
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
