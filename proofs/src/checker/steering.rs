//! Lets the driver run an execution one step at a time, to replay a trace.
//!
//! Each thread stops before its next step, each carrier before its next mount, and alarms do not
//! ring. The driver grants one step, waits until all is still, and reads the log. Without
//! [`Steering`] in the execution, every function here lets its caller straight through.

use pinproof_runtime::{
    event::Pick,
    thread::{Alarm, Readiness, ThreadId},
};

use super::{
    Checker,
    execution::{Execution, Phase, with},
    state::Steering,
    tasks,
};

impl Execution {
    /// The steering and the current thread, while a replay is under way.
    pub fn steered(&mut self) -> Option<(&mut Steering, Option<u64>)> {
        let thread = self.log.thread_on(self.current);
        let steering = self
            .steering
            .as_mut()
            .filter(|_| self.phase <= Phase::Exploring)?;
        Some((steering, thread))
    }
}

/// Holds the current thread until it is granted a step.
pub fn await_turn() {
    while with(|it| {
        let (task, logged) = (it.current, it.log.len());
        let may_stop = it.steering.is_some() && it.task().mutexes == 0;
        let Some((steering, Some(thread))) = it.steered().filter(|_| may_stop) else {
            return false;
        };
        let waits = steering.grant != Some((thread, logged));
        if waits {
            steering.gated.insert(thread, task);
        }
        waits
    }) {
        tasks::sleep();
    }
}

/// Holds an idle carrier until it is given a thread. `None` leaves the choice to the run queue.
pub fn await_mount(carrier: usize) -> Option<u64> {
    loop {
        let given = with(|it| {
            let task = it.current;
            let (steering, _) = it.steered()?;
            let given = steering.mount.take_if(|(index, _)| *index == carrier);
            if given.is_none() {
                steering.idle.insert(carrier, task);
            }
            Some(given)
        })?;
        match given {
            Some((_, thread)) => return Some(thread),
            None => tasks::sleep(),
        }
    }
}

pub fn queued(thread: ThreadId) {
    with(|it| {
        it.steered()
            .map(|(steering, _)| steering.queued.insert(thread.get()))
    });
}

/// Keeps the current thread's alarm for the driver, or gives it back to be rung.
pub fn hold(alarm: Alarm<Checker>) -> Option<Alarm<Checker>> {
    with(|it| match it.steered() {
        Some((steering, Some(thread))) => steering.alarms.insert(thread, alarm),
        _ => Some(alarm),
    })
}

/// Keeps the news of a socket until the replay is over.
pub fn hold_socket(thread: u64, readiness: Readiness<Checker>) {
    with(|it| {
        it.steered()
            .map(|(steering, _)| steering.sockets.insert(thread, readiness))
    });
}

pub fn drop_alarm() {
    drop(with(|it| {
        it.steered()
            .and_then(|(steering, thread)| steering.alarms.remove(&thread?))
    }));
}

pub fn pick(what: Pick, candidates: &[ThreadId]) -> Option<usize> {
    with(|it| {
        let (steering, _) = it.steered()?;
        let wanted = match what {
            Pick::Successor => steering.successor,
            Pick::Notified => steering.notified,
        };
        Some(
            candidates
                .iter()
                .position(|id| Some(id.get()) == wanted)
                .unwrap_or(0),
        )
    })
}

/// Lets everyone go on by themselves.
pub fn release() {
    let Some(mut steering) = with(|it| it.steering.take()) else {
        return;
    };
    steering
        .alarms
        .retain(|thread, _| !steering.sockets.contains_key(thread));
    steering.sockets.into_values().for_each(Readiness::deliver);
    steering
        .alarms
        .into_values()
        .for_each(|alarm| drop(alarm.ring()));
    (steering
        .gated
        .into_values()
        .chain(steering.idle.into_values()))
    .for_each(tasks::wake);
}
