//! What each name means. As in Java, methods, classes and variables have separate names.

use std::collections::BTreeMap;

use super::Checked;
use crate::language::lexer;
use crate::language::source::{Source, Span};
use crate::language::syntax::{Declaration, Object, THIS, Type};
use crate::language::{Problem, habits, limits};
use crate::program::{Kind, MANY, Method};

/// In a type, how many threads the scenario has.
pub(super) const THREADS: &str = "threads";

/// The built-in calls whose names a scenario may not take for its own.
const BUILT_IN: [&str; 5] = ["fileIo", "maybe", "sleep", "socketIo", "yield"];

/// What the name of `object` means until the object is declared.
fn pending(object: &Object) -> Symbol {
    Symbol::Pending(Some(match object {
        Object::Int(_) => Kind::Int,
        Object::Monitor => Kind::Monitor,
        Object::Lock { .. } => Kind::Lock,
        Object::Condition(_) => Kind::Condition,
        Object::RwLock { .. } => Kind::RwLock,
        Object::Semaphore { .. } => Kind::Semaphore,
        Object::Latch(_) => Kind::Latch,
        Object::Future => Kind::Future,
        Object::Queue(_) => Kind::Queue,
        Object::Thread { .. } => Kind::Thread,
        Object::Instance(..) => return Symbol::Instance(None),
    }))
}

/// What a call needs to know of a method.
#[derive(Clone, Copy)]
pub(super) struct Callee {
    pub position: usize,
    pub parameters: usize,
    pub has_result: bool,
}

/// Where the objects of one name are.
#[derive(Clone, Copy, Debug)]
pub(super) struct Extent {
    pub declaration: usize,
    /// That of the array, as it is written.
    pub length: Option<usize>,
    /// It is a field of each object of an array, and all of those lie in one declaration.
    pub is_per_owner: bool,
}

