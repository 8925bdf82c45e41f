//! The saved figures, the machine that they are from, and how they stand against the targets.

use std::{collections::BTreeMap, fmt, fs, io, path::Path};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use sysinfo::{CpuRefreshKind, MemoryRefreshKind, RefreshKind, System};

use crate::{
    cell::Cell,
    peers::Peer,
    rows::{Group, Row},
};

/// All that must be the same for two figures to stand in one table.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Machine {
    pub processor: String,
    pub cores: usize,
    pub memory_gib: u64,
    pub system: String,
    /// Of each installed peer. For pinproof, that of Rust.
    pub versions: BTreeMap<Peer, String>,
}

impl Machine {
    pub fn this(versions: BTreeMap<Peer, String>) -> Result<Self> {
        let wanted = (RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing()))
            .with_memory(MemoryRefreshKind::nothing().with_ram());
        let system = System::new_with_specifics(wanted)?;
        let brand = system.cpus().first().map_or("", |it| it.brand().trim());
        let kernel = System::kernel_long_version()?;
        let kernel = kernel.split('-').next().unwrap_or_default();
        Ok(Self {
            processor: format!("{brand} ({})", System::cpu_arch()),
            cores: std::thread::available_parallelism()?.get(),
            memory_gib: system.total_memory().div_ceil(1 << 30),
            system: kernel.into(),
            versions,
        })
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Results {
    pub machine: Machine,
    /// By row, as it is spelled on the command line.
    rows: BTreeMap<String, BTreeMap<Peer, Cell>>,
}

impl Results {
    pub fn new(machine: Machine) -> Self {
        let rows = BTreeMap::new();
        Self { machine, rows }
    }

    /// `None` if there is no such file.
    pub fn load(path: &Path) -> Result<Option<Self>> {
        let loaded = match fs::read_to_string(path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
            text => text.and_then(|text| Ok(serde_json::from_str(&text)?)),
        };
        loaded.with_context(|| format!("cannot read {path:?}"))
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        let text = serde_json::to_string_pretty(self)? + "\n";
        fs::write(path, text).with_context(|| format!("cannot write {path:?}"))
    }

    /// A row is replaced whole, so that each ratio is from one run.
    pub fn set(&mut self, row: &Row, cells: BTreeMap<Peer, Cell>) {
        self.rows.insert(row.to_string(), cells);
    }

    pub fn cell(&self, row: &Row, peer: Peer) -> &Cell {
        let cells = self.rows.get(&row.to_string());
        cells.and_then(|it| it.get(&peer)).unwrap_or(&Cell::NotRun)
    }

    /// pinproof's figure.
    pub fn ours(&self, row: &Row) -> Option<f64> {
        self.cell(row, Peer::Pinproof).value()
    }

    /// pinproof against the best rival, if both have a figure.
    pub fn standing(&self, group: Group, row: &Row) -> Option<Standing> {
        let rivals = || group.peers().iter().copied().filter(|it| it.is_rival());
        let figures = rivals().filter_map(|it| Some((it, self.cell(row, it).value()?)));
        let (rival, best) = figures.min_by(|a, b| a.1.total_cmp(&b.1))?;
        let ratio = best / self.ours(row)?;
        let verdict = match ratio {
            _ if ratio < 1.0 => Verdict::Lost,
            _ if ratio < row.target() => Verdict::Short,
            _ if rivals().any(|it| self.cell(row, it).is_unknown()) => Verdict::Open,
            _ => Verdict::Met,
        };
        Some(Standing {
            rival,
            ratio,
            verdict,
        })
    }
}

pub struct Standing {
    /// The best one.
    pub rival: Peer,
    /// Its figure over pinproof's.
    pub ratio: f64,
    pub verdict: Verdict,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Met,
    /// No rival is better, but the target is missed.
    Short,
    /// A rival is better.
    Lost,
    /// A figure that it depends on is missing.
    Open,
}

impl Verdict {
    /// For a target that is an upper limit.
    pub fn at_most(limit: f64, value: Option<f64>) -> Self {
        match value {
            Some(value) if value <= limit => Self::Met,
            Some(_) => Self::Short,
            None => Self::Open,
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Met => "met",
            Self::Short => "missed",
            Self::Lost => "lost",
            Self::Open => "open",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Cell::{Measured, TimedOut, Unsupported};

    fn verdict(row: &Row, ours: f64, may: Cell) -> Verdict {
        let mut results = Results::default();
        let cells = [
            (Peer::Pinproof, Measured(ours)),
            (Peer::Jdk21, Measured(300.0)),
            (Peer::Jdk25, Measured(200.0)),
            (Peer::Go, Measured(100.0)),
            (Peer::May, may),
            (Peer::Tokio, Measured(1.0)),
        ];
        results.set(row, cells.into());
        results.standing(Group::Scheduler, row).unwrap().verdict
    }

    #[test]
    fn the_target_is_set_against_the_best_rival_and_tokio_is_none() {
        let row = &Row::new("yield", 1000, 1);
        assert_eq!(verdict(row, 50.0, Measured(150.0)), Verdict::Met);
        assert_eq!(verdict(row, 50.0, Measured(99.0)), Verdict::Short);
        assert_eq!(verdict(row, 50.0, Measured(49.0)), Verdict::Lost);
        let lock = |carriers| verdict(&Row::new("lock", 0, carriers), 90.0, Measured(150.0));
        assert_eq!([1, 2].map(lock), [Verdict::Met, Verdict::Short]);
    }

    #[test]
    fn no_target_is_met_while_a_rival_that_could_run_has_no_figure() {
        let row = &Row::new("yield", 1000, 1);
        assert_eq!(verdict(row, 1.0, TimedOut), Verdict::Open);
        assert_eq!(verdict(row, 1.0, Cell::NotInstalled), Verdict::Open);
        assert_eq!(verdict(row, 101.0, TimedOut), Verdict::Lost);
        assert_eq!(verdict(row, 1.0, Unsupported(String::new())), Verdict::Met);
    }
}
