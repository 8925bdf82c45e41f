//! The one place that calls the engines, with the limits of this run.

#[cfg(unix)]
mod on_runtime;

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use pinproof_models::{
    Overrides, Program, explorer,
    program::MANY,
    report::{CheckResult, Coverage, Engine, Limit, Profile, Verdict},
};

use super::CARRIERS;

/// For the first search under each profile, which is meant to find a failure at once.
const FIRST_LOOK: Allowance = Allowance {
    states: 200_000,
    threads: 20,
};
/// For a search that decides the verdict, unless the user sets the time or the memory.
const USUAL: Allowance = Allowance {
    states: 20_000_000,
    threads: 20,
};
/// For a search that nobody asked for, such as `naive`'s, or one after a failure has been found.
const LESSON: Allowance = Allowance {
    states: 1_000_000,
    threads: 100,
};
/// For one check of a remedy.
const REMEDY: Allowance = Allowance {
    states: 200_000,
    threads: 10,
};

/// So many `states` for up to so many `threads`, and fewer beyond, since each state costs in
/// proportion to its threads. A count, and not a time, keeps the output the same.
struct Allowance {
    states: u64,
    threads: u64,
}

impl Allowance {
    fn states_for(&self, threads: usize) -> u64 {
        self.states * self.threads / self.threads.max(threads as u64)
    }
}

/// What all the searches of one command share.
#[derive(Clone, Default)]
pub struct Options {
    /// Go on after the first failure, and find one of each shape.
    pub all: bool,
    /// Let no timed wait expire.
    pub no_timeouts: bool,
    /// The time for all of them together.
    pub timeout: Option<Duration>,
    /// The most memory for states; by default half of what the process may have.
    pub max_bytes: Option<u64>,
    /// Once it is set, each search ends and reports what it has covered.
    pub stop: Arc<AtomicBool>,
    /// Hears how the searches are getting on.
    pub progress: Option<Listener>,
}

type Listener = Arc<dyn Fn(Progress) + Send + Sync>;

/// How a search is getting on.
pub struct Progress<'a> {
    /// What is being checked.
    pub task: &'a str,
    /// What searches. loom and shuttle report only that they begin.
    pub engine: Engine,
    /// How many states it has seen.
    pub states: u64,
}

/// Runs searches, within the limits of their [`Options`].
pub struct Search {
    options: Options,
    /// When the command must end, and the time that a check leaves for each one after it.
    deadline: Option<(Instant, Duration)>,
    /// The work that has gone into driving traces on the runtime.
    #[cfg(unix)]
    driven: std::sync::atomic::AtomicUsize,
}

/// How much one check may take.
#[derive(Clone, Copy)]
pub enum Budget {
    /// The usual budget, or else all the time that is allowed but a little for each check to come.
    Full {
        /// How many there are.
        checks_to_come: usize,
    },
    /// A little, before any search takes long.
    FirstLook,
    /// Its verdict decides nothing, so it must not hold up the answer.
    Lesson,
}

impl Search {
    /// The time allowed runs from here.
    pub fn new(options: Options) -> Self {
        let deadline = |it| Some((Instant::now().checked_add(it)?, it / 10));
        Self {
            deadline: options.timeout.and_then(deadline),
            #[cfg(unix)]
            driven: 0.into(),
            options,
        }
    }

    /// Checks `program`, which is a scenario at `size`.
    pub fn check(
        &self,
        engine: Engine,
        program: &Program,
        size: &Overrides,
        profile: Profile,
        budget: Budget,
    ) -> CheckResult {
        let constants = size.constants.iter().filter(|(name, _)| name != CARRIERS);
        let mut result = match program.many().filter(|_| engine != Engine::States) {
            None => self.search(engine, program, profile, budget),
            Some(count) => CheckResult {
                set: [(MANY.to_owned(), count as i32)].into(),
                ..self.search(engine, &program.with_count(count), profile, budget)
            },
        };
        result.set.extend(constants.cloned());
        result.expected = program.expected(profile).filter(|_| size.is_empty());
        result
    }

