//! From thread dumps and pin events to a verdict, its reasons and a scenario.
//!
//! Data flows one way:
//!
//! 1. `read` turns bytes into [`Evidence`], and [`capture`] takes dumps from a running JVM.
//! 2. `snapshot` works out what the threads of the latest dump do, and `progress` which have moved.
//! 3. `judge` finds the hangs, and `pins` ranks the pin events. That is a [`Diagnosis`].
//! 4. `report` puts it into words, and `scenario` into a program for the explorer.
//!
//! All that is known of particular servers, pools and libraries is the table in `known`.

pub mod capture;
mod dump;
mod frame;
mod history;
mod judge;
mod known;
mod pins;
mod progress;
mod read;
mod report;
mod scenario;
mod snapshot;
mod version;

use std::path::PathBuf;

use dump::Dump;
pub use history::Mismatch;
use judge::Analysis;
pub use judge::Verdict;
use pins::{PinSite, Pins};
pub use read::Error;
pub use scenario::NoScenario;

use crate::scan::{InputError, Monitors};

/// The dumps and pin events of one process. [`Evidence::read`] adds to it.
#[derive(Debug, Default)]
pub struct Evidence {
    dumps: Vec<Dump>,
    pins: Vec<Pins>,
}

impl Evidence {
    /// Learns from the process's classes which of the frames read so far hold monitors.
    pub fn read_classes(&mut self, class_path: &[PathBuf]) -> Result<(), InputError> {
        let jdk = self.dumps.iter().find_map(|it| it.jdk);
        // Only the oldest JDKs leave monitors out.
        let monitors = Monitors::read(class_path, jdk.map_or(21, |it| it.feature))?;
        let of_dumps = self.dumps.iter_mut().map(|it| &mut it.frames);
        for frames in of_dumps.chain(self.pins.iter_mut().map(|it| &mut it.frames)) {
            frames.find_monitors(&monitors);
        }
        Ok(())
    }
}

/// What the evidence shows.
pub struct Diagnosis<'a> {
    evidence: &'a Evidence,
    /// Nothing if there is no dump.
    analysis: Option<Analysis<'a>>,
    /// Those that held carriers longest come first.
    pin_sites: Vec<PinSite<'a>>,
}

impl<'a> Diagnosis<'a> {
    /// Fails if the dumps are of different processes.
    pub fn of(evidence: &'a Evidence) -> Result<Self, Mismatch> {
        Ok(Self {
            evidence,
            analysis: history::History::of(&evidence.dumps)?.map(Analysis::of),
            pin_sites: pins::sites(&evidence.pins),
        })
    }

    /// Whether the process is hung.
    pub fn verdict(&self) -> Verdict {
        match self.analysis.as_ref().map(|it| it.finding.verdict()) {
            None | Some(Verdict::Healthy) if !self.pin_sites.is_empty() => Verdict::AtRisk,
            verdict => verdict.unwrap_or(Verdict::Inconclusive),
        }
    }
}
