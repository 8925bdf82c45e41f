//! Which trials a design gets, how hard they are searched, and which property a failure counts against.

use std::{env, num::NonZero, sync::Arc};

use super::{
    ConditionLock, CountingSemaphore, Evidence, Lock, Property, Report, SharedLock,
    guarded::Watch,
    subject::Subject,
    trial::{Shares, Trial},
    trials,
};
use crate::{
    Check, Checker, Outcome, Runtime, Verdict, Weakening,
    checker::state::Loops,
    session::{Effort, Session},
};

/// Holds the effort of every suite that sets none.
const EFFORT: &str = "PINPROOF_EFFORT";

/// What one share of an effort of 1 buys, so that a whole report takes a few seconds.
const LOOM_SHARE: u64 = 60_000;
const SHUTTLE_SHARE: usize = 100;
const INSTEAD_OF_LOOM: Shares = Shares {
    loom: 0,
    shuttle: 3,
};

/// Enough for the trial that takes a lock 300 times over.
pub(super) const MAX_STEPS: u64 = 20_000;

/// A design, and the trials that it is to be put through.
#[derive(Clone)]
#[must_use = "call `check` on it"]
pub struct Suite {
    subject: Subject,
    trials: Vec<(Property, Trial)>,
    effort: Option<NonZero<u32>>,
}

impl Suite {
    /// The required and the claimed properties of a lock. Write `Suite::lock::<MyLock<_>>()`.
    pub fn lock<L: Lock<Checker>>() -> Self {
        Self::of(Subject::lock::<L>())
    }

    /// Those of a read-write lock.
    pub fn shared<L: SharedLock<Checker>>() -> Self {
        Self::of(Subject::shared::<L>())
    }

    /// Those of a lock with a condition.
    pub fn condition<L: ConditionLock<Checker>>() -> Self {
        Self::of(Subject::condition::<L>())
    }

    /// Those of a semaphore.
    pub fn semaphore<S: CountingSemaphore<Checker>>() -> Self {
        Self::of(Subject::semaphore::<S>())
    }

    fn of(subject: Subject) -> Self {
        let is_due = |it: &Property| it.is_required() || subject.claims(*it);
        let properties = (Property::ALL.into_iter()).filter(|it| it.applies_to(subject.kind));
        let suite = Self {
            subject,
            trials: Vec::new(),
            effort: None,
        };
        suite.only(&Vec::from_iter(properties.filter(is_due)))
    }

    /// Replaces its trials by those of just these properties, claimed or not.
    pub fn only(mut self, properties: &[Property]) -> Self {
        self.trials.clear();
        for property in (Property::ALL.into_iter()).filter(|it| properties.contains(it)) {
            let trials = trials::of(property, self.subject).into_iter();
            self.trials.extend(trials.map(|trial| (property, trial)));
        }
        self
    }

    /// Adds a trial of your own to those of `property`.
    pub fn with(mut self, property: Property, trial: Trial) -> Self {
        self.trials.push((property, trial));
        self
    }

    /// Searches `times` as hard. Unless this is set, the variable `PINPROOF_EFFORT` is, or it is 1.
    ///
    /// # Panics
    ///
    /// If `times` is 0.
    #[track_caller]
    pub fn effort(mut self, times: u32) -> Self {
        self.effort = Some(NonZero::new(times).expect("the effort is at least 1"));
        self
    }

    /// Each trial, with the property that it stands for.
    pub fn trials(&self) -> &[(Property, Trial)] {
        &self.trials
    }

    /// Runs the trials of each property, up to the first that does not pass.
    pub fn check(&self) -> Report {
        self.check_with(self.runner())
    }

    pub(super) fn check_with(&self, mut runner: Runner) -> Report {
        let mut evidence: Vec<Evidence> = Vec::new();
        for (property, trial) in &self.trials {
            let has_failed = |it: &Evidence| it.property == *property && !it.passed();
            if !evidence.iter().any(has_failed) {
                evidence.push(Evidence {
                    property: *property,
                    about: trial.about().to_owned(),
                    outcome: runner.judge(*property, trial),
                });
            }
        }
        Report::new(self.subject, evidence)
    }

