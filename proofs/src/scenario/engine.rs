//! `check --engine loom` and `--engine shuttle`.

use std::{
    sync::{Arc, atomic::AtomicBool},
    time::Instant,
};

use pinproof_models::{
    Program,
    program::LONG_TIMEOUT,
    report::{CheckResult, Coverage, Engine, Finding, Limit, Outcome, Profile, Step, Verdict},
};

use super::{checked, conform, world::Timeouts};
use crate::{
    Check, Search,
    checker::tasks::{LOOM_THREADS, SHUTTLE_THREADS},
    search::{self, Budget, PassResult, Subject},
};

/// The scheduling points of one execution, past which it is cut off.
const MAX_STEPS: u64 = 20_000;
/// The most schedules that shuttle draws.
const SCHEDULES: usize = 12_000;
/// loom's passes. Each finds at once what a higher bound would reach only late.
const BOUNDS: [Option<usize>; 5] = [Some(0), Some(1), Some(2), Some(3), None];
/// loom's pass with one preemption may take this many times the budget that is left, since a search
/// with none meets no race.
const FIRST_PREEMPTION_OVERDRAFT: u64 = 3;

/// The search for a stall gets the budget divided by this.
const STALL_SHARE: u64 = 4;

/// How a scenario is checked on the runtime.
#[derive(Clone, Debug)]
pub struct Options {
    /// Goes on after a violation, and reports each verdict and cause that it meets.
    pub all: bool,
    /// Every timed wait is its untimed form.
    pub no_timeouts: bool,
    /// When to give up.
    pub deadline: Option<Instant>,
    /// Gives up once this is set.
    pub stop: Option<Arc<AtomicBool>>,
    /// How many steps of traces all executions may have together, each counting 30 more for its
    /// setup. A count, and not a time, keeps the result the same on every machine.
    pub budget: u64,
    /// Gives the trace as it happened, and not a shortest that fails in the same way.
    pub raw_traces: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            all: false,
            no_timeouts: false,
            deadline: None,
            stop: None,
            budget: 2_000_000,
            raw_traces: false,
        }
    }
}

pub(super) fn configure(program: &Program, profile: Profile) -> Check {
    let pool = program.pool();
    (Check::new(program.adapt(profile.policy())).carriers(pool.parallelism()))
        .max_pool(pool.max_pool())
}

/// Runs `program` on the runtime under loom, or else under shuttle. The verdict is never `safe`.
pub fn check(
    program: &Program,
    profile: Profile,
    engine: Engine,
    options: &Options,
) -> CheckResult {
    let (coverage, mut findings) = match too_many_threads(program, engine) {
        Some(limit) => (
            limited(Coverage::default(), Some(limit), engine),
            Vec::new(),
        ),
        None => Searcher::new(
            program,
            profile,
            options,
            Timeouts::unless(options.no_timeouts),
        )
        .search(engine),
    };
    if (findings.is_empty() || options.all) && !options.no_timeouts && coverage.explored > 0 {
        findings.extend(stall(program, profile, engine, options));
    }
    let findings = findings
        .into_iter()
        .map(|it| checked::with_objects(program, it));
    let mut result = CheckResult::new(
        profile,
        program.carriers,
        engine,
        coverage,
        findings.collect(),
    );
    result.no_timeouts = options.no_timeouts;
    if !options.raw_traces {
        let shorten = |finding| conform::shorten(program, &result, finding);
        result.findings = result.findings.iter().map(shorten).collect();
    }
    result
}

/// Searches again while long timeouts never expire, for a schedule that stops with the carriers
/// held. The runtime cannot tell that from a wait that is merely long, so the model judges its end.
fn stall(
    program: &Program,
    profile: Profile,
    engine: Engine,
    options: &Options,
) -> Option<Finding> {
    let may_be_long = |(time, _): (&pinproof_models::program::Expr, _)| {
        time.variables().next().is_some() || time.fixed(0) >= Some(LONG_TIMEOUT as i32)
    };
    let waits = program
        .statements()
        .filter(|it| it.action.target().is_some());
    waits
        .filter_map(|it| it.action.time())
        .find(|&it| may_be_long(it))?;
    let Searcher { check, subject, .. } = Searcher::new(program, profile, options, Timeouts::Short);
    let passes = match engine {
        Engine::Loom => [0, 1].map(|it| Search::Loom { bound: Some(it) }).to_vec(),
        _ => Search::shuttle(SCHEDULES).to_vec(),
    };
    let budget = Budget {
        work: Some(options.budget / STALL_SHARE / passes.len() as u64),
        deadline: options.deadline,
        stop: options.stop.clone(),
        keep_traces: true,
        ..Budget::default()
    };
    let check = check.all();
    let traces = passes
        .into_iter()
        .flat_map(|pass| search::run(&check, pass, &subject, budget.clone()).traces);
    let leaves_one_waiting = |trace: &Vec<Step>| {
        let mut seen = std::collections::HashSet::new();
        let mut last_steps = trace.iter().rev().filter(|it| seen.insert(&it.thread));
        last_steps.any(|it| it.outcome == Some(Outcome::Queued))
    };
    traces.filter(leaves_one_waiting).find_map(|trace| {
        let finding = conform::follow_on_model(program, profile, false, &trace)
            .ok()?
            .finding();
        finding.ok()?.filter(|it| it.verdict == Verdict::Stall)
    })
}

