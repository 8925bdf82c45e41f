//! From the syntax tree to a [`Program`]: names, sizes, and the rules that a grammar cannot state.

mod constants;
mod expressions;
mod many;
mod methods;
mod names;
mod order;
mod statements;

use std::collections::HashMap;
use std::ops::RangeInclusive;

use pinproof_core::Edition;

use self::names::{Names, Symbol, THIS, kind_of};
use self::statements::Lowering;
use super::source::{Source, Span};
use super::syntax::{self, Declaration, Function, Object, Place};
use super::{Overrides, Problem, limits};
use crate::program::{
    self, Action, Block, Body, Kind, Program, Routine, Statement, Thread, out_of_range,
};

type Checked<T> = Result<T, Problem>;

pub(super) fn check(
    declarations: &[Declaration],
    source: &Source,
    overrides: &Overrides,
    edition: Edition,
) -> Checked<Program> {
    let mut checker = Checker {
        source,
        names: Names::collect(declarations, source)?,
        program: Program {
            edition,
            ..Program::new(0)
        },
        counts: HashMap::new(),
        many: None,
    };
    let overrides = checker.take_many(declarations, overrides)?;
    checker.constants(declarations, &overrides)?;
    checker.settings(declarations)?;
    checker.objects(declarations)?;
    checker.bodies(declarations)?;
    checker.program.validate().map_err(|invalid| {
        let problem = match source.find(invalid.span) {
            Some(span) => Problem::new(span, invalid.message),
            None => Problem::unplaced(invalid.message),
        };
        problem.or_help(invalid.help)
    })?;
    if checker.program.threads.declarations().is_empty() {
        let message = format!("{:?} declares no thread", source.name());
        return Err(Problem::unplaced(message).help("add one, as in `virtual t { sleep() }`"));
    }
    Ok(checker.program)
}

struct Checker<'a> {
    source: &'a Source,
    names: Names<'a>,
    program: Program,
    /// How many objects of each kind there are so far.
    counts: HashMap<Kind, usize>,
    /// The size that `--set` gives to `[many]` arrays.
    many: Option<usize>,
}