    pub(super) fn runner(&self) -> Runner {
        Runner {
            subject: self.subject,
            effort: self.effort.unwrap_or_else(effort_in_environment).get(),
            lists_orderings: false,
            loops: Arc::default(),
            done: Vec::new(),
        }
    }
}

fn effort_in_environment() -> NonZero<u32> {
    let Some(value) = env::var_os(EFFORT).filter(|it| !it.is_empty()) else {
        return NonZero::<u32>::MIN;
    };
    let effort = value.to_str().and_then(|it| it.trim().parse().ok());
    effort.unwrap_or_else(|| panic!("{EFFORT} is {value:?}, but it must be a whole number from 1"))
}

/// What counts as a failure in one run of a trial.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Rules {
    watch: Watch,
    hangs: bool,
}

impl Rules {
    /// Every kind of failure that the trials of `property` can show.
    pub fn strictest(property: Property) -> Self {
        Self {
            watch: Watch {
                races: true,
                stacks: !trials::BASIC.contains(&property),
            },
            hangs: true,
        }
    }
}

pub(super) struct Runner {
    pub subject: Subject,
    pub effort: u32,
    pub lists_orderings: bool,
    loops: Arc<Loops>,
    /// The three basic properties have the same trials, and a run that passes serves them all.
    done: Vec<(Trial, Rules, Arc<Outcome>)>,
}

impl Runner {
    /// Runs `trial` strictly, and again without each fault that is another property's business.
    fn judge(&mut self, property: Property, trial: &Trial) -> Arc<Outcome> {
        use Property::{Exclusion, Progress, Visibility};
        let (mut rules, mut race) = (Rules::strictest(property), None);
        loop {
            let outcome = self.run_once(trial, rules);
            match (outcome.verdict(), property) {
                // A lock that hangs may still exclude.
                (Verdict::Deadlock | Verdict::Livelock, Exclusion | Visibility) if rules.hangs => {
                    rules.hangs = false;
                }
                // Two threads inside first show as a race, and are easier to understand than one.
                (Verdict::DataRace, _) if property != Visibility && rules.watch.races => {
                    rules.watch.races = false;
                    race = Some(outcome).filter(|_| !matches!(property, Exclusion | Progress));
                }
                _ if outcome.findings().is_empty() => return race.unwrap_or(outcome),
                _ => return outcome,
            }
        }
    }

    fn run_once(&mut self, trial: &Trial, rules: Rules) -> Arc<Outcome> {
        let is_same = |it: &&(Trial, Rules, _)| it.0.is(trial) && it.1 == rules;
        if let Some((.., outcome)) = self.done.iter().find(is_same) {
            return Arc::clone(outcome);
        }
        let outcome = Arc::new(self.run(trial, rules, None));
        self.done.push((trial.clone(), rules, outcome.clone()));
        outcome
    }

    pub fn run(&self, trial: &Trial, rules: Rules, weakening: Option<Weakening>) -> Outcome {
        let mut check = Check::new(self.subject.policy)
            .carriers(trial.carriers())
            .max_steps(MAX_STEPS)
            .allow_hangs(!rules.hangs);
        if let Some(weakening) = weakening {
            check = check.weaken(weakening);
        } else if self.lists_orderings {
            check = check.list_orderings();
        }
        let explore = |effort| {
            let (subject, trial) = (self.subject, trial.clone());
            let set_up = move |runtime: &Runtime| trial.set_up(subject, rules.watch, runtime);
            Session::new(&check, self.loops.clone(), set_up).explore(effort)
        };
        let outcome = explore(self.buy(trial.shares));
        // A long design can be too much for loom even with one preemption, and so can a crowd.
        let mut passes = outcome.passes.iter();
        match passes.any(|(_, it)| it.was_too_large() || it.lacked_threads()) {
            true => explore(self.buy(INSTEAD_OF_LOOM)),
            false => outcome,
        }
    }

    pub fn buy(&self, shares: Shares) -> Effort {
        Effort {
            loom: LOOM_SHARE * u64::from(shares.loom) * u64::from(self.effort),
            schedules: SHUTTLE_SHARE * shares.shuttle as usize * self.effort as usize,
        }
    }
}
