//! What the reader of a verdict needs to know besides.

use serde::{Deserialize, Serialize};

use super::{Cause, Name, PinReason, Profile, Verdict, Wait};

/// One fact that qualifies a `safe`, or explains a failure.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "note", rename_all = "kebab-case")]
#[expect(missing_docs, reason = "each variant describes its fields")]
pub enum Note {
    /// A later JDK, with this `profile`, is not `safe`.
    FailsOn {
        profile: Profile,
        verdict: Verdict,
        cause: Option<Cause>,
    },
    /// With `count` threads in each of the arrays `threads`, it is not `safe`.
    FailsWithMore {
        threads: Vec<String>,
        count: usize,
        verdict: Verdict,
        cause: Option<Cause>,
    },
    /// Virtual threads keep their carriers on these `lines`, for this `reason`.
    Pins { reason: PinReason, lines: Vec<u32> },
    /// The daemons declared as `thread` can be left on `line` for ever, in a `wait` for work.
    Idle {
        thread: String,
        line: u32,
        #[serde(flatten)]
        wait: Wait,
    },
    /// No loop tests again after the waits on these `lines`, so they must not wake spuriously.
    BareWaits { lines: Vec<u32> },
    /// An untimed wait can follow the timed one on `line`, and lose its wake-up before `update`.
    LostUnpark { line: u32, update: String },
    /// The thread `other` writes `object` between the read and the write of a `+=` on `line`.
    LostUpdate {
        line: u32,
        object: Name,
        other: Name,
    },
    /// The long timeout on `line` expires while other threads could still run.
    EarlyTimeout { line: u32 },
    /// This `thread` waits for work in a service loop, but is no daemon.
    NoDaemon { thread: Name },
}
