//! The one place that calls the engines, with the limits of this run.

use std::{
    sync::{Arc, atomic::AtomicBool},
    time::{Duration, Instant},
};

use pinproof_models::{
    Program, explorer,
    report::{CheckResult, Engine, Finding, Profile},
};
use signal_hook::{consts::SIGINT, flag};

use crate::{failure::Failure, progress::Progress};

/// The states that `naive` gets when nobody asked for it.
const LESSON_STATES: u64 = 1_000_000;
/// The states for one check of a remedy. A count, and not a time, keeps the output the same.
const REMEDY_STATES: u64 = 200_000;
/// What a shell reports for a process that Ctrl-C ended.
const INTERRUPTED: i32 = 130;

/// The options that all the checks of one command share.
pub struct Search {
    all: bool,
    no_timeouts: bool,
    /// When the command must end, and the time that a check leaves for each one after it.
    deadline: Option<(Instant, Duration)>,
    max_bytes: Option<u64>,
    stop: Arc<AtomicBool>,
    progress: Progress,
}

/// How much one check may take.
#[derive(Clone, Copy)]
pub enum Budget {
    /// All there is, but for a little time for each of the checks to come.
    Full { checks_to_come: usize },
    /// Its verdict decides nothing, so it must not hold up the answer.
    Lesson,
}

impl Search {
    /// From here on Ctrl-C stops the search, and a second one the process.
    pub fn new(
        all: bool,
        no_timeouts: bool,
        timeout: Option<Duration>,
        mebibytes: Option<u32>,
    ) -> Result<Self, Failure> {
        let stop = Arc::new(AtomicBool::new(false));
        flag::register_conditional_shutdown(SIGINT, INTERRUPTED, stop.clone())
            .and_then(|_| flag::register(SIGINT, stop.clone()))
            .map_err(|error| Failure::new(format!("cannot catch Ctrl-C: {error}")))?;
        Ok(Self {
            all,
            no_timeouts,
            deadline: timeout.and_then(|it| Some((Instant::now().checked_add(it)?, it / 10))),
            max_bytes: mebibytes.map(|it| u64::from(it) << 20),
            stop,
            progress: Progress::new(),
        })
    }

    pub fn check(
        &self,
        engine: Engine,
        program: &Program,
        profile: Profile,
        budget: Budget,
    ) -> Result<CheckResult, Failure> {
        let (checks_to_come, max_states) = match budget {
            Budget::Full { checks_to_come } => (checks_to_come as u32, None),
            Budget::Lesson => (0, Some(LESSON_STATES)),
        };
        let deadline = self
            .deadline
            .map(|(end, reserve)| end - reserve * checks_to_come);
        let task = format!("{profile}, carriers = {}", program.carriers);
        let result = match engine {
            Engine::States => {
                let options = explorer::Options {
                    all: self.all,
                    deadline,
                    max_states,
                    ..self.explorer_options()
                };
                self.explore(&task, program, profile, options)
            }
            Engine::Loom | Engine::Shuttle => {
                return Err(Failure::new(format!("this build has no {engine} engine")));
            }
        };
        Ok(CheckResult {
            no_timeouts: self.no_timeouts,
            ..result
        })
    }

    pub fn check_remedy(&self, program: &Program, profile: Profile) -> CheckResult {
        let options = explorer::Options {
            max_states: Some(REMEDY_STATES),
            ..self.explorer_options()
        };
        self.explore("a remedy", program, profile, options)
    }

    fn explorer_options(&self) -> explorer::Options<'_> {
        explorer::Options {
            no_timeouts: self.no_timeouts,
            deadline: self.deadline.map(|(end, _)| end),
            max_bytes: self.max_bytes,
            stop: Some(&self.stop),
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
        let show = |now: explorer::Progress| self.progress.show(task, now.states, Engine::States);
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

/// Takes the steps of `finding` again, and gives what happened; or else why they do not fit.
pub fn replay(
    engine: Engine,
    program: &Program,
    result: &CheckResult,
    finding: &Finding,
) -> Result<Finding, String> {
    match engine {
        Engine::States => explorer::replay(program, result, finding).map_err(|it| it.to_string()),
        Engine::Loom | Engine::Shuttle => Err(format!("this build has no {engine} engine")),
    }
}
