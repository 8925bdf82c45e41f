//! How many threads each `startVirtual` and `startPlatform` needs.

use std::collections::HashMap;

use pinproof_core::graph;

use super::tasks::Site;
use super::{Checked, Checker};
use crate::language::Problem;
use crate::program::{Action, BinaryOp, Block, Expr, Program, Statement, Variable};

/// What the first pass over a scenario tells the second.
pub(super) struct Sizes {
    /// All its threads, tasks included, unless some are `[many]`.
    pub threads: Option<usize>,
    /// Some task has another `id` than the thread that started it.
    pub passes_id: bool,
    layouts: Vec<Layout>,
}

/// The threads of one site.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    pub size: usize,
    pub is_many: bool,
    /// Each belongs to the starting thread of the same `id`. Otherwise a starter takes a free one.
    pub is_by_id: bool,
    /// They are started in a loop with no known end, so each runs one task after another.
    pub is_reused: bool,
}

/// How often something runs, at most.
type Times = u64;
const NO_END: Times = Times::MAX;

impl Default for Sizes {
    fn default() -> Self {
        Self {
            threads: Some(1),
            passes_id: false,
            layouts: Vec::new(),
        }
    }
}

impl Sizes {
    pub fn layout(&self, site: usize) -> Layout {
        self.layouts.get(site).copied().unwrap_or(Layout {
            size: 1,
            is_many: false,
            is_by_id: true,
            is_reused: false,
        })
    }

    pub fn of(first: &Checker) -> Checked<Self> {
        let (program, sites, source) = (&first.program, &first.sites, first.source);
        let threads = program.threads.declarations();
        let problem = |site: &Site, message: &str| {
            Problem::new(source.find(site.span).expect("a site is written"), message)
        };
        let mut counter = Counter::new(program);
        let runs = Vec::from_iter(threads.iter().map(|it| counter.calls(&it.spec.body.block)));
        // For each site, the declarations whose threads come to it, and how often each does.
        let starters = Vec::from_iter(sites.iter().map(|site| {
            let times = runs.iter().map(|it| it.get(&site.task.claim).copied());
            Vec::from_iter(
                times
                    .enumerate()
                    .filter_map(|(at, times)| Some((at, times?))),
            )
        }));
        let site_of = HashMap::<_, _>::from_iter(sites.iter().map(|it| it.task.threads).zip(0..));
        let started_by = |site: usize| {
            starters[site]
                .iter()
                .filter_map(|it| site_of.get(&it.0).copied())
        };
        let order = graph::dependencies_first(sites.len(), started_by)
            .map_err(|ring| problem(&sites[ring[0]], "this task starts itself"))?;

        let mut lengths = Vec::from_iter(threads.iter().map(|it| it.numbers.len()));
        let mut layouts = vec![Self::default().layout(0); sites.len()];
        let mut passes_id = false;
        for position in order {
            let site = &sites[position];
            let repeats = |thread| {
                site_of
                    .get(&thread)
                    .is_some_and(|&it| layouts[it].is_reused)
            };
            let is_reused = starters[position]
                .iter()
                .any(|&(thread, times)| times == NO_END || repeats(thread));
            if is_reused && !site.is_awaited {
                let help = "wait for each at once with `.get()`, or start them in a `repeat`, or in \
                            a `for` that counts up between constants";
                return Err(
                    problem(site, "there is no telling how many tasks this starts").help(help),
                );
            }
            let each = |times: Times| if is_reused { 1 } else { times as usize };
            let needed = starters[position]
                .iter()
                .map(|&(thread, times)| lengths[thread].saturating_mul(each(times)));
            let size = needed.fold(0, usize::saturating_add);
            let is_by_id = match starters[position][..] {
                [] => true,
                [(thread, times)] => {
                    each(times) == 1 && site_of.get(&thread).is_none_or(|&it| layouts[it].is_by_id)
                }
                _ => false,
            };
            let is_many = starters[position].iter().any(|&(thread, _)| {
                threads[thread].is_many
                    || site_of.get(&thread).is_some_and(|&it| layouts[it].is_many)
            });
            if is_many && !is_by_id {
                let message =
                    "`[many]` threads can start only one task each here, and no others any";
                return Err(problem(site, message).help("check a range of sizes with --sweep"));
            }
            passes_id |= !is_by_id;
            lengths[site.task.threads] = size;
            layouts[position] = Layout {
                size,
                is_many,
                is_by_id,
                is_reused,
            };
        }
        let all = lengths.into_iter().fold(0, usize::saturating_add);
        let is_open = threads.iter().any(|it| it.is_many);
        Ok(Self {
            threads: (!is_open).then_some(all.min(i32::MAX as usize)),
            passes_id,
            layouts,
        })
    }
}

