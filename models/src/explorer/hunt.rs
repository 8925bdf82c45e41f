//! Runs a search, and turns what it sights into one lead for each shape of failure.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::expansion::Sightings;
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

/// The shortest known way to a failure of one shape.
#[derive(Clone, Copy)]
pub(super) struct Lead {
    /// The state that is stuck, or that the failing edge leaves.
    pub state: StateId,
    pub length: u32,
}

/// Which failures to look for.
#[derive(Clone, Copy)]
pub(super) enum Quarry<'a> {
    /// One of the nearest.
    First,
    Every,
    /// Every fault that is at most this many steps away.
    FaultsWithin(u32),
    /// One of the nearest of those that pass this test, under this judgement.
    Such(&'a dyn Fn(&Shape) -> bool, Judgement),
}

pub(super) struct Hunt<'a> {
    pub search: Search<'a>,
    quarry: Quarry<'a>,
    pub judgement: Judgement,
    pub leads: BTreeMap<Shape, Lead>,
    /// A failure that a probe met before the search had a lead.
    pub probed: Option<(Shape, Vec<Move>)>,
    /// Why some states were not seen, other than that a lead was enough.
    pub limit: Option<Limit>,
    /// The instructions in which a daemon can stay idle for ever.
    pub idle: BTreeSet<Pc>,
    /// The nearest that each instruction has failed, which saves making its shape again.
    faults: HashMap<(Pc, Verdict), u32>,
    /// The states that have no sure step under some other judgement.
    dead_ends: Vec<(StateId, Sureness)>,
    judged: HashSet<StateId>,
}

impl<'a> Hunt<'a> {
    pub fn run(
        search: Search<'a>,
        quarry: Quarry<'a>,
        progress: Option<&dyn Fn(Progress)>,
    ) -> Self {
        let mut hunt = Self {
            search,
            quarry,
            judgement: match quarry {
                Quarry::Such(_, judgement) => judgement,
                _ => Judgement::Plain,
            },
            leads: BTreeMap::new(),
            probed: None,
            limit: None,
            idle: BTreeSet::new(),
            faults: HashMap::new(),
            dead_ends: Vec::new(),
            judged: HashSet::new(),
        };
        if let Err(limit) = hunt.explore(progress) {
            // What was seen may hold a cycle, if there is time to look.
            if !hunt.is_settled_at(u32::MAX) {
                let _ = hunt.look_for_cycles();
            }
            hunt.limit = Some(limit);
        }
        hunt
    }

    /// Whether it has seen every state.
    pub fn is_complete(&self) -> bool {
        self.limit.is_none() && self.search.depth().is_none()
    }

    pub fn has_found(&self) -> bool {
        !self.leads.is_empty() || self.probed.is_some()
    }

    pub fn wants_one(&self) -> bool {
        !matches!(self.quarry, Quarry::Every)
    }

    /// The leads to report: all of them, or the nearest.
    pub fn chosen(&self) -> Vec<(&Shape, Lead)> {
        let leads = self.leads.iter().map(|(shape, &lead)| (shape, lead));
        match self.quarry {
            Quarry::Every => leads.collect(),
            _ => leads
                .min_by_key(|(_, lead)| lead.length)
                .into_iter()
                .collect(),
        }
    }

    /// Looks through what was searched again, for the stuck sets of another judgement.
    pub fn judge_again(&mut self, judgement: Judgement, quarry: Quarry<'a>) -> Result<(), Limit> {
        (self.judgement, self.quarry) = (judgement, quarry);
        self.judged.clear();
        let dead = self
            .dead_ends
            .iter()
            .filter(|(_, goes_on)| !goes_on.under(judgement));
        self.consider_all(dead.map(|&(state, _)| state).collect())?;
        self.look_for_cycles()
    }

    fn explore(&mut self, progress: Option<&dyn Fn(Progress)>) -> Result<(), Limit> {
        let mut next_look = FIRST_LOOK;
        while let Some(depth) = self.search.depth() {
            if self.is_settled_at(depth) {
                return Ok(());
            }
            let sightings = self.search.advance()?;
            self.follow(sightings)?;
            let (space, states) = (self.search.space, self.search.expanded());
            if states >= next_look && matches!(self.quarry, Quarry::First | Quarry::Such(..)) {
                next_look = states * 4;
                self.look_for_cycles()?;
                let is_large = states * space.machine.threads.len() >= PROBED_FROM;
                if is_large && matches!(self.quarry, Quarry::First) && !self.has_found() {
                    self.probed = probe(space, states, self.search.budget);
                }
            }
            progress.inspect(|report| report(self.search.progress()));
        }
        self.look_for_cycles()
    }

    /// Whether nothing that is `distance` steps away, or more, is still wanted.
    fn is_settled_at(&self, distance: u32) -> bool {
        match self.quarry {
            _ if self.probed.is_some() => true,
            Quarry::Every => false,
            Quarry::FaultsWithin(length) => length <= distance,
            Quarry::First | Quarry::Such(..) => {
                self.leads.values().any(|lead| lead.length <= distance)
            }
        }
    }

    fn follow(&mut self, sightings: Sightings) -> Result<(), Limit> {
        self.limit = self.limit.take().or(sightings.cut);
        for fault in sightings.faults {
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
                    Lead {
                        state: fault.from,
                        length: fault.length,
                    },
                );
            }
        }
        let (others, dead): (Vec<_>, _) = (sightings.dead_ends.into_iter())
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
        if let Quarry::FaultsWithin(_) = self.quarry {
            return Ok(());
        }
        let (space, budget) = (self.search.space, self.search.budget);
        for id in states {
            let lead = Lead {
                state: id,
                length: self.search.ways[id as usize].length,
            };
            if self.is_settled_at(lead.length) {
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
                    lead,
                );
            }
        }
        Ok(())
    }

    fn note(&mut self, shape: Shape, lead: Lead) {
        if !matches!(self.quarry, Quarry::Such(is_wanted, _) if !is_wanted(&shape)) {
            let known = self.leads.entry(shape).or_insert(lead);
            if lead.length < known.length {
                *known = lead;
            }
        }
    }
}
