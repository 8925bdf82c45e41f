//! Results, to standard output.

use std::io::{self, ErrorKind, Write};

use pinproof_models::report::{Report, html, perfetto, text};
use terminal_size::{Width, terminal_size_of};

use crate::failure::Failure;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// For reading
    Text,
    /// For programs, and for `pinproof replay`
    Json,
    /// One page that steps through the trace
    Html,
    /// Trace Event JSON, for ui.perfetto.dev
    Perfetto,
}

/// The formats of a result that has no trace.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum TextOrJson {
    /// For reading
    Text,
    /// For programs
    Json,
}

impl Format {
    pub fn render(self, report: &Report) -> String {
        match self {
            Self::Text => text::render(report, text_options()),
            Self::Json => report.to_json(),
            Self::Html => html::page(report),
            Self::Perfetto => perfetto::render(report),
        }
    }

    pub fn print(self, rendered: &str) -> Result<(), Failure> {
        match self {
            Self::Text => print_styled(rendered),
            Self::Json | Self::Html | Self::Perfetto => print_verbatim(rendered),
        }
    }
}

/// Off a terminal the width is fixed, so that the same input gives the same output.
pub fn text_options() -> text::Options {
    let defaults = text::Options::default();
    let terminal = terminal_size_of(io::stdout()).map(|(Width(width), _)| usize::from(width));
    text::Options {
        width: terminal.map_or(defaults.width, |it| it.clamp(60, 140)),
        color: true,
    }
}

/// Drops the styles where they are not wanted.
pub fn print_styled(text: &str) -> Result<(), Failure> {
    write(anstream::stdout(), text)
}

pub fn print_verbatim(text: &str) -> Result<(), Failure> {
    write(io::stdout(), text)
}

/// A reader that has gone, as `head` does, is no error: the exit status stays the verdict's.
fn write(mut stream: impl Write, text: &str) -> Result<(), Failure> {
    match stream
        .write_all(text.as_bytes())
        .and_then(|()| stream.flush())
    {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Failure::new(format!("cannot write the result: {error}")))
        }
        _ => Ok(()),
    }
}
