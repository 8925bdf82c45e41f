//! Drops the steps and switches that a failing schedule does not need.

use std::collections::HashMap;
use std::ops::Range;

use super::judge::judge;
use super::options::Budget;
use super::shape::Shape;
use super::space::{Packer, Space};
use crate::machine::{Halt, Load, Move, MoveKind, State};

/// The most work for one schedule, in steps times threads. Counting, and not timing, keeps the
/// result the same on every run.
const WORK: usize = 20_000_000;

/// The most states in which to judge whether a shorter schedule is stuck too.
const JUDGED_STATES: u64 = 10_000;

/// When a shorter schedule fails in the same way as one of this shape.
pub(super) type Likeness = fn(&Shape, &Shape) -> bool;

/// A schedule that fails in a like shape, with no more steps.
pub(super) fn shorten(
    space: &Space,
    schedule: Vec<Move>,
    shape: &Shape,
    is_like: Likeness,
    budget: Budget<'_>,
) -> Vec<Move> {
    let mut editor = Editor {
        space,
        shape,
        is_like,
        budget: budget.capped(JUDGED_STATES),
        schedule,
        work: 0,
        endings: HashMap::new(),
    };
    while editor.drop_steps() {}
    while editor.join_runs() {}
    editor.schedule
}

struct Editor<'a> {
    space: &'a Space,
    shape: &'a Shape,
    is_like: Likeness,
    budget: Budget<'a>,
    schedule: Vec<Move>,
    work: usize,
    /// Whether each last state seen so far is stuck in the right shape.
    endings: HashMap<Vec<u8>, bool>,
}

impl Editor<'_> {
    /// Tries to cut each thread short, by as much as possible.
    fn drop_steps(&mut self) -> bool {
        let length = self.schedule.len();
        let mut position = 0;
        while let Some(&Move { thread, kind, .. }) =
            self.schedule.get(position).filter(|_| self.has_time())
        {
            let (before, rest) = self.schedule.split_at(position);
            let cut_short = rest.iter().filter(|step| step.thread != thread);
            let cut_short = before.iter().chain(cut_short).copied().collect();
            let only_this = (kind == MoveKind::LoseFavour).then(|| [before, &rest[1..]].concat());
            if !(self.adopt(cut_short) || only_this.is_some_and(|it| self.adopt(it))) {
                position += 1;
            }
        }
        self.schedule.len() < length
    }

    /// Tries to bring each run of one thread next to that thread's run before it.
    fn join_runs(&mut self) -> bool {
        let switches = runs(&self.schedule).len();
        let mut later = 2;
        while self.has_time() {
            let runs = runs(&self.schedule);
            let Some(run) = runs.get(later) else { break };
            let thread = |run: &Range<usize>| self.schedule[run.start].thread;
            let joined = runs[..later]
                .iter()
                .rfind(|it| thread(it) == thread(run))
                .is_some_and(|earlier| {
                    let (mut hoisted, mut sunk) = (self.schedule.clone(), self.schedule.clone());
                    hoisted[earlier.end..run.end].rotate_right(run.len());
                    sunk[earlier.start..run.start].rotate_left(earlier.len());
                    self.adopt(hoisted) || self.adopt(sunk)
                });
            later += usize::from(!joined);
        }
        runs(&self.schedule).len() < switches
    }

    fn has_time(&self) -> bool {
        self.work < WORK && self.budget.check_time().is_ok()
    }

    /// Takes the steps of `candidate` that are possible, if they fail alike and read better.
    fn adopt(&mut self, candidate: Vec<Move>) -> bool {
        let (machine, mut taken) = (&self.space.machine, Vec::new());
        let mut state = machine.initial();
        self.work += candidate.len() * state.threads.len();
        let mut fault = None;
        for step in candidate {
            let Some(step) = self.fit(&state, step) else {
                continue;
            };
            taken.push(step);
            match machine.step(&mut state, step).map_err(|halt| *halt) {
                Ok(_) => continue,
                Err(Halt::Limit(_)) => return false,
                Err(Halt::Fault(it)) => fault = Some((step.thread, it.verdict())),
            }
            break;
        }
        let cost = |schedule: &[Move]| (schedule.len(), runs(schedule).len());
        let is_better = cost(&taken) < cost(&self.schedule)
            && match fault {
                Some((id, verdict)) => (self.is_like)(
                    &Shape::of_fault(machine, id, state.threads[id].pc, verdict),
                    self.shape,
                ),
                None => self.shape.cause.is_some() && self.hangs_alike(&state),
            };
        if is_better {
            self.schedule = taken;
        }
        is_better
    }

    /// The step if it is possible, on a carrier that is free.
    fn fit(&self, state: &State, step: Move) -> Option<Move> {
        let machine = &self.space.machine;
        let mut kinds = machine
            .moves(state, Load::of(state), step.thread)
            .into_iter()
            .flatten();
        kinds.find(|&(kind, _)| kind == step.kind)?;
        if step.kind != MoveKind::Mount {
            return Some(step);
        }
        let is_same = |&carrier: &u16| carrier == step.choice || !self.space.carriers_matter();
        let choice = machine.free_carriers(state).find(is_same)?;
        Some(Move { choice, ..step })
    }

    fn hangs_alike(&mut self, state: &State) -> bool {
        let (space, judgement) = (self.space, self.shape.judgement());
        let known = self.endings.entry(Packer::new(space).pack_unsorted(state));
        *known.or_insert_with(|| {
            if space.machine.has_loops() {
                self.work += JUDGED_STATES as usize * state.threads.len();
            }
            let moving = judge(space, state, judgement, self.budget).ok().flatten();
            let shape = moving.map(|it| Shape::of_hang(&space.machine, state, &it, judgement));
            shape.is_some_and(|it| (self.is_like)(&it, self.shape))
        })
    }
}

/// The longest stretches in which one thread takes every step.
fn runs(schedule: &[Move]) -> Vec<Range<usize>> {
    let mut end = 0;
    let runs = schedule.chunk_by(|a, b| a.thread == b.thread).map(|run| {
        end += run.len();
        end - run.len()..end
    });
    runs.collect()
}
