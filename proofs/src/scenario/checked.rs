//! A scenario under loom or shuttle.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use pinproof_models::{
    Program, program,
    report::{Action, Fault, Finding, Limit, Object},
};
use pinproof_runtime::{Policy, thread::Readiness};

use super::{circling::Circling, likeness::tells_apart, stage::Stage, world::World};
use crate::{
    Checker, Runtime, Thread,
    checker::{
        execution::{Ending, with},
        steering, step,
    },
    trace::Told,
};

/// So many idle laps in a row, with nobody else moving, will never end.
const HOPELESS_LAPS: u32 = 50;

pub struct Checked {
    circling: Circling,
    /// The length of the log when something last changed.
    changed_at: AtomicUsize,
    lonely_laps: AtomicU32,
}

/// Makes the program's threads and objects, and starts it.
pub fn set_up(program: &Arc<Program>, policy: Policy, no_timeouts: bool, runtime: &Runtime) {
    let stage = Checked {
        circling: Circling::new(program.pool(), policy),
        changed_at: AtomicUsize::new(0),
        lonely_laps: AtomicU32::new(0),
    };
    let world = World::new(program.clone(), stage, no_timeouts, runtime);
    for declared in program.threads.declarations() {
        let threads = &world.threads[declared.numbers.clone()];
        for thread in threads {
            with(|it| {
                let id = it.log.meet(thread.label());
                it.log.known(id).daemon = declared.spec.daemon;
            });
        }
        if !tells_apart(program, declared) {
            crate::interchangeable(threads);
        }
    }
    world.start_all();
}

/// The objects that hold a number, as a finding lists them.
pub fn with_objects(program: &Program, finding: Finding) -> Finding {
    fn of<T>(table: &program::Table<T>, initial: fn(&T) -> i64) -> impl Iterator<Item = Object> {
        table
            .iter()
            .enumerate()
            .map(move |(number, (declared, _))| Object {
                name: table.name(number),
                initial: initial(&declared.spec),
            })
    }
    let objects = (of(&program.ints, |&it| it.into()))
        .chain(of(&program.semaphores, |it| it.permits.into()))
        .chain(of(&program.latches, |&it| it.into()))
        .chain(of(&program.queues, |_| 0));
    Finding {
        objects: objects.collect(),
        ..finding
    }
}

impl Stage for Checked {
    type P = Checker;
    /// The length of the log at its start.
    type Lap = usize;
    const LIMITS_INTS: bool = true;

    fn at(&self, _: usize, line: u32, _: bool) {
        with(|it| {
            if let Some(thread) = it.log.thread_on(it.current) {
                it.log.known(thread).line = Some(line);
            }
        });
    }

    fn approach(&self) {
        steering::await_turn();
    }

    fn tell(&self, told: impl FnOnce() -> Told) {
        step::tell(None, told);
    }

    fn changed(&self) {
        self.changed_at.store(with(|it| it.log.len()), Relaxed);
    }

    fn repeated(&self) {
        step::step();
    }

    fn begin_lap(&self, _: usize) -> usize {
        with(|it| it.log.len())
    }

    fn end_lap(&self, _: usize, start: usize, idle: bool) {
        let me = Thread::current_id().get();
        if with(|it| it.log.known(me).last_entry.is_none_or(|last| last < start)) {
            step::tell(None, || Action::Spin.into());
        }
        if !idle || with(|it| it.steering.is_some()) {
            step::step();
            return;
        }
        if self
            .circling
            .all_is_still(me, start, self.changed_at.load(Relaxed))
        {
            step::abort(Ending::Still);
        }
        // Only if nobody else moved is the next lap sure to be the same, and so safe to put off.
        let lonely = with(|it| it.log.is_alone_since(me, start));
        with(|it| it.log.known(me).repeats_from = lonely.then_some(start));
        if !lonely {
            self.lonely_laps.store(0, Relaxed);
            step::step();
        } else if self.lonely_laps.fetch_add(1, Relaxed) < HOPELESS_LAPS {
            step::give_way();
        } else {
            let max = with(|it| it.settings.max_steps);
            step::abort(Ending::Limit(Limit::Steps { max }));
        }
    }

    fn maybe(&self) -> bool {
        let steered = with(|it| it.steered().map(|(steering, _)| steering.maybe));
        steered.unwrap_or_else(|| step::choose(2) == 1)
    }

    fn socket_io(&self) {
        let me = Thread::current_id().get();
        if with(|it| it.steering.is_none()) {
            let _ = Thread::await_socket(None, Readiness::deliver);
            return;
        }
        // In a replay the driver ends the read with an alarm, as if the data had been there.
        let _ = Thread::await_socket(Some(Duration::ZERO), |readiness| {
            steering::hold_socket(me, readiness)
        });
        drop(with(|it| {
            it.steered()
                .and_then(|(steering, _)| steering.sockets.remove(&me))
        }));
    }

    /// Taking and giving back the spare are scheduling points, so it ends at any moment.
    fn file_io(&self) {}

    fn out_of_range(&self, object: String, line: u32) -> ! {
        step::abort(Ending::Limit(Limit::Range { object, line }))
    }

    fn fail(&self, _: usize, fault: Fault) -> ! {
        crate::fail(fault)
    }
}
