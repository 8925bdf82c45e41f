//! Threads that ask for more of what they have: a cycle with one link.

use super::{
    Analysis,
    flow::{How, ObjectId, Point, SpawnId},
    holds::{Held, Hold, Mode},
    peers::are_one,
    things::Thing,
    threads::Runs,
    waits::Wait,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reentry {
    /// It has a read lock, and asks for the write lock.
    Upgrade,
    /// It has one of a pool's permits or items, and asks for a second.
    Permit,
    /// It is a task of a pool, and waits for a task that it has queued there.
    Worker,
}

/// How `inner` can wait for `outer`, which is on the same thing. Each chain has the calls that lead
/// from their common method to one of them, and `runs` are the threads that do both.
pub fn of_holds(
    analysis: &Analysis<'_>,
    [outer, inner]: [&Hold; 2],
    chains: &[Vec<Point>; 2],
    runs: &Runs,
) -> Option<Reentry> {
    let Analysis {
        flows,
        identities,
        holds,
        threads,
        ..
    } = analysis;
    let (&[thing @ Thing::Object(_)], [_]) = (&outer.things[..], &inner.things[..]) else {
        return None;
    };
    let (Held::Lock { mode: has, .. }, Held::Lock { mode: wants, .. }) = (outer.held, inner.held)
    else {
        return None;
    };
    let is_same = |halves| identities.is_single(thing) || are_one(flows, chains, halves);
    // A helper may give the first back before it asks.
    let is_kept = !chains[1][1..]
        .iter()
        .any(|&it| holds.releases_before(it, thing));
    let lets_fewer_in = |gate: &Hold, permits: u8| {
        let is_other = gate
            .things
            .iter()
            .all(|&it| it != thing && identities.is_single(it));
        is_other
            && matches!(gate.held, Held::Lock { mode: Mode::Permit(Some(it)), .. } if it < permits)
    };
    let is_crowd = |permits: Option<u8>| {
        let mut gates = flows.callers(outer.at).flat_map(|it| holds.at(it));
        threads.may_meet(runs, runs)
            && !runs.always_holds.iter().any(|&it| identities.is_single(it))
            && !permits.is_some_and(|permits| gates.any(|it| lets_fewer_in(it, permits)))
    };
    match (has, wants) {
        _ if !is_kept || !analysis.is_own(outer.at) => None,
        (Mode::Read, Mode::Exclusive) => {
            (is_same(true) && !runs.always_holds.contains(&thing)).then_some(Reentry::Upgrade)
        }
        (Mode::Permit(permits), _) => {
            (is_same(false) && (permits == Some(1) || is_crowd(permits))).then_some(Reentry::Permit)
        }
        _ => None,
    }
}

/// The pool whose every worker can be in `wait`, for a task that needs one of them.
pub fn starved_pool(analysis: &Analysis<'_>, wait: &Wait) -> Option<ObjectId> {
    let Analysis {
        flows, identities, ..
    } = analysis;
    let task_of = |at: Point| match flows.instances[flows.callers(at).last()?.instance].parent? {
        (_, How::Spawn(task)) => Some(task),
        _ => None,
    };
    let pool_of = |task: SpawnId| match flows.objects_in(flows.spawns[task].runners?) {
        &[only] => Some(only),
        _ => None,
    };
    let waiter = task_of(wait.at)?;
    let (pool, made) = pool_of(waiter).and_then(|it| Some((it, flows.objects[it].made?)))?;
    let has_one_worker = match flows.called_name(made) {
        "newSingleThreadExecutor" | "newSingleThreadScheduledExecutor" => true,
        "newFixedThreadPool" | "newScheduledThreadPool" => flows.number(made, 0) == Some(1),
        _ => return None,
    };
    let is_behind = |&task: &SpawnId| {
        pool_of(task) == Some(pool) && task_of(flows.spawns[task].at) == Some(waiter)
    };
    let can_fill = has_one_worker || !identities.is_one_thread(waiter);
    (can_fill && wait.tasks.iter().any(is_behind)).then_some(pool)
}
