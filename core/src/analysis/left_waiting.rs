//! Who waits for what after a trace, for engines that have only the steps to go on.

use std::collections::HashSet;

use super::world::{Pending, Want, World};
use crate::{Action, Finding, Name, Step, Stuck, Thread, Wait};

/// What each of the `started` threads that has not ended lacks after `trace`, if nobody moves again.
/// One that could move by itself, and has an OS thread to do it on, lacks [`Wait::Nothing`].
pub fn left_waiting(started: &[Thread], trace: &[Step]) -> Vec<Stuck> {
    let start = Finding::hang(started.to_vec(), Vec::new(), Vec::new());
    let mut world = World::new(&start);
    let mut timed = HashSet::new();
    for step in trace {
        world.apply(step);
        match &step.action {
            Action::Mount { .. } | Action::Retry => {}
            Action::Wait { timed: true, .. }
            | Action::Await { timed: true, .. }
            | Action::TryLock { timed: true, .. }
            | Action::TryAcquire { timed: true, .. }
            | Action::AwaitLatch { timed: true, .. }
            | Action::Park { timed: true } => drop(timed.insert(&step.thread)),
            // A signal cancels its waiter's timeout, and a notify does not.
            Action::Signal { .. } => {
                timed.retain(|&it| *it != step.thread && !step.notified.contains(it));
            }
            _ => drop(timed.remove(&step.thread)),
        }
    }
    let unfinished = world.threads.iter().filter(|(_, thread)| !thread.ended);
    let stuck = unfinished.map(|(&name, thread)| {
        let moves = thread.woken || timed.contains(name);
        let has_os_thread = thread.platform || thread.carrier.is_some();
        let (wait, blockers) = match thread.pending {
            Some(it) if it.want == Want::Socket && thread.carrier.is_some() => {
                (Wait::Poller, Vec::new())
            }
            Some(it) if !moves && !it.want.ends_by_itself() => waits(&world, name, it),
            _ if has_os_thread => (Wait::Nothing, Vec::new()),
            // Being woken does not take it out of a ring: it would only lose again. So would a
            // notified waiter whose timeout fires.
            Some(it) if !timed.contains(name) || it.want == Want::Monitor => {
                (Wait::Carrier, waits(&world, name, it).1)
            }
            _ => (Wait::Carrier, Vec::new()),
        };
        Stuck {
            thread: name.to_owned(),
            place: thread.place.cloned(),
            spins: false,
            wait,
            blockers: blockers.into_iter().cloned().collect(),
        }
    });
    stuck.collect()
}

fn waits<'a>(world: &World<'a>, thread: &Name, pending: Pending<'a>) -> (Wait, Vec<&'a Name>) {
    let object = pending.object.to_owned();
    let holds = world.holds_on(pending.object).iter();
    let holders = holds.clone().map(|hold| hold.thread);
    // A platform thread is joined by a `wait` on its monitor.
    let target = world.threads.get_key_value(pending.object);
    let alive = target.filter(|(_, it)| !it.ended).map(|(&name, _)| name);
    match pending.want {
        Want::Monitor => (Wait::Monitor { object }, holders.collect()),
        Want::Class => (Wait::Class { object }, holders.collect()),
        Want::Lock | Want::WriteLock => {
            let mut holders: Vec<_> = holders.collect();
            holders.dedup();
            (Wait::Lock { object }, holders)
        }
        Want::ReadLock => {
            let writer = holds
                .filter(|hold| hold.kind == Want::WriteLock)
                .map(|hold| hold.thread);
            let ahead = world
                .queue_of(pending.object)
                .iter()
                .take_while(|&&other| other != thread);
            let writes = |other: &&Name| {
                (world.thread(other).pending).is_some_and(|it| it.want == Want::WriteLock)
            };
            (
                Wait::Lock { object },
                writer.chain(ahead.copied().filter(writes)).collect(),
            )
        }
        Want::Notify if target.is_none() => (Wait::Notify { object }, Vec::new()),
        Want::Join | Want::Notify => (Wait::Join { object }, Vec::from_iter(alive)),
        Want::Signal { .. } => (Wait::Signal { object }, Vec::new()),
        Want::Permit => (Wait::Permit { object }, Vec::new()),
        Want::Latch => (Wait::Latch { object }, Vec::new()),
        Want::Unpark => (Wait::Unpark, Vec::new()),
        Want::Sleep | Want::Socket | Want::File | Want::Yield => (Wait::Nothing, Vec::new()),
    }
}
