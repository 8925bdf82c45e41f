//! Runs a scenario on a real JVM, and compares what it does with the model's verdict.

mod jdk;
mod process;

use std::fmt;

pub use jdk::Jdk;
use pinproof_core::Verdict;

use crate::export::Ending;

/// What a JVM did.
#[derive(Clone, Debug)]
pub struct Run {
    /// None if it was stopped first.
    pub ending: Option<Ending>,
    /// The other lines of its output.
    pub said: Vec<String>,
}

/// Why a JVM gave no answer.
#[derive(Clone, Debug)]
pub struct Error {
    /// In one line.
    pub message: String,
    /// What the JVM printed.
    pub said: Vec<String>,
}

impl Error {
    const fn new(message: String) -> Self {
        let said = Vec::new();
        Self { message, said }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// What the model and the JVM show together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Conclusion {
    /// The JVM failed in the way that the verdict names.
    Confirmed,
    /// The model fails, and the JVM finished.
    NotShown,
    /// Both fail, in different ways.
    AnotherFailure,
    /// The model is safe, and the JVM finished.
    Consistent,
    /// The model is safe, and the JVM failed.
    Disagreement,
    /// The search was cut short, and the JVM failed.
    ShownByJvmAlone,
    /// The search was cut short, and the JVM finished.
    Undecided,
    /// The JVM was stopped.
    NotRunToAnEnd,
}

impl Run {
    /// What it shows beside the model's `verdict`.
    pub fn conclusion(&self, verdict: Verdict) -> Conclusion {
        match self.ending {
            None => Conclusion::NotRunToAnEnd,
            Some(Ending::Finished) if verdict.is_violation() => Conclusion::NotShown,
            Some(Ending::Finished) if verdict == Verdict::Safe => Conclusion::Consistent,
            Some(Ending::Finished) => Conclusion::Undecided,
            Some(ending) if ending.shows(verdict) => Conclusion::Confirmed,
            Some(_) if verdict == Verdict::Safe => Conclusion::Disagreement,
            Some(_) if verdict.is_violation() => Conclusion::AnotherFailure,
            Some(_) => Conclusion::ShownByJvmAlone,
        }
    }
}
