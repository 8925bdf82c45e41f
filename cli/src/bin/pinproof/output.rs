//! Results, to standard output.

use std::io::{self, ErrorKind, Write};

use clap::{
    ValueEnum,
    builder::{PossibleValuesParser, TypedValueParser},
};
use pinproof_models::report::{Report, html, perfetto, text};
use terminal_size::{Width, terminal_size_of};

use crate::failure::Failure;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    /// For reading
    Text,
    /// For programs
    Json,
    /// One page, for a browser
    Html,
    /// Trace Event JSON, for ui.perfetto.dev
    Perfetto,
    /// JUnit XML, for a CI server
    Junit,
    /// SARIF, for code scanning
    Sarif,
}

/// The formats of a result that has no trace.
#[derive(Clone, Copy, ValueEnum)]
pub enum TextOrJson {
    /// For reading
    Text,
    /// For programs
    Json,
}

impl Format {
    /// Parses any format but those that a command `lacks`.
    pub fn all_but(lacks: &[Self]) -> impl TypedValueParser<Value = Self> {
        let formats = Self::value_variants()
            .iter()
            .filter(|it| !lacks.contains(it));
        let names = PossibleValuesParser::new(formats.filter_map(Self::to_possible_value));
        names.try_map(|name| Self::from_str(&name, false))
    }

    /// None for the formats that are made from a review.
    pub fn render(self, report: &Report) -> Option<String> {
        Some(match self {
            Self::Text => text::render(report, text_options()),
            Self::Json => report.to_json(),
            Self::Html => html::page(report),
            Self::Perfetto => perfetto::render(report),
            Self::Junit | Self::Sarif => return None,
        })
    }

    pub fn print(self, rendered: &str) -> Result<(), Failure> {
        match self {
            Self::Text => print_styled(rendered),
            _ => print_verbatim(rendered),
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

pub fn unstyled(text: &str) -> String {
    anstream::adapter::strip_str(text).to_string()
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
