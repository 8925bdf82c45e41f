//! Why a command could not give its answer.

use std::{fmt::Display, io::Write};

use anstyle::AnsiColor;
use pinproof_models::report::text::printable;

/// A message that is ready for a terminal.
#[derive(Debug)]
pub struct Failure(String);

impl Failure {
    pub fn new(message: impl Display) -> Self {
        let red = AnsiColor::BrightRed.on_default().bold();
        Self(format!(
            "{red}error{red:#}: {}",
            printable(&message.to_string())
        ))
    }

    /// Adds what another program said.
    pub fn quoting<'a>(mut self, lines: impl Iterator<Item = &'a str>) -> Self {
        self.0
            .extend(lines.map(|line| format!("\n  {}", printable(line))));
        self
    }

    pub fn unstyled(&self) -> String {
        crate::output::unstyled(&self.0)
    }

    pub fn print(&self) {
        // With stderr closed there is nobody left to tell, and the exit status still says it.
        let _ = writeln!(anstream::stderr(), "{}", self.0);
    }
}

impl From<pinproof_models::Error> for Failure {
    fn from(error: pinproof_models::Error) -> Self {
        Self(error.styled())
    }
}

impl From<pinproof::Error> for Failure {
    fn from(error: pinproof::Error) -> Self {
        match error {
            pinproof::Error::Scenario(error) => error.into(),
            other => Self::new(other),
        }
    }
}
