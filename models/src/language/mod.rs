//! The scenario language: text → syntax tree → checked [`Program`].

mod check;
mod error;
mod habits;
mod lexer;
mod library;
mod parser;
mod resize;
mod source;
mod syntax;

use std::fs::File;
use std::io::Read;
use std::path::Path;

pub use error::Error;
pub(crate) use error::Problem;
use pinproof_core::Edition;
use source::Source;

use crate::program::Program;
pub use crate::program::limits;

/// A scenario that parses. Its size is still open: see [`Scenario::program`].
#[derive(Clone, Debug)]
pub struct Scenario {
    source: Source,
    declarations: Vec<syntax::Declaration>,
    edition: Edition,
}

/// Values that replace those in the file: `--carriers` and `--set`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Overrides {
    /// Replaces the `carriers` line.
    pub carriers: Option<usize>,
    /// Each replaces the constant of that name, or the `carriers` line. A later one wins.
    pub constants: Vec<(String, i32)>,
}

impl Overrides {
    /// Whether the scenario stays as written.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// These overrides and one more, of a constant or of `carriers`.
    #[must_use]
    pub fn set(mut self, name: &str, value: i32) -> Self {
        self.constants.push((name.to_owned(), value));
        self
    }
}

impl Scenario {
    /// Parses `text`. Errors call it `name`, and its imports are looked for beside that path.
    pub fn parse(name: &str, text: &str) -> Result<Self, Error> {
        Self::read(name, text.as_bytes())
    }

    /// Reads and parses a scenario, reading no further than [`limits::FILE_BYTES`].
    pub fn read(name: &str, reader: impl Read) -> Result<Self, Error> {
        let source = Source::read(name, reader)?;
        match parser::parse(&source) {
            Ok(declarations) => Ok(Self {
                source,
                declarations,
                edition: Edition::default(),
            }),
            Err(problem) => Err(Error::new(problem, &source)),
        }
    }

    /// Reads and parses the file at `path`.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let name = path.as_ref().to_string_lossy();
        let file = File::open(&path).map_err(|error| source::unreadable(&name, &error))?;
        Self::read(&name, file)
    }

    /// The same text, with the meaning that it had in `edition`. A saved result names its own.
    #[must_use]
    pub fn in_edition(self, edition: Edition) -> Self {
        Self { edition, ..self }
    }

    /// What errors and traces call it.
    pub fn name(&self) -> &str {
        self.source.name()
    }

    /// Its text, with no byte order mark and with `\n` at the end of each line. That of its
    /// imports follows, and each `import` is blank, so the text stands by itself.
    pub fn text(&self) -> &str {
        self.source.written_text()
    }

    /// Whether it declares types and nothing else, as a file does that is meant to be imported.
    pub fn has_only_types(&self) -> bool {
        let mut written = self
            .declarations
            .iter()
            .filter(|it| !self.is_in_library(it))
            .peekable();
        written.peek().is_some() && written.all(|it| matches!(it, syntax::Declaration::Type(_)))
    }

    fn is_in_library(&self, declaration: &syntax::Declaration) -> bool {
        matches!(declaration, syntax::Declaration::Type(it) if self.source.is_in_library(it.name))
    }

    /// Checks the scenario at the size that its text and `overrides` give.
    pub fn program(&self, overrides: &Overrides) -> Result<Program, Error> {
        check::check(&self.declarations, &self.source, overrides, self.edition)
            .map_err(|problem| Error::new(problem, &self.source))
    }
}
