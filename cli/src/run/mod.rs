//! One run of a scenario, and the ways to show it.

mod json;
mod text;
mod tracks;

use std::time::Duration;

use pinproof_models::{
    Overrides, Program, Scenario,
    report::{Profile, Source},
};
use pinproof_proofs::scenario::{self, Ending, Run};

use crate::{Error, Status};

/// A run, and what was run.
pub struct Record {
    source: Source,
    program: Program,
    profile: Profile,
    run: Run,
}

impl Record {
    /// Runs `scenario` at `size` on real threads, in real time, for at most `timeout`.
    pub fn run(
        scenario: &Scenario,
        size: &Overrides,
        profile: Profile,
        timeout: Option<Duration>,
    ) -> Result<Self, Error> {
        let program = scenario.program(size)?;
        let run = scenario::run_for(&program, profile, timeout).map_err(|error| {
            Error::Refused(format!("cannot run {:?}: {error}", scenario.name()))
        })?;
        Ok(Self {
            source: crate::source(scenario),
            program,
            profile,
            run,
        })
    }

    /// The exit status that it earns.
    pub const fn status(&self) -> Status {
        match self.run.ending {
            Ending::Finished => Status::NothingFound,
            Ending::TimedOut(_) => Status::Inconclusive,
            Ending::Hang(_) | Ending::Stall(_) | Ending::Failed { .. } => Status::Violation,
        }
    }

    fn outcome(&self) -> &'static str {
        match &self.run.ending {
            Ending::Finished => "finished",
            Ending::TimedOut(_) => "timed-out",
            Ending::Hang(_) => "hang",
            Ending::Stall(_) => "stall",
            Ending::Failed { fault, .. } => fault.verdict().name(),
        }
    }
}
