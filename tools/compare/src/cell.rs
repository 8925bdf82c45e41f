//! One run of one program.

use std::{
    fmt,
    process::{Command, Stdio},
    time::Duration,
};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use wait_timeout::ChildExt;

/// What became of one peer on one row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cell {
    /// Nanoseconds or bytes. Less is better.
    Measured(f64),
    /// The program says why it cannot run this workload.
    Unsupported(String),
    NotInstalled,
    TimedOut,
    Failed,
    NotRun,
}

#[derive(Deserialize)]
struct Line {
    #[serde(alias = "ns_per_op", alias = "bytes_per_thread", alias = "bytes")]
    value: f64,
}

impl Cell {
    /// Runs `command`, and kills it after `limit`. What a failed one said goes to stderr.
    pub fn run(mut command: Command, limit: Duration) -> Result<Self> {
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let child = command.stdin(Stdio::null()).spawn();
        let mut child = child.with_context(|| format!("cannot run {command:?}"))?;
        if child.wait_timeout(limit)?.is_none() {
            child.kill()?;
            child.wait()?;
            return Ok(Self::TimedOut);
        }
        let output = child.wait_with_output()?;
        let [out, err] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
        // The JVM's warnings go to stdout too.
        let line = out.lines().find_map(|it| serde_json::from_str(it).ok());
        Ok(match (output.status.code(), line) {
            (Some(0), Some(Line { value })) if value > 0.0 => Self::Measured(value),
            (Some(3), _) => Self::Unsupported(err.lines().last().unwrap_or_default().into()),
            _ => {
                eprintln!("\n{command:?} gave no figure ({})", output.status);
                (out.lines().chain(err.lines()).take(8)).for_each(|line| eprintln!("  {line}"));
                Self::Failed
            }
        })
    }

    pub fn value(&self) -> Option<f64> {
        match *self {
            Self::Measured(value) => Some(value),
            _ => None,
        }
    }

    /// Whether there may be a figure that we lack.
    pub fn is_unknown(&self) -> bool {
        !matches!(self, Self::Measured(_) | Self::Unsupported(_))
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Measured(value) => return f.write_str(&figure(*value)),
            Self::Unsupported(_) => "n/a",
            Self::NotInstalled => "not installed",
            Self::TimedOut => "timed out",
            Self::Failed => "failed",
            Self::NotRun => "not run",
        })
    }
}

/// To one decimal below 100, and otherwise whole.
pub fn figure(value: f64) -> String {
    match value {
        ..99.95 => format!("{value:.1}"),
        _ => whole(value.round() as usize),
    }
}

/// With commas between the thousands.
pub fn whole(number: usize) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", whole(number / 1000), number % 1000),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(script: &str, limit: Duration) -> Cell {
        let mut shell = Command::new("sh");
        shell.args(["-c", script]);
        Cell::run(shell, limit).unwrap()
    }

    #[test]
    fn only_a_program_that_succeeds_with_a_figure_is_measured() {
        let run = |script| run(script, Duration::from_secs(60));
        let (measured, why) = (Cell::Measured(2.5), "no stacks".into());
        assert_eq!(run(r#"echo warning; echo '{"ns_per_op":2.5}'"#), measured);
        assert_eq!(run(r#"echo '{"bytes_per_thread":2.5}'"#), measured);
        assert_eq!(run("echo no stacks >&2; exit 3"), Cell::Unsupported(why));
        assert_eq!(run(r#"echo '{"ns_per_op":2.5}'; exit 1"#), Cell::Failed);
        assert_eq!(run(r#"echo '{"ns_per_op":0}'"#), Cell::Failed);
        assert_eq!(run("true"), Cell::Failed);
    }

    #[test]
    fn a_program_that_hangs_times_out() {
        assert_eq!(
            run("exec sleep 600", Duration::from_millis(50)),
            Cell::TimedOut
        );
    }

    #[test]
    fn figures_keep_about_three_digits() {
        let shown = [2.14, 99.94, 99.96, 13_005.4, 1e6].map(figure);
        assert_eq!(shown, ["2.1", "99.9", "100", "13,005", "1,000,000"]);
    }
}
