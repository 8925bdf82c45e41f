//! A scenario under loom or shuttle.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use pinproof_models::{
    Program,
    report::{Action, Fault, Finding, Limit, Object},
};
use pinproof_runtime::{Policy, thread::Readiness};

use super::{
    circling::Circling,
    likeness::tells_apart,
    monitor::MakeMonitor,
    rounds::Rounds,
    stage::Stage,
    world::{Timeouts, World},
};
use crate::{
    Check, Checker, Runtime, Thread,
    checker::{
        execution::{Ending, with},
        steering, step,
    },
    trace::Told,
};
use pinproof_models::program::Span;

/// So many idle laps in a row, with nobody else moving, will never end.
const HOPELESS_LAPS: u32 = 50;

pub struct Checked {
    circling: Circling,
    rounds: Rounds,
    /// The length of the log when something last changed.
    changed_at: AtomicUsize,
    lonely_laps: AtomicU32,
    own_monitor: Option<MakeMonitor>,
}

/// Makes the program's threads and objects, and starts it.
pub fn set_up(program: &Arc<Program>, policy: Policy, timeouts: Timeouts, runtime: &Runtime) {
    set_up_with(None, program, policy, timeouts, runtime);
}

/// The check and the setup that run `program` with a user's design as each of its monitors.
pub fn on_monitors(
    program: Program,
    policy: Policy,
    make: MakeMonitor,
) -> (Check, impl Fn(&Runtime) + Send + Sync) {
    let pool = program.pool();
    let check = Check::new(program.adapt(policy)).carriers(pool.parallelism());
    let check = check.max_pool(pool.max_pool());
    let program = Arc::new(program);
    (check, move |runtime: &Runtime| {
        set_up_with(Some(make.clone()), &program, policy, Timeouts::All, runtime);
    })
}

fn set_up_with(
    own_monitor: Option<MakeMonitor>,
    program: &Arc<Program>,
    policy: Policy,
    timeouts: Timeouts,
    runtime: &Runtime,
) {
    let policy = program.adapt(policy);
    let stage = Checked {
        circling: Circling::new(program.pool(), policy),
        rounds: Rounds::new(program.threads.len()),
        changed_at: AtomicUsize::new(0),
        lonely_laps: AtomicU32::new(0),
        own_monitor,
    };
    let world = World::new(program.clone(), stage, policy, timeouts, runtime);
    for (position, declared) in program.threads.declarations().iter().enumerate() {
        let threads = &world.threads[declared.numbers.clone()];
        for thread in threads {
            with(|it| {
                let id = it.log.meet(thread.label());
                it.log.known(id).daemon = declared.spec.daemon;
            });
        }
        if !tells_apart(program, position) {
            crate::interchangeable(threads);
        }
    }
    world.start_all();
}

/// The objects that hold a number, as a finding lists them.
pub fn with_objects(program: &Program, finding: Finding) -> Finding {
    let objects = program
        .objects
        .iter()
        .enumerate()
        .filter_map(|(number, (declared, _))| {
            let (initial, name) = (declared.spec.initial()?, program.objects.name(number));
            Some(Object { name, initial })
        });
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

    fn at(&self, _: usize, span: Span, _: bool) {
        with(|it| {
            if let Some(thread) = it.log.thread_on(it.current) {
                it.log.known(thread).place = Some(span.place());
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

    fn serves(&self, _: usize) {
        let me = Thread::current_id().get();
        with(|it| it.log.known(me).serves = true);
    }

    fn end_lap(&self, _: usize, start: usize, idle: bool, serves: bool) {
        let me = Thread::current_id().get();
        if with(|it| it.log.known(me).last_entry.is_none_or(|last| last < start)) {
            step::tell(None, || Action::Spin.into());
        }
        if with(|it| it.steering.is_some()) {
            step::step();
            return;
        }
        let may_go_on = serves || with(|it| it.log.known(me).daemon);
        let all_ended = with(|it| it.log.all_ended());
        // The test reads the whole trace, so it is spared while all may be going round.
        let is_in_doubt = !all_ended
            || self.rounds.are_in_doubt()
            || self.lonely_laps.load(Relaxed) > HOPELESS_LAPS / 2;
        if idle
            && may_go_on
            && is_in_doubt
            && self
                .circling
                .all_is_still(me, start, self.changed_at.load(Relaxed))
        {
            step::abort(Ending::Still);
        }
        // Only if nobody else moved is the next lap sure to be the same, and so safe to put off.
        let lonely = idle && with(|it| it.log.is_alone_since(me, start));
        if idle {
            with(|it| it.log.known(me).repeats_from = lonely.then_some(start));
        }
        if idle && !lonely {
            self.lonely_laps.store(0, Relaxed);
        }
        let is_hopeless = lonely && self.lonely_laps.fetch_add(1, Relaxed) >= HOPELESS_LAPS;
        if is_hopeless || (all_ended && self.rounds.are_enough(me, serves)) {
            let max = with(|it| it.settings.max_steps);
            step::abort(Ending::Limit(Limit::Steps { max }));
        } else if lonely || all_ended || (may_go_on && self.rounds.has_had_its_share(me)) {
            // A thread that goes on for ever must not keep the checker from the others.
            step::give_way();
        } else {
            step::step();
        }
    }

    fn own_monitor(&self) -> Option<&MakeMonitor> {
        self.own_monitor.as_ref()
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
