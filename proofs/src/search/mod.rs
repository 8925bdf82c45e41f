//! Runs a program again and again, under loom or shuttle, and collects how its executions end.

mod hooks;
pub(crate) mod shrink;
mod under_loom;
mod under_shuttle;

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
    ops::ControlFlow,
    rc::Rc,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Instant,
};

use pinproof_models::report::{Cause, Engine, Fault, Finding, Limit, Step, Verdict};

use crate::{
    Check, Runtime,
    checker::{
        dpor,
        execution::{self, Ending, Execution, Phase, with},
        nodes,
        state::{Backend, Calls, Loom, OrderingSite, Schedule, State, TaskId},
        steering, tasks,
    },
};

/// One pass of one checker.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Search {
    /// Every execution that loom tells apart.
    Loom {
        /// The most preemptions in one execution, if there is a bound.
        bound: Option<usize>,
    },
    /// A sample of schedules.
    Shuttle {
        /// How they are drawn.
        scheduler: Scheduler,
        /// How many.
        schedules: usize,
        /// The same seed draws the same ones.
        seed: u64,
    },
}

/// How shuttle draws schedules.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scheduler {
    /// Any runnable thread at each step.
    Random,
    /// Probabilistic concurrency testing, for bugs that need this many things in order.
    Pct(usize),
    /// A uniform random walk, which weighs threads by the steps that they have left.
    Urw,
}

impl Search {
    /// For an execution in which nothing is left to chance.
    pub(crate) const ONCE: Self = Self::Shuttle {
        scheduler: Scheduler::Random,
        schedules: 1,
        seed: 0,
    };

    /// loom with up to `bound` preemptions.
    pub fn loom(bound: usize) -> [Self; 1] {
        [Self::Loom { bound: Some(bound) }]
    }

    /// loom with no bound.
    pub fn loom_unbounded() -> [Self; 1] {
        [Self::Loom { bound: None }]
    }

    /// shuttle, with about so many `schedules` shared among its schedulers.
    pub fn shuttle(schedules: usize) -> [Self; 4] {
        use Scheduler::{Pct, Random, Urw};
        let mut seed = 491;
        [Urw, Pct(3), Random, Pct(5)].map(|scheduler| {
            seed += 1;
            Self::Shuttle {
                scheduler,
                schedules: schedules.div_ceil(4),
                seed,
            }
        })
    }

    pub(crate) fn engine(self) -> Engine {
        match self {
            Self::Loom { .. } => Engine::Loom,
            Self::Shuttle { .. } => Engine::Shuttle,
        }
    }
}

/// What is checked.
pub(crate) struct Subject {
    /// Makes the first threads. It runs on the driver, and must not block.
    pub setup: Box<dyn Fn(&Runtime) + Send + Sync>,
    /// Runs on the driver after that, if it is to steer the execution.
    pub steer: Option<Box<dyn Fn() + Send + Sync>>,
}

/// When to stop a pass early.
#[derive(Clone, Default)]
pub(crate) struct Budget {
    pub executions: Option<u64>,
    /// The most [`PassResult::work`].
    pub work: Option<u64>,
    /// Fills [`PassResult::traces`].
    pub keep_traces: bool,
    pub deadline: Option<Instant>,
    pub stop: Option<Arc<AtomicBool>>,
}

/// What one pass saw.
#[derive(Clone, Debug, Default)]
pub(crate) struct PassResult {
    pub executions: u64,
    /// The steps of all the executions, and 30 for setting each up, which costs about as much.
    pub work: u64,
    pub cut_off: u64,
    /// What ended the pass early.
    pub stopped_by: Option<Limit>,
    /// What left some execution unjudged.
    pub limit: Option<Limit>,
    pub findings: Vec<Finding>,
    /// What led to each finding.
    pub schedules: BTreeMap<(Verdict, Option<Cause>), Schedule>,
    /// The steps of every execution, if asked for.
    pub traces: Vec<Vec<Step>>,
    /// How many executions saw each thing.
    pub witnessed: BTreeMap<&'static str, u64>,
    pub orderings: BTreeSet<OrderingSite>,
}

impl PassResult {
    pub fn was_too_large(&self) -> bool {
        self.stopped_by == Some(Limit::Budget) && self.findings.is_empty() && self.limit.is_none()
    }

