//! The order in which tasks ran and the choices that they made, to record and to follow again.
//!
//! Where a schedule does not fit the program it is bent, so any schedule gives some real execution.

use std::{fmt, str::FromStr};

use super::task::{Backend, DRIVER, State, Task, TaskId};

/// A task runs until it blocks, or is about to take its step with this number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Run {
    pub task: usize,
    pub until: usize,
}

/// All that makes one execution differ from another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Schedule {
    /// The checker that came upon it.
    pub backend: Backend,
    pub runs: Vec<Run>,
    pub choices: Vec<usize>,
    pub weak: Vec<Weak>,
}

/// An access that does not simply follow the newest write, and which of its other options it takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Weak {
    pub step: Run,
    pub option: usize,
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
                weak: Vec::new(),
            },
            running: DRIVER,
            followed: 0,
        }
    }

    /// The checker has let `task` go on.
    pub fn resumed(&mut self, task: TaskId, tasks: &[Task]) {
        let before = std::mem::replace(&mut self.running, task);
        if before != task && before != DRIVER {
            let progress = tasks[before.0].progress;
            let until = progress.steps + usize::from(!progress.pending);
            self.schedule.runs.push(Run {
                task: before.0,
                until,
            });
        }
    }

    pub fn weak(&mut self, step: Run, option: usize) {
        self.schedule.weak.push(Weak { step, option });
    }

    /// Ends the recording, at the instant of the verdict.
    pub fn close(&mut self) {
        self.schedule.runs.push(Run {
            task: self.running.0,
            until: Run::TO_THE_END,
        });
    }

    /// What `script` says of the next free choice.
    pub fn choice(&self, script: &Schedule) -> usize {
        script
            .choices
            .get(self.schedule.choices.len())
            .copied()
            .unwrap_or(0)
    }

    /// Who runs next, until `script` is over.
    pub fn whose_turn(&mut self, script: &Schedule, tasks: &[Task]) -> Option<TaskId> {
        loop {
            let run = script.runs.get(self.followed)?;
            let task = tasks.get(run.task).filter(|it| it.state == State::Awake);
            if task.is_some_and(|it| !it.progress.pending || it.progress.steps < run.until) {
                return Some(TaskId(run.task));
            }
            self.followed += 1;
        }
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

/// The step, and after a `-` any option but the first.
impl fmt::Display for Weak {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.option {
            0 => write!(f, "{}", self.step),
            option => write!(f, "{}-{option}", self.step),
        }
    }
}

impl FromStr for Weak {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (step, option) = text.split_once('-').unwrap_or((text, "0"));
        Ok(Self {
            step: step.parse()?,
            option: option.parse()?,
        })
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
        let (runs, choices, weak) = (list(&self.runs), list(&self.choices), list(&self.weak));
        write!(f, "{backend}:{runs}:{choices}:{weak}")
    }
}

impl Schedule {
    pub fn weak_at(&self, step: Run) -> Option<usize> {
        Some(self.weak.iter().find(|it| it.step == step)?.option)
    }

    pub fn parse(text: &str) -> Option<Self> {
        fn list<T: FromStr>(text: &str) -> Option<Vec<T>> {
            (text.split_terminator(',').map(|it| it.parse().ok())).collect()
        }
        let [backend, runs, choices, weak] = Vec::from_iter(text.trim().split(':'))[..] else {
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
            weak: list(weak)?,
        })
    }
}
