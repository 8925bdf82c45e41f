//! The passes of one check of Rust code: which to run, and what becomes of their findings.

use std::{env, sync::Arc};

use pinproof_core::Limit;

use crate::{
    Check, Loads, Outcome, Runtime, Search,
    checker::state::Loops,
    search::{
        self, Budget, PassResult, Subject,
        shrink::{self, Counterexample},
    },
};

/// Holds a schedule that every check tries first.
pub const REPLAY: &str = "PINPROOF_REPLAY";

/// How hard to look, when the passes are not given.
#[derive(Clone, Copy)]
pub struct Effort {
    /// The ways in which loom is shown loads.
    pub loads: &'static [Loads],
    /// In each of them, the bound on preemptions rises while a pass should take no more than this.
    pub executions: u64,
    /// For shuttle.
    pub schedules: usize,
}

impl Effort {
    pub const BOTH_LOADS: &[Loads] = &[Loads::AsWrites, Loads::MayBeStale];

    pub const CLOSURE: Self = Self {
        loads: Self::BOTH_LOADS,
        executions: 10_000,
        schedules: 2_000,
    };
}

const BOUNDS: [Option<usize>; 5] = [Some(1), Some(2), Some(3), Some(4), Some(5)];
/// A pass may take this many times what was expected, since to give it up wastes it.
const OVERDRAFT: u64 = 3;

pub struct Session {
    check: Check,
    subject: Arc<Subject>,
    outcome: Outcome,
}

impl Session {
    pub fn new(
        check: &Check,
        loops: Arc<Loops>,
        setup: impl Fn(&Runtime) + Send + Sync + 'static,
    ) -> Self {
        let mut check = check.knowing(loops);
        if let Some(schedule) = env::var_os(REPLAY).filter(|it| !it.is_empty()) {
            check = check.replay(&schedule.to_string_lossy());
        }
        let mut session = Self {
            outcome: Outcome::new(&check),
            subject: Arc::new(Subject {
                setup: Box::new(setup),
                steer: None,
            }),
            check,
        };
        session.replay_first();
        session
    }

    /// One execution that does not fail proves nothing, so it is not counted.
    fn replay_first(&mut self) {
        let Some(schedule) = self.check.first.clone() else {
            return;
        };
        let (search, seen) = shrink::replay(&self.check, &self.subject, &schedule);
        if let Some(finding) = seen.findings.first().cloned() {
            let schedule = Some(schedule);
            self.outcome.add(Counterexample { finding, schedule });
            self.outcome.passes.push((search, seen));
            self.outcome.replayed = true;
        }
    }

    fn is_over(&self) -> bool {
        self.outcome.replayed || !self.check.all && !self.outcome.findings().is_empty()
    }

    pub fn run(mut self, passes: &[Search]) -> Outcome {
        self.run_each(passes);
        self.outcome
    }

    pub fn explore(mut self, effort: Effort) -> Outcome {
        for &loads in effort.loads {
            if !self.is_over() {
                self.deepen(loads, effort);
            }
        }
        if effort.schedules > 0 {
            self.run_each(&Search::shuttle(effort.schedules));
        }
        self.outcome
    }

    fn run_each(&mut self, passes: &[Search]) {
        for &pass in passes {
            if !self.is_over() {
                let seen = self.search(pass, self.check.max_executions);
                self.count(pass, seen);
            }
        }
    }

    /// Counts the deepest pass that loom finishes. A program too large for any is left to shuttle,
    /// or is inconclusive if shuttle is not to run.
    fn deepen(&mut self, loads: Loads, effort: Effort) {
        let mut before = None;
        let deepest = search::deepen(&BOUNDS, |bound, last| {
            if let Some(last) = last {
                let before = before.replace(last.executions).unwrap_or(last.executions);
                let is_too_large = last.executions.pow(2) / before.max(1) > effort.executions;
                if is_too_large || !last.findings.is_empty() || last.limit.is_some() {
                    return None;
                }
            }
            let seen = self.search(
                Search::Loom { bound, loads },
                Some(OVERDRAFT * effort.executions),
            );
            let lacks_threads =
                matches!(seen.stopped_by, Some(Limit::Threads { .. })) && seen.findings.is_empty();
            (!lacks_threads || last.is_none() && effort.schedules == 0).then_some(seen)
        });
        if let Some((bound, seen)) =
            deepest.filter(|(_, it)| effort.schedules == 0 || !it.was_too_large())
        {
            self.count(Search::Loom { bound, loads }, seen);
        }
    }

    fn search(&self, pass: Search, executions: Option<u64>) -> PassResult {
        let budget = Budget {
            executions,
            ..Budget::default()
        };
        search::run(&self.check, pass, &self.subject, budget)
    }

    fn count(&mut self, pass: Search, seen: PassResult) {
        for finding in seen.findings.iter().cloned() {
            let schedule = &seen.schedules[&(finding.verdict, finding.cause)];
            (self.outcome).add(shrink::shrink(
                &self.check,
                &self.subject,
                finding,
                schedule,
            ));
        }
        self.outcome.passes.push((pass, seen));
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::Ordering::Relaxed;

    use pinproof_runtime::{Platform, platform::Atomic};

    use super::*;
    use crate::{Checker, Policy, Thread, Verdict};

    #[test]
    fn a_load_mode_that_cannot_finish_is_not_passed_over() {
        // Each load may see any of the stores when loads may be stale, and else only the newest.
        let main = || {
            let word = Arc::new(<Checker as Platform>::Atomic::new(0));
            let shared = word.clone();
            Thread::builder()
                .platform()
                .spawn(move || (1..6).for_each(|n| shared.store(n, Relaxed)));
            Thread::yield_now();
            (0..6).for_each(|_| _ = word.load(Relaxed));
        };
        let verdict = |loads| {
            let effort = Effort {
                loads,
                executions: 60 / OVERDRAFT,
                schedules: 0,
            };
            let setup = move |runtime: &crate::Runtime| drop(runtime.spawn(main));
            let check = Check::new(Policy::JDK25).carriers(1);
            Session::new(&check, Arc::default(), setup)
                .explore(effort)
                .verdict()
        };
        assert_eq!(verdict(&[Loads::AsWrites]), Verdict::Passed);
        assert_eq!(verdict(Effort::BOTH_LOADS), Verdict::Inconclusive);
    }
}
