//! The exit status.

use std::process::ExitCode;

use pinproof_models::report::{CheckResult, Report, Verdict};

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
        report
            .judged()
            .map(Self::of_result)
            .max()
            .unwrap_or(Self::NothingFound)
    }

    fn of_result(result: &CheckResult) -> Self {
        match (result.expected, result.verdict) {
            (Some(expected), verdict) if verdict.meets(expected) => Self::NothingFound,
            (None, Verdict::Safe | Verdict::Passed) => Self::NothingFound,
            (None, Verdict::Inconclusive) => Self::Inconclusive,
            _ => Self::Violation,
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
