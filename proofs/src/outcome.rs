//! What the passes of a check found, and what they covered.

use std::{collections::BTreeSet, fmt, fs, path::Path};

use pinproof_models::report::{
    Cause, CheckResult, Coverage, Engine, Finding, Profile, Report, Source, Verdict, label,
};

use crate::{
    Check, Loads, Scheduler, Search,
    search::{self, Seen},
};

/// The result of a [`Check`]. It prints as a line for each pass, then any counterexample.
#[must_use = "a check that nobody looks at cannot fail"]
pub struct Outcome {
    profile: Profile,
    carriers: usize,
    passes: Vec<(Search, Seen)>,
    findings: Vec<Finding>,
}

impl Outcome {
    /// Witnessed when a thread had to queue for a monitor, a lock or the like.
    pub const CONTENDED: &str = "contended";
    /// Witnessed when a thread was mounted on another carrier than before.
    pub const MIGRATED: &str = "migrated";

    pub(crate) fn new(check: &Check) -> Self {
        // A policy of one's own is told in the words of the JDK that it pins like.
        let nearest = match check.policy.monitors_pin {
            true => Profile::Jdk21,
            false => Profile::Jdk25,
        };
        Self {
            profile: Profile::of(check.policy).unwrap_or(nearest),
            carriers: check.carriers,
            passes: Vec::new(),
            findings: Vec::new(),
        }
    }

    pub(crate) fn add(&mut self, pass: Search, seen: Seen) {
        for finding in &seen.findings {
            search::keep(&mut self.findings, finding.clone());
        }
        self.findings.sort_by_key(|it| (it.verdict, it.cause));
        self.passes.push((pass, seen));
    }

    /// That of the first finding; or `passed`, unless a limit cut a pass short.
    pub fn verdict(&self) -> Verdict {
        let judged = |(_, seen): &(_, Seen)| seen.stopped_by.is_none() && seen.limit.is_none();
        match self.findings.first() {
            Some(finding) => finding.verdict,
            None if self.executions() > 0 && self.passes.iter().all(judged) => Verdict::Passed,
            None => Verdict::Inconclusive,
        }
    }

    /// The counterexamples, one for each verdict and cause.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// How many executions all the passes ran.
    pub fn executions(&self) -> u64 {
        self.passes.iter().map(|(_, seen)| seen.executions).sum()
    }

    /// In how many executions `thing` was [witnessed](crate::witness), in the pass that saw least.
    pub fn witnessed(&self, thing: &str) -> u64 {
        let count = |(_, seen): &(_, Seen)| seen.witnessed.get(thing).copied().unwrap_or(0);
        self.passes.iter().map(count).min().unwrap_or(0)
    }

    /// Prints the outcome, and fails the test unless the verdict is `passed`.
    #[track_caller]
    pub fn assert_passed(&self) {
        assert!(
            self.verdict() == Verdict::Passed,
            "expected no violation, but:\n{self}"
        );
        println!("{self}");
    }

    /// Prints the outcome, and fails the test unless it has a finding of this kind.
    #[track_caller]
    pub fn assert_found(&self, verdict: Verdict, cause: Option<Cause>) -> &Finding {
        let found = (self.findings.iter()).find(|it| (it.verdict, it.cause) == (verdict, cause));
        let found =
            found.unwrap_or_else(|| panic!("expected {}, but:\n{self}", label(verdict, cause)));
        println!("{self}");
        found
    }

    /// The findings in the form that the text, page and JSON renderers take, with the Rust files
    /// that they point into.
    pub fn report(&self) -> Report {
        let last = self.passes.last();
        let coverage = Coverage {
            explored: self.executions(),
            limit: (self.passes.iter())
                .find_map(|(_, seen)| seen.stopped_by.clone().or(seen.limit.clone())),
            ..Coverage::default()
        };
        let engine = last.map_or(Engine::Loom, |(pass, _)| pass.engine());
        let result = CheckResult::new(
            self.profile,
            self.carriers,
            engine,
            coverage,
            self.findings.clone(),
        );
        let steps = self.findings.iter().flat_map(|finding| &finding.trace);
        let files: BTreeSet<_> = steps
            .filter_map(|step| step.place.as_ref()?.file.as_deref())
            .collect();
        Report {
            sources: files.into_iter().filter_map(source).collect(),
            ..Report::new(None, vec![result])
        }
    }
}

/// The compiler names a file from the root of its workspace, and a test runs in its package.
fn source(name: &str) -> Option<Source> {
    let here = std::env::current_dir().ok()?;
    let read = |folder: &Path| fs::read_to_string(folder.join(name)).ok();
    Some(Source {
        name: name.to_owned(),
        text: here.ancestors().find_map(read)?,
    })
}

impl fmt::Display for Search {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Loom { bound, loads } => {
                match bound {
                    Some(bound) => write!(f, "loom, preemption bound {bound}")?,
                    None => f.write_str("loom, no bound")?,
                }
                f.write_str(match loads {
                    Loads::MayBeStale => ", stale loads",
                    Loads::AsWrites => ", loads as writes",
                })
            }
            Self::Shuttle { scheduler, .. } => match scheduler {
                Scheduler::Random => f.write_str("shuttle, random"),
                Scheduler::Pct(depth) => write!(f, "shuttle, PCT of depth {depth}"),
                Scheduler::Urw => f.write_str("shuttle, uniform random walk"),
            },
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (pass, seen) in &self.passes {
            write!(f, "{pass}: {} executions", seen.executions)?;
            for (thing, count) in &seen.witnessed {
                write!(f, ", {count} {thing}")?;
            }
            if seen.cut_off > 0 {
                write!(f, ", {} cut off", seen.cut_off)?;
            }
            match (
                seen.findings.first(),
                seen.stopped_by.as_ref().or(seen.limit.as_ref()),
            ) {
                (Some(finding), _) => writeln!(f, ": {}", label(finding.verdict, finding.cause))?,
                (None, Some(limit)) => writeln!(f, ": inconclusive, {}", limit.in_words())?,
                (None, None) => writeln!(f, ": passed")?,
            }
        }
        if !self.findings.is_empty() {
            write!(f, "\n{}", self.report())?;
        }
        Ok(())
    }
}
