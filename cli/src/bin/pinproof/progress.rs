//! What the terminal adds to a long search: a line on standard error, and Ctrl-C.

use std::{
    io::{self, IsTerminal, Write},
    sync::Arc,
    time::Duration,
};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use pinproof::check::{Options, Progress};
use pinproof_models::report::{Engine, phrase::count};
use signal_hook::{consts::SIGINT, flag};

use crate::failure::Failure;

/// A check that answers sooner than this shows nothing.
const QUIET: Duration = Duration::from_millis(500);
/// What a shell reports for a process that Ctrl-C ended.
const INTERRUPTED: i32 = 130;

/// From here on Ctrl-C stops the search, and a second one the process. The line shows only on a
/// terminal, and goes when the options are dropped.
pub fn interactive() -> Result<Options, Failure> {
    let options = Options::default();
    flag::register_conditional_shutdown(SIGINT, INTERRUPTED, options.stop.clone())
        .and_then(|_| flag::register(SIGINT, options.stop.clone()))
        .map_err(|error| Failure::new(format!("cannot catch Ctrl-C: {error}")))?;
    let style = ProgressStyle::with_template("{elapsed:>4} {wide_msg}").expect("a valid template");
    let line = ProgressBar::new_spinner()
        .with_style(style)
        .with_finish(ProgressFinish::AndClear);
    Ok(Options {
        progress: Some(Arc::new(move |now| show(&line, &now))),
        ..options
    })
}

/// Wipes the line, so that what is printed next does not run into it.
pub fn clear() {
    if io::stderr().is_terminal() {
        let _ = write!(anstream::stderr(), "\r\x1b[2K");
    }
}

fn show(line: &ProgressBar, now: &Progress) {
    let doing = match now.engine {
        _ if line.is_hidden() => return,
        Engine::States if line.elapsed() < QUIET => return,
        Engine::States => format!("{} so far", count(now.states, "state")),
        engine => {
            line.enable_steady_tick(QUIET);
            format!("{engine} is searching")
        }
    };
    line.set_message(format!("{}: {doing}. Ctrl-C stops, and reports.", now.task));
}