impl<'a> Checker<'a> {
    fn text(&self, span: Span) -> &'a str {
        span.of(self.source.text())
    }

    /// The value of a constant expression that is `what`, and must lie in `range`.
    fn bounded(
        &self,
        value: &syntax::Expr,
        what: &str,
        range: RangeInclusive<i32>,
    ) -> Checked<i32> {
        let number = self.constant(value)?;
        out_of_range(number.into(), what, range)
            .map_or(Ok(number), |message| Err(Problem::new(value.span, message)))
    }

    fn settings(&mut self, declarations: &[Declaration]) -> Checked<()> {
        let mut has_poller_mode = false;
        for declaration in declarations {
            match *declaration {
                Declaration::MaxPool(keyword, _) if self.program.max_pool.is_some() => {
                    return Err(Problem::new(keyword, "`max_pool` is set twice"));
                }
                Declaration::MaxPool(_, ref value) => {
                    let max_pool =
                        self.bounded(value, "`max_pool`", 1..=limits::CARRIERS as i32)?;
                    self.program.max_pool = Some(max_pool as usize);
                }
                Declaration::PollerMode(keyword, _) if has_poller_mode => {
                    return Err(Problem::new(keyword, "`poller_mode` is set twice"));
                }
                Declaration::PollerMode(_, ref value) => {
                    self.program.platform_pollers =
                        self.bounded(value, "`poller_mode`", 1..=2)? == 1;
                    has_poller_mode = true;
                }
                Declaration::Expect(span, profile, _)
                    if self.program.expected(profile).is_some() =>
                {
                    return Err(Problem::new(
                        span,
                        format!("a second `expect` for {profile}"),
                    ));
                }
                Declaration::Expect(_, profile, verdict) => {
                    self.program.expectations.push((profile, verdict));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn objects(&mut self, declarations: &[Declaration]) -> Checked<()> {
        if self.names.implies_this {
            let this = self
                .program
                .objects
                .declare(THIS, None, program::Object::Monitor);
            self.define(THIS, Kind::Monitor, this.declaration, false);
        }
        // A condition needs its lock, which may be declared below it.
        for conditions in [false, true] {
            for declaration in declarations {
                if let Declaration::Object(place, object) = declaration
                    && matches!(object, Object::Condition(_)) == conditions
                {
                    self.object(place, object)?;
                }
            }
        }
        Ok(())
    }

    fn object(&mut self, place: &Place, object: &Object) -> Checked<()> {
        let (name, kind) = (self.text(place.name), kind_of(object));
        let size = place.index.as_ref();
        let size = size.map(|it| self.size(it)).transpose()?;
        let is_many = self.is_many(place) && self.many.is_none();
        let count = self.counts.entry(kind).or_default();
        *count += size.unwrap_or(1);
        if *count > limits::OBJECTS {
            let (plural, limit) = (kind.plural(), limits::OBJECTS);
            let message = format!("this makes {count} {plural}, and the limit is {limit}");
            let help = "a few are enough to show a hang: start with one more than `carriers`";
            let span = place.index.as_ref().map_or(place.name, |size| size.span);
            return Err(Problem::new(span, message).help(help));
        }
        let spec = match *object {
            Object::Int(ref value) => {
                let value = self.bounded(value, "an int", i8::MIN.into()..=i8::MAX.into())?;
                program::Object::Int(value as i8)
            }
            Object::Monitor => program::Object::Monitor,
            Object::Lock { fair } => program::Object::Lock { fair },
            Object::Condition(ref lock) => program::Object::Condition {
                lock: self.lock_for(lock, size, is_many)?,
            },
            Object::RwLock => program::Object::RwLock,
            Object::Semaphore { fair, ref permits } => {
                let permits = self.constant(permits)?;
                program::Object::Semaphore { fair, permits }
            }
            Object::Latch(ref count) => {
                program::Object::Latch(
                    self.bounded(count, "the count of a latch", 0..=i32::MAX)? as u32
                )
            }
            Object::Queue(ref room) => program::Object::Queue(self.bounded(
                room,
                "the capacity of a queue",
                1..=i32::MAX,
            )? as u32),
            Object::Thread {
                is_virtual,
                daemon,
                unstarted,
                ..
            } => {
                let thread = Thread {
                    is_virtual,
                    daemon,
                    unstarted,
                    body: Body::default(),
                };
                let declared =
                    many::declare(&mut self.program.threads, name, size, is_many, thread);
                self.define(name, kind, declared.declaration, size.is_some());
                return Ok(());
            }
        };
        let declared = many::declare(&mut self.program.objects, name, size, is_many, spec);
        self.define(name, kind, declared.declaration, size.is_some());
        Ok(())
    }

    fn define(&mut self, name: &str, kind: Kind, declaration: usize, is_array: bool) {
        self.names.define(
            name,
            Symbol::Object {
                kind,
                declaration,
                is_array,
            },
        );
    }

    /// The number of a condition's lock or, for an array of this `size`, of the first lock.
    fn lock_for(&self, place: &Place, size: Option<usize>, is_many: bool) -> Checked<usize> {
        let objects = self.program.objects.declarations();
        if let &Symbol::Object {
            kind: Kind::Lock,
            declaration,
            ..
        } = self.names.symbol(place.name)?
            && objects[declaration].is_many != is_many
        {
            let message = "a condition and its lock must both be `[many]`, or neither";
            return Err(Problem::new(place.name, message));
        }
        if let Some(size) = size {
            return match (self.names.symbol(place.name)?, &place.index) {
                (
                    &Symbol::Object {
                        kind: Kind::Lock,
                        declaration,
                        is_array: true,
                    },
                    None,
                ) if objects[declaration].numbers.len() == size => {
                    Ok(objects[declaration].numbers.start)
                }
                _ => Err(Problem::new(
                    place.name,
                    "an array of conditions needs an array of as many locks",
                )
                .help("write it as in `lock l[2]` and `condition c[2] on l`")),
            };
        }
        let index = place.index.as_ref().map_or(Ok(0), |it| self.constant(it))?;
        let locks =
            &self.program.objects[&Lowering::new(self).object_of_kind(place, Kind::Lock)?];
        locks.element(index).map_err(|_| {
            let message = format!(
                "index {index} is out of bounds for length {}",
                locks.numbers.len()
            );
            Problem::new(place.name, message)
        })
    }

    fn bodies(&mut self, declarations: &[Declaration]) -> Checked<()> {
        let mut threads = Vec::new();
        for declaration in declarations {
            match declaration {
                Declaration::Object(_, Object::Thread { body, .. }) => {
                    threads.push(Lowering::new(self).body(&[], body)?);
                }
                Declaration::Function(function) => {
                    let function = self.function(function)?;
                    self.program.functions.push(function);
                }
                Declaration::Class(name, body) => {
                    let class = self.routine(*name, &[], body)?;
                    self.program.classes.push(class);
                }
                _ => {}
            }
        }
        for (thread, body) in self.program.threads.specs_mut().zip(threads) {
            thread.body = body;
        }
        Ok(())
    }

    fn function(&self, function: &Function) -> Checked<Routine> {
        let mut routine = self.routine(function.name, &function.parameters, &function.body)?;
        if let Some(keyword) = function.synchronized {
            let this = self.names.monitor(THIS).ok_or_else(|| {
                Problem::new(
                    keyword,
                    "this locks `this`, which the scenario declares as no single monitor",
                )
            })?;
            let (span, end) = (self.source.locate(keyword), routine.body.block.end);
            let action = Action::Synchronized(this, routine.body.block);
            routine.body.block = Block {
                statements: vec![Statement { span, action }],
                end,
            };
        }
        Ok(routine)
    }

    fn routine(&self, name: Span, parameters: &[Span], body: &syntax::Block) -> Checked<Routine> {
        Ok(Routine {
            name: self.text(name).to_owned(),
            body: Lowering::new(self).body(parameters, body)?,
        })
    }
}
