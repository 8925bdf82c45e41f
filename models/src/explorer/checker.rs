//! Runs a search, and judges its candidates: it keeps one violation for each shape of failure.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::counting::{self, Unproved};
use super::expansion::Candidates;
use super::judge::{judge, motions};
use super::options::Progress;
use super::probe::probe;
use super::search::Search;
use super::shape::Shape;
use super::store::StateId;
use crate::machine::{Judgement, Motion, Move, Pc, Sureness};
use crate::report::{Limit, Verdict};

/// Cycles are first looked for after this many states, and again each time that the number has
/// grown fourfold. So a livelock shows long before a large search ends.
const FIRST_LOOK: usize = 1 << 12;

/// A search is probed at each of those looks once its states, times its threads, are this many.
const PROBED_FROM: usize = 1 << 22;

/// A proof by counting is first tried once the states, times the threads, are this many. If it runs
/// out of work, it is tried again each time that they have grown fourfold.
const COUNTED_FROM: u64 = 1 << 19;

/// The work that it gets for each of those, which takes a few times as long; and the most in all.
const WORK_TO_COUNT: u64 = 16;
const MOST_WORK_TO_COUNT: u64 = 1 << 27;

/// With this many threads, a search seldom gets deep enough to find a failure.
const CROWD: usize = 100;

/// The shortest known way to a failure of one shape.
#[derive(Clone, Copy)]
pub(super) struct Violation {
    /// The state that is stuck, or that the failing edge leaves.
    pub state: StateId,
    pub length: u32,
}

/// Which failures to look for.
#[derive(Clone, Copy)]
pub(super) enum Goal<'a> {
    /// One of the nearest.
    First,
    Every,
    /// Every fault that is at most this many steps away.
    FaultsWithin(u32),
    /// One of the nearest of those that pass this test, under this judgement.
    Such(&'a dyn Fn(&Shape) -> bool, Judgement),
}

pub(super) struct Checker<'a> {
    pub search: Search<'a>,
    goal: Goal<'a>,
    pub judgement: Judgement,
    pub violations: BTreeMap<Shape, Violation>,
    /// A failure that a probe met before the search had a violation.
    pub probed: Option<(Shape, Vec<Move>)>,
    /// Why some states were not seen, other than that a violation was enough.
    pub limit: Option<Limit>,
    /// The instructions in which a daemon can stay idle for ever.
    pub idle: BTreeSet<Pc>,
    /// The nearest that each instruction has failed, which saves making its shape again.
    faults: HashMap<(Pc, Verdict), u32>,
    /// The states that have no sure step under some other judgement.
    dead_ends: Vec<(StateId, Sureness)>,
    judged: HashSet<StateId>,
    /// Whether to try a proof by counting once the search is large, and whether one ended it.
    pub may_count: bool,
    pub is_counted: bool,
}

impl<'a> Checker<'a> {
    pub fn new(search: Search<'a>, goal: Goal<'a>) -> Self {
        Self {
            search,
            goal,
            judgement: match goal {
                Goal::Such(_, judgement) => judgement,
                _ => Judgement::Plain,
            },
            violations: BTreeMap::new(),
            probed: None,
            limit: None,
            idle: BTreeSet::new(),
            faults: HashMap::new(),
            dead_ends: Vec::new(),
            judged: HashSet::new(),
            may_count: false,
            is_counted: false,
        }
    }

    pub fn run(mut self, progress: Option<&dyn Fn(Progress)>) -> Self {
        if let Err(limit) = self.explore(progress) {
            // What was seen may hold a cycle, if there is time to look.
            if !self.is_settled_at(u32::MAX) {
                let _ = self.look_for_cycles();
            }
            self.limit = Some(limit);
        }
        self
    }

    /// Whether it has covered every state.
    pub fn is_complete(&self) -> bool {
        self.limit.is_none() && (self.is_counted || self.search.depth().is_none())
    }

    pub fn has_found(&self) -> bool {
        !self.violations.is_empty() || self.probed.is_some()
    }

    pub fn wants_one(&self) -> bool {
        !matches!(self.goal, Goal::Every)
    }

    /// The violations to report: all of them, or the nearest.
    pub fn chosen(&self) -> Vec<(&Shape, Violation)> {
        let violations = self
            .violations
            .iter()
            .map(|(shape, &violation)| (shape, violation));
        match self.goal {
            Goal::Every => violations.collect(),
            _ => violations
                .min_by_key(|(_, violation)| violation.length)
                .into_iter()
                .collect(),
        }
    }

    /// Looks through what was searched again, for the stuck sets of another judgement.
    pub fn judge_again(&mut self, judgement: Judgement, goal: Goal<'a>) -> Result<(), Limit> {
        (self.judgement, self.goal) = (judgement, goal);
        self.judged.clear();
        let dead = self
            .dead_ends
            .iter()
            .filter(|(_, goes_on)| !goes_on.under(judgement));
        self.consider_all(dead.map(|&(state, _)| state).collect())?;
        self.look_for_cycles()
    }

