//! Holds the survivors against the list of those that are explained.

use std::{collections::BTreeSet, fs};

use anyhow::{Result, ensure};

use crate::{Effort, Options, root};

pub struct Tally<'a> {
    options: &'a Options,
    list: &'static str,
    explained: BTreeSet<String>,
}

impl<'a> Tally<'a> {
    /// Each paragraph of `list` is a reason, in lines that start with `#`, and then the faults that
    /// it explains.
    pub fn new(options: &'a Options, list: &'static str) -> Result<Self> {
        let text = fs::read_to_string(root().join(list))?;
        let mut explained = BTreeSet::new();
        for paragraph in text.split("\n\n") {
            let has_reason = paragraph.starts_with('#');
            ensure!(has_reason, "{list} gives no reason for:\n{paragraph}");
            let names = paragraph.lines().filter(|line| !line.starts_with('#'));
            explained.extend(names.map(str::to_owned));
        }
        Ok(Self {
            options,
            list,
            explained,
        })
    }

    /// A complaint for each line of the list, and each filter, that names none of `faults`.
    pub fn strays(&self, faults: &[&str]) -> Vec<String> {
        let gone = (self.explained.iter()).filter(|it| !faults.contains(&it.as_str()));
        let gone = gone.map(|it| format!("{} explains what does not exist: {it}", self.list));
        let idle = (self.options.filters.iter())
            .filter(|&part| !faults.iter().any(|it| it.contains(part)));
        gone.chain(idle.map(|part| format!("no name has {part:?} in it")))
            .collect()
    }

    pub fn explains(&self, fault: &str) -> bool {
        self.explained.contains(fault)
    }

    pub fn spares_slow_tests(&self, fault: &str) -> bool {
        match self.options.effort {
            Effort::Quick => true,
            Effort::Usual => self.explains(fault),
            Effort::Thorough => false,
        }
    }

    /// A complaint if the list is wrong about `fault`.
    pub fn objection(&self, fault: &str, is_caught: bool) -> Option<String> {
        match (is_caught, self.explains(fault)) {
            (true, true) => Some(format!("{} explains what is caught: {fault}", self.list)),
            (false, false) => Some(format!("{} does not explain: {fault}", self.list)),
            _ => None,
        }
    }
}
