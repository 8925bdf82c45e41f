//! Looks far ahead of a large search, along single schedules.
//!
//! A hang that needs every one of 64 carriers lies too deep to reach nearest first. But it needs
//! only that threads at one line keep going before those at another. So each walk ranks the
//! (declaration, instruction) pairs at random, and always takes the edge of highest rank.
//! Every other walk ranks odd and even threads apart, so that alike threads can go two ways.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::judge::judge;
use super::options::Budget;
use super::shape::Shape;
use super::space::{Space, Stride, Walker};
use crate::machine::{Halt, Judgement, Move, State};

/// The most states in which to judge whether a walk that does not end is stuck.
const JUDGED_STATES: u64 = 2_000;

/// With many threads, walks are long, and too few would fit in a probe's usual share.
const LEAST_WALKS: usize = 32;

/// A failing schedule, if one shows in walks that cost a part of what a search of `states` states
/// did. It is not random: the same arguments give the same walks.
pub(super) fn probe(
    space: &Space,
    states: usize,
    budget: Budget<'_>,
) -> Option<(Shape, Vec<Move>)> {
    let (machine, mut walker) = (&space.machine, Walker::new(space, Stride::Fused));
    let (mut visited, mut seed) = (0, states);
    while visited < states / 8 || (seed < states + LEAST_WALKS && visited < states * 2) {
        let (mut state, mut schedule) = (machine.initial(), Vec::new());
        for _ in 0..2 * machine.code.len().min(states) + 1 {
            budget.check_time().ok()?;
            visited += 1;
            let Some(next) = highest(space, &mut walker, &state, seed) else {
                break;
            };
            schedule.extend(next.moves);
            state = next.state;
            match (next.halt, schedule.last()) {
                (Some(Halt::Fault(fault)), Some(&Move { thread, .. })) => {
                    let pc = state.threads[thread].pc;
                    return Some((
                        Shape::of_fault(machine, thread, pc, fault.verdict()),
                        schedule,
                    ));
                }
                (Some(_), _) => break,
                (None, _) => {}
            }
        }
        if let Ok(Some(moving)) = judge(
            space,
            &state,
            Judgement::Plain,
            budget.capped(JUDGED_STATES),
        ) {
            return Some((
                Shape::of_hang(machine, &state, &moving, Judgement::Plain),
                schedule,
            ));
        }
        visited += if machine.has_loops() {
            JUDGED_STATES as usize / 4
        } else {
            1
        };
        seed += 1;
    }
    None
}

struct Next {
    rank: u64,
    moves: Vec<Move>,
    state: State,
    halt: Option<Halt>,
}

/// The edge of highest rank, unless no edge is sure.
fn highest(space: &Space, walker: &mut Walker<'_>, state: &State, seed: usize) -> Option<Next> {
    let (mut best, mut goes_on) = (None::<Next>, false);
    walker.distinct_edges(state, |edge| {
        goes_on |= edge.sureness.under(Judgement::Plain);
        let id = edge.moves[0].thread;
        let thread = &space.machine.threads[id];
        let offset = |state: &State| state.threads[id].pc as usize - thread.code.start;
        let mut hasher = DefaultHasher::new();
        (seed, thread.declaration, offset(state), offset(edge.state)).hash(&mut hasher);
        if seed % 2 == 1 {
            (id % 2).hash(&mut hasher);
        }
        let rank = if edge.halt.is_some() {
            u64::MAX
        } else {
            hasher.finish()
        };
        if best.as_ref().is_none_or(|best| rank > best.rank) {
            let (moves, state, halt) =
                (edge.moves.to_vec(), edge.state.clone(), edge.halt.cloned());
            best = Some(Next {
                rank,
                moves,
                state,
                halt,
            });
        }
    });
    best.filter(|best| goes_on || best.halt.is_some())
}
