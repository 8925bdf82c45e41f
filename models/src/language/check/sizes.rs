//! How many threads each `startVirtual` and `startPlatform` needs.

use std::collections::HashMap;

use pinproof_core::graph;

use super::counter::{Counter, NO_END, Times};
use super::tasks::Site;
use super::{Checked, Checker};
use crate::language::Problem;
use crate::program::Thread;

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
    pub reuse: Option<Reuse>,
}

/// What the starter of a reused thread waits for, as the end of its task.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reuse {
    Permit,
    /// A lock that the task holds. A daemon may wait for a permit for ever, and a task must end.
    Lock,
    /// A virtual thread joins a platform thread in `Object.wait`.
    Notify,
}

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
            reuse: None,
        })
    }

    /// How many threads run tasks.
    pub fn tasks(&self) -> usize {
        let sizes = (self.layouts.iter()).map(|it| if it.is_many { usize::MAX } else { it.size });
        sizes.fold(0, usize::saturating_add)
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
            let mut starters = Vec::from_iter(
                (0..)
                    .zip(times)
                    .filter_map(|(at, times)| Some((at, times?))),
            );
            // The initialiser that started a task does not run again for it.
            if Counter::is_in_one_initialiser(program, site.task.claim) {
                starters.retain(|it| it.0 != site.task.threads);
            }
            starters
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
                    .is_some_and(|&it| layouts[it].reuse.is_some())
            };
            let is_reused = starters[position]
                .iter()
                .any(|&(thread, times)| times == NO_END || repeats(thread));
            if is_reused && !site.is_awaited {
                let help = "wait for each at once with `.get()`, or start them in a `repeat`, or in \
                            a `for` that counts between constants";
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
            let any_starter = |test: fn(&Thread) -> bool| {
                (starters[position].iter()).any(|it| test(&threads[it.0].spec))
            };
            let is_platform = !threads[site.task.threads].spec.is_virtual;
            let waits_on_monitor = site.is_joined && is_platform && any_starter(|it| it.is_virtual);
            let reuse = match (waits_on_monitor, any_starter(|it| it.daemon)) {
                _ if !is_reused => None,
                (false, false) => Some(Reuse::Permit),
                (false, true) => Some(Reuse::Lock),
                (true, false) => Some(Reuse::Notify),
                (true, true) => {
                    let message =
                        "a virtual daemon cannot join platform threads that it starts in a `while`";
                    return Err(problem(site, message)
                        .help("start them in a `repeat`, or wait with `.get()`"));
                }
            };
            passes_id |= !is_by_id;
            lengths[site.task.threads] = size;
            layouts[position] = Layout {
                size,
                is_many,
                is_by_id,
                reuse,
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