    pub fn lacked_threads(&self) -> bool {
        matches!(self.stopped_by, Some(Limit::Threads { .. })) && self.findings.is_empty()
    }
}

/// A pass under way. Both checkers want a `'static` closure, so it lives in a thread-local.
struct Pass {
    check: Check,
    subject: Arc<Subject>,
    settings: Rc<execution::Settings>,
    budget: Budget,
    seen: PassResult,
    /// What loom was shown of the last execution.
    calls: Calls,
    over: bool,
    out_of_coins: bool,
    learnt: bool,
}

/// A pass over Rust code that has had to cut off so many executions is not going to finish.
const MOST_CUT_OFF: u64 = 50;

thread_local! {
    static PASS: RefCell<Option<Pass>> = const { RefCell::new(None) };
}

fn with_pass<R>(access: impl FnOnce(&mut Pass) -> R) -> R {
    PASS.with_borrow_mut(|pass| access(pass.as_mut().expect("a pass is under way")))
}

pub(crate) fn run(
    check: &Check,
    search: Search,
    subject: &Arc<Subject>,
    budget: Budget,
) -> PassResult {
    hooks::install();
    let backend = match search {
        Search::Loom { .. } => Backend::Loom,
        Search::Shuttle { .. } => Backend::Shuttle,
    };
    let pass = Pass {
        check: check.clone(),
        subject: subject.clone(),
        settings: Rc::new(check.settings(backend)),
        budget,
        seen: PassResult::default(),
        calls: Calls::default(),
        over: false,
        out_of_coins: false,
        learnt: false,
    };
    assert!(
        PASS.with_borrow(Option::is_none),
        "a check cannot run inside another"
    );
    PASS.set(Some(pass));
    loop {
        match search {
            Search::Loom { bound } => under_loom::run(bound),
            Search::Shuttle {
                scheduler,
                schedules,
                seed,
            } => under_shuttle::run(scheduler, schedules, seed),
        }
        if !with_pass(|pass| pass.learnt) {
            let Pass {
                mut seen, settings, ..
            } = PASS.take().expect("it was set above");
            seen.orderings = (settings.orderings.as_ref())
                .map(RefCell::take)
                .unwrap_or_default();
            return seen;
        }
        with_pass(Pass::start_again);
    }
}

/// Raises loom's bound through `bounds`, until `pass` declines one in view of the last result, or is
/// stopped. Gives the last pass; or the one before, if all that the last did was spend its budget.
pub(crate) fn deepen(
    bounds: impl IntoIterator<Item = Option<usize>>,
    mut pass: impl FnMut(Option<usize>, Option<&PassResult>) -> Option<PassResult>,
) -> Option<(Option<usize>, PassResult)> {
    let mut deepest = None::<(_, PassResult)>;
    for bound in bounds {
        let last = deepest.as_ref().map(|(_, it)| it);
        let is_stopped = last.is_some_and(|it| it.stopped_by.is_some());
        match (!is_stopped).then(|| pass(bound, last)).flatten() {
            Some(it) if last.is_none() || !it.was_too_large() => deepest = Some((bound, it)),
            _ => break,
        }
    }
    deepest
}

/// One execution, on the checker's first thread.
fn execute(loom: Loom, dice: fastrand::Rng) {
    let (check, subject, settings) = with_pass(|pass| {
        (
            pass.check.config(),
            pass.subject.clone(),
            pass.settings.clone(),
        )
    });
    execution::begin(settings, loom, dice);
    tasks::on_large_stack(move || {
        let mut runtime = None;
        tasks::contain(|| {
            // SAFETY: all tasks share one OS thread, so nothing migrates. Stacks are frozen only
            // if the caller of `Check::eager_freeze` or `allow_freezing` has promised the rest.
            match unsafe { Runtime::new(check) } {
                Ok(made) => (subject.setup)(runtime.insert(made)),
                Err(cause) => execution::halt(Ending::Fault(Fault::Panic {
                    message: cause.to_string(),
                })),
            }
        });
        if with(|it| it.phase == Phase::Setup) {
            if with(|it| it.settings.backend == Backend::Loom) {
                dpor::deal();
            }
            with(Execution::begin_exploring);
            subject.steer.iter().for_each(tasks::contain);
        }
        steering::release();
        tasks::await_teardown();
        tasks::contain(|| drop(runtime));
        tasks::drop_kept();
        let unfinished =
            |it: &mut Execution| it.tasks.iter().rposition(|task| task.state != State::Done);
        while let Some(task @ 1..) = with(unfinished) {
            tasks::contain(|| tasks::join(TaskId(task)));
        }
        nodes::drop_all();
    });
    conclude(execution::finish());
}

