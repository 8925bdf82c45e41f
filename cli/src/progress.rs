//! A line on standard error while a long search runs. Off a terminal there is none.

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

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

    pub fn show(&self, doing: &str) {
        if self.began.elapsed() > QUIET {
            self.say(doing);
        }
    }

    /// For a search that does not report: only the clock moves.
    pub fn tick_through(&self, doing: &str) {
        if !self.line.is_hidden() {
            self.say(doing);
            self.line.enable_steady_tick(QUIET);
        }
    }

    fn say(&self, doing: &str) {
        self.line
            .set_message(format!("{doing}. Ctrl-C stops, and reports."));
    }
}