    /// Notes in a `safe` of the explorer's if it is only for so few threads.
    pub(super) fn look_past(&self, program: &Program, result: &mut CheckResult) {
        if result.verdict == Verdict::Safe && self.limit_reached().is_none() {
            let note =
                explorer::with_more_threads(program, result.profile, &self.explorer_options());
            result.notes.splice(0..0, note);
        }
    }

    fn search(
        &self,
        engine: Engine,
        program: &Program,
        profile: Profile,
        budget: Budget,
    ) -> CheckResult {
        let checks_to_come = match budget {
            Budget::Full { checks_to_come } => checks_to_come as u32,
            Budget::FirstLook | Budget::Lesson => 0,
        };
        let deadline = self
            .deadline
            .map(|(end, reserve)| end - reserve * checks_to_come.min(9));
        if let Some(limit) = self.limit_reached() {
            let coverage = Coverage {
                limit: Some(limit),
                ..Coverage::default()
            };
            let unsearched =
                CheckResult::new(profile, program.carriers, engine, coverage, Vec::new());
            return CheckResult {
                max_pool: program.max_pool,
                no_timeouts: self.options.no_timeouts,
                ..unsearched
            };
        }
        let task = format!("{profile}, carriers = {}", program.carriers);
        #[cfg(unix)]
        if engine != Engine::States {
            return self.on_runtime(&task, engine, program, profile, budget, deadline);
        }
        let allowance = match budget {
            Budget::FirstLook => Some(FIRST_LOOK),
            Budget::Lesson => Some(LESSON),
            Budget::Full { .. } => (!self.is_limited_by_user()).then_some(USUAL),
        };
        let max_states = allowance.map(|it| it.states_for(program.threads.len()));
        let options = explorer::Options {
            all: self.options.all,
            deadline,
            max_states,
            ..self.explorer_options()
        };
        self.explore(&task, program, profile, options)
    }

    /// Whether the user has said how far to search.
    pub(super) fn is_limited_by_user(&self) -> bool {
        self.options.timeout.is_some() || self.options.max_bytes.is_some()
    }

    fn limit_reached(&self) -> Option<Limit> {
        if self.options.stop.load(Relaxed) {
            return Some(Limit::Interrupted);
        }
        self.deadline
            .filter(|(end, _)| Instant::now() >= *end)
            .map(|_| Limit::Time)
    }

    pub(super) fn check_remedy(&self, program: &Program, profile: Profile) -> CheckResult {
        let options = explorer::Options {
            max_states: Some(REMEDY.states_for(program.threads.len())),
            ..self.explorer_options()
        };
        self.explore("a remedy", program, profile, options)
    }

    fn report(&self, task: &str, engine: Engine, states: u64) {
        if let Some(progress) = &self.options.progress {
            progress(Progress {
                task,
                engine,
                states,
            });
        }
    }

    fn explorer_options(&self) -> explorer::Options<'_> {
        explorer::Options {
            no_timeouts: self.options.no_timeouts,
            deadline: self.deadline.map(|(end, _)| end),
            max_bytes: self.options.max_bytes,
            stop: Some(&self.options.stop),
            ..explorer::Options::default()
        }
    }

    fn explore(
        &self,
        task: &str,
        program: &Program,
        profile: Profile,
        options: explorer::Options,
    ) -> CheckResult {
        let show = |now: explorer::Progress| self.report(task, Engine::States, now.states);
        explorer::check(
            program,
            profile,
            &explorer::Options {
                progress: Some(&show),
                ..options
            },
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_search_that_nobody_asked_for_is_no_more_work_with_more_threads() {
        let states = [0, 100, 1_000, 10_000].map(|threads| LESSON.states_for(threads));
        assert_eq!(states, [1_000_000, 1_000_000, 100_000, 10_000]);
    }
}
