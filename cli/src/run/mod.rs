//! One run of a scenario, and the ways to show it.

mod json;
mod text;
mod tracks;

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
    /// Runs `scenario` at `size` on real threads, in real time.
    pub fn run(scenario: &Scenario, size: &Overrides, profile: Profile) -> Result<Self, Error> {
        let program = scenario.program(size)?;
        let run = scenario::run(&program, profile).map_err(|error| {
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
            Ending::Hang(_) | Ending::Failed { .. } => Status::Violation,
        }
    }

    fn outcome(&self) -> &'static str {
        match &self.run.ending {
            Ending::Finished => "finished",
            Ending::Hang(_) => "hang",
            Ending::Failed { fault, .. } => fault.verdict().name(),
        }
    }
}