/// Counts how often a block runs each method, directly or not. The classes are numbered after those.
pub(super) struct Counter<'p> {
    program: &'p Program,
    /// Every thread's `id` is below this.
    ids: usize,
    known: HashMap<*const Block, HashMap<usize, Times>>,
}

impl<'p> Counter<'p> {
    pub fn new(program: &'p Program) -> Self {
        let lengths = program
            .threads
            .declarations()
            .iter()
            .map(|it| it.numbers.len());
        Self {
            program,
            ids: lengths.max().unwrap_or(0),
            known: HashMap::new(),
        }
    }

    pub fn calls(&mut self, block: &'p Block) -> HashMap<usize, Times> {
        if let Some(known) = self.known.get(&(block as *const _)) {
            return known.clone();
        }
        // An initialiser may come back to its own class.
        self.known.insert(block, HashMap::new());
        let mut calls = HashMap::<usize, Times>::new();
        for (position, Statement { action, .. }) in block.statements.iter().enumerate() {
            let (routine, laps) = match action {
                &Action::Call { function, .. } => {
                    let times = calls.entry(function).or_default();
                    *times = times.saturating_add(1);
                    (Some(&self.program.functions[function]), 1)
                }
                &Action::Init(class) => {
                    calls.insert(self.program.functions.len() + class, 1);
                    (Some(&self.program.classes[class]), 1)
                }
                Action::Repeat(count, _) => {
                    let counts = self.ids_for([count]).filter_map(|id| count.fixed(id));
                    (None, counts.max().map_or(0, |it| it.max(0) as Times))
                }
                Action::While(test, body) => {
                    let before = &block.statements[..position];
                    (None, self.laps(before, test, body).unwrap_or(NO_END))
                }
                _ => (None, 1),
            };
            for inner in action.blocks().chain(routine.map(|it| &it.body.block)) {
                for (function, times) in self.calls(inner) {
                    let total = calls.entry(function).or_default();
                    *total = total.saturating_add(times.saturating_mul(laps));
                }
            }
        }
        self.known.insert(block, calls.clone());
        calls
    }

    /// The `id`s that could give `values` different results.
    fn ids_for<const N: usize>(&self, values: [&Expr; N]) -> std::ops::Range<usize> {
        let mut variables = values.into_iter().flat_map(Expr::variables);
        0..if variables.any(|it| *it == Variable::Id) {
            self.ids
        } else {
            1
        }
    }

    /// The most laps of a loop whose local starts at a constant, and goes up at the end of each lap.
    fn laps(&self, before: &[Statement], test: &Expr, body: &Block) -> Option<Times> {
        let Action::Let(counter, first) = &before.last()?.action else {
            return None;
        };
        let Expr::Binary(op @ (BinaryOp::Less | BinaryOp::LessOrEqual), left, end) = test else {
            return None;
        };
        let local = Expr::local(*counter);
        let step = Action::Let(*counter, local.clone().with(BinaryOp::Add, Expr::Number(1)));
        let sets = body.walk().filter(|it| it.action.sets() == Some(*counter));
        let skips = body.walk().any(|it| it.action == Action::Continue);
        let counts = **left == local && body.statements.last()?.action == step;
        if !counts || skips || sets.count() != 1 {
            return None;
        }
        let past = i64::from(*op == BinaryOp::LessOrEqual);
        self.ids_for([first, end]).try_fold(0, |most: Times, id| {
            let laps = i64::from(end.fixed(id)?) + past - i64::from(first.fixed(id)?);
            Some(most.max(laps.max(0) as Times))
        })
    }
}
