//! Counts how often a block runs each method, directly or not. The classes are numbered after those.

use std::collections::{BTreeMap, HashMap};

use crate::program::{Action, Block, Expr, Program, Slot, Statement, UnaryOp, Variable};
use crate::report::Fault;

/// How often something runs, at most.
pub(super) type Times = u64;
pub(super) const NO_END: Times = Times::MAX;

/// A loop is followed for so many laps, and methods for so many lists of arguments in all.
const MOST_LAPS: Times = 10_000;
const MOST_CALLS: usize = 10_000;

/// The locals whose values are known.
type Constants = BTreeMap<Slot, i32>;

pub(super) struct Counter<'p> {
    program: &'p Program,
    /// Every thread's `id` is below this.
    ids: usize,
    follows_classes: bool,
    known: HashMap<(*const Block, Constants), HashMap<usize, Times>>,
}

impl<'p> Counter<'p> {
    pub fn new(program: &'p Program) -> Self {
        let threads = program.threads.declarations().iter();
        Self {
            program,
            ids: threads.map(|it| it.numbers.len()).max().unwrap_or(0),
            follows_classes: true,
            known: HashMap::new(),
        }
    }

    /// Whether every way to `function` leads through the initialiser of one and the same class.
    pub fn is_in_one_initialiser(program: &'p Program, function: usize) -> bool {
        let mut counter = Self {
            follows_classes: false,
            ..Self::new(program)
        };
        let mut reaches = |block: &&'p Block| counter.calls(block).contains_key(&function);
        let classes = program.classes.iter().map(|it| &it.body.block);
        let mut threads = (program.threads.declarations().iter()).map(|it| &it.spec.body.block);
        classes.filter(&mut reaches).count() == 1 && !threads.any(|it| reaches(&it))
    }

    pub fn calls(&mut self, block: &'p Block) -> HashMap<usize, Times> {
        self.calls_with(block, Constants::new())
    }

    fn calls_with(&mut self, block: &'p Block, constants: Constants) -> HashMap<usize, Times> {
        let key = (block as *const _, constants.clone());
        if let Some(known) = self.known.get(&key) {
            return known.clone();
        }
        // An initialiser may come back to its own class.
        self.known.insert(key.clone(), HashMap::new());
        let (program, mut calls) = (self.program, HashMap::<usize, Times>::new());
        for (position, Statement { action, .. }) in block.statements.iter().enumerate() {
            let (routine, laps) = match action {
                &Action::Call { function, .. } => {
                    let times = calls.entry(function).or_default();
                    *times = times.saturating_add(1);
                    (Some(&program.functions[function]), 1)
                }
                &Action::Init(class) if self.follows_classes => {
                    calls.insert(program.functions.len() + class, 1);
                    (Some(&program.classes[class]), 1)
                }
                Action::Repeat(count, _) => {
                    let counts = self.ids_for([count]).filter_map(|id| count.fixed(id));
                    (None, counts.max().map_or(0, |it| it.max(0) as Times))
                }
                Action::While(test, body) => {
                    let counted = Counted::of(&block.statements[..position], test, body);
                    let laps = counted.and_then(|it| self.laps(&it, &constants));
                    (None, laps.unwrap_or(NO_END))
                }
                _ => (None, 1),
            };
            let callee = routine.map(|it| &it.body.block);
            let callee = callee.map(|it| (it, self.arguments(action, it, &constants)));
            let inner = action.blocks().map(|it| (it, constants.clone()));
            for (inner, constants) in inner.chain(callee) {
                for (function, times) in self.calls_with(inner, constants) {
                    let total = calls.entry(function).or_default();
                    *total = total.saturating_add(times.saturating_mul(laps));
                }
            }
        }
        self.known.insert(key, calls.clone());
        calls
    }

    /// The parameters that `call` gives constants, and that `callee` never changes.
    fn arguments(&self, call: &Action, callee: &Block, constants: &Constants) -> Constants {
        let is_kept = |slot| callee.walk().all(|it| it.action.sets() != Some(slot));
        let values = (call.values().iter().enumerate()).filter(|_| self.known.len() < MOST_CALLS);
        let known = values.filter_map(|(slot, it)| Some((slot, value(it, None, constants)?)));
        known.filter(|it| is_kept(it.0)).collect()
    }

    /// The `id`s that could give `values` different results.
    fn ids_for<const N: usize>(&self, values: [&Expr; N]) -> std::ops::Range<usize> {
        let mut variables = values.into_iter().flat_map(Expr::variables);
        match variables.any(|it| *it == Variable::Id) {
            true => 0..self.ids,
            false => 0..1,
        }
    }

    fn laps(&self, it: &Counted<'_>, constants: &Constants) -> Option<Times> {
        let laps_of = |id| {
            let mut locals = constants.clone();
            locals.insert(it.counter, value(it.first, Some(id), constants)?);
            for lap in 0..MOST_LAPS {
                if value(it.test, Some(id), &locals)? == 0 {
                    return Some(lap);
                }
                locals.insert(it.counter, value(it.next, Some(id), &locals)?);
            }
            None
        };
        let mut ids = self.ids_for([it.first, it.test, it.next]);
        ids.try_fold(0, |most: Times, id| Some(most.max(laps_of(id)?)))
    }
}

fn value(expression: &Expr, id: Option<usize>, constants: &Constants) -> Option<i32> {
    let mut look_up = |variable: &Variable| {
        let known = match variable {
            Variable::Id => id.map(|it| it as i32),
            Variable::Local(slot) => constants.get(slot).copied(),
            Variable::Int(_) => None,
        };
        // Any fault says that the value is not known.
        known.ok_or(Fault::DivisionByZero)
    };
    expression.evaluate(&mut look_up).ok()
}

/// A loop over a local that is set just before it, and once between any two laps.
struct Counted<'p> {
    counter: Slot,
    first: &'p Expr,
    test: &'p Expr,
    next: &'p Expr,
}

impl<'p> Counted<'p> {
    fn of(before: &'p [Statement], test: &'p Expr, body: &'p Block) -> Option<Self> {
        let actions = |statements: &'p [Statement]| statements.iter().map(|it| &it.action);
        let (mut earlier, inside) = (
            actions(before).rev(),
            Vec::from_iter(actions(&body.statements)),
        );
        let sets_of = |slot| {
            body.walk()
                .filter(|it| it.action.sets() == Some(slot))
                .count()
        };
        let has_continue = body.walk().any(|it| it.action == Action::Continue);
        let (test, updates) = match inside[..] {
            // That is how a `for` with a `continue` is written: its update comes first.
            [
                Action::If(has_lapped, update, None),
                &Action::Let(flag, Expr::Number(1)),
                Action::If(Expr::Unary(UnaryOp::Not, test), leave, None),
                ..,
            ] if *has_lapped == Expr::local(flag)
                && sets_of(flag) == 1
                && actions(&leave.statements).eq([&Action::Break])
                && *earlier.next()? == Action::Let(flag, Expr::Number(0)) =>
            {
                (&**test, &update.statements[..])
            }
            _ if has_continue => (test, body.statements.get(..1)?),
            _ => (test, &body.statements[..]),
        };
        let &Action::Let(counter, ref first) = earlier.next()? else {
            return None;
        };
        let next = actions(updates).find_map(|it| match it {
            Action::Let(updated, next) if *updated == counter => Some(next),
            _ => None,
        })?;
        (sets_of(counter) == 1).then_some(Self {
            counter,
            first,
            test,
            next,
        })
    }
}
