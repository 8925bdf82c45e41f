//! What to search for, and when to give up.

use std::num::NonZeroUsize;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use crate::report::Limit;

/// How to search. The default stops at the first violation, and uses every core.
#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    /// Go on after a violation, and give one finding for each shape of failure.
    pub all: bool,
    /// Make every timed wait its untimed form.
    pub no_timeouts: bool,
    /// Leave traces as they are found, and do not work out what a `safe` assumes.
    pub verdict_only: bool,
    /// When to give up.
    pub deadline: Option<Instant>,
    /// Give up once a search has stored more states than this, or followed as many edges as they would have.
    pub max_states: Option<u64>,
    /// Give up before a search takes more memory than this. The default is half of what the
    /// machine or its container has, and at most a third of the process's address space.
    pub max_bytes: Option<u64>,
    /// Give up once this is set, as by Ctrl-C.
    pub stop: Option<&'a AtomicBool>,
    /// Called on the calling thread after each batch of states.
    pub progress: Option<&'a dyn Fn(Progress)>,
    /// How many threads search. The result does not depend on it.
    pub workers: Option<NonZeroUsize>,
    /// Which reductions to use. No verdict depends on them.
    pub reductions: Reductions,
}

/// How far a search has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    /// The states stored.
    pub states: u64,
    /// How many of them are still to be expanded.
    pub waiting: u64,
    /// Every schedule of this many steps has been covered.
    pub depth: u32,
    /// The memory that the search has claimed.
    pub bytes: u64,
}

/// The ways to search fewer states. `docs/explorer.md` argues that each is sound.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reductions {
    /// Threads with the same code are interchangeable.
    pub symmetry: bool,
    /// Carriers are interchangeable, and favour is forgotten where it cannot matter.
    pub forgetting: bool,
    /// Steps that no other thread can see are fused with a step that one can.
    pub fusion: bool,
    /// Try first to prove an outline of the program, in which more threads are alike.
    pub outline: bool,
    /// Try to end a large search, or to cover `[many]`, with a proof that counts threads.
    pub counting: bool,
}

impl Reductions {
    /// Every reduction, which is the default.
    pub const ALL: Self = Self {
        symmetry: true,
        forgetting: true,
        fusion: true,
        outline: true,
        counting: true,
    };

    /// The machine as it is.
    pub const NONE: Self = Self {
        symmetry: false,
        forgetting: false,
        fusion: false,
        outline: false,
        counting: false,
    };
}

impl Default for Reductions {
    fn default() -> Self {
        Self::ALL
    }
}

/// The limits of [`Options`], in a form that workers can share.
#[derive(Clone, Copy, Default)]
pub(super) struct Budget<'a> {
    deadline: Option<Instant>,
    stop: Option<&'a AtomicBool>,
    max_states: Option<u64>,
    max_bytes: Option<u64>,
}

impl<'a> Budget<'a> {
    pub const UNLIMITED: Self = Self {
        deadline: None,
        stop: None,
        max_states: None,
        max_bytes: Some(u64::MAX),
    };

    pub fn of(options: &Options<'a>) -> Self {
        Self {
            deadline: options.deadline,
            stop: options.stop,
            max_states: options.max_states,
            max_bytes: options.max_bytes,
        }
    }

    /// The same, but for at most `states`.
    pub fn capped(self, states: u64) -> Self {
        let max_states = Some(self.max_states.map_or(states, |max| max.min(states)));
        Self { max_states, ..self }
    }

    pub fn check_time(&self) -> Result<(), Limit> {
        if self.stop.is_some_and(|stop| stop.load(Ordering::Relaxed)) {
            Err(Limit::Interrupted)
        } else if self.deadline.is_some_and(|at| Instant::now() >= at) {
            Err(Limit::Time)
        } else {
            Ok(())
        }
    }

    /// Whether a search may go on that holds this much.
    pub fn check(&self, states: usize, bytes: usize) -> Result<(), Limit> {
        static DEFAULT_BYTES: LazyLock<u64> = LazyLock::new(default_bytes);
        let max_bytes = self.max_bytes.unwrap_or_else(|| *DEFAULT_BYTES);
        if bytes as u64 > max_bytes {
            Err(Limit::Memory { bytes: max_bytes })
        } else if self.max_states.is_some_and(|max| states as u64 > max) {
            Err(Limit::Budget)
        } else {
            self.check_time()
        }
    }
}

fn default_bytes() -> u64 {
    /// For a system that does not say.
    const ASSUMED: u64 = 4 << 30;
    let memory = sysinfo::System::new().map_or(ASSUMED, |mut system| {
        system.refresh_memory();
        let container = system.cgroup_limits().map(|limits| limits.total_memory);
        let known = container.into_iter().chain([system.total_memory()]);
        known.filter(|&bytes| bytes > 0).min().unwrap_or(ASSUMED)
    });
    // A vector that doubles reserves up to twice the addresses that it uses.
    (memory / 2).min(address_space() / 3)
}

#[cfg(unix)]
fn address_space() -> u64 {
    let limits = [rlimit::Resource::AS, rlimit::Resource::DATA].map(|it| it.get_soft());
    limits.into_iter().flatten().min().unwrap_or(u64::MAX)
}

#[cfg(not(unix))]
fn address_space() -> u64 {
    usize::MAX as u64
}
