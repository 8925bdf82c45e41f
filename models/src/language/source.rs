//! The text of a scenario, and places in it.

use std::io::{self, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::{Error, Problem, library, limits};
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

/// The text of a scenario, then that of its imports, and then that of the library.
#[derive(Clone, Debug)]
pub(super) struct Source {
    text: String,
    line_starts: Vec<usize>,
    files: Vec<File>,
    /// How much of the text is the scenario's and its imports'.
    written: usize,
}

#[derive(Clone, Debug)]
pub(super) struct File {
    pub name: String,
    pub span: Span,
}

/// The text of one file, when those before it had `earlier` bytes.
pub(super) fn decode(name: &str, reader: impl Read, earlier: usize) -> Result<String, Error> {
    let mut bytes = Vec::new();
    let decoder = DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(reader);
    (decoder.take(limits::FILE_BYTES as u64 + 1))
        .read_to_end(&mut bytes)
        .map_err(|error| unreadable(name, &error))?;
    if earlier + bytes.len() > limits::FILE_BYTES {
        let message = format!(
            "{name:?} {} larger than {} MiB, the limit for a scenario",
            if earlier == 0 { "is" } else { "makes it" },
            limits::FILE_BYTES >> 20
        );
        return Err(Problem::unplaced(message).into());
    }
    str::from_utf8(&bytes).map(unix_lines).map_err(|error| {
        let valid = String::from_utf8_lossy(&bytes[..error.valid_up_to()]);
        let start = unix_lines(&valid).len();
        let span = Span::new(start, start + char::REPLACEMENT_CHARACTER.len_utf8());
        let problem = Problem::new(span, "this is not UTF-8 text")
            .help("save the scenario with the encoding UTF-8");
        let text = unix_lines(&String::from_utf8_lossy(&bytes));
        Error::new(problem, &Source::new(name, &text))
    })
}

impl Source {
    pub fn read(name: &str, reader: impl Read) -> Result<Self, Error> {
        let mut source = Self::new(name, &decode(name, reader, 0)?);
        library::add_imports(&mut source)?;
        let written = source.text.len();
        for (name, text) in library::TYPES {
            source.append(&format!("library/{name}.pin"), text);
        }
        Ok(Self { written, ..source })
    }

    fn new(name: &str, text: &str) -> Self {
        let mut source = Self {
            text: String::new(),
            line_starts: vec![0],
            files: Vec::new(),
            written: text.len(),
        };
        source.append(name, text);
        source
    }

    pub fn append(&mut self, name: &str, text: &str) {
        let old = self.text.len();
        if !self.files.is_empty() {
            self.text.push('\n');
        }
        let span = Span::new(self.text.len(), self.text.len() + text.len());
        self.text += text;
        let breaks = self.text[old..].match_indices('\n');
        self.line_starts.extend(breaks.map(|(at, _)| old + at + 1));
        let name = name.to_owned();
        self.files.push(File { name, span });
    }

    /// Puts spaces in place of `span`, and moves nothing.
    pub fn blank(&mut self, span: Span) {
        let bytes = span.of(&self.text).bytes();
        let spaces = String::from_iter(bytes.map(|it| if it == b'\n' { '\n' } else { ' ' }));
        self.text.replace_range(span.start..span.end, &spaces);
    }

    pub fn name(&self) -> &str {
        &self.files[0].name
    }

    pub fn files(&self) -> &[File] {
        &self.files
    }

    /// A scenario that means the same and imports nothing.
    pub fn written_text(&self) -> &str {
        &self.text[..self.written]
    }

    pub fn all_text(&self) -> &str {
        &self.text
    }

    pub fn is_in_library(&self, span: Span) -> bool {
        span.start > self.written
    }

    /// The name of the file in which `span` starts, and its line there.
    pub fn file_and_line(&self, span: Span) -> (&str, u32) {
        let file = &self.files[self.files.partition_point(|it| it.span.start <= span.start) - 1];
        (&file.name, self.line(span) - self.line(file.span) + 1)
    }

    /// The line of the whole text on which `span` starts, counted from 1.
    fn line(&self, span: Span) -> u32 {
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
