//! One execution: its state, and how it ends.
//!
//! A violation is a value, never a panic of loom or shuttle, which leak or abort. So an execution
//! goes through four [`Phase`]s, and every one ends in an ordinary shutdown of the runtime.

use std::{
    any::Any,
    cell::RefCell,
    rc::Rc,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use pinproof_core::{Fault, Limit};
use pinproof_runtime::{JoinError, event::Site};

use super::state::*;
use crate::{Loads, Queue, trace::Log};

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

/// Where free choices come from.
pub enum Chooser {
    /// loom's: the atomics that the driver has dealt, and that nobody has loaded.
    Coins(Vec<loom::sync::atomic::AtomicBool>),
    Dice(fastrand::Rng),
}

pub struct Execution {
    pub settings: Rc<Settings>,
    /// Tells this execution's objects from those of any other.
    pub serial: u64,
    pub phase: Phase,
    pub ending: Option<Ending>,
    pub tasks: Vec<Task>,
    pub current: TaskId,
    pub steps: u64,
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
        tasks: vec![Task::new(Some(current_handle(settings.backend)))],
        spins: settings.loops.clone().map(Spins::new),
        waking: false,
        clock: Clock::default(),
        recorder: Recorder::new(settings.backend),
        deposits: Vec::new(),
        settings,
        serial: SERIAL.fetch_add(1, Ordering::Relaxed),
        phase: Phase::Setup,
        ending: None,
        current: DRIVER,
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

    pub fn cut_off(&mut self) {
        let max = self.settings.max_steps;
        self.halt(Ending::Limit(Limit::Steps { max }));
    }

    /// Has the execution cut off after at most so many more scheduling points.
    pub fn leave_steps(&mut self, left: u64) {
        self.steps = self.steps.max(self.settings.max_steps.saturating_sub(left));
    }

    pub fn begin_teardown(&mut self) {
        self.halt(Ending::Still);
        (self.phase, self.steps) = (Phase::Teardown, 0);
    }

    pub fn follows_script(&self) -> bool {
        self.settings.script.is_some()
    }

    /// The checker has let the current task go on.
    pub fn resumed(&mut self) {
        if !self.follows_script() {
            self.goes_on();
        }
    }

    pub fn goes_on(&mut self) {
        let before = std::mem::replace(&mut self.recorder.running, self.current);
        if before != self.current && before != DRIVER && self.phase == Phase::Exploring {
            let Progress { steps, pending } = self.tasks[before.0].progress;
            self.recorder.schedule.runs.push(Run {
                task: before.0,
                until: steps + usize::from(!pending),
            });
        }
        self.task().progress.pending = false;
    }

    /// Closes the recording, at the instant of the verdict.
    pub fn close_schedule(&mut self) {
        self.recorder.schedule.runs.push(Run {
            task: self.recorder.running.0,
            until: Run::TO_THE_END,
        });
    }

    fn this_step(&mut self) -> Run {
        Run {
            task: self.current.0,
            until: self.task().progress.steps,
        }
    }

    pub fn loaded_stale(&mut self) {
        let step = self.this_step();
        self.recorder.schedule.stale.push(step);
    }

    /// Whether a script says that the load in this step sees the newest value.
    pub fn must_load_newest(&mut self) -> bool {
        let step = self.this_step();
        (self.settings.script.as_ref()).is_some_and(|script| !script.stale.contains(&step))
    }

    /// What a script says of the next choice among `options`.
    pub fn scripted_choice(&self, options: usize) -> Option<usize> {
        let choices = &self.settings.script.as_ref()?.choices;
        let choice = choices.get(self.recorder.schedule.choices.len());
        Some(choice.map_or(0, |&choice| choice.min(options - 1)))
    }

    /// Once the script is over, nobody is preempted.
    pub fn whose_turn(&mut self, script: &Schedule) -> Option<usize> {
        let task = |id: usize| self.tasks.get(id).filter(|it| it.state == State::Awake);
        while let Some(run) = script.runs.get(self.recorder.followed) {
            let progress = task(run.task).map(|it| it.progress);
            if progress.is_some_and(|it| !it.pending || it.steps < run.until) {
                return Some(run.task);
            }
            self.recorder.followed += 1;
        }
        let mut candidates = [self.recorder.running.0]
            .into_iter()
            .chain(0..self.tasks.len());
        candidates.find(|&id| task(id).is_some())
    }
}

/// Records a reason to stop. The caller goes on to its next scheduling point.
pub fn halt(ending: Ending) {
    with(|it| it.halt(ending));
}

/// Ends the execution for a panic that nobody caught.
pub fn panicked(payload: &(dyn Any + Send)) {
    let message = JoinError::message(payload).unwrap_or("a panic").to_owned();
    with(|it| {
        if it.phase <= Phase::Exploring {
            it.log.panicked(it.current);
        }
    });
    halt(Ending::Fault(Fault::Panic { message }));
}