fn conclude(mut execution: Execution) {
    with_pass(|pass| {
        pass.calls = std::mem::take(&mut execution.loom.calls);
        pass.over = pass.judge(execution).is_break();
    });
}

impl Pass {
    fn start_again(&mut self) {
        (self.seen, self.calls) = Default::default();
        (self.over, self.out_of_coins, self.learnt) = (false, false, false);
    }

    fn judge(&mut self, execution: Execution) -> ControlFlow<()> {
        let (log, seen) = (execution.log, &mut self.seen);
        let is_rust = self.settings.loops.is_some();
        let hangs = execution.ending == Some(Ending::Still) && log.hangs();
        let finding = match execution.ending.expect("teardown has a reason") {
            Ending::OutOfCoins => {
                self.out_of_coins = true;
                return ControlFlow::Break(());
            }
            Ending::Learnt => {
                self.learnt = true;
                return ControlFlow::Break(());
            }
            Ending::Still if !hangs || self.settings.allow_hangs => None,
            Ending::Still => Some(log.hang()),
            Ending::Fault(fault) => Some(log.failure(fault)),
            Ending::Limit(limit @ (Limit::Threads { .. } | Limit::NotDeterministic { .. })) => {
                seen.stopped_by = Some(limit);
                return ControlFlow::Break(());
            }
            Ending::Limit(limit) => {
                let endless = matches!(limit, Limit::Steps { .. });
                seen.cut_off += u64::from(endless);
                // Daemons and service loops are meant to go on for ever.
                if !(endless && log.is_concluded) {
                    seen.limit.get_or_insert(limit);
                }
                None
            }
        };
        if self.budget.keep_traces {
            seen.traces.push(log.steps(0, &log.names()));
        }
        seen.executions += 1;
        seen.work += 30 + log.len() as u64;
        for &thing in log.witnessed() {
            *seen.witnessed.entry(thing).or_default() += 1;
        }
        if let Some(mut finding) = finding {
            if is_rust {
                if hangs || log.culprit.is_some() {
                    pinproof_core::analysis::drop_bystanders(&mut finding);
                }
                crate::trace::tidy(&mut finding.trace);
            }
            let kind = (finding.verdict, finding.cause);
            if keep(&mut seen.findings, finding) {
                seen.schedules.insert(kind, execution.recorder.schedule);
            }
            if !self.check.all {
                return ControlFlow::Break(());
            }
        }
        let hopeless = (seen.limit.clone()).filter(|_| is_rust && seen.cut_off >= MOST_CUT_OFF);
        seen.stopped_by = hopeless.or_else(|| self.budget.limit(seen));
        match seen.stopped_by {
            Some(_) => ControlFlow::Break(()),
            None => ControlFlow::Continue(()),
        }
    }
}

/// Keeps the shortest finding of each verdict and cause. Returns whether that is the new one.
pub(crate) fn keep(findings: &mut Vec<Finding>, new: Finding) -> bool {
    let alike = |old: &&mut Finding| (old.verdict, old.cause) == (new.verdict, new.cause);
    match findings.iter_mut().find(alike) {
        Some(old) if old.trace.len() <= new.trace.len() => return false,
        Some(old) => *old = new,
        None => findings.push(new),
    }
    true
}

impl Budget {
    fn limit(&self, seen: &PassResult) -> Option<Limit> {
        if self.stop.as_ref().is_some_and(|stop| stop.load(Relaxed)) {
            Some(Limit::Interrupted)
        } else if self
            .deadline
            .is_some_and(|deadline| Instant::now() >= deadline)
        {
            Some(Limit::Time)
        } else {
            let past = |max: Option<u64>, used| max.is_some_and(|max| used > max);
            (past(self.executions, seen.executions) || past(self.work, seen.work))
                .then_some(Limit::Budget)
        }
    }
}
