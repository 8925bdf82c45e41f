//! How an operation can fail.

use std::{error::Error, fmt};

/// What Java throws an unchecked exception for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Misuse {
    /// The caller is not the owner of the monitor or lock.
    NotOwner,
    /// The thread has been started before.
    AlreadyStarted,
    /// The class's initialiser panicked.
    InitialiserFailed,
}

impl fmt::Display for Misuse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NotOwner => "the caller is not the owner",
            Self::AlreadyStarted => "the thread has been started before",
            Self::InitialiserFailed => "the class's initialiser panicked",
        })
    }
}

impl Error for Misuse {}

/// The thread was interrupted, and its interrupt flag is now clear.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interrupted;

impl fmt::Display for Interrupted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the thread was interrupted")
    }
}

impl Error for Interrupted {}

/// The payload that a thread unwinds with when its runtime shuts down.
#[derive(Clone, Copy, Debug)]
pub struct Stopped;
