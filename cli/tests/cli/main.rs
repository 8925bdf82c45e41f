//! The `pinproof` binary, used as a user would.

mod check;
mod diagnose;
mod engines;
mod formats;
mod in_a_build;
mod java;
mod jdk;
mod jvm_evidence;
mod limits;
mod locks;
mod many;
mod on_runtime;
mod replay;
mod run;
mod scan;
mod watch;

use std::{
    io::Write,
    process::{Child, Command, Output, Stdio},
    sync::mpsc,
    thread,
    time::Duration,
};

use pinproof_models::{catalogue, report::Report};
use rustix::process::{Pid, Signal, kill_process};

/// Far longer than anything here takes on a busy machine.
const FOR_EVER: Duration = Duration::from_secs(600);

struct Ran {
    status: i32,
    out: String,
    err: String,
}

impl Ran {
    fn report(&self) -> Report {
        Report::from_json(&self.out).unwrap_or_else(|error| panic!("{error}\n{}", self.err))
    }

    /// The verdict of each result, in order.
    fn verdicts(&self) -> Vec<&'static str> {
        self.report()
            .results
            .iter()
            .map(|it| it.verdict.name())
            .collect()
    }

    #[track_caller]
    fn assert_refused(&self, words: &str) {
        assert_eq!((self.status, &*self.out), (2, ""), "{}", self.err);
        assert!(self.err.contains(words), "no {words:?} in: {}", self.err);
    }
}

fn command(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_pinproof"));
    command
        .args(arguments.split_whitespace())
        .env_remove("CLICOLOR_FORCE")
        .env_remove("PINPROOF_REPLAY");
    piped(&mut command);
    command
}

fn piped(command: &mut Command) -> &mut Command {
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
}

/// Runs another program.
fn other(command: &mut Command) -> Ran {
    finish(piped(command).spawn().unwrap())
}

fn feed(child: &mut Child, input: impl AsRef<[u8]>) {
    // A command that refuses its arguments may be gone before it reads.
    let _ = child.stdin.take().unwrap().write_all(input.as_ref());
}

/// A process that never ends fails its test, and does not hang it.
fn output_of(child: Child) -> Output {
    let (pid, (ended, end)) = (Pid::from_child(&child), mpsc::channel());
    thread::spawn(move || ended.send(child.wait_with_output().unwrap()));
    end.recv_timeout(FOR_EVER).unwrap_or_else(|_| {
        let _ = kill_process(pid, Signal::KILL);
        panic!("it did not end")
    })
}

fn finish(child: Child) -> Ran {
    let output = output_of(child);
    Ran {
        status: output.status.code().expect("no signal ended it"),
        out: String::from_utf8(output.stdout).unwrap(),
        err: String::from_utf8(output.stderr).unwrap(),
    }
}

fn pinproof(arguments: &str, input: impl AsRef<[u8]>) -> Ran {
    let mut child = command(arguments).spawn().unwrap();
    feed(&mut child, input);
    finish(child)
}

/// Waits for what another process is about to do.
#[track_caller]
fn eventually<T>(look: impl Fn() -> Option<T>) -> T {
    let mut looks =
        (0..FOR_EVER.as_millis() / 10).inspect(|_| thread::sleep(Duration::from_millis(10)));
    looks.find_map(|_| look()).expect("it did not happen")
}

fn example(name: &str) -> &'static str {
    catalogue::find(name).unwrap().text
}
