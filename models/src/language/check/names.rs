//! What each name means. As in Java, methods, classes and variables have separate names.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;

use super::Checked;
use crate::language::source::{Source, Span};
use crate::language::syntax::{Declaration, Object};
use crate::language::{Problem, habits, limits};

/// The calls that need no declaration.
pub(super) const BUILT_IN: [&str; 5] = ["fileIo", "maybe", "sleep", "socketIo", "yield"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Int,
    Monitor,
    Lock,
    Condition,
    RwLock,
    Semaphore,
    Latch,
    Queue,
    Thread,
}

impl Kind {
    pub fn of(object: &Object) -> Self {
        match object {
            Object::Int(_) => Self::Int,
            Object::Monitor => Self::Monitor,
            Object::Lock { .. } => Self::Lock,
            Object::Condition(_) => Self::Condition,
            Object::RwLock => Self::RwLock,
            Object::Semaphore { .. } => Self::Semaphore,
            Object::Latch(_) => Self::Latch,
            Object::Queue(_) => Self::Queue,
            Object::Thread { .. } => Self::Thread,
        }
    }

    fn nouns(self) -> (&'static str, &'static str) {
        match self {
            Self::Int => ("an int", "ints"),
            Self::Monitor => ("a monitor", "monitors"),
            Self::Lock => ("a lock", "locks"),
            Self::Condition => ("a condition", "conditions"),
            Self::RwLock => ("a read-write lock", "read-write locks"),
            Self::Semaphore => ("a semaphore", "semaphores"),
            Self::Latch => ("a latch", "latches"),
            Self::Queue => ("a queue", "queues"),
            Self::Thread => ("a thread", "threads"),
        }
    }

    pub fn plural(self) -> &'static str {
        self.nouns().1
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.nouns().0)
    }
}

#[derive(Clone, Debug)]
pub(super) enum Symbol {
    Constant(i32),
    Object {
        kind: Kind,
        numbers: Range<usize>,
        is_array: bool,
    },
    /// Declared, but not worked out yet: a constant expression cannot use it.
    Pending(Option<Kind>),
}

pub(super) struct Names<'a> {
    text: &'a str,
    variables: BTreeMap<&'a str, (Span, Symbol)>,
    functions: BTreeMap<&'a str, (Span, usize)>,
    classes: BTreeMap<&'a str, (Span, usize)>,
}

impl<'a> Names<'a> {
    pub fn collect(declarations: &[Declaration], source: &'a Source) -> Checked<Self> {
        let text = source.text();
        let carriers = (Span::new(0, 0), Symbol::Pending(None));
        let mut names = Self {
            text,
            variables: BTreeMap::from([("carriers", carriers)]),
            functions: BTreeMap::new(),
            classes: BTreeMap::new(),
        };
        for declaration in declarations {
            let (span, earlier) = match *declaration {
                Declaration::Const(name, _) => (name, names.variable(name, None)?),
                Declaration::Object(ref place, ref object) => (
                    place.name,
                    names.variable(place.name, Some(Kind::of(object)))?,
                ),
                Declaration::Function(name, _) if BUILT_IN.contains(&name.of(text)) => {
                    return Err(built_in(name, text));
                }
                Declaration::Function(name, _) => (name, number(&mut names.functions, name, text)),
                Declaration::Class(name, _) if names.classes.len() == limits::CLASSES => {
                    let message = format!("the limit is {} classes", limits::CLASSES);
                    return Err(Problem::new(name, message));
                }
                Declaration::Class(name, _) => (name, number(&mut names.classes, name, text)),
                _ => continue,
            };
            if let Some(earlier) = earlier {
                let (name, line) = (span.of(text), source.line(earlier));
                let message = format!("`{name}` is already declared, on line {line}");
                return Err(Problem::new(span, message));
            }
        }
        Ok(names)
    }

    /// Declares a variable, and gives the place of an earlier one of that name.
    fn variable(&mut self, span: Span, kind: Option<Kind>) -> Checked<Option<Span>> {
        let name = span.of(self.text);
        if let "id" | "carriers" = name {
            return Err(built_in(span, self.text));
        }
        let earlier = self.variables.insert(name, (span, Symbol::Pending(kind)));
        Ok(earlier.map(|(span, _)| span))
    }

    pub fn define(&mut self, name: &str, symbol: Symbol) {
        self.variables.get_mut(name).expect("it was collected").1 = symbol;
    }

    pub fn symbol(&self, span: Span) -> Checked<&Symbol> {
        let name = span.of(self.text);
        let (_, symbol) = self.variables.get(name).ok_or_else(|| {
            let class = format!("`{name}` is a class: its only use is `init({name})`");
            Problem::new(span, format!("`{name}` is not declared"))
                .or_help(self.classes.contains_key(name).then_some(class))
                .or_help(habits::word(name))
                .suggest(
                    name,
                    self.variables
                        .keys()
                        .copied()
                        .chain(["id", "true", "false"]),
                )
        })?;
        Ok(symbol)
    }

    pub fn find_function(&self, span: Span) -> Option<usize> {
        let found = self.functions.get(span.of(self.text));
        found.map(|&(_, position)| position)
    }

    pub fn function(&self, span: Span) -> Checked<usize> {
        let name = span.of(self.text);
        self.find_function(span).ok_or_else(|| {
            let on_monitor = format!("name the monitor, as in `m.{name}()`");
            Problem::new(span, format!("there is no method `{name}`"))
                .or_help(matches!(name, "wait" | "notify" | "notifyAll").then_some(on_monitor))
                .or_help(habits::word(name))
                .suggest(name, self.functions.keys().copied().chain(BUILT_IN))
                .or_help(Some(format!("declare it as `fn {name}() {{ ... }}`")))
        })
    }

    pub fn class(&self, span: Span) -> Checked<usize> {
        let name = span.of(self.text);
        let &(_, position) = self.classes.get(name).ok_or_else(|| {
            Problem::new(span, format!("there is no class `{name}`"))
                .suggest(name, self.classes.keys().copied())
                .or_help(Some(format!("declare it as `class {name} {{ ... }}`")))
        })?;
        Ok(position)
    }

    pub fn text(&self, span: Span) -> &'a str {
        span.of(self.text)
    }
}

/// Gives a routine the next position, and gives the place of an earlier one of that name.
fn number<'a>(
    routines: &mut BTreeMap<&'a str, (Span, usize)>,
    name: Span,
    text: &'a str,
) -> Option<Span> {
    let earlier = routines.insert(name.of(text), (name, routines.len()));
    earlier.map(|(span, _)| span)
}

fn built_in(name: Span, text: &str) -> Problem {
    Problem::new(name, format!("`{}` is built in", name.of(text))).help("choose another name")
}
