//! What is wrong with a scenario, and where.

use std::fmt;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use super::source::{Source, Span};
use crate::report::text;

/// An error before it is tied to its text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Problem {
    span: Option<Span>,
    message: String,
    help: Option<String>,
}

impl Problem {
    pub fn new(span: Span, message: impl Into<String>) -> Self {
        Self {
            span: Some(span),
            ..Self::unplaced(message)
        }
    }

    pub fn unplaced(message: impl Into<String>) -> Self {
        Self {
            span: None,
            message: message.into(),
            help: None,
        }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self {
            help: Some(help.into()),
            ..self
        }
    }

    /// Adds `help` unless the problem has some already.
    pub fn or_help(self, help: Option<impl Into<String>>) -> Self {
        Self {
            help: self.help.or(help.map(Into::into)),
            ..self
        }
    }

    /// Places it at `span` if its own place `is_hidden`.
    pub fn moved_if(self, is_hidden: impl Fn(Span) -> bool, span: Span) -> Self {
        Self {
            span: self.span.map(|it| if is_hidden(it) { span } else { it }),
            ..self
        }
    }

    /// Offers the candidate nearest to `written`, if one is near enough to be a slip.
    pub fn suggest<'a>(self, written: &str, candidates: impl IntoIterator<Item = &'a str>) -> Self {
        // Comparing two names takes the product of their lengths.
        const LONGEST: usize = 200;
        let lowered = written.to_lowercase();
        let allowed = written.chars().count() / 3 + 1;
        let nearest = (candidates.into_iter())
            .filter(|&name| name != written && name.len().max(written.len()) <= LONGEST)
            .map(|name| (strsim::osa_distance(&lowered, &name.to_lowercase()), name))
            .filter(|&(distance, name)| distance <= allowed && distance < name.chars().count())
            .min();
        self.or_help(nearest.map(|(_, name)| format!("did you mean `{name}`?")))
    }
}

/// Why a scenario was refused. It prints as a compiler's error does.
#[derive(Clone, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, PartialEq, Eq)]
struct Details {
    message: String,
    help: Option<String>,
    place: Option<Place>,
}

#[derive(Clone, PartialEq, Eq)]
struct Place {
    file: String,
    line: u32,
    text: String,
    within: Span,
}

impl Error {
    pub(super) fn new(problem: Problem, source: &Source) -> Self {
        let place = problem.span.map(|span| {
            let (text, offset) = source.whole_line(span);
            let (file, line) = source.file_and_line(span);
            Place {
                file: printable(file),
                line,
                text: text.to_owned(),
                within: Span::new(span.start - offset, text.len().min(span.end - offset)),
            }
        });
        let mut error = Self::from(problem);
        error.0.place = place;
        error
    }

    /// What is wrong, in one line.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// What to do about it, if that is known.
    pub fn help(&self) -> Option<&str> {
        self.0.help.as_deref()
    }

    /// The line and the column, both counted from 1, unless it is about the file as a whole.
    pub fn position(&self) -> Option<(u32, usize)> {
        let place = self.0.place.as_ref()?;
        let before = &place.text[..place.within.start];
        Some((place.line, before.chars().count() + 1))
    }

    /// The error as [`Display`](fmt::Display) prints it, with a terminal's colours.
    pub fn styled(&self) -> String {
        self.render(&Renderer::styled())
    }

    fn render(&self, renderer: &Renderer) -> String {
        let shown = self.0.place.as_ref().map(|place| {
            // Escapes change lengths, so the marked part is escaped by itself.
            let Span { start, end } = place.within;
            let [before, within, after] =
                [0..start, start..end, end..place.text.len()].map(|at| printable(&place.text[at]));
            let marked = before.len()..before.len() + within.len();
            Snippet::source(before + &within + &after)
                .path(&place.file)
                .line_start(place.line as usize)
                .annotation(AnnotationKind::Primary.span(marked))
        });
        let report = Level::ERROR
            .primary_title(self.message())
            .elements(shown)
            .elements(self.help().map(|help| Level::HELP.message(help)));
        renderer.render(&[report])
    }
}

impl From<Problem> for Error {
    fn from(problem: Problem) -> Self {
        Self(Box::new(Details {
            message: printable(&problem.message),
            help: problem.help.as_deref().map(printable),
            place: None,
        }))
    }
}

/// Tabs stay, since the renderer lines up what follows them.
fn printable(text: &str) -> String {
    text.split('\t')
        .map(text::printable)
        .collect::<Vec<_>>()
        .join("\t")
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(&Renderer::plain()))
    }
}

/// The same as `Display`, so that a test which unwraps the error shows the place.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{self}")
    }
}

impl std::error::Error for Error {}
