//! Checks a program that has `[many]` arrays: for every count, or else for the least that fails.

use itertools::Itertools;
use pinproof_core::policy::{Blocking, Policy};

use super::counting::{self, Unproved};
use super::options::Budget;
use super::probe::probe;
use super::space::{self, Space};
use super::{Exploration, MAX_THREADS, Options, Reductions, explore_size, findings};
use crate::Program;
use crate::machine::{Kind, Machine};
use crate::report::{Cause, Counts, Finding, Limit, Verdict};

/// The counts that are searched before a proof is tried. They are cheap, and give a `safe` its notes.
const SMALL_COUNTS: usize = 3;

/// How many states, times their threads, all the counts may take together if no time is set.
const MOST_WORK: u64 = 1 << 24;

/// What a search takes before its first state, for each thread.
const WORK_TO_SET_UP: u64 = 2_000;

/// A failure that needs more threads than this needs a large pool, semaphore or queue.
const USUAL_COUNTS: usize = 64;

pub(super) fn explore(program: &Program, policy: Policy, options: &Options<'_>) -> Exploration {
    let asked = options
        .max_states
        .map(|it| it.saturating_mul(program.threads.len().max(1) as u64));
    let most = options.deadline.map_or(MOST_WORK, |_| u64::MAX);
    let mut counts = Ascent::new(program, policy, options, 0, asked.unwrap_or(most).min(most));
    counts
        .search(USUAL_COUNTS)
        .unwrap_or_else(|| counts.give_up())
}

/// Whether counting alone proves `program` for every count, in so much `work`.
pub(super) fn prove(
    program: &Program,
    policy: Policy,
    options: &Options<'_>,
    work: u64,
) -> Result<(), Unproved> {
    if !options.reductions.counting || !program.has_alike_threads() {
        return Err(Unproved::Undecided);
    }
    // With two threads in each array, what they share and what each owns is as with any number.
    let pair = program.with_count(2);
    let machine = Machine::new(&pair, policy, options.no_timeouts).or(Err(Unproved::Undecided))?;
    let outline = space::outline(&space::without_unread_ints(machine));
    let arrays = (program.threads.declarations().iter()).zip(pair.threads.declarations());
    let many = Vec::from_iter(
        arrays
            .filter(|it| it.0.is_many)
            .map(|it| it.1.numbers.clone()),
    );
    let space = Space::new(outline, Reductions::ALL);
    counting::prove(&space, &many, work, Budget::of(options)).map(drop)
}

/// Looks at larger and larger counts.
pub(super) struct Ascent<'a> {
    program: &'a Program,
    policy: Policy,
    options: &'a Options<'a>,
    /// What each of its parts may take: a proof, and the searches together.
    work: u64,
    work_left: u64,
    /// No count up to this fails.
    proved: usize,
    /// The last count that was searched to the end, and the last such search that found nothing.
    searched: usize,
    safe: Exploration,
    explored: u64,
    /// What ended the searches.
    limit: Option<Limit>,
    /// A stall, or a lost wake-up. As at one size, it is the answer only if nothing else fails.
    lesser: Option<Exploration>,
}

impl<'a> Ascent<'a> {
    /// The counts up to `proved` are left out.
    pub fn new(
        program: &'a Program,
        policy: Policy,
        options: &'a Options<'a>,
        proved: usize,
        work: u64,
    ) -> Self {
        Self {
            program,
            policy,
            options,
            work: work.min(MOST_WORK),
            work_left: work,
            proved,
            searched: proved,
            safe: Exploration::default(),
            explored: 0,
            limit: None,
            lesser: None,
        }
    }

    /// A failure or a proof. It probes at least as far as the count `usual`.
    pub fn search(&mut self, usual: usize) -> Option<Exploration> {
        let mut answer = self.search_up_to(SMALL_COUNTS);
        let mut unproved = Unproved::Undecided;
        if answer.is_none() && self.lesser.is_none() {
            match prove(self.program, self.policy, self.options, self.work / 8) {
                Ok(()) => answer = Some(self.proof()),
                Err(why) => unproved = why,
            }
        }
        // With time to spare, the searches would otherwise take it all before a probe has had any.
        let reserve = self.work_left.saturating_sub(self.work);
        self.work_left -= reserve;
        let answer = answer.or_else(|| self.search_up_to(MAX_THREADS));
        let answer = answer.or_else(|| self.probe_upward(usual));
        let answer = answer.or_else(|| self.lesser.take()).or_else(|| {
            let again = || prove(self.program, self.policy, self.options, self.work * 2).is_ok();
            (unproved == Unproved::OutOfWork && again()).then(|| self.proof())
        });
        let mut answer = answer.or_else(|| {
            self.work_left += reserve;
            self.limit.take_if(|it| reserve > 0 && *it == Limit::Budget);
            (self.search_up_to(MAX_THREADS)).or_else(|| self.lesser.take())
        })?;
        answer.coverage.explored = self.explored;
        answer
            .coverage
            .counts
            .get_or_insert(Counts::UpTo(self.proved));
        Some(answer)
    }

