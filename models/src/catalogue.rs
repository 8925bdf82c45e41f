//! The scenarios that ship with pinproof: every `.pin` file in the crate's `scenarios` folder.

use crate::Scenario;

/// A scenario of the catalogue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Example {
    /// Its file name, without `.pin`.
    pub name: &'static str,
    /// Its text.
    pub text: &'static str,
}

/// Every example, in order of name.
pub const EXAMPLES: &[Example] = include!(concat!(env!("OUT_DIR"), "/examples.rs"));

/// The example of this name, given with or without `.pin`.
pub fn find(name: &str) -> Option<Example> {
    let name = name.strip_suffix(".pin").unwrap_or(name);
    EXAMPLES.iter().copied().find(|each| each.name == name)
}

impl Example {
    /// What it shows: the comment that it starts with, on one line.
    pub fn description(&self) -> String {
        let comment = self.text.lines().map_while(|line| line.strip_prefix("//"));
        comment.map(str::trim).collect::<Vec<_>>().join(" ")
    }

    /// The example, parsed.
    pub fn scenario(&self) -> Scenario {
        Scenario::parse(&format!("{}.pin", self.name), self.text).expect("the catalogue parses")
    }
}
