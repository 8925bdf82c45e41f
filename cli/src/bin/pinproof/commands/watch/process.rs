//! Runs the watched command on this process's own terminal, and ends it with all that it started.

use std::{
    fmt, io,
    process::{Child, Command, ExitStatus},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    thread,
    time::{Duration, Instant},
};

use signal_hook::{
    consts::{SIGINT, SIGTERM},
    flag,
};
use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, Signal, System};

const POLL: Duration = Duration::from_millis(10);
/// How long shutdown hooks get before their JVM is killed.
const GRACE: Duration = Duration::from_secs(3);
/// What a shell adds to the number of the signal that ended a process.
const SIGNALLED: i32 = 128;

/// Why the watch is over.
#[derive(Clone, Copy)]
pub enum Ending {
    Exited(ExitStatus),
    TimedOut,
    Interrupted,
}

impl Ending {
    /// The command's own, as a shell would give it.
    pub fn status(self) -> Option<u8> {
        let Self::Exited(status) = self else {
            return None;
        };
        #[cfg(unix)]
        let signal = std::os::unix::process::ExitStatusExt::signal(&status);
        #[cfg(not(unix))]
        let signal = None::<i32>;
        Some(status.code().unwrap_or(SIGNALLED + signal.unwrap_or(0)) as u8)
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self, self.status()) {
            (_, Some(status)) => write!(f, "The command exited with status {status}."),
            (Self::TimedOut, _) => write!(f, "The command was stopped at its --timeout."),
            _ => write!(f, "The command was interrupted."),
        }
    }
}

pub struct Running {
    child: Child,
    is_interrupted: Arc<AtomicBool>,
}

impl Running {
    /// From here on Ctrl-C ends the watch, and a second one this process.
    pub fn start(command: &mut Command) -> io::Result<Self> {
        let is_interrupted = Arc::<AtomicBool>::default();
        for signal in [SIGINT, SIGTERM] {
            flag::register_conditional_shutdown(
                signal,
                SIGNALLED + signal,
                is_interrupted.clone(),
            )?;
            flag::register(signal, is_interrupted.clone())?;
        }
        Ok(Self {
            child: command.spawn()?,
            is_interrupted,
        })
    }

    pub fn wait(&mut self, timeout: Option<Duration>) -> io::Result<Ending> {
        let began = Instant::now();
        loop {
            if self.is_interrupted.load(Relaxed) {
                return Ok(Ending::Interrupted);
            } else if let Some(status) = self.child.try_wait()? {
                return Ok(Ending::Exited(status));
            } else if timeout.is_some_and(|it| began.elapsed() >= it) {
                return Ok(Ending::TimedOut);
            }
            thread::sleep(POLL);
        }
    }

    /// Ends the command if it still runs. What it left behind on purpose, by exiting, stays.
    pub fn stop(mut self) {
        if let (Ok(None), Ok(mut system)) = (self.child.try_wait(), System::new()) {
            refresh(&mut system, ProcessesToUpdate::All);
            let family = family(&system, Pid::from_u32(self.child.id()));
            signal(&mut system, &family, Some(Signal::Term));
            let asked = Instant::now();
            while signal(&mut system, &family, None) > 0 && asked.elapsed() < GRACE {
                thread::sleep(POLL);
            }
            signal(&mut system, &family, Some(Signal::Kill));
        }
        // Either fails only if it has ended already.
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// `first` and its descendants.
fn family(system: &System, first: Pid) -> Vec<Pid> {
    let (mut family, mut next) = (vec![first], 0);
    while let Some(&parent) = family.get(next) {
        let children = system
            .processes()
            .values()
            .filter(|it| it.parent() == Some(parent));
        family.extend(children.map(sysinfo::Process::pid));
        next += 1;
    }
    family
}

/// Sends `signal` to those of `family` that still run, and counts them.
fn signal(system: &mut System, family: &[Pid], signal: Option<Signal>) -> usize {
    refresh(system, ProcessesToUpdate::Some(family));
    let known = family.iter().filter_map(|&it| system.process(it));
    let running = known.filter(|it| it.status() != ProcessStatus::Zombie);
    running
        .inspect(|it| _ = signal.map(|signal| it.kill_with(signal)))
        .count()
}

fn refresh(system: &mut System, which: ProcessesToUpdate<'_>) {
    system.refresh_processes_specifics(which, true, ProcessRefreshKind::nothing().without_tasks());
}
