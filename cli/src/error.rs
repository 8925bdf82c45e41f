//! Why there is no answer.

use std::{error, fmt};

/// Why a scenario could not be checked or replayed.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// The scenario is wrong, at least at the size that was asked for.
    Scenario(pinproof_models::Error),
    /// What was asked cannot be done, for this reason.
    Refused(String),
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
