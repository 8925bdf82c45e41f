//! From thread dumps to a verdict, its reasons and a scenario.
//!
//! Data flows one way: bytes → [`dump`] → [`snapshot`] → [`judge`] → [`report`] or [`scenario`].

mod dump;
mod frame;
mod history;
mod judge;
mod read;
mod report;
mod scenario;
mod snapshot;

pub use dump::Dump;
use history::{History, Mismatch};
use judge::Finding;
pub use judge::Verdict;
pub use read::read;
use snapshot::Snapshot;

/// What the dumps of one process show.
pub struct Diagnosis<'a> {
    dumps: &'a [Dump],
    snapshot: Snapshot<'a>,
    /// The one that decides the verdict.
    finding: Finding<'a>,
    /// Whatever else was found.
    others: Vec<Finding<'a>>,
}

impl<'a> Diagnosis<'a> {
    /// `dumps` is not empty.
    pub fn of(dumps: &'a [Dump]) -> Result<Self, Mismatch> {
        let history = History::of(dumps)?;
        let snapshot = Snapshot::of(&history);
        let (finding, others) = judge::judge(&snapshot, &history, dumps);
        Ok(Self {
            dumps,
            snapshot,
            finding,
            others,
        })
    }

    /// Whether the process is hung.
    pub fn verdict(&self) -> Verdict {
        self.finding.verdict()
    }
}
