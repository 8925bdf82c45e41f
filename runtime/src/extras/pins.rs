//! An event for each long pin, like JFR's `jdk.VirtualThreadPinned`.

use std::{
    collections::VecDeque,
    fmt,
    panic::{self, AssertUnwindSafe},
    sync::{self, Arc},
    time::Duration,
};

use crate::{
    event::{Label, Op, PinReason, Site},
    platform::Mutex,
};

/// A block that kept its carrier for a while, and is now over.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PinnedEvent {
    /// The thread that blocked.
    pub thread: Label,
    /// The carrier that it kept.
    pub carrier: usize,
    /// What it was doing when the block ended.
    pub op: Op,
    /// Why it could not unmount.
    pub reason: PinReason,
    /// Whether the scheduler was told, and could add a spare.
    pub compensated: bool,
    /// How long it lasted.
    pub duration: Duration,
    /// Where it blocked.
    pub site: Site,
}

impl fmt::Display for PinnedEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            carrier,
            reason,
            duration,
            site,
            ..
        } = self;
        let thread = self.thread.printable();
        write!(
            f,
            "{thread} pinned carrier {carrier} for {duration:.1?} ({reason}) at {site}"
        )
    }
}

pub(crate) type PinListener = Arc<dyn Fn(&PinnedEvent) + Send + Sync>;

/// A runtime's latest pinned events.
#[derive(Default)]
pub(crate) struct PinLog(sync::Mutex<VecDeque<PinnedEvent>>);

impl PinLog {
    const KEPT: usize = 1024;

    pub fn record(&self, event: PinnedEvent, listener: Option<&PinListener>) {
        self.0.with(|latest| {
            if latest.len() == Self::KEPT {
                latest.pop_front();
            }
            latest.push_back(event.clone());
        });
        if let Some(listener) = listener {
            // The thread is half-way through taking a lock, which a panic would leave held.
            let _ = panic::catch_unwind(AssertUnwindSafe(|| listener(&event)));
        }
    }

    pub fn latest(&self) -> Vec<PinnedEvent> {
        self.0.with(|latest| latest.iter().cloned().collect())
    }
}
