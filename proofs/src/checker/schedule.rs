//! Records the order in which tasks run, and makes them run in that order again.
//!
//! Neither checker is steered. A task whose turn it is not yields until it is, which orders no
//! memory, so loom still sees a data race. Where a schedule does not fit the program it is bent, so
//! any schedule gives some real execution.

use std::{fmt, str::FromStr};

use super::{
    execution::{Backend, Execution, Phase, with},
    tasks::{self, State, TaskId},
};

/// A task runs until it blocks, or is about to take its step with this number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Run {
    pub task: usize,
    pub until: usize,
}

/// All that makes one execution differ from another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Schedule {
    pub backend: Backend,
    pub runs: Vec<Run>,
    pub choices: Vec<usize>,
    /// The steps that loaded an old value.
    pub stale: Vec<Run>,
}

/// How far a task has come.
#[derive(Clone, Copy, Default)]
pub struct Progress {
    steps: usize,
    /// It has yet to take the last of them.
    pub pending: bool,
}

/// The schedule of an execution so far, and its place in the one that it follows.
pub struct Recorder {
    pub schedule: Schedule,
    running: TaskId,
    followed: usize,
}

impl Recorder {
    pub fn new(backend: Backend) -> Self {
        Self {
            schedule: Schedule {
                backend,
                runs: Vec::new(),
                choices: Vec::new(),
                stale: Vec::new(),
            },
            running: tasks::DRIVER,
            followed: 0,
        }
    }
}

impl Execution {
    pub fn follows_script(&self) -> bool {
        self.settings.script.is_some()
    }

    /// The checker has let the current task go on.
    pub fn resumed(&mut self) {
        if !self.follows_script() {
            self.goes_on();
        }
    }

    fn goes_on(&mut self) {
        let before = std::mem::replace(&mut self.recorder.running, self.current);
        if before != self.current && before != tasks::DRIVER && self.phase == Phase::Exploring {
            let Progress { steps, pending } = self.tasks[before.0].progress;
            self.recorder.schedule.runs.push(Run {
                task: before.0,
                until: steps + usize::from(!pending),
            });
        }
        self.task().progress.pending = false;
    }

    /// Closes the recording, at the instant of the verdict.
    pub fn close_schedule(&mut self) {
        self.recorder.schedule.runs.push(Run {
            task: self.recorder.running.0,
            until: Run::TO_THE_END,
        });
    }

    fn this_step(&mut self) -> Run {
        Run {
            task: self.current.0,
            until: self.task().progress.steps,
        }
    }

    pub fn loaded_stale(&mut self) {
        let step = self.this_step();
        self.recorder.schedule.stale.push(step);
    }

    /// Whether a script says that the load in this step sees the newest value.
    pub fn must_load_newest(&mut self) -> bool {
        let step = self.this_step();
        (self.settings.script.as_ref()).is_some_and(|script| !script.stale.contains(&step))
    }

    /// What a script says of the next choice among `options`.
    pub fn scripted_choice(&self, options: usize) -> Option<usize> {
        let choices = &self.settings.script.as_ref()?.choices;
        let choice = choices.get(self.recorder.schedule.choices.len());
        Some(choice.map_or(0, |&choice| choice.min(options - 1)))
    }

    /// Once the script is over, nobody is preempted.
    fn whose_turn(&mut self, script: &Schedule) -> Option<usize> {
        let task = |id: usize| self.tasks.get(id).filter(|it| it.state == State::Awake);
        while let Some(run) = script.runs.get(self.recorder.followed) {
            let progress = task(run.task).map(|it| it.progress);
            if progress.is_some_and(|it| !it.pending || it.steps < run.until) {
                return Some(run.task);
            }
            self.recorder.followed += 1;
        }
        let mut candidates = [self.recorder.running.0]
            .into_iter()
            .chain(0..self.tasks.len());
        candidates.find(|&id| task(id).is_some())
    }
}

/// Comes before each step.
pub fn arrive() {
    let scripted = with(|it| {
        let counts = it.phase == Phase::Exploring;
        let progress = &mut it.task().progress;
        (progress.steps, progress.pending) = (progress.steps + usize::from(counts), true);
        it.follows_script()
    });
    if scripted {
        await_turn();
    }
}

/// Holds the current task until the script, if there is one, lets it go on.
pub fn await_turn() {
    while with(|it| {
        let Some(script) = it.settings.script.clone() else {
            return false;
        };
        let may_wait = it.phase == Phase::Exploring && !it.is_unwinding();
        let waits = may_wait && it.whose_turn(&script).is_some_and(|id| id != it.current.0);
        if !waits {
            it.goes_on();
        }
        waits
    }) {
        tasks::yield_unseen();
    }
}

impl Run {
    pub const TO_THE_END: usize = usize::MAX;
}

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.until {
            Self::TO_THE_END => write!(f, "{}", self.task),
            until => write!(f, "{}.{until}", self.task),
        }
    }
}

impl FromStr for Run {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (task, until) = match text.split_once('.') {
            Some((task, until)) => (task.parse()?, until.parse()?),
            None => (text.parse()?, Self::TO_THE_END),
        };
        Ok(Self { task, until })
    }
}

/// One word that needs no quoting in a shell, such as `loom:1.9,2:0,1:`.
impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn list(items: &[impl ToString]) -> String {
            Vec::from_iter(items.iter().map(ToString::to_string)).join(",")
        }
        let backend = match self.backend {
            Backend::Loom => "loom",
            Backend::Shuttle => "shuttle",
        };
        let (runs, choices, stale) = (list(&self.runs), list(&self.choices), list(&self.stale));
        write!(f, "{backend}:{runs}:{choices}:{stale}")
    }
}

impl Schedule {
    pub fn parse(text: &str) -> Option<Self> {
        fn list<T: FromStr>(text: &str) -> Option<Vec<T>> {
            (text.split_terminator(',').map(|it| it.parse().ok())).collect()
        }
        let [backend, runs, choices, stale] = Vec::from_iter(text.trim().split(':'))[..] else {
            return None;
        };
        Some(Self {
            backend: match backend {
                "loom" => Backend::Loom,
                "shuttle" => Backend::Shuttle,
                _ => return None,
            },
            runs: list(runs)?,
            choices: list(choices)?,
            stale: list(stale)?,
        })
    }
}
