//! From the syntax tree to a [`Program`]: names, sizes, and the rules that a grammar cannot state.

mod constants;
mod counter;
mod expressions;
mod many;
mod methods;
mod misfits;
mod names;
mod objects;
mod order;
mod sizes;
mod statements;
mod tasks;
mod types;

use std::collections::HashMap;
use std::ops::RangeInclusive;

use pinproof_core::Edition;

use self::names::Names;
use self::objects::Instance;
use self::sizes::Sizes;
use self::statements::Lowering;
use self::tasks::Site;
use super::source::{Source, Span};
use super::syntax::{self, Declaration, Function, Object};
use super::{Overrides, Problem, limits};
use crate::program::{Body, Kind, Program, Routine, out_of_range};

type Checked<T> = Result<T, Problem>;

pub(super) fn check(
    declarations: &[Declaration],
    source: &Source,
    overrides: &Overrides,
    edition: Edition,
) -> Checked<Program> {
    let pass = |sizes| {
        let mut checker = Checker {
            source,
            names: Names::collect(declarations, source)?,
            program: Program {
                edition,
                ..Program::new(0)
            },
            counts: HashMap::new(),
            instances: Vec::new(),
            sites: Vec::new(),
            expansions: HashMap::new(),
            expanded: 0,
            sizes,
            many: None,
        };
        let overrides = checker.take_many(declarations, overrides)?;
        checker.constants(declarations, &overrides)?;
        checker.settings(declarations)?;
        checker.objects(declarations)?;
        checker.bodies(declarations)?;
        checker.validate()?;
        Ok(checker)
    };
    // How many threads there are, and how many each `startVirtual` needs, shows only in a program.
    let first: Checker = pass(Sizes::default())?;
    if first.instances.is_empty() && first.sites.is_empty() {
        return Ok(first.program);
    }
    let second = pass(Sizes::of(&first)?)?;
    misfits::refuse_misfits(&second)?;
    Ok(second.program)
}

struct Checker<'a> {
    source: &'a Source,
    names: Names<'a>,
    program: Program,
    /// How many objects of each kind there are so far.
    counts: HashMap<Kind, usize>,
    /// The size that `--set` gives to `[many]` arrays.
    many: Option<usize>,
    instances: Vec<Instance<'a>>,
    sites: Vec<Site>,
    /// How often each name has been given to something that the scenario does not declare.
    expansions: HashMap<String, usize>,
    expanded: usize,
    sizes: Sizes,
}

impl<'a> Checker<'a> {
    fn text(&self, span: Span) -> &'a str {
        span.of(self.source.all_text())
    }

    /// The value of a constant expression that is `what`, and must lie in `range`.
    fn bounded(
        &mut self,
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

    fn validate(&self) -> Checked<()> {
        self.program.validate().map_err(|invalid| {
            let problem = match self.source.find(invalid.span) {
                Some(span) => Problem::new(span, invalid.message),
                None => Problem::unplaced(invalid.message),
            };
            problem.or_help(invalid.help)
        })?;
        if self.program.threads.declarations().is_empty() {
            let message = format!("{:?} declares no thread", self.source.name());
            return Err(Problem::unplaced(message).help("add one, as in `virtual t { sleep() }`"));
        }
        Ok(())
    }

    /// Counts one more object of a type, or one more call of one, against the limit.
    fn count_expansion(&mut self, span: Span) -> Checked<()> {
        self.expanded += 1;
        if self.expanded > limits::EXPANSIONS {
            let limit = limits::EXPANSIONS;
            let message = format!("types are declared and called in more than {limit} places");
            return Err(Problem::new(span, message));
        }
        Ok(())
    }

    /// `stem`, with a number after it if it has been asked for before.
    fn fresh_name(&mut self, stem: String) -> String {
        let count = self.expansions.entry(stem.clone()).or_default();
        *count += 1;
        match *count {
            1 => stem,
            count => format!("{stem}.{count}"),
        }
    }

    /// Adds a method that the scenario does not declare, and gives its position.
    fn add_function(&mut self, stem: String, body: Body) -> usize {
        let name = self.fresh_name(stem);
        self.program.functions.push(Routine { name, body });
        self.program.functions.len() - 1
    }

    /// Moves a problem out of the library, which the user cannot change, to the place that uses it.
    fn at_use(&self, problem: Problem, used: Span) -> Problem {
        problem.moved_if(|span| self.source.is_in_library(span), used)
    }

    fn bodies(&mut self, declarations: &[Declaration]) -> Checked<()> {
        // The declared methods come first, and those that are made for calls of types follow.
        self.program.functions = vec![Routine::default(); self.names.function_count()];
        let (mut threads, mut functions) = (Vec::new(), 0);
        for declaration in declarations {
            match declaration {
                Declaration::Object(_, Object::Thread { body, .. }) => {
                    threads.push(Lowering::new(self).finish(body)?);
                }
                Declaration::Function(function) => {
                    self.program.functions[functions] = self.function(function)?;
                    functions += 1;
                }
                Declaration::Class(name, body) => {
                    let (name, body) = (self.text(*name).into(), Lowering::new(self).finish(body)?);
                    self.program.classes.push(Routine { name, body });
                }
                _ => {}
            }
        }
        for (thread, body) in self.program.threads.specs_mut().zip(threads) {
            thread.body = body;
        }
        Ok(())
    }

    fn function(&mut self, function: &Function) -> Checked<Routine> {
        let name = self.text(function.name).to_owned();
        let mut lowering = Lowering::new(self);
        lowering.add_parameters(&function.parameters)?;
        let body = lowering.finish_method(function)?;
        Ok(Routine { name, body })
    }
}
