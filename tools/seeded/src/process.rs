//! Runs one test against limits that a busy machine cannot make it reach: the time that it spends on
//! a processor, and the time in which none of its threads wants one.

use std::{
    fmt,
    fs::{self, File},
    process::Command,
    thread,
    time::Duration,
};

use anyhow::Result;
use procfs::process::Process;

use crate::cargo::scratch;

const TICK: Duration = Duration::from_millis(2);

#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub busy: Duration,
    pub asleep: Duration,
}

impl Cost {
    pub const A_MINUTE: Self = Self {
        busy: Duration::from_secs(60),
        asleep: Duration::from_secs(60),
    };

    /// What a test that costs this much may use before it is taken never to end.
    pub fn limit(self) -> Self {
        let generous = |usual| 10 * usual + Duration::from_secs(1);
        Self {
            busy: generous(self.busy),
            asleep: generous(self.asleep),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Failure {
    Fails,
    Spins,
    Hangs,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Fails => "fails",
            Self::Spins => "spins",
            Self::Hangs => "hangs",
        })
    }
}

pub struct Run {
    pub failure: Option<Failure>,
    pub cost: Cost,
    pub output: String,
}

/// A thread that has gone in the meantime counts as awake.
fn is_asleep(process: &Process) -> bool {
    let sleeps = |task: procfs::ProcResult<procfs::process::Task>| {
        (task.and_then(|it| it.stat())).is_ok_and(|it| it.state == 'S')
    };
    process.tasks().is_ok_and(|mut tasks| tasks.all(sleeps))
}

pub fn run(command: &mut Command, limit: Cost) -> Result<Run> {
    fs::create_dir_all(scratch())?;
    let path = scratch().join(format!("{}.log", std::process::id()));
    let log = File::create(&path)?;
    let mut child = command.stdout(log.try_clone()?).stderr(log).spawn()?;
    let (process, mut cost) = (Process::new(child.id().try_into()?)?, Cost::default());
    let failure = loop {
        thread::sleep(TICK);
        // Until it is reaped, even one that has ended has its figures.
        let stat = process.stat()?;
        let ticks = stat.utime + stat.stime;
        cost.busy = Duration::from_millis(1000 * ticks / procfs::ticks_per_second());
        cost.asleep += TICK * u32::from(is_asleep(&process));
        match child.try_wait()? {
            Some(status) => break (!status.success()).then_some(Failure::Fails),
            None if cost.busy > limit.busy => break Some(Failure::Spins),
            None if cost.asleep > limit.asleep => break Some(Failure::Hangs),
            None => {}
        }
    };
    child.kill()?;
    child.wait()?;
    let output = String::from_utf8_lossy(&fs::read(&path)?).into_owned();
    fs::remove_file(path)?;
    Ok(Run {
        failure,
        cost,
        output,
    })
}
