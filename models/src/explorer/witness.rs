//! From a violation in the reduced space to a schedule of the machine, and from that to a finding.

use std::collections::{HashSet, VecDeque};

use super::checker::Violation;
use super::judge::judge;
use super::notes;
use super::options::Budget;
use super::search::Search;
use super::shape::{Shape, verdict_of};
use super::space::{Edge, Order, Packer, Space, Stride, Walker};
use crate::machine::{Halt, Judgement, Machine, Motion, Move, State};
use crate::report::{Fault, Finding, Limit, Step};

/// How many states may be visited to find one part of a lap.
const LAP_STATES: usize = 50_000;

/// The steps from the start to `violation`, by threads that keep their names.
pub(super) fn schedule(search: &Search<'_>, shape: &Shape, violation: Violation) -> Vec<Move> {
    let space = search.space;
    let (mut walker, mut packer) = (Walker::new(space, search.stride), Packer::new(space));
    let (mut state, mut schedule, mut bytes) = (space.machine.initial(), Vec::new(), Vec::new());
    // For each place in the stored state, the thread that stands there.
    packer.pack(&state, &mut bytes);
    let mut order: Order = packer.order().clone();
    for pair in search.path_to(violation.state).windows(2) {
        let length = search.ways[pair[1] as usize].length - search.ways[pair[0] as usize].length;
        let is_as_long =
            |edge: &Edge<'_>| edge.halt.is_none() && edge.moves.len() == length as usize;
        let mut next_order = None;
        walker.distinct_edges(&search.state(pair[0]), |edge| {
            bytes.clear();
            packer.pack(edge.state, &mut bytes);
            if is_as_long(&edge) && bytes == search.store.get(pair[1]) {
                next_order
                    .get_or_insert_with(|| packer.order().iter().map(|&it| order[it]).collect());
            }
        });
        order = next_order.expect("the search took this edge");
        let (moves, next) = shortest(&mut walker, &state, |edge| {
            is_as_long(edge)
                && packer.pack_in_order(edge.state, order.iter().copied())
                    == search.store.get(pair[1])
        });
        schedule.extend(moves);
        state = next;
    }
    if shape.cause.is_none() {
        let (moves, _) = shortest(&mut walker, &state, |edge| {
            let thread = edge.moves[0].thread;
            let pc = edge.state.threads[thread].pc;
            matches!(edge.halt, Some(Halt::Fault(fault))
                if Shape::of_fault(&space.machine, thread, pc, fault.verdict()) == *shape)
        });
        schedule.extend(moves);
    }
    schedule
}

