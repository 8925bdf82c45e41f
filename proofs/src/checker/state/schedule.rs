//! Records the order in which tasks run, and makes them run in that order again.
//!
//! Neither checker is steered. A task whose turn it is not yields until it is, which orders no
//! memory, so loom still sees a data race. Where a schedule does not fit the program it is bent, so
//! any schedule gives some real execution.

use std::{fmt, str::FromStr};

use super::task::{Backend, DRIVER, TaskId};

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

/// The schedule of an execution so far, and its place in the one that it follows.
pub struct Recorder {
    pub schedule: Schedule,
    pub running: TaskId,
    pub followed: usize,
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
            running: DRIVER,
            followed: 0,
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