    fn proof(&mut self) -> Exploration {
        let mut proof = std::mem::take(&mut self.safe);
        (proof.coverage.complete, proof.coverage.is_counted) = (true, true);
        proof.coverage.counts = Some(Counts::Every);
        proof
    }

    fn give_up(&mut self) -> Exploration {
        let mut exploration = Exploration::cut_short(self.limit.take().unwrap_or(Limit::Budget));
        exploration.coverage.explored = self.explored;
        exploration.coverage.counts = Some(Counts::UpTo(self.proved));
        exploration
    }

    /// Searches each count in turn, until one fails or meets a limit.
    fn search_up_to(&mut self, last: usize) -> Option<Exploration> {
        while self.searched < last && self.limit.is_none() {
            let program = self.program.with_count(self.searched + 1);
            let threads = program.threads.len().max(1) as u64;
            let Some(work) = self.work_left.checked_sub(WORK_TO_SET_UP * threads) else {
                self.limit = Some(Limit::Budget);
                break;
            };
            let options = Options {
                max_states: Some(work / threads),
                ..*self.options
            };
            let mut found = explore_size(&program, self.policy, &options);
            self.explored += found.coverage.explored;
            // A proof by counting takes a few times what the search before it did.
            let share = if found.coverage.is_counted { 4 } else { 1 };
            self.work_left = work.saturating_sub(found.coverage.explored * threads * share);
            let is_lesser =
                |verdict, cause| verdict == Verdict::Stall || cause == Some(Cause::WakeUpLost);
            found.count = Some(self.searched + 1);
            if found.is_safe() {
                self.proved += usize::from(self.proved == self.searched);
                (self.safe, self.safe.count) = (found, None);
            } else if found.findings.is_empty() {
                self.limit = found.coverage.limit;
                break;
            } else if found
                .findings
                .iter()
                .all(|it| is_lesser(it.verdict, it.cause))
            {
                self.lesser.get_or_insert(found);
            } else {
                return Some(found);
            }
            self.searched += 1;
        }
        None
    }

    /// Probes counts that are too large to search, and then halves the way back from a failure.
    fn probe_upward(&self, usual: usize) -> Option<Exploration> {
        let mut passed = self.searched;
        let (mut failed, mut failure) = self.large_counts(usual).into_iter().find_map(|count| {
            let failure = self.probe(count);
            passed = if failure.is_some() { passed } else { count };
            Some((count, failure?))
        })?;
        while failed > passed + 1 {
            let middle = failed.midpoint(passed);
            match self.probe(middle) {
                Some(smaller) => (failed, failure) = (middle, smaller),
                None => passed = middle,
            }
        }
        Some(Exploration {
            findings: failure(),
            count: Some(failed),
            ..Exploration::default()
        })
    }

    /// Doubles up to what would use up every carrier, permit or place in a queue, or pass a limit
    /// that the code keeps in an int.
    fn large_counts(&self, usual: usize) -> Vec<usize> {
        let Some(machine) = self.compile(1) else {
            return Vec::new();
        };
        let sizes = machine.objects.iter().map(|it| match it.kind {
            Kind::Items => it.most,
            _ => it.initial,
        });
        let compared = Some(counting::largest_number(&machine)).filter(|&it| it <= i8::MAX.into());
        let sizes = sizes
            .chain(compared)
            .filter_map(|it| usize::try_from(it).ok().filter(|&it| it < MAX_THREADS));
        let crowd = sizes.max().unwrap_or(0) + machine.pool.parallelism() + 1;
        let mut last = vec![crowd.max(usual)];
        if machine.code.iter().any(|at| at.blocking == Blocking::Spare) {
            let max_pool = machine.pool.max_pool();
            last.extend([max_pool - 1, max_pool, max_pool + 1, max_pool + crowd]);
        }
        let doubling = std::iter::successors(Some(self.searched + 1), |it| Some(it * 2));
        let counts = doubling.take_while(|&it| it < last[0]).chain(last.clone());
        Vec::from_iter(counts.filter(|&it| it > self.searched).sorted().dedup())
    }

    fn compile(&self, count: usize) -> Option<Machine> {
        let program = self.program.with_count(count);
        Machine::new(&program, self.policy, self.options.no_timeouts).ok()
    }

    /// If some walk fails, what tells it: that takes longer than the walk, and only one is told.
    fn probe(&self, count: usize) -> Option<impl FnOnce() -> Vec<Finding> + use<'a>> {
        let budget = Budget::of(self.options);
        budget.check_time().ok()?;
        let space = Space::new(self.compile(count)?, Reductions::ALL);
        let (shape, schedule) = probe(&space, 4 * space.machine.code.len(), budget)?;
        Some(move || findings::of_probe(&space, &shape, schedule, budget))
    }
}
