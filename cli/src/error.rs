//! Why there is no answer.

use std::{error, fmt};

use pinproof_models::report::Engine;

/// Why a scenario could not be checked or replayed.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// The scenario is wrong, at least at the size that was asked for.
    Scenario(pinproof_models::Error),
    /// What was asked cannot be done, for this reason.
    Refused(String),
}

impl Error {
    /// That `what` needs the runtime, on a system that it does not run on.
    pub fn needs_runtime(what: &str) -> Self {
        Self::Refused(format!(
            "{what} runs on pinproof's own virtual threads, which need Linux or macOS. On Windows, use WSL"
        ))
    }

    pub(crate) fn unless_available(engine: Engine) -> Result<(), Self> {
        match cfg!(unix) || engine == Engine::States {
            true => Ok(()),
            false => Err(Self::needs_runtime(&format!(
                "unlike `--engine states`, {engine}"
            ))),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scenario(error) => error.fmt(f),
            Self::Refused(reason) => f.write_str(reason),
        }
    }
}

impl error::Error for Error {}

impl From<pinproof_models::Error> for Error {
    fn from(error: pinproof_models::Error) -> Self {
        Self::Scenario(error)
    }
}
