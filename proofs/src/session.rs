//! The passes of one check of Rust code: which to run, and what becomes of their findings.

use std::{cell::Cell, env, sync::Arc};

use crate::{
    Check, Outcome, Runtime, Search,
    checker::state::{Backend, Loops},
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
    /// loom's bound on preemptions rises, and at last goes, while a pass should take no more than
    /// this [work](PassResult::work). With 0, loom does not run.
    pub loom: u64,
    /// For shuttle.
    pub schedules: usize,
}

impl Effort {
    pub const CLOSURE: Self = Self {
        loom: 1_000_000,
        schedules: 2_000,
    };
}

const BOUNDS: [Option<usize>; 6] = [Some(1), Some(2), Some(3), Some(4), Some(5), None];
/// A pass may take this many times what was expected, since to give it up wastes it.
const OVERDRAFT: u64 = 3;
/// Once one more preemption adds so little, the pass with no bound costs less than those between.
const SLOW_GROWTH: f64 = 2.0;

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
        let seen = shrink::replay(&self.check, &self.subject, &schedule);
        let search = match schedule.backend {
            Backend::Loom => Search::Loom { bound: None },
            Backend::Shuttle => Search::ONCE,
        };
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
        if effort.loom > 0 && !self.is_over() {
            self.deepen(effort);
        }
        if effort.schedules > 0 {
            self.run_each(&Search::shuttle(effort.schedules));
        }
        self.outcome
    }

    fn run_each(&mut self, passes: &[Search]) {
        for &pass in passes {
            if !self.is_over() {
                let budget = Budget {
                    executions: self.check.max_executions,
                    ..Budget::default()
                };
                let seen = search::run(&self.check, pass, &self.subject, budget);
                self.count(pass, seen);
            }
        }
    }

    /// Counts the deepest pass that loom finishes. A program too large for any is left to shuttle,
    /// or is inconclusive if shuttle is not to run.
    fn deepen(&mut self, effort: Effort) {
        // How many times larger the last pass was than the one before.
        let growth = Cell::new(None);
        let is_near_the_end = || growth.get().is_some_and(|it| it < SLOW_GROWTH);
        let bounds = BOUNDS
            .into_iter()
            .filter(|it| it.is_none() || !is_near_the_end());
        let deepest = search::deepen(bounds, |bound, last| {
            let expected = |last: &PassResult| growth.get().unwrap_or(1.0) * last.work as f64;
            if last.is_some_and(|it| {
                expected(it) > effort.loom as f64 || !it.findings.is_empty() || it.limit.is_some()
            }) {
                return None;
            }
            let budget = Budget {
                work: Some(effort.loom.saturating_mul(OVERDRAFT)),
                ..Budget::default()
            };
            let seen = search::run(&self.check, Search::Loom { bound }, &self.subject, budget);
            growth.set(last.map(|last| seen.work as f64 / last.work as f64));
            (!seen.lacked_threads() || last.is_none() && effort.schedules == 0).then_some(seen)
        });
        if let Some((bound, seen)) =
            deepest.filter(|(_, it)| effort.schedules == 0 || !it.was_too_large())
        {
            self.count(Search::Loom { bound }, seen);
        }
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
    use super::*;
    use crate::{Policy, Verdict, choose};

    #[test]
    fn a_pass_that_cannot_finish_is_not_passed_over() {
        let explore = |loom| {
            let setup = |runtime: &Runtime| drop(runtime.spawn(|| choose(100)));
            let check = Check::new(Policy::JDK25).carriers(1);
            Session::new(&check, Arc::default(), setup).explore(Effort { loom, schedules: 0 })
        };
        assert!(explore(10_000).is_exhaustive());
        assert_eq!(explore(100).verdict(), Verdict::Inconclusive);
    }
}
