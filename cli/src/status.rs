//! The exit status.

use std::process::ExitCode;

use pinproof_models::report::{Report, review::Level};

/// Of several, the greatest is the one to exit with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    /// 0.
    NothingFound,
    /// 3: a limit cut a search short.
    Inconclusive,
    /// 1: a failure, or a verdict other than the expected one.
    Violation,
    /// 2: bad usage or input.
    BadInput,
}

impl Status {
    /// The worst of the [judged](Report::judged) results.
    pub fn of(report: &Report) -> Self {
        let levels = report.judged().map(Level::of);
        levels.max().map_or(Self::NothingFound, Self::from)
    }
}

impl From<Level> for Status {
    fn from(level: Level) -> Self {
        match level {
            Level::Clean | Level::Warning => Self::NothingFound,
            Level::Inconclusive => Self::Inconclusive,
            Level::Failure => Self::Violation,
        }
    }
}

impl From<Status> for ExitCode {
    fn from(status: Status) -> Self {
        Self::from(match status {
            Status::NothingFound => 0,
            Status::Violation => 1,
            Status::BadInput => 2,
            Status::Inconclusive => 3,
        })
    }
}
