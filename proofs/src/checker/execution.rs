//! One execution: its state, its scheduling points, and how it ends.
//!
//! A violation is a value, never a panic of loom or shuttle, which leak or abort. So an execution
//! goes through four [`Phase`]s, and every one ends in an ordinary shutdown of the runtime.

use std::{
    cell::RefCell,
    panic,
    rc::Rc,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use pinproof_models::report::{Fault, Limit};
use pinproof_runtime::{event::Site, thread::Stopped};

use super::{
    Sabotage,
    clock::Clock,
    sabotage::Request,
    schedule::{self, Recorder, Schedule},
    spin::{Loops, Spins},
    steering::{self, Steering},
    tasks::{self, Task, TaskId},
};
use crate::{
    Loads, Queue,
    search::Chooser,
    trace::{Log, Told},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backend {
    Loom,
    Shuttle,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    /// The driver makes the runtime and the first threads, and nobody else runs.
    Setup,
    /// The checker is in charge, until nobody can move or something goes wrong.
    Exploring,
    /// The verdict is in. Each task stops at its next scheduling point outside a mutex.
    Halting,
    /// The checker sees nothing, and nobody is preempted. The runtime shuts down.
    Teardown,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Ending {
    /// Nobody can move, or only daemons going round in circles. A hang unless all have ended.
    Still,
    Fault(Fault),
    Limit(Limit),
    /// The execution needs more free choices than loom was set up for.
    OutOfCoins,
    /// Something has been learnt about a loop, so the search must start again.
    Learnt,
}

/// What stays the same from one execution to the next.
pub struct Settings {
    pub backend: Backend,
    pub loads: Loads,
    pub queue: Queue,
    pub max_steps: u64,
    pub allow_panics: bool,
    pub sabotage: Option<Sabotage>,
    /// Present if loops that wait are to be recognised.
    pub loops: Option<Arc<Loops>>,
    /// The schedule to follow, in place of a search.
    pub script: Option<Arc<Schedule>>,
}

impl Settings {
    /// The ordering that an access at `site` really gets.
    pub fn ordering(&self, site: Site, asked: Ordering) -> Ordering {
        Request::new(site, asked).under(self.sabotage.as_ref())
    }
}

pub struct Execution {
    pub settings: Rc<Settings>,
    /// Tells this execution's objects from those of any other.
    pub serial: u64,
    pub phase: Phase,
    pub ending: Option<Ending>,
    pub tasks: Vec<Task>,
    pub current: TaskId,
    steps: u64,
    pub chooser: Chooser,
    pub steering: Option<Steering>,
    pub log: Log,
    pub spins: Option<Spins>,
    /// The current task is waking another, which is part of the step that it has just taken.
    pub waking: bool,
    pub clock: Clock,
    pub recorder: Recorder,
    /// The threads that the run queue keeps as bare words.
    pub deposits: Vec<u64>,
}

thread_local! {
    /// Never borrowed across a switch of tasks.
    static EXECUTION: RefCell<Option<Execution>> = const { RefCell::new(None) };
}

/// How many more steps threads may take while shutting down, before they are unwound by force.
const TEARDOWN_STEPS: u64 = 10_000;

pub fn with<R>(access: impl FnOnce(&mut Execution) -> R) -> R {
    try_with(access).expect("this works only inside `Check::run`, on the threads that it starts")
}

pub fn try_with<R>(access: impl FnOnce(&mut Execution) -> R) -> Option<R> {
    let access = |slot: &RefCell<Option<_>>| slot.try_borrow_mut().ok()?.as_mut().map(access);
    EXECUTION.try_with(access).ok().flatten()
}

/// Begins an execution, with the caller as its driver.
pub fn begin(settings: Rc<Settings>, chooser: Chooser) {
    static SERIAL: AtomicU64 = AtomicU64::new(0);
    EXECUTION.set(Some(Execution {
        tasks: vec![Task::driver(settings.backend)],
        spins: settings.loops.clone().map(Spins::new),
        waking: false,
        clock: Clock::default(),
        recorder: Recorder::new(settings.backend),
        deposits: Vec::new(),
        settings,
        serial: SERIAL.fetch_add(1, Ordering::Relaxed),
        phase: Phase::Setup,
        ending: None,
        current: tasks::DRIVER,
        steps: 0,
        chooser,
        steering: None,
        log: Log::default(),
    }));
}

pub fn finish() -> Execution {
    EXECUTION.take().expect("an execution has begun")
}

impl Execution {
    pub fn task(&mut self) -> &mut Task {
        &mut self.tasks[self.current.0]
    }

    /// The checker, unless it no longer looks.
    pub fn live_backend(&self) -> Option<Backend> {
        (self.phase != Phase::Teardown).then_some(self.settings.backend)
    }

    /// std counts panics for the OS thread, which all tasks share.
    pub fn is_unwinding(&self) -> bool {
        std::thread::panicking() && !self.tasks.iter().any(|task| task.left_unwinding)
    }

    pub fn check_serial(&self, serial: u64) {
        assert!(
            serial == self.serial,
            "this was made in another execution; make it inside the closure that is checked"
        );
    }

    /// Records the first reason to stop.
    pub fn halt(&mut self, ending: Ending) {
        if self.phase <= Phase::Exploring {
            if self.settings.backend == Backend::Loom {
                loom::skip_branch();
            }
            self.close_schedule();
            (self.phase, self.ending) = (Phase::Halting, Some(ending));
        }
    }

    /// Has the execution cut off after at most so many more scheduling points.
    pub fn leave_steps(&mut self, left: u64) {
        self.steps = self.steps.max(self.settings.max_steps.saturating_sub(left));
    }

    pub fn begin_teardown(&mut self) {
        self.halt(Ending::Still);
        (self.phase, self.steps) = (Phase::Teardown, 0);
    }
}

/// Records a reason to stop. The caller goes on to its next scheduling point.
pub fn halt(ending: Ending) {
    with(|it| it.halt(ending));
}

/// Records a reason to stop, and unwinds the caller once everyone has stopped.
pub fn abort(ending: Ending) -> ! {
    halt(ending);
    step();
    panic::resume_unwind(Box::new(Stopped))
}

/// Comes before each operation that other tasks can see. Returns the checker that must see it.
pub fn step() -> Option<Backend> {
    schedule::arrive();
    let (phase, backend, spent, free) = with(|it| {
        it.steps += u64::from(it.phase != Phase::Setup);
        let max = it.settings.max_steps;
        if it.steps > max && it.phase == Phase::Exploring {
            it.halt(Ending::Limit(Limit::Steps { max }));
        }
        let free = it.phase >= Phase::Halting && it.task().mutexes == 0 && !it.is_unwinding();
        (
            it.phase,
            it.live_backend(),
            it.steps > max + TEARDOWN_STEPS,
            free,
        )
    });
    match phase {
        Phase::Halting if free => {
            tasks::await_teardown();
            None
        }
        Phase::Teardown if spent && free => {
            with(|it| it.steps = 0);
            panic::resume_unwind(Box::new(Stopped))
        }
        _ => backend,
    }
}

/// A point at which shuttle may switch tasks. loom finds its own.
pub fn step_and_switch() -> Option<Backend> {
    let backend = step();
    if backend == Some(Backend::Shuttle) {
        tasks::may_switch(|| shuttle::thread::sleep(std::time::Duration::ZERO));
        // The execution may have been halted meanwhile, but not torn down: we are still awake.
    }
    backend
}

/// One idle turn of a loop: somebody else should run.
pub fn give_way() {
    match step() {
        Some(Backend::Loom) => tasks::may_switch(loom::thread::yield_now),
        Some(Backend::Shuttle) => tasks::may_switch(shuttle::thread::yield_now),
        None if with(|it| it.is_unwinding()) => tasks::yield_unseen(),
        None => panic::resume_unwind(Box::new(Stopped)),
    }
}

/// A free choice among `options`, each of which the checker tries.
pub fn choose(options: usize) -> usize {
    if options < 2 || with(|it| it.phase != Phase::Exploring) {
        return 0;
    }
    let scripted = with(|it| {
        it.task().progress.pending = false;
        it.scripted_choice(options)
    });
    let choice = scripted.unwrap_or_else(|| Chooser::choose(options));
    with(|it| it.recorder.schedule.choices.push(choice));
    choice
}

/// Adds a step of the current thread to the trace, at `site` unless it has a scenario line.
pub fn tell(site: Option<Site>, told: impl FnOnce() -> Told) {
    steering::await_turn();
    if with(|it| it.phase == Phase::Exploring) {
        let told = told();
        with(|it| it.log.tell(it.current, site, told));
    }
}
