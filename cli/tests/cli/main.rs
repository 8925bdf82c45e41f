//! The `pinproof` binary, used as a user would.

mod check;
mod diagnose;
mod engines;
mod formats;
mod java;
mod jdk;
mod jvm_evidence;
mod limits;
mod locks;
mod on_runtime;
mod replay;
mod run;

use std::{
    io::Write,
    process::{Child, Command, Stdio},
    thread,
    time::Duration,
};

use pinproof_models::{catalogue, report::Report};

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
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    command
}

fn feed(child: &mut Child, input: impl AsRef<[u8]>) {
    // A command that refuses its arguments may be gone before it reads.
    let _ = child.stdin.take().unwrap().write_all(input.as_ref());
}

fn finish(child: Child) -> Ran {
    let output = child.wait_with_output().unwrap();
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
    let pause = |_: &_| thread::sleep(Duration::from_millis(10));
    let seen = (0..6_000).inspect(pause).find_map(|_| look());
    seen.expect("it did not happen within a minute")
}

fn example(name: &str) -> &'static str {
    catalogue::find(name).unwrap().text
}