/// Some schedules of the runtime.
#[derive(Clone, Debug, Default)]
pub struct Sample {
    /// The steps of each, whether or not it fails. They should be a path of the model: see
    /// [`follow_on_model`](super::follow_on_model).
    pub traces: Vec<Vec<Step>>,
    /// One for each verdict and cause among them.
    pub findings: Vec<Finding>,
}

/// So many schedules that shuttle draws, each cut off at about 500 steps.
pub fn sample(program: &Program, profile: Profile, schedules: usize) -> Sample {
    let options = Options::default();
    let Searcher { check, subject, .. } = Searcher::new(program, profile, &options, Timeouts::All);
    let check = check.all().max_steps(2_000);
    let budget = Budget {
        keep_traces: true,
        ..Budget::default()
    };
    let mut sample = Sample::default();
    for pass in Search::shuttle(schedules) {
        let seen = search::run(&check, pass, &subject, budget.clone());
        sample.traces.extend(seen.traces);
        for finding in seen.findings {
            search::keep(&mut sample.findings, finding);
        }
    }
    sample
}

pub(super) fn too_many_threads(program: &Program, engine: Engine) -> Option<Limit> {
    let os_threads = program.pool().parallelism() + program.platform_threads();
    let (needs, max) = match engine {
        Engine::Loom if os_threads > LOOM_THREADS => (os_threads, LOOM_THREADS),
        _ => (os_threads.max(program.threads.len()), SHUTTLE_THREADS),
    };
    (needs > max).then_some(Limit::Threads { needs, max })
}

fn limited(coverage: Coverage, limit: Option<Limit>, engine: Engine) -> Coverage {
    let try_instead = match (&limit, engine) {
        (
            Some(Limit::Threads {
                max: LOOM_THREADS, ..
            }),
            Engine::Loom,
        ) => Some(Engine::Shuttle),
        (Some(Limit::Budget | Limit::Steps { .. }), _) => Some(Engine::States),
        _ => None,
    };
    Coverage {
        complete: coverage.complete && limit.is_none() && coverage.cut_off == 0,
        limit,
        try_instead,
        ..coverage
    }
}

struct Searcher<'a> {
    check: Check,
    subject: Arc<Subject>,
    options: &'a Options,
    findings: Vec<Finding>,
}

impl<'a> Searcher<'a> {
    fn new(program: &Program, profile: Profile, options: &'a Options, timeouts: Timeouts) -> Self {
        let check = configure(program, profile).max_steps(MAX_STEPS);
        let program = Arc::new(program.clone());
        // SAFETY: the interpreter lends nothing from its stack to another thread.
        let check = unsafe { check.eager_freeze() };
        Self {
            check: if options.all { check.all() } else { check },
            subject: Arc::new(Subject {
                setup: Box::new(move |runtime| {
                    checked::set_up(&program, profile.policy(), timeouts, runtime)
                }),
                steer: None,
            }),
            options,
            findings: Vec::new(),
        }
    }

    fn search(mut self, engine: Engine) -> (Coverage, Vec<Finding>) {
        let (coverage, limit) = match engine {
            Engine::Loom => self.under_loom(),
            _ => self.under_shuttle(),
        };
        (limited(coverage, limit, engine), self.findings)
    }

    fn pass(&mut self, pass: Search, work: u64) -> PassResult {
        let budget = Budget {
            work: Some(work),
            deadline: self.options.deadline,
            stop: self.options.stop.clone(),
            ..Budget::default()
        };
        let mut seen = search::run(&self.check, pass, &self.subject, budget);
        for finding in seen.findings.drain(..) {
            search::keep(&mut self.findings, finding);
        }
        seen
    }

    fn is_done(&self) -> bool {
        !self.options.all && !self.findings.is_empty()
    }

    /// Raises the bound until the budget runs out, and answers for the highest that it finished.
    fn under_loom(&mut self) -> (Coverage, Option<Limit>) {
        let mut budget = self.options.budget;
        let deepest = search::deepen(BOUNDS, |bound, last| {
            let allowed = match bound {
                _ if self.is_done() => return None,
                Some(1) => budget.saturating_mul(FIRST_PREEMPTION_OVERDRAFT),
                _ => budget,
            };
            let mut seen = self.pass(Search::Loom { bound }, allowed);
            budget = budget.saturating_sub(seen.work);
            seen.limit = last.and_then(|it| it.limit.clone()).or(seen.limit);
            if seen.stopped_by == Some(Limit::Budget) {
                seen.stopped_by = seen.limit.clone().or(seen.stopped_by);
            }
            Some(seen)
        });
        let (preemption_bound, seen) = deepest.unwrap_or_default();
        let coverage = Coverage {
            complete: seen.stopped_by.is_none() && !self.is_done(),
            explored: seen.executions,
            preemption_bound,
            cut_off: seen.cut_off,
            ..Coverage::default()
        };
        (
            coverage,
            seen.stopped_by.or(seen.limit).filter(|_| !self.is_done()),
        )
    }

    /// A smaller sample is still a sample, so running out of budget is no limit here.
    fn under_shuttle(&mut self) -> (Coverage, Option<Limit>) {
        let (mut coverage, mut limit) = (Coverage::default(), None);
        let passes = Search::shuttle(SCHEDULES);
        for pass in passes {
            let seen = self.pass(pass, self.options.budget / passes.len() as u64);
            coverage.explored += seen.executions;
            coverage.cut_off += seen.cut_off;
            limit = limit.or(seen.limit);
            match seen.stopped_by {
                _ if self.is_done() => return (coverage, None),
                None | Some(Limit::Budget) => {}
                stopped_by => return (coverage, stopped_by),
            }
        }
        (coverage, limit)
    }
}