/// The first of the shortest edges out of `state` that `fits`, and where it leads.
fn shortest(
    walker: &mut Walker<'_>,
    state: &State,
    mut fits: impl FnMut(&Edge<'_>) -> bool,
) -> (Vec<Move>, State) {
    let mut best: Option<(Vec<Move>, State)> = None;
    walker.all_edges(state, |edge| {
        if best
            .as_ref()
            .is_none_or(|(moves, _)| edge.moves.len() < moves.len())
            && fits(&edge)
        {
            best = Some((edge.moves.to_vec(), edge.state.clone()));
        }
    });
    best.expect("symmetric states have symmetric edges")
}

/// Tells a schedule that fails. For a hang in which threads go on, it adds one lap.
pub(super) fn finding(
    space: &Space,
    schedule: &[Move],
    judgement: Judgement,
    budget: Budget<'_>,
) -> Result<Finding, Limit> {
    let machine = &space.machine;
    let (mut state, mut trace) = (machine.initial(), Vec::new());
    for &step in schedule {
        let (told, taken) = machine.narrate(&mut state, step);
        trace.push(told);
        if let Err(halt) = taken
            && let Halt::Fault(fault) = *halt
        {
            return Ok(failure(machine, schedule, &state, fault, trace));
        }
    }
    let moving =
        judge(space, &state, judgement, budget)?.expect("the schedule ends in a stuck set");
    let lap = lap(space, &state, &moving, judgement);
    let mut finding = hang(machine, schedule, &state, &moving, judgement, trace);
    finding.lap = (!lap.is_empty()).then_some(finding.trace.len());
    finding.trace.extend(
        lap.into_iter()
            .map(|step| machine.narrate(&mut state, step).0),
    );
    Ok(finding)
}

pub(super) fn hang(
    machine: &Machine,
    schedule: &[Move],
    end: &State,
    motions: &[Motion],
    judgement: Judgement,
    trace: Vec<Step>,
) -> Finding {
    let mut finding = Finding::hang(
        machine.cast(),
        trace,
        machine.stuck(end, motions, judgement),
    );
    let (verdict, cause) = verdict_of(&finding.stuck, judgement);
    (finding.verdict, finding.cause) = (verdict, Some(cause));
    completed(machine, schedule, end, finding)
}

pub(super) fn failure(
    machine: &Machine,
    schedule: &[Move],
    end: &State,
    fault: Fault,
    trace: Vec<Step>,
) -> Finding {
    completed(
        machine,
        schedule,
        end,
        Finding::failure(machine.cast(), trace, fault),
    )
}

fn completed(machine: &Machine, schedule: &[Move], end: &State, finding: Finding) -> Finding {
    Finding {
        objects: machine.counted_objects(),
        notes: notes::on_failure(machine, schedule, end, &finding),
        ..finding
    }
}

/// Sure steps that lead back to `start`: by every thread that moves if that is in reach, else by
/// at least one, and else none.
fn lap(space: &Space, start: &State, moving: &[Motion], judgement: Judgement) -> Vec<Move> {
    let mut movers: Vec<_> = (0..moving.len())
        .filter(|&id| moving[id] != Motion::Still)
        .collect();
    movers.sort_by_key(|&id| moving[id] != Motion::Spins);
    let home = Packer::new(space).pack_unsorted(start);
    let through = |threads: &[usize]| {
        let (mut lap, mut state) = (Vec::<Move>::new(), start.clone());
        for &thread in threads {
            if !lap.iter().any(|step| step.thread == thread) {
                lap.extend(route(space, &mut state, judgement, |step, _| {
                    step.thread == thread
                })?);
            }
        }
        if Packer::new(space).pack_unsorted(&state) != home {
            lap.extend(route(space, &mut state, judgement, |_, packed| {
                packed == home
            })?);
        }
        Some(lap)
    };
    through(&movers)
        .or_else(|| through(&movers[..1]))
        .unwrap_or_default()
}

/// Moves `state` along the fewest sure steps whose last `arrives`.
fn route(
    space: &Space,
    state: &mut State,
    judgement: Judgement,
    arrives: impl Fn(Move, &[u8]) -> bool,
) -> Option<Vec<Move>> {
    let (mut walker, mut packer) = (Walker::new(space, Stride::Single), Packer::new(space));
    let mut seen = HashSet::new();
    // Each step taken, with the position of the one before it.
    let mut steps: Vec<(Move, Option<usize>)> = Vec::new();
    let mut waiting = VecDeque::from([(state.clone(), None)]);
    let most = LAP_STATES.min(LAP_STATES * 64 / (state.threads.len() + state.cells.len()));
    while let Some((from, before)) = waiting.pop_front().filter(|_| steps.len() < most) {
        let mut arrival = None;
        walker.all_edges(&from, |edge| {
            if arrival.is_some() || !edge.sureness.under(judgement) {
                return;
            }
            let packed = packer.pack_unsorted(edge.state);
            if arrives(edge.moves[0], &packed) {
                arrival = Some((edge.moves[0], before));
                state.clone_from(edge.state);
            } else if seen.insert(packed) {
                waiting.push_back((edge.state.clone(), Some(steps.len())));
                steps.push((edge.moves[0], before));
            }
        });
        if arrival.is_some() {
            let backwards =
                std::iter::successors(arrival, |(_, before)| before.map(|at| steps[at]));
            let mut route: Vec<_> = backwards.map(|(step, _)| step).collect();
            route.reverse();
            return Some(route);
        }
    }
    None
}