    fn explore(&mut self, progress: Option<&dyn Fn(Progress)>) -> Result<(), Limit> {
        let (mut next_look, mut next_count) = (FIRST_LOOK, COUNTED_FROM);
        while let Some(depth) = self.search.depth() {
            if self.is_settled_at(depth) {
                return Ok(());
            }
            let candidates = self.search.advance()?;
            self.follow(candidates)?;
            let (space, states) = (self.search.space, self.search.expanded());
            let size = (self.search.store.len() * space.machine.threads.len()) as u64;
            if size >= next_count && self.may_count && !self.has_found() {
                self.count_threads(next_count * WORK_TO_COUNT);
                next_count *= 4;
                if self.is_counted {
                    return Ok(());
                }
                // A probe may show that the next attempt, or a search of so many threads, is in vain.
                let is_crowded = space.machine.threads.len() >= CROWD;
                if (self.may_count || is_crowded) && matches!(self.goal, Goal::First) {
                    self.probed = probe(space, self.search.store.len(), self.search.budget);
                }
            }
            if states >= next_look && matches!(self.goal, Goal::First | Goal::Such(..)) {
                next_look = states * 4;
                self.look_for_cycles()?;
                let is_large = states * space.machine.threads.len() >= PROBED_FROM;
                if is_large && matches!(self.goal, Goal::First) && !self.has_found() {
                    self.probed = probe(space, states, self.search.budget);
                }
            }
            progress.inspect(|report| report(self.search.progress()));
        }
        self.look_for_cycles()
    }

    fn count_threads(&mut self, work: u64) {
        match counting::prove(self.search.space, &[], work, self.search.budget) {
            Ok(proof) => {
                (proof.pinned.iter()).for_each(|&pc| self.search.pinned[pc as usize] = true);
                (self.is_counted, self.idle, self.limit) = (true, proof.idle, None);
            }
            Err(why) => self.may_count = why == Unproved::OutOfWork && work < MOST_WORK_TO_COUNT,
        }
    }

    /// Whether nothing that is `distance` steps away, or more, is still wanted.
    fn is_settled_at(&self, distance: u32) -> bool {
        match self.goal {
            _ if self.probed.is_some() => true,
            Goal::Every => false,
            Goal::FaultsWithin(length) => length <= distance,
            Goal::First | Goal::Such(..) => self
                .violations
                .values()
                .any(|violation| violation.length <= distance),
        }
    }

    fn follow(&mut self, candidates: Candidates) -> Result<(), Limit> {
        self.limit = self.limit.take().or(candidates.cut);
        for fault in candidates.faults {
            let nearest = self
                .faults
                .entry((fault.pc, fault.verdict))
                .or_insert(u32::MAX);
            if fault.length < *nearest {
                *nearest = fault.length;
                let shape = Shape::of_fault(
                    &self.search.space.machine,
                    fault.thread,
                    fault.pc,
                    fault.verdict,
                );
                self.note(
                    shape,
                    Violation {
                        state: fault.from,
                        length: fault.length,
                    },
                );
            }
        }
        let (others, dead): (Vec<_>, _) = (candidates.dead_ends.into_iter())
            .partition(|(_, goes_on)| goes_on.under(self.judgement));
        self.dead_ends.extend(others);
        self.consider_all(dead.into_iter().map(|(state, _)| state).collect())
    }

    fn look_for_cycles(&mut self) -> Result<(), Limit> {
        let mut closed = self.search.closed_sets(self.judgement)?;
        closed.retain(|&state| self.judged.insert(state));
        self.consider_all(closed)
    }

    /// Judges states that may be stuck, which come nearest first.
    fn consider_all(&mut self, states: Vec<StateId>) -> Result<(), Limit> {
        if let Goal::FaultsWithin(_) = self.goal {
            return Ok(());
        }
        let (space, budget) = (self.search.space, self.search.budget);
        for id in states {
            let violation = Violation {
                state: id,
                length: self.search.ways[id as usize].length,
            };
            if self.is_settled_at(violation.length) {
                break;
            }
            budget.check_time()?;
            let state = self.search.state(id);
            // Service loops can fill most of the space, and fused edges clear them soonest.
            if let Some(motions) =
                motions(space, &state, self.search.stride, self.judgement, budget)?
                && !space.machine.hangs(&state, &motions, self.judgement)
            {
                let threads = state.threads.iter().zip(motions);
                let idle = threads.filter(|(it, motion)| it.is_alive() && *motion == Motion::Still);
                let is_plain = self.judgement == Judgement::Plain;
                self.idle
                    .extend(idle.filter(|_| is_plain).map(|(it, _)| it.pc));
            } else if let Some(moving) = judge(space, &state, self.judgement, budget)? {
                self.note(
                    Shape::of_hang(&space.machine, &state, &moving, self.judgement),
                    violation,
                );
            }
        }
        Ok(())
    }

    fn note(&mut self, shape: Shape, violation: Violation) {
        if !matches!(self.goal, Goal::Such(is_wanted, _) if !is_wanted(&shape)) {
            let known = self.violations.entry(shape).or_insert(violation);
            if violation.length < known.length {
                *known = violation;
            }
        }
    }
}
