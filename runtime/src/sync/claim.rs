//! What a lock tells the [`WaitQueue`](super::WaitQueue) under it: how its state is taken and given
//! back.

/// One way to take a lock.
pub(crate) trait Claim {
    /// Whether others can succeed beside this one, so that it passes its turn on.
    const SHARED: bool;

    /// The state after taking, if it can be taken. `defer` says that somebody should go first.
    fn take(&self, state: u64, defer: bool) -> Option<u64>;

    /// What traces show of the state.
    fn shown(_state: u64) -> Option<i64> {
        None
    }
}

/// When a newcomer lets the head go first.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Courtesy {
    None,
    Always,
    /// When the head's claim is not shared, so that readers cannot starve a writer.
    ToExclusive,
}

impl From<super::Fairness> for Courtesy {
    fn from(fairness: super::Fairness) -> Self {
        match fairness {
            super::Fairness::Barging => Self::None,
            super::Fairness::Fair => Self::Always,
        }
    }
}

/// What giving something back does.
pub(crate) struct Release {
    pub state: u64,
    pub wakes: bool,
}

/// The claim of a head that is leaving whatever the state.
pub(super) struct Never;

impl Claim for Never {
    const SHARED: bool = false;

    fn take(&self, _: u64, _: bool) -> Option<u64> {
        None
    }
}
