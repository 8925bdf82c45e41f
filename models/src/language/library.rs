//! The types that every scenario has, and the files that one imports.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::lexer::{self, Token};
use super::source::{self, Source, Span};
use super::{Error, Problem};

macro_rules! library {
    ($($name:literal),+) => {
        [$(($name, include_str!(concat!("../../library/", $name, ".pin")))),+]
    };
}

/// The name and the definition of each type.
pub(super) const TYPES: &[(&str, &str)] = &library![
    "barrier",
    "executor",
    "map",
    "synchronous_queue",
    "unbounded_queue",
    "virtual_executor"
];

/// In those types, how many tasks can wait in line and keep their order.
pub(super) const TICKETS: &str = "tickets";
pub(super) const MOST_TICKETS: usize = 16;

/// Their methods that do nothing but keep tasks in line.
pub(super) const ORDERING: [&str; 3] = ["takeTicket", "awaitTurn", "passTurn"];

/// Adds to `source` each file that it imports, and those that they do, each once.
pub(super) fn add_imports(source: &mut Source) -> Result<(), Error> {
    let mut seen = HashSet::new();
    let mut paths = vec![PathBuf::from(source.name())];
    let mut position = 0;
    while let Some(importer) = paths.get(position).cloned() {
        for (statement, quoted) in imports(source.all_text(), source.files()[position].span) {
            let written = quoted.of(source.all_text()).trim_matches('"');
            let path = importer.parent().unwrap_or(Path::new("")).join(written);
            let name = path.to_string_lossy().into_owned();
            let refuse = |why: &dyn std::fmt::Display| {
                Error::new(
                    Problem::new(quoted, format!("cannot import {name:?}: {why}")),
                    source,
                )
            };
            let real = fs::canonicalize(&path).map_err(|error| refuse(&error))?;
            if !real.is_file() {
                return Err(refuse(&"it is not a file"));
            }
            if seen.insert(real) {
                let file = fs::File::open(&path).map_err(|error| refuse(&error))?;
                let text = source::decode(&name, file, source.all_text().len())?;
                source.append(&name, &text);
                paths.push(path);
            }
            source.blank(statement);
        }
        position += 1;
    }
    Ok(())
}

/// Each `import "PATH"` in that part of `text`, and its quoted path.
fn imports(text: &str, file: Span) -> Vec<(Span, Span)> {
    if !file.of(text).contains("import") {
        return Vec::new();
    }
    let tokens = lexer::tokens(text, file);
    let pairs = tokens.array_windows();
    let imports =
        pairs.filter(|[word, path]| path.0 == Token::Quoted && word.1.of(text) == "import");
    imports
        .map(|[word, path]| (word.1.to(path.1), path.1))
        .collect()
}
