//! What is measured, who runs it, and what pinproof aims for.

use std::{fmt, str::FromStr};

use anyhow::{Context, ensure};

use crate::peers::Peer::{self, *};

/// The depths, in frames, of every workload that has one.
pub const DEPTHS: [usize; 4] = [1, 16, 256, 4096];
/// The carriers of every workload that has a scheduler.
pub const CARRIERS: [usize; 2] = [1, 2];
/// The workloads that run with a million threads as well as with 100,000.
pub const SCALED: [&str; 2] = ["yield-many", "spawn"];
pub const MILLION: usize = 1_000_000;
/// How many sleepers are woken in turn.
pub const SLEEPERS: usize = 10_000;

/// The whole programs, which run on two carriers.
const PROGRAMS: [&str; 10] = [
    "tree",
    "permits",
    "queue",
    "burst",
    "echo",
    "timers",
    "cold",
    "pipeline",
    "deadlines",
    "barrier",
];

/// One command line, which each peer of its group is given.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    pub workload: String,
    pub arg: usize,
    pub carriers: usize,
}

impl Row {
    pub fn new(workload: &str, arg: usize, carriers: usize) -> Self {
        Self {
            workload: workload.into(),
            arg,
            carriers,
        }
    }

    /// How many times better than the best rival pinproof aims to be.
    pub fn target(&self) -> f64 {
        match (self.workload.as_str(), self.carriers) {
            ("lock-free" | "parked" | "cold", _) | ("lock", 1) => 1.0,
            ("echo", _) => 1.2,
            ("lock", _) => 1.5,
            _ => 2.0,
        }
    }

    /// The workload, and its argument if it takes one.
    pub fn name(&self) -> String {
        match self.workload.as_str() {
            workload if workload == "pingpong" || PROGRAMS.contains(&workload) => workload.into(),
            workload => format!("{workload} {}", self.arg),
        }
    }
}

/// As a [`Filter`] for this row alone.
impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}@{}", self.workload, self.arg, self.carriers)
    }
}

/// Rows that the same programs run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Group {
    Programs,
    Bare,
    Scheduler,
    Memory,
    Million,
    Solo,
}

impl Group {
    pub const ALL: [Self; 6] = [
        Self::Programs,
        Self::Bare,
        Self::Scheduler,
        Self::Memory,
        Self::Million,
        Self::Solo,
    ];

    fn name(self) -> &'static str {
        match self {
            Self::Programs => "programs",
            Self::Bare => "bare",
            Self::Scheduler => "scheduler",
            Self::Memory => "memory",
            Self::Million => "million",
            Self::Solo => "solo",
        }
    }

    pub fn peers(self) -> &'static [Peer] {
        match self {
            Self::Programs => &[Pinproof, Jdk21, Jdk25, Go],
            Self::Bare => &[Pinproof, Jdk21, Jdk25, Go, Corosensei, Generator],
            Self::Scheduler | Self::Memory => &[Pinproof, Jdk21, Jdk25, Go, May, Tokio],
            Self::Million | Self::Solo => &[Pinproof],
        }
    }

    pub fn rows(self) -> Vec<Row> {
        let by_depth = |workload| DEPTHS.map(|depth| Row::new(workload, depth, 1));
        let on_each = |(workload, arg)| CARRIERS.map(|carriers| Row::new(workload, arg, carriers));
        match self {
            Self::Programs => PROGRAMS.map(|it| Row::new(it, 0, 2)).into(),
            Self::Bare => ["switch", "dive"].map(by_depth).concat(),
            Self::Scheduler => {
                let threads = [
                    ("yield", 1000),
                    ("yield-many", 100_000),
                    ("pingpong", 0),
                    ("spawn", 1000),
                    ("spawn", 100_000),
                ];
                let locks = ["lock-free", "lock", "lock-yield"].map(|it| [(it, 0), (it, 1)]);
                (threads.into_iter().chain(locks.concat()))
                    .flat_map(on_each)
                    .collect()
            }
            Self::Memory => on_each(("parked", MILLION)).into(),
            Self::Million => SCALED.map(|it| on_each((it, MILLION))).concat(),
            Self::Solo => {
                let frames = [
                    "calls",
                    "live-bytes",
                    "copy-twice",
                    "freeze-kept",
                    "freeze-released",
                ];
                let threads = [
                    ("wake", SLEEPERS),
                    ("wake-frozen", SLEEPERS),
                    ("parked-idle", MILLION),
                ];
                [frames.map(by_depth).concat(), threads.map(on_each).concat()].concat()
            }
        }
    }
}

/// Every row, in the order of a run.
pub fn all() -> impl Iterator<Item = (Group, Row)> {
    (Group::ALL.into_iter()).flat_map(|group| group.rows().into_iter().map(move |row| (group, row)))
}

/// `NAME[:ARG][@CARRIERS]`, where the name is a workload's or a group's.
#[derive(Clone, Debug)]
pub struct Filter {
    name: String,
    arg: Option<usize>,
    carriers: Option<usize>,
}

impl Filter {
    pub fn keeps(&self, group: Group, row: &Row) -> bool {
        [group.name(), &row.workload].contains(&self.name.as_str())
            && self.arg.is_none_or(|arg| arg == row.arg)
            && self.carriers.is_none_or(|it| it == row.carriers)
    }
}

impl FromStr for Filter {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        fn number_after(text: &str, mark: char) -> anyhow::Result<(&str, Option<usize>)> {
            let Some((rest, number)) = text.split_once(mark) else {
                return Ok((text, None));
            };
            let number = (number.parse()).with_context(|| format!("{number:?} is no number"))?;
            Ok((rest, Some(number)))
        }
        let (text, carriers) = number_after(text, '@')?;
        let (name, arg) = number_after(text, ':')?;
        let filter = Self {
            name: name.into(),
            arg,
            carriers,
        };
        ensure!(
            all().any(|(group, row)| filter.keeps(group, &row)),
            "there is no such row; --list shows them"
        );
        Ok(filter)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kept(filter: &str) -> Vec<String> {
        let filter: Filter = filter.parse().unwrap();
        let rows = all().filter(|(group, row)| filter.keeps(*group, row));
        rows.map(|(_, row)| row.to_string()).collect()
    }

    #[test]
    fn a_filter_names_a_whole_workload_or_group() {
        assert_eq!(kept("lock@2"), ["lock:0@2", "lock:1@2"]);
        assert_eq!(kept("bare:16"), ["switch:16@1", "dive:16@1"]);
        for (_, row) in all() {
            assert_eq!(kept(&row.to_string()), [row.to_string()]);
        }
    }

    #[test]
    fn a_filter_that_keeps_nothing_is_refused() {
        for filter in ["", "loc", "lock:2", "switch@2", "lock@two"] {
            assert!(filter.parse::<Filter>().is_err(), "{filter}");
        }
    }
}
