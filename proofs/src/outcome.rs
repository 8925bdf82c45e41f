//! What the passes of a check found, and what they covered.

use std::{
    cell::Cell,
    collections::{BTreeMap, BTreeSet},
    env, fmt, fs,
    path::Path,
};

use pinproof_models::report::InWords;
use pinproof_models::report::{
    Cause, CheckResult, Coverage, Engine, Finding, Profile, Report, Source, Verdict, html, label,
};

use crate::{
    Check, OrderingSite, Scheduler, Search,
    checker::state::{Schedule, is_users_file},
    search::{self, PassResult, shrink::Counterexample},
    session::REPLAY,
    trace::sources,
};

/// Names a folder in which each failed assertion leaves its trace as a page.
const PAGES: &str = "PINPROOF_PAGES";

/// The result of a [`Check`]. It prints as a line for each pass, then any counterexample.
#[must_use = "a check that nobody looks at cannot fail"]
pub struct Outcome {
    profile: Profile,
    carriers: usize,
    pub(crate) passes: Vec<(Search, PassResult)>,
    findings: Vec<Finding>,
    schedules: BTreeMap<(Verdict, Option<Cause>), Option<Schedule>>,
    /// Its one pass followed a schedule that it was given.
    pub(crate) replayed: bool,
    /// The scenario that was run, if one was.
    pub(crate) scenario: Option<Source>,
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
            schedules: BTreeMap::new(),
            replayed: false,
            scenario: None,
        }
    }

    pub(crate) fn add(&mut self, Counterexample { finding, schedule }: Counterexample) {
        let kind = (finding.verdict, finding.cause);
        if search::keep(&mut self.findings, finding) {
            self.schedules.insert(kind, schedule);
        }
        self.findings.sort_by_key(|it| (it.verdict, it.cause));
    }

    pub(crate) fn setting(&self) -> String {
        let plural = if self.carriers == 1 { "" } else { "s" };
        format!("{} with {} carrier{plural}", self.profile, self.carriers)
    }

    /// That of the first finding; or `passed`, unless a limit cut a pass short.
    pub fn verdict(&self) -> Verdict {
        let judged =
            |(_, seen): &(_, PassResult)| seen.stopped_by.is_none() && seen.limit.is_none();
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

    /// The schedule of the first finding, for [`Check::replay`]. A failure that rests on what the
    /// search has learnt of a loop may have none; the same search finds it again.
    pub fn schedule(&self) -> Option<String> {
        Some(self.schedules.values().next()?.as_ref()?.to_string())
    }

    /// The findings as one HTML file that steps through them.
    pub fn page(&self) -> String {
        html::page(&self.report())
    }

    /// How to look into the first finding. Writes its page, if that has been asked for.
    pub(crate) fn next_steps(&self) -> String {
        if self.findings.is_empty() {
            return String::new();
        }
        let replay = match self.schedule() {
            Some(schedule) => format!("To replay it, run this test with {REPLAY}={schedule}"),
            None => "To replay it, run this test again: the search is the same each time.".into(),
        };
        let page = match env::var_os(PAGES).map(|folder| self.write_page(folder.as_ref())) {
            None => format!("To step through it in a browser, run it with {PAGES}=target/pages"),
            Some(Ok(path)) => format!("Its page is {path:?}"),
            Some(Err(error)) => format!("Its page could not be written in {PAGES}: {error}"),
        };
        format!("\n{replay}\n{page}\n")
    }

    fn write_page(&self, folder: &Path) -> std::io::Result<std::path::PathBuf> {
        thread_local! {
            static WRITTEN: Cell<u32> = const { Cell::new(0) };
        }
        WRITTEN.set(WRITTEN.get() + 1);
        // The test harness names a thread after its test.
        let test = std::thread::current().name().unwrap_or("check").to_owned();
        let test = test.replace(|it: char| !it.is_alphanumeric() && it != '_', ".");
        let path = folder.join(format!("{test}-{}.html", WRITTEN.get()));
        fs::create_dir_all(folder)?;
        fs::write(&path, self.page())?;
        std::path::absolute(path)
    }

    /// How many executions all the passes ran.
    pub fn executions(&self) -> u64 {
        self.passes.iter().map(|(_, seen)| seen.executions).sum()
    }

    /// Whether it passed, and loom tried every execution with no bound on preemptions.
    pub fn is_exhaustive(&self) -> bool {
        let is_unbounded = |(pass, _): &(Search, _)| *pass == Search::Loom { bound: None };
        self.verdict() == Verdict::Passed && self.passes.iter().any(is_unbounded)
    }

    /// The highest bound on preemptions among its passes of loom.
    pub fn bound(&self) -> Option<usize> {
        let bound = |(pass, _): &(Search, _)| match pass {
            Search::Loom { bound } => *bound,
            Search::Shuttle { .. } => None,
        };
        self.passes.iter().filter_map(bound).max()
    }

    /// Each ordering above `Relaxed` that your code asked for, after [`Check::list_orderings`].
    pub fn orderings(&self) -> BTreeSet<OrderingSite> {
        self.all_orderings()
            .filter(|it| is_users_file(it.file))
            .collect()
    }

    /// The same for the runtime's own code.
    pub fn orderings_of_the_runtime(&self) -> BTreeSet<OrderingSite> {
        self.all_orderings()
            .filter(|it| !is_users_file(it.file))
            .collect()
    }

    fn all_orderings(&self) -> impl Iterator<Item = OrderingSite> {
        self.passes
            .iter()
            .flat_map(|(_, seen)| &seen.orderings)
            .copied()
    }

    /// In how many executions `thing` was [witnessed](crate::witness), in the pass that saw least.
    pub fn witnessed(&self, thing: &str) -> u64 {
        let count = |(_, seen): &(_, PassResult)| seen.witnessed.get(thing).copied().unwrap_or(0);
        self.passes.iter().map(count).min().unwrap_or(0)
    }

    /// Prints the outcome, and fails the test unless the verdict is `passed`.
    #[track_caller]
    pub fn assert_passed(&self) {
        assert!(
            self.verdict() == Verdict::Passed,
            "expected no violation, but:\n{self}{}",
            self.next_steps()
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
            preemption_bound: match last {
                Some(&(Search::Loom { bound }, _)) => bound,
                _ => None,
            },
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
            ..Report::new(self.scenario.clone(), vec![result])
        }
    }
}

fn source(name: &str) -> Option<Source> {
    Some(Source {
        name: name.to_owned(),
        text: sources::text(name)?.to_string(),
    })
}

impl fmt::Display for Search {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Loom { bound: Some(bound) } => write!(f, "loom, preemption bound {bound}"),
            Self::Loom { bound: None } => f.write_str("loom, no bound"),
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
            match self.replayed {
                true => f.write_str("the schedule that was given")?,
                false => write!(f, "{pass}: {} executions", seen.executions)?,
            }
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