impl Extent {
    pub const fn single(declaration: usize) -> Self {
        Self {
            declaration,
            length: None,
            is_per_owner: false,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Symbol {
    Constant(i32),
    Object(Kind, Extent),
    /// An object of a type, once it is declared. Its `declaration` is a position among the instances.
    Instance(Option<Extent>),
    /// Declared, but not worked out yet: a constant expression cannot use it.
    Pending(Option<Kind>),
}

pub(super) struct Names<'a> {
    text: &'a str,
    variables: BTreeMap<&'a str, (Span, Symbol)>,
    functions: BTreeMap<&'a str, (Span, Callee)>,
    classes: BTreeMap<&'a str, (Span, usize)>,
    types: BTreeMap<&'a str, &'a Type>,
    /// The fields of each instance of a type.
    fields: Vec<BTreeMap<&'a str, Symbol>>,
    /// The instance whose type's text is being checked. Its fields hide the variables.
    pub inside: Option<usize>,
    /// Whether the scenario uses [`THIS`] without declaring it.
    pub implies_this: bool,
}

impl<'a> Names<'a> {
    pub fn collect(declarations: &'a [Declaration], source: &'a Source) -> Checked<Self> {
        let text = source.all_text();
        let carriers = (Span::new(0, 0), Symbol::Pending(None));
        let mut names = Self {
            text,
            variables: BTreeMap::from([("carriers", carriers)]),
            functions: BTreeMap::new(),
            classes: BTreeMap::new(),
            types: BTreeMap::new(),
            fields: Vec::new(),
            inside: None,
            implies_this: false,
        };
        for declaration in declarations {
            let (span, earlier) = match *declaration {
                Declaration::Const(name, _) => (name, names.variable(name, Symbol::Pending(None))?),
                Declaration::Object(ref place, ref object) => {
                    (place.name, names.variable(place.name, pending(object))?)
                }
                Declaration::Function(ref it) if BUILT_IN.contains(&it.name.of(text)) => {
                    return Err(built_in(it.name, text));
                }
                Declaration::Function(ref it) => {
                    let callee = Callee {
                        position: names.functions.len(),
                        parameters: it.parameters.len(),
                        has_result: it.body.returns_value(),
                    };
                    names.implies_this |= it.synchronized.is_some();
                    let earlier = names.functions.insert(it.name.of(text), (it.name, callee));
                    (it.name, earlier.map(|(span, _)| span))
                }
                Declaration::Class(name, _) if names.classes.len() == limits::CLASSES => {
                    let message = format!("the limit is {} classes", limits::CLASSES);
                    return Err(Problem::new(name, message));
                }
                Declaration::Class(name, _) => {
                    let earlier = names
                        .classes
                        .insert(name.of(text), (name, names.classes.len()));
                    (name, earlier.map(|(span, _)| span))
                }
                // The library's come last, and give way to a scenario's own.
                Declaration::Type(ref it) if source.is_in_library(it.name) => {
                    names.types.entry(it.name.of(text)).or_insert(it);
                    continue;
                }
                Declaration::Type(ref it) => {
                    let earlier = names.types.insert(it.name.of(text), it);
                    (it.name, earlier.map(|it| it.name))
                }
                _ => continue,
            };
            if let Some(earlier) = earlier {
                let (name, (file, line)) = (span.of(text), source.file_and_line(earlier));
                let mut message = format!("`{name}` is already declared, on line {line}");
                if file != source.file_and_line(span).0 {
                    message += &format!(" of {file:?}");
                }
                return Err(Problem::new(span, message));
            }
        }
        let names_this = || {
            lexer::tokens(text, source.files()[0].span)
                .iter()
                .any(|(_, it)| it.of(text) == THIS)
        };
        names.implies_this = !names.has_variable(THIS) && (names.implies_this || names_this());
        if names.implies_this {
            let monitor = Symbol::Pending(Some(Kind::Monitor));
            names.variables.insert(THIS, (Span::new(0, 0), monitor));
        }
        Ok(names)
    }

    /// Declares a variable, and gives the place of an earlier one of that name.
    fn variable(&mut self, span: Span, symbol: Symbol) -> Checked<Option<Span>> {
        let name = span.of(self.text);
        if let "id" | "carriers" = name {
            return Err(built_in(span, self.text));
        }
        let earlier = self.variables.insert(name, (span, symbol));
        Ok(earlier.map(|(span, _)| span))
    }

    /// Makes the scope of the next instance, from `constants` and the fields of its `definition`.
    pub fn add_fields(
        &mut self,
        definition: &Type,
        mut constants: BTreeMap<&'a str, Symbol>,
    ) -> Checked<()> {
        for (place, object) in &definition.fields {
            let name = place.name.of(self.text);
            if name == "id" || constants.insert(name, pending(object)).is_some() {
                let message = format!("`{name}` already has a meaning here");
                return Err(Problem::new(place.name, message).help("choose another name"));
            }
        }
        self.fields.push(constants);
        Ok(())
    }

    pub fn define(&mut self, name: &str, symbol: Symbol) {
        let entry = match self.inside {
            Some(instance) => self.fields[instance].get_mut(name),
            None => self.variables.get_mut(name).map(|it| &mut it.1),
        };
        *entry.expect("it was collected") = symbol;
    }

    fn find(&self, name: &str) -> Option<Symbol> {
        let field = self.inside.and_then(|it| self.fields[it].get(name));
        let is_hidden = name == THREADS && self.inside.is_some();
        let variable = self.variables.get(name).filter(|_| !is_hidden);
        field.or(variable.map(|it| &it.1)).copied()
    }

    pub fn definition(&self, name: &str, used: Span) -> Checked<&'a Type> {
        let found = self.types.get(name).copied();
        found.ok_or_else(|| Problem::new(used, format!("there is no type `{name}`")))
    }

    pub fn has_variable(&self, name: &str) -> bool {
        self.variables.contains_key(name)
    }

    pub fn is_object(&self, span: Span) -> bool {
        let found = self.find(span.of(self.text));
        !matches!(
            found,
            None | Some(Symbol::Constant(_) | Symbol::Pending(None))
        )
    }

    /// What [`THIS`] means here, if that is a monitor and no array. A type sees only its own.
    pub fn this(&self) -> Option<Extent> {
        let symbol = match self.inside {
            Some(instance) => self.fields[instance].get(THIS),
            None => self.variables.get(THIS).map(|it| &it.1),
        };
        match *symbol? {
            Symbol::Object(Kind::Monitor, extent) if extent.length.is_none() => Some(extent),
            _ => None,
        }
    }

    pub fn expect_kind(&self, span: Span, kind: Kind, wanted: Kind) -> Checked<()> {
        if kind == wanted {
            return Ok(());
        }
        let name = span.of(self.text);
        let help = format!("write `{name}.lock()` and `{name}.unlock()`, or declare a monitor");
        Err(
            Problem::new(span, format!("`{name}` is {kind}, not {wanted}"))
                .or_help(((kind, wanted) == (Kind::Lock, Kind::Monitor)).then_some(help)),
        )
    }

    pub fn symbol(&self, span: Span) -> Checked<Symbol> {
        let name = span.of(self.text);
        self.find(name).ok_or_else(|| {
            if name == MANY {
                return Problem::new(span, "`many` can only be the whole size of an array").help(
                    "to use the number, declare `const N = 4` and check a range with --sweep",
                );
            }
            if name == THREADS && self.inside.is_some() {
                let message = "this needs the number of threads, which `[many]` leaves open";
                return Problem::new(span, message).help("check a range of sizes with --sweep");
            }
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
        })
    }

    pub fn function_count(&self) -> usize {
        self.functions.len()
    }

    pub fn find_function(&self, span: Span) -> Option<Callee> {
        let found = self.functions.get(span.of(self.text));
        found.map(|&(_, callee)| callee)
    }

    pub fn function(&self, span: Span) -> Checked<Callee> {
        let name = span.of(self.text);
        let built_in = Method::of(None).map(|it| it.signature().name);
        self.find_function(span).ok_or_else(|| {
            let on_monitor = format!("name the monitor, as in `m.{name}()`");
            Problem::new(span, format!("there is no method `{name}`"))
                .or_help(matches!(name, "wait" | "notify" | "notifyAll").then_some(on_monitor))
                .or_help(habits::word(name))
                .suggest(name, self.functions.keys().copied().chain(built_in))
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
}

fn built_in(name: Span, text: &str) -> Problem {
    Problem::new(name, format!("`{}` is built in", name.of(text))).help("choose another name")
}
