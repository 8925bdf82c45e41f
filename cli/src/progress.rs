//! A line on standard error while a long search runs. Off a terminal there is none.

use std::time::{Duration, Instant};

use indicatif::{HumanCount, ProgressBar, ProgressFinish, ProgressStyle};
use pinproof_models::report::Engine;

/// A check that answers sooner than this shows nothing.
const QUIET: Duration = Duration::from_millis(500);

pub struct Progress {
    line: ProgressBar,
    began: Instant,
}

impl Progress {
    pub fn new() -> Self {
        let style =
            ProgressStyle::with_template("{elapsed:>4} {wide_msg}").expect("a valid template");
        let line = ProgressBar::new_spinner()
            .with_style(style)
            .with_finish(ProgressFinish::AndClear);
        Self {
            line,
            began: Instant::now(),
        }
    }

    pub fn show(&self, task: &str, explored: u64, engine: Engine) {
        if self.began.elapsed() > QUIET {
            let (explored, unit) = (HumanCount(explored), engine.unit());
            self.line.set_message(format!(
                "{task}: {explored} {unit}s so far. Ctrl-C stops, and reports."
            ));
        }
    }
}
