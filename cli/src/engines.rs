//! The one place that calls the engines, with the limits of this run.

use std::{
    sync::{Arc, atomic::AtomicBool},
    time::{Duration, Instant},
};

use pinproof_models::{
    Program,
    explorer::{self, Mismatch},
    report::{CheckResult, Engine, Finding, Profile, phrase::count},
};
use pinproof_proofs::scenario;
use signal_hook::{consts::SIGINT, flag};

use crate::{failure::Failure, progress::Progress};

/// The states that `naive` gets when nobody asked for it.
const LESSON_STATES: u64 = 1_000_000;
/// Under loom or shuttle it gets the usual budget divided by this.
const LESSON_SHARE: u64 = 4;
/// The states for one check of a remedy, times the threads, which each state costs. A count, and
/// not a time, keeps the output the same.
const REMEDY_WORK: u64 = 2_000_000;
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
    ) -> CheckResult {
        let (checks_to_come, is_lesson) = match budget {
            Budget::Full { checks_to_come } => (checks_to_come as u32, false),
            Budget::Lesson => (0, true),
        };
        let deadline = self
            .deadline
            .map(|(end, reserve)| end - reserve * checks_to_come);
        let task = format!("{profile}, carriers = {}", program.carriers);
        if engine == Engine::States {
            let max_states = is_lesson.then_some(LESSON_STATES);
            let options = explorer::Options {
                all: self.all,
                deadline,
                max_states,
                ..self.explorer_options()
            };
            return self.explore(&task, program, profile, options);
        }
        let defaults = scenario::Options::default();
        let options = scenario::Options {
            all: self.all,
            no_timeouts: self.no_timeouts,
            deadline,
            stop: Some(self.stop.clone()),
            budget: defaults.budget / if is_lesson { LESSON_SHARE } else { 1 },
            ..defaults
        };
        self.progress
            .tick_through(&format!("{task}: {engine} is searching"));
        CheckResult {
            max_pool: program.max_pool,
            ..scenario::check(program, profile, engine, &options)
        }
    }

    pub fn check_remedy(&self, program: &Program, profile: Profile) -> CheckResult {
        let options = explorer::Options {
            max_states: Some(REMEDY_WORK / program.threads.len().max(10) as u64),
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
        let show = |now: explorer::Progress| {
            self.progress
                .show(&format!("{task}: {} so far", count(now.states, "state")))
        };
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
) -> Result<Finding, Mismatch> {
    match engine {
        Engine::States => explorer::replay(program, result, finding),
        _ if finding.shows_on_runtime() => scenario::replay(program, result, finding),
        // The runtime would take the file's word for the verdict.
        _ => scenario::replay(
            program,
            result,
            &explorer::replay(program, result, finding)?,
        ),
    }
}
