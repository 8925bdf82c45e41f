//! What the kit found out about one design.

use std::fmt::{self, Write};

use pinproof_report::{
    InWords, label,
    text::{
        Options,
        sheet::{Fit, Sheet},
    },
};

use super::{
    Property,
    parts::{GAVE_UP, MOVED},
};
use crate::{Finding, Outcome, Search, Verdict};

/// One small program, and how the design did in it.
pub struct Evidence {
    /// Its threads and carriers, in words.
    pub about: &'static str,
    /// What was searched, and what was found.
    pub outcome: Outcome,
}

/// The verdict on each property that was checked. It prints as a table of what was covered, and
/// then each different failure.
#[must_use = "a check that nobody looks at cannot fail"]
pub struct Report {
    name: String,
    properties: Vec<(Property, Vec<Evidence>)>,
}

impl Report {
    pub(super) fn new(name: String, properties: Vec<(Property, Vec<Evidence>)>) -> Self {
        Self { name, properties }
    }

    /// The programs that were run for a property. Only the last can have failed.
    pub fn evidence(&self, property: Property) -> &[Evidence] {
        let checked = self.properties.iter().find(|(it, _)| *it == property);
        checked.map_or(&[], |(_, evidence)| evidence)
    }

    /// `None` if the property was not checked.
    pub fn verdict(&self, property: Property) -> Option<Verdict> {
        Some(self.evidence(property).last()?.outcome.verdict())
    }

    /// The counterexample to a property, if there is one.
    pub fn finding(&self, property: Property) -> Option<&Finding> {
        self.evidence(property).last()?.outcome.findings().first()
    }

    /// Whether something was checked, and all of it passed.
    pub fn passed(&self) -> bool {
        let passed = |(it, _): &(Property, _)| self.verdict(*it) == Some(Verdict::Passed);
        !self.properties.is_empty() && self.properties.iter().all(passed)
    }

    /// For each verdict and cause, the property that shows it in the fewest steps.
    pub fn failures(&self) -> Vec<(Property, &Outcome)> {
        let mut failed = Vec::new();
        for (property, evidence) in &self.properties {
            if let (Some(last), Some(it)) = (evidence.last(), self.finding(*property)) {
                let rank = ((it.verdict, it.cause), it.trace.len());
                failed.push((rank, (*property, &last.outcome)));
            }
        }
        failed.sort_by_key(|(rank, _)| *rank);
        failed.dedup_by_key(|((kind, _), _)| *kind);
        failed.into_iter().map(|(_, failure)| failure).collect()
    }

    /// Prints the report, and fails the test unless every property passed.
    #[track_caller]
    pub fn assert_passed(&self) {
        assert!(self.passed(), "{}", self.with_traces(Outcome::next_steps));
        println!("{self}");
    }

    /// A row for each program that was run, and for each property that was not checked.
    pub fn table(&self) -> String {
        let mut rows = Vec::new();
        for property in Property::ALL {
            let verdict = match (self.finding(property), self.verdict(property)) {
                (Some(finding), _) => label(finding.verdict, finding.cause),
                (None, Some(verdict)) => verdict.to_string(),
                (None, None) if property.is_required() => continue,
                (None, None) => "not-claimed".to_owned(),
            };
            rows.push(vec![property.to_string(), verdict]);
            let row = |it: &Evidence| vec![format!("  {}", it.about), it.covered(property)];
            rows.extend(self.evidence(property).iter().map(row));
        }
        let mut sheet = Sheet::new(Options::default());
        sheet.table("  ", &[Fit::Left, Fit::Wrap], &rows);
        sheet.finish()
    }

    fn with_traces(&self, after_trace: fn(&Outcome) -> String) -> String {
        let mut text = format!("{}\n{}", self.name, self.table());
        for (property, outcome) in self.failures() {
            let (trace, after) = (outcome.report(), after_trace(outcome));
            let _ = write!(text, "\n{} fails {property}.\n{trace}{after}", self.name);
        }
        text
    }
}

impl Evidence {
    fn covered(&self, property: Property) -> String {
        let outcome = &self.outcome;
        match (outcome.verdict(), outcome.passes.last()) {
            (Verdict::Passed, _) => {}
            (Verdict::Inconclusive, None) => return "too many executions for loom".to_owned(),
            (Verdict::Inconclusive, Some(_)) => {
                let limit = outcome
                    .passes
                    .iter()
                    .find_map(|(_, seen)| seen.limit.as_ref());
                return limit.map_or_else(String::new, |limit| limit.in_words());
            }
            _ => return "fails".to_owned(),
        }
        let in_loom = outcome.passes.iter().filter_map(|(pass, seen)| match pass {
            Search::Loom { bound: Some(bound) } => {
                Some(format!("{} to bound {bound}", seen.executions))
            }
            Search::Loom { bound: None } => Some(format!("{} with no bound", seen.executions)),
            Search::Shuttle { .. } => None,
        });
        let mut covered = match Vec::from_iter(in_loom).join(", ") {
            in_loom if in_loom.is_empty() => format!("shuttle {}", outcome.executions()),
            in_loom => format!("loom {in_loom}"),
        };
        let thing = match property {
            Property::Migration => MOVED,
            Property::TryLock | Property::Timeouts => GAVE_UP,
            _ => return covered,
        };
        let counts = (outcome.passes.iter()).filter_map(|(_, seen)| seen.witnessed.get(thing));
        let _ = write!(covered, "; {} {thing}", counts.sum::<u64>());
        covered
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.with_traces(|_| String::new()))
    }
}
