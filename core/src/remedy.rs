//! A change that might cure a hang, and what a check of it found.

use serde::{Deserialize, Serialize};

use super::{Assumption, Cause, Limit, Profile, Unchecked, Verdict, is_default};

/// One change to a scenario that hangs, checked by the `states` engine.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Remedy {
    /// What was changed.
    #[serde(flatten)]
    pub change: Change,
    /// The verdict on the changed scenario.
    pub verdict: Verdict,
    /// Its cause, if it still hangs.
    pub cause: Option<Cause>,
    /// How many states the check saw.
    pub explored: u64,
    /// It was proved by counting threads, and not state by state.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_counted: bool,
    /// What cut the check short.
    #[serde(default, skip_serializing_if = "is_default")]
    pub limit: Option<Limit>,
    /// What a `safe` rests on.
    #[serde(default, skip_serializing_if = "is_default")]
    pub assumes: Vec<Assumption>,
    /// Those of `assumes` that were not checked.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unchecked: Vec<Unchecked>,
    /// More threads that were found to use up the added carriers too.
    #[serde(default, skip_serializing_if = "is_default")]
    pub relapse: Option<Load>,
    /// The `safe` holds only while what the scenario computes from `carriers` keeps its value.
    /// This is the verdict once that is computed anew.
    #[serde(default, skip_serializing_if = "is_default")]
    pub recomputed: Option<Verdict>,
}

/// A known way to cure a hang by pinning.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "change", rename_all = "kebab-case")]
#[expect(missing_docs, reason = "each variant describes its field")]
pub enum Change {
    /// Each of these `monitors` becomes a `ReentrantLock`, with a condition for `wait`.
    Locks { monitors: Vec<String> },
    /// What may block inside one of these `monitors` is done between two blocks on it.
    OutsideMonitor { monitors: Vec<String> },
    /// These `classes` are initialised before any other thread begins.
    InitialiseFirst { classes: Vec<String> },
    /// The threads declared as `thread` become platform threads.
    PlatformThreads { thread: String },
    /// The waits on these `lines` give up after a short time.
    Timeout { lines: Vec<u32> },
    /// Of these `threads`, no more than `permits` at a time may go where they can be pinned.
    Semaphore {
        threads: Vec<String>,
        permits: usize,
    },
    /// The same threads get this many `carriers`, and a higher `max_pool` if they need it.
    Carriers {
        carriers: usize,
        #[serde(default, skip_serializing_if = "is_default")]
        max_pool: Option<usize>,
    },
    /// The pool may grow to `max_pool` carriers.
    MaxPool { max_pool: usize },
    /// Platform threads poll its sockets: `-Djdk.pollerMode=1`.
    PlatformPollers,
    /// It runs under another `profile`.
    Profile { profile: Profile },
}

impl Change {
    /// Whether it changes what the code does. Such a change is reported only if it is `safe`.
    pub const fn is_rewrite(&self) -> bool {
        matches!(
            self,
            Self::OutsideMonitor { .. }
                | Self::InitialiseFirst { .. }
                | Self::PlatformThreads { .. }
                | Self::Timeout { .. }
                | Self::Semaphore { .. }
        )
    }
}

/// A number of threads of one declaration.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Load {
    /// The declaration's name.
    pub thread: String,
    /// How many.
    pub count: usize,
}
