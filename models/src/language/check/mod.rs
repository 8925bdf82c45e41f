//! From the syntax tree to a [`Program`]: names, sizes, and the rules that a grammar cannot state.

mod body;
mod calls;
mod constants;
mod methods;
mod names;
mod order;
mod times;

use std::ops::RangeInclusive;

use self::names::{Kind, Names, Symbol};
use super::source::{Source, Span};
use super::syntax::{self, Declaration, Object, Place};
use super::{Overrides, Problem, limits};
use crate::program::{Block, Lock, Program, Routine, Semaphore, Thread};

type Checked<T> = Result<T, Problem>;

pub(super) fn check(
    declarations: &[Declaration],
    source: &Source,
    overrides: &Overrides,
) -> Checked<Program> {
    let mut checker = Checker {
        source,
        names: Names::collect(declarations, source)?,
        program: Program::default(),
    };
    checker.constants(declarations, overrides)?;
    checker.settings(declarations)?;
    checker.objects(declarations)?;
    checker.bodies(declarations)?;
    calls::check(declarations, &checker.names)?;
    times::check(&checker.program, source)?;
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
        let (name, line, kind) = (
            self.text(place.name),
            self.source.line(place.name),
            Kind::of(object),
        );
        let size = match &place.index {
            Some(size) if matches!(kind, Kind::Condition | Kind::RwLock) => {
                let problem = Problem::new(size.span, format!("{kind} cannot be an array"));
                return Err(problem.help("declare each one by itself"));
            }
            Some(size) => Some(self.bounded(size, "the size of an array", 0..=i32::MAX)? as usize),
            None => None,
        };
        let numbers = match *object {
            Object::Int(ref value) => {
                let value = self.bounded(value, "an int", i8::MIN.into()..=i8::MAX.into())?;
                self.program.ints.declare(name, line, size, value as i8)
            }
            Object::Monitor => self.program.monitors.declare(name, line, size, ()),
            Object::Lock { fair } => self.program.locks.declare(name, line, size, Lock { fair }),
            Object::Condition(ref lock) => {
                let lock = self.constant_object(lock, Kind::Lock)?;
                self.program.conditions.declare(name, line, size, lock)
            }
            Object::RwLock => self.program.rwlocks.declare(name, line, size, ()),
            Object::Semaphore { fair, ref permits } => {
                let permits = self.constant(permits)?;
                let semaphore = Semaphore { fair, permits };
                self.program.semaphores.declare(name, line, size, semaphore)
            }
            Object::Latch(ref count) => {
                let count = self.bounded(count, "the count of a latch", 0..=i32::MAX)?;
                self.program.latches.declare(name, line, size, count as u32)
            }
            Object::Queue(ref room) => {
                let room = self.bounded(room, "the capacity of a queue", 1..=i32::MAX)?;
                self.program.queues.declare(name, line, size, room as u32)
            }
            Object::Thread {
                is_virtual,
                daemon,
                unstarted,
                ..
            } => {
                let body = Block::default();
                let thread = Thread {
                    is_virtual,
                    daemon,
                    unstarted,
                    body,
                };
                self.program.threads.declare(name, line, size, thread)
            }
        };
        if numbers.end > limits::OBJECTS {
            let (count, limit) = (numbers.end, limits::OBJECTS);
            let message = format!(
                "this makes {count} {}, and the limit is {limit}",
                kind.plural()
            );
            let help = "a few are enough to show a hang: start with one more than `carriers`";
            let span = place.index.as_ref().map_or(place.name, |size| size.span);
            return Err(Problem::new(span, message).help(help));
        }
        let is_array = size.is_some();
        self.names.define(
            name,
            Symbol::Object {
                kind,
                numbers,
                is_array,
            },
        );
        Ok(())
    }

    fn bodies(&mut self, declarations: &[Declaration]) -> Checked<()> {
        let mut threads = Vec::new();
        for declaration in declarations {
            match declaration {
                Declaration::Object(_, Object::Thread { body, .. }) => {
                    threads.push(self.block(body, false)?);
                }
                Declaration::Function(name, body) => {
                    let function = self.routine(*name, body)?;
                    self.program.functions.push(function);
                }
                Declaration::Class(name, body) => {
                    let class = self.routine(*name, body)?;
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

    fn routine(&self, name: Span, body: &syntax::Block) -> Checked<Routine> {
        Ok(Routine {
            name: self.text(name).to_owned(),
            line: self.source.line(name),
            body: self.block(body, false)?,
        })
    }
}

/// What to say if `number`, which is `what`, does not lie in `range`.
fn out_of_range(number: i128, what: &str, range: RangeInclusive<i32>) -> Option<String> {
    let (least, most) = range.into_inner();
    let allowed = match most {
        i32::MAX => format!("at least {least}"),
        _ => format!("from {least} to {most}"),
    };
    let fits = (least.into()..=most.into()).contains(&number);
    (!fits).then(|| format!("{what} must be {allowed}, and this is {number}"))
}
