//! What the kit found out about one design.

use std::{
    fmt::{self, Write},
    sync::Arc,
};

use pinproof_core::{Action, Step};
use pinproof_report::{
    InWords, label,
    text::{
        Options,
        sheet::{Fit, Sheet},
    },
};

use super::{Property, subject::Subject, trials::WITNESSED};
use crate::{Finding, Outcome, Search, Verdict};

/// One trial, and how the design did in it.
#[non_exhaustive]
pub struct Evidence {
    /// What the trial stands for.
    pub property: Property,
    /// What happens in it.
    pub about: String,
    /// What was searched, and what was found.
    pub outcome: Arc<Outcome>,
}

/// The verdict on each property that was checked. It prints as a table of what was covered, and
/// then each different failure.
#[must_use = "a check that nobody looks at cannot fail"]
pub struct Report {
    subject: Subject,
    /// In the order of the properties.
    evidence: Vec<Evidence>,
}

impl Report {
    pub(super) fn new(subject: Subject, mut evidence: Vec<Evidence>) -> Self {
        evidence.sort_by_key(|it| it.property);
        Self { subject, evidence }
    }

    pub(super) fn name(&self) -> String {
        (self.subject.name)()
    }

    /// The properties that were checked, and those that a design of its kind could claim.
    pub fn properties(&self) -> impl Iterator<Item = Property> {
        let is_open = |it: Property| !it.is_required() && it.applies_to(self.subject.kind);
        let is_listed = move |&it: &Property| self.verdict(it).is_some() || is_open(it);
        Property::ALL.into_iter().filter(is_listed)
    }

    /// The trials that were run for a property. Only the last can have failed.
    pub fn evidence(&self, property: Property) -> &[Evidence] {
        let mut by_property = self.evidence.chunk_by(|a, b| a.property == b.property);
        by_property
            .find(|it| it[0].property == property)
            .unwrap_or_default()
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
        !self.evidence.is_empty() && self.evidence.iter().all(Evidence::passed)
    }

    /// For each verdict and cause, the property that shows it best: `visibility` for a race and
    /// `progress` for a hang, if they have it, and else the one with the fewest steps.
    pub fn failures(&self) -> Vec<(Property, &Outcome)> {
        let mut failed = Vec::new();
        for it in &self.evidence {
            if let Some(finding) = it.outcome.findings().first() {
                let kind = (finding.verdict, finding.cause);
                let is_plainest = matches!(
                    (finding.verdict, it.property),
                    (Verdict::DataRace, Property::Visibility)
                        | (Verdict::Deadlock | Verdict::Livelock, Property::Progress)
                );
                let rank = (kind, !is_plainest, finding.trace.len());
                failed.push((rank, (it.property, &*it.outcome)));
            }
        }
        failed.sort_by_key(|(rank, _)| *rank);
        failed.dedup_by_key(|((kind, ..), _)| *kind);
        failed.into_iter().map(|(_, failure)| failure).collect()
    }

    /// Prints the report, and fails the test unless every property passed.
    #[track_caller]
    pub fn assert_passed(&self) {
        assert!(self.passed(), "{}", self.with_traces(Outcome::next_steps));
        println!("{self}");
    }

    /// Prints the report, and fails the test unless `property` has this `verdict`.
    #[track_caller]
    pub fn assert_fails(&self, property: Property, verdict: Verdict) {
        assert!(
            self.verdict(property) == Some(verdict),
            "expected {verdict} for {property}, but:\n{self}"
        );
        println!("{self}");
    }

    /// A row for each property, and under it a row for each trial that was run.
    pub fn table(&self) -> String {
        let (mut rows, mut unclaimed) = (Vec::new(), Vec::new());
        let mut before: &[Evidence] = &[];
        for property in self.properties() {
            let verdict = match (self.finding(property), self.verdict(property)) {
                (Some(finding), _) => label(finding.verdict, finding.cause),
                (None, Some(verdict)) => verdict.to_string(),
                (None, None) => {
                    unclaimed.push(property.name());
                    continue;
                }
            };
            rows.push(vec![property.to_string(), verdict]);
            let evidence = self.evidence(property);
            let same = |(a, b): (&Evidence, &Evidence)| Arc::ptr_eq(&a.outcome, &b.outcome);
            if evidence.len() == before.len() && evidence.iter().zip(before).all(same) {
                rows.push(vec!["  the same trials".to_owned()]);
            } else {
                let row = |it: &Evidence| vec![format!("  {}", it.about), it.covered()];
                rows.extend(evidence.iter().map(row));
            }
            before = evidence;
        }
        if !unclaimed.is_empty() {
            rows.push(vec!["not checked".to_owned(), unclaimed.join(", ")]);
        }
        let mut sheet = Sheet::new(Options::default());
        sheet.table("  ", &[Fit::Left, Fit::Wrap], &rows);
        sheet.finish()
    }

    fn with_traces(&self, after_trace: fn(&Outcome) -> String) -> String {
        let name = self.name();
        let mut text = format!("{name}\n{}", self.table());
        for (property, outcome) in self.failures() {
            let (trace, after) = (outcome.report(), after_trace(outcome));
            let hint = if is_unseen(outcome) { UNSEEN } else { "" };
            let _ = write!(text, "\n{name} fails {property}.\n{trace}{hint}{after}");
        }
        text
    }
}

const UNSEEN: &str = "\nThe trace has no step inside the design. The checkers see `P::Atomic` and \
    `P::Mutex`, and not those of `std`.\n";

/// Whether it is a race in which the design did nothing that the checkers can see.
fn is_unseen(outcome: &Outcome) -> bool {
    let is_in_design = |step: &Step| {
        step.place.is_some() && !matches!(step.action, Action::Yield | Action::Access { .. })
    };
    let mut races = (outcome.findings().iter()).filter(|it| it.verdict == Verdict::DataRace);
    races.any(|it| !it.trace.iter().any(is_in_design))
}

impl Evidence {
    pub(super) fn passed(&self) -> bool {
        self.outcome.verdict() == Verdict::Passed
    }

    fn covered(&self) -> String {
        let passes = &self.outcome.passes;
        match self.outcome.verdict() {
            Verdict::Passed => {}
            Verdict::Inconclusive => {
                let limit = passes.iter().find_map(|(_, seen)| seen.limit.as_ref());
                let stop = passes.iter().find_map(|(_, seen)| seen.stopped_by.as_ref());
                let limit = limit.or(stop);
                return limit.map_or_else(|| "nothing was run".to_owned(), InWords::in_words);
            }
            _ => return "fails".to_owned(),
        }
        let (mut covered, mut sampled) = (Vec::new(), 0);
        for (pass, seen) in passes {
            match pass {
                Search::Loom { bound } => covered.push(match bound {
                    Some(bound) => format!("loom {} to bound {bound}", seen.executions),
                    None => format!("loom {}, no bound", seen.executions),
                }),
                Search::Shuttle { .. } => sampled += seen.executions,
            }
        }
        covered.extend((sampled > 0).then(|| format!("shuttle {sampled}")));
        for thing in WITNESSED {
            let counts = (passes.iter()).filter_map(|(_, seen)| seen.witnessed.get(thing));
            let count: u64 = counts.sum();
            covered.extend((count > 0).then(|| format!("{count} {thing}")));
        }
        covered.join("; ")
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.with_traces(|_| String::new()))
    }
}
