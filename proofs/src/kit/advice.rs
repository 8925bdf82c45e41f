//! Which of a design's memory orderings the checks would still pass without.

use std::{collections::BTreeSet, fmt, sync::atomic::Ordering};

use pinproof_report::text::{
    Options,
    sheet::{Fit, Sheet},
};

use super::{
    Property, Report, Suite,
    suite::{Rules, Runner},
    trial::Trial,
};
use crate::{OrderingSite, Verdict, Weakening};

/// A weaker ordering is searched so many times as hard as the design: a wrong pass is bad advice.
const EXTRA_EFFORT: u32 = 3;

/// What became of the checks when one ordering was made weaker.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Necessity {
    /// Each weaker ordering fails. The first of them fails this property, with this verdict.
    Needed(Property, Verdict),
    /// The checks pass with each of these, and with nothing weaker.
    PassesWith(Vec<Ordering>),
    /// None passes, but with one of them a trial of this property was inconclusive.
    Undecided(Property),
}

/// The result of [`Suite::advise`]. It prints as a table.
#[must_use]
pub struct Advice {
    /// The design's check as it stands. Unless that passed, there is no advice.
    pub report: Report,
    /// Each ordering above `Relaxed` that the trials reached, in the order of the source.
    pub orderings: Vec<(OrderingSite, Necessity)>,
}

impl Suite {
    /// Checks the design, and then again with each of its orderings made weaker, one at a time.
    pub fn advise(&self) -> Advice {
        let mut lister = self.runner();
        lister.lists_orderings = true;
        let report = self.check_with(lister);
        let mut trials: Vec<(Property, &Trial, BTreeSet<OrderingSite>)> = Vec::new();
        for property in report.properties().filter(|_| report.passed()) {
            let own = self.trials().iter().filter(|(it, _)| *it == property);
            for ((_, trial), evidence) in own.zip(report.evidence(property)) {
                if !trials.iter().any(|(_, it, _)| it.is(trial)) {
                    trials.push((property, trial, evidence.outcome.orderings()));
                }
            }
        }
        let reached = BTreeSet::from_iter(trials.iter().flat_map(|(.., sites)| sites).copied());
        let mut runner = self.runner();
        runner.effort = runner.effort.saturating_mul(EXTRA_EFFORT);
        let necessity = |site: OrderingSite| {
            let reaching = trials.iter().filter(|(.., sites)| sites.contains(&site));
            let trials = Vec::from_iter(reaching.map(|&(property, trial, _)| (property, trial)));
            let attempt = |weakening| first_failure(&runner, &trials, weakening);
            (site, descend(site, attempt))
        };
        Advice {
            orderings: reached.into_iter().map(necessity).collect(),
            report,
        }
    }
}

fn first_failure(
    runner: &Runner,
    trials: &[(Property, &Trial)],
    weakening: Weakening,
) -> Option<(Property, Verdict)> {
    trials.iter().find_map(|&(property, trial)| {
        let outcome = runner.run(trial, Rules::strictest(property), Some(weakening));
        let property = match (property, outcome.verdict()) {
            (_, Verdict::Passed) => return None,
            // The basic properties share these trials, and the verdict says which is broken.
            (Property::Exclusion, Verdict::DataRace) => Property::Visibility,
            (Property::Exclusion, Verdict::Deadlock | Verdict::Livelock) => Property::Progress,
            _ => property,
        };
        Some((property, outcome.verdict()))
    })
}

/// Weakens one ordering step by step, for as long as `attempt` finds no failure.
fn descend(
    of: OrderingSite,
    attempt: impl Fn(Weakening) -> Option<(Property, Verdict)>,
) -> Necessity {
    let below = |order| {
        let weakenings = OrderingSite { order, ..of }.weakenings();
        weakenings.into_iter().map(|it| it.to)
    };
    let (mut candidates, mut passing, mut failures) =
        (Vec::from_iter(below(of.order)), Vec::new(), Vec::new());
    let mut next = 0;
    while let Some(&to) = candidates.get(next) {
        next += 1;
        if let Some(failure) = attempt(Weakening { of, to }) {
            failures.push(failure);
            continue;
        }
        passing.push(to);
        let untried = Vec::from_iter(below(to).filter(|it| !candidates.contains(it)));
        candidates.extend(untried);
    }
    let is_weakest = |&order: &Ordering| !below(order).any(|it| passing.contains(&it));
    let weakest = Vec::from_iter(passing.iter().copied().filter(is_weakest));
    let undecided = failures.iter().find(|it| it.1 == Verdict::Inconclusive);
    match (undecided, failures.first()) {
        (Some(&(property, _)), _) if weakest.is_empty() => Necessity::Undecided(property),
        (_, Some(&(property, verdict))) if weakest.is_empty() => {
            Necessity::Needed(property, verdict)
        }
        _ => Necessity::PassesWith(weakest),
    }
}

impl Advice {
    /// The orderings that were not shown to be needed.
    pub fn unproved(&self) -> impl Iterator<Item = &OrderingSite> {
        let orderings = self.orderings.iter();
        let unproved = orderings.filter(|(_, it)| !matches!(it, Necessity::Needed(..)));
        unproved.map(|(site, _)| site)
    }
}

impl fmt::Display for Necessity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Needed(property, verdict) => write!(f, "needed for {property} ({verdict})"),
            Self::PassesWith(orderings) => {
                let names = Vec::from_iter(orderings.iter().map(|it| format!("{it:?}")));
                write!(f, "the checks pass with {}", names.join(" or "))
            }
            Self::Undecided(property) => write!(f, "undecided: {property} is inconclusive"),
        }
    }
}

impl fmt::Display for Advice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.report.name();
        if !self.report.passed() {
            let report = &self.report;
            return writeln!(f, "{report}\n{name} gets no advice until it passes.");
        }
        if self.orderings.is_empty() {
            return writeln!(f, "{name} has no ordering of its own to weaken.");
        }
        let row = |(it, necessity): &(OrderingSite, Necessity)| {
            let file = it.file.rsplit(['/', '\\']).next().unwrap_or_default();
            let role = if it.on_failure { " on failure" } else { "" };
            vec![
                format!("{file}:{}", it.line),
                it.method.to_owned(),
                format!("{:?}{role}", it.order),
                necessity.to_string(),
            ]
        };
        let mut sheet = Sheet::new(Options::default());
        sheet.heading(&format!("{name}, with one ordering made weaker at a time"));
        let rows = Vec::from_iter(self.orderings.iter().map(row));
        sheet.table("  ", &[Fit::Left, Fit::Left, Fit::Left, Fit::Wrap], &rows);
        if self.unproved().next().is_some() {
            sheet.paragraph("", "", CAUTION);
        }
        f.write_str(&sheet.finish())
    }
}

const CAUTION: &str = "A pass covers only these trials, and one change at a time. \
    Find the reason why an ordering is not needed before you weaken it, and then ask again.";
