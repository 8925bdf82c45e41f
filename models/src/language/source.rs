//! The text of a scenario, and places in it.

use std::io::{self, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::{Error, Problem, limits};
use crate::program;

/// A range of bytes in the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Span {
    pub start: usize,
    pub end: usize,
}

impl Span {
    pub fn new(start: usize, end: usize) -> Self {
        Self { start, end }
    }

    /// From the start of this span to the end of `last`.
    pub fn to(self, last: Self) -> Self {
        Self::new(self.start, last.end)
    }

    pub fn of(self, text: &str) -> &str {
        &text[self.start..self.end]
    }
}

#[derive(Clone, Debug)]
pub(super) struct Source {
    name: String,
    text: String,
    line_starts: Vec<usize>,
}

impl Source {
    pub fn read(name: &str, reader: impl Read) -> Result<Self, Error> {
        let mut bytes = Vec::new();
        let decoder = DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .strip_bom(true)
            .build(reader);
        (decoder.take(limits::FILE_BYTES as u64 + 1))
            .read_to_end(&mut bytes)
            .map_err(|error| unreadable(name, &error))?;
        if bytes.len() > limits::FILE_BYTES {
            let message = format!(
                "{name:?} is larger than {} MiB, the limit for a scenario",
                limits::FILE_BYTES >> 20
            );
            return Err(Problem::unplaced(message).into());
        }
        match str::from_utf8(&bytes) {
            Ok(text) => Ok(Self::new(name, text)),
            Err(error) => {
                let valid = String::from_utf8_lossy(&bytes[..error.valid_up_to()]);
                let start = unix_lines(&valid).len();
                let span = Span::new(start, start + char::REPLACEMENT_CHARACTER.len_utf8());
                let problem = Problem::new(span, "this is not UTF-8 text")
                    .help("save the scenario with the encoding UTF-8");
                let source = Self::new(name, &String::from_utf8_lossy(&bytes));
                Err(Error::new(problem, &source))
            }
        }
    }

    fn new(name: &str, text: &str) -> Self {
        let text = unix_lines(text);
        let later_starts = text.match_indices('\n').map(|(at, _)| at + 1);
        Self {
            name: name.to_owned(),
            line_starts: std::iter::once(0).chain(later_starts).collect(),
            text,
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The line on which `span` starts, counted from 1.
    pub fn line(&self, span: Span) -> u32 {
        self.line_starts.partition_point(|&at| at <= span.start) as u32
    }

    /// As much of `span` as is on its first line.
    pub fn locate(&self, span: Span) -> program::Span {
        let line = self.line(span);
        let whole = self.span_of_line(line);
        program::Span {
            line,
            offset: (span.start - whole.start) as u32,
            length: (span.end.min(whole.end) - span.start) as u32,
        }
    }

    /// Where `span` is in the text, unless it is nowhere.
    pub fn find(&self, span: program::Span) -> Option<Span> {
        let line = (span.line > 0).then(|| self.span_of_line(span.line))?;
        let start = line.start + span.offset as usize;
        Some(Span::new(start, start + span.length as usize))
    }

    /// The whole of a line, counted from 1.
    fn span_of_line(&self, line: u32) -> Span {
        let start = self.line_starts[line as usize - 1];
        let next = self.line_starts.get(line as usize);
        Span::new(start, next.map_or(self.text.len(), |next| next - 1))
    }

    /// The line on which `span` starts, and the offset of that line.
    pub fn whole_line(&self, span: Span) -> (&str, usize) {
        let line = self.span_of_line(self.line(span));
        (line.of(&self.text), line.start)
    }
}

/// Java ends a line at CR, LF or CR LF.
fn unix_lines(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

pub(super) fn unreadable(name: &str, error: &io::Error) -> Error {
    Problem::unplaced(format!("cannot read {name:?}: {error}")).into()
}
