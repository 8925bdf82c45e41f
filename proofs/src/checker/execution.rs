//! One execution: its state, and how it ends.
//!
//! A violation is a value, never a panic of loom or shuttle, which leak or abort. So an execution
//! goes through four [`Phase`]s, and every one ends in an ordinary shutdown of the runtime.

use std::{
    any::Any,
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use pinproof_core::{Fault, Limit};
use pinproof_runtime::{JoinError, event::Site};

use super::{
    memory::{Access, Choice, Link, Memory, Origin},
    state::*,
};
use crate::{Queue, trace::Log};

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
    pub queue: Queue,
    pub max_steps: u64,
    pub allow_panics: bool,
    pub allow_hangs: bool,
    pub sabotage: Option<Sabotage>,
    /// Present if loops that wait are to be recognised.
    pub loops: Option<Arc<Loops>>,
    /// The schedule to follow, in place of a search.
    pub script: Option<Arc<Schedule>>,
    /// Those that have been asked for, if they are wanted.
    pub orderings: Option<RefCell<BTreeSet<OrderingSite>>>,
}

impl Settings {
    /// The ordering that an access really gets.
    pub fn ordering(&self, asked: OrderingSite) -> Ordering {
        if let Some(orderings) = self
            .orderings
            .as_ref()
            .filter(|_| asked.order != Ordering::Relaxed)
        {
            orderings.borrow_mut().insert(asked);
        }
        (self.sabotage.as_ref()).map_or(asked.order, |it| it.ordering(asked))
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
    pub steps: u64,
    pub memory: Memory,
    pub nodes: Vec<Node>,
    /// The position of each by its address. A loop that allocates can make a million.
    pub node_at: BTreeMap<usize, usize>,
    /// Empty under shuttle.
    pub loom: Loom,
    /// shuttle's free choices, and how rarely they have an access miss a write.
    pub dice: fastrand::Rng,
    pub odds_against_weak: u32,
    /// The random numbers that are no choice. They are the same in every execution.
    pub noise: fastrand::Rng,
    pub has_failed_spuriously: bool,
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
pub fn begin(settings: Rc<Settings>, loom: Loom, mut dice: fastrand::Rng) {
    static SERIAL: AtomicU64 = AtomicU64::new(0);
    EXECUTION.set(Some(Execution {
        tasks: vec![Task::new(Some(current_handle(settings.backend)))],
        spins: settings.loops.clone().map(Spins::new),
        waking: false,
        clock: Clock::default(),
        recorder: Recorder::new(
            (settings.script.as_ref()).map_or(settings.backend, |it| it.backend),
        ),
        deposits: Vec::new(),
        settings,
        serial: SERIAL.fetch_add(1, Ordering::Relaxed),
        phase: Phase::Setup,
        ending: None,
        current: DRIVER,
        steps: 0,
        memory: Memory::new(),
        nodes: Vec::new(),
        node_at: BTreeMap::new(),
        loom,
        odds_against_weak: [1, 1, 3, 7][dice.usize(..4)],
        dice,
        noise: fastrand::Rng::with_seed(491),
        has_failed_spuriously: false,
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

    /// The current thread, at `site`.
    pub fn origin(&self, site: Option<Site>) -> Origin {
        Origin {
            thread: self.log.thread_on(self.current),
            site,
        }
    }

    /// std counts panics for the OS thread, which all tasks share.
    pub fn is_unwinding(&self) -> bool {
        std::thread::panicking() && !self.tasks.iter().any(|task| task.left_unwinding)
    }

    pub fn check_serial(&self, serial: u64) {
        assert!(
            serial == self.serial,
            "this is gone, or was made in another execution: make it inside the closure that is checked"
        );
    }

    /// Records the first reason to stop.
    pub fn halt(&mut self, ending: Ending) {
        if self.phase <= Phase::Exploring {
            if self.settings.backend == Backend::Loom {
                loom::skip_branch();
            }
            self.recorder.close();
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

    /// Records a violation, in the current thread's latest step.
    pub fn blame(&mut self, fault: Fault) {
        if self.phase <= Phase::Exploring {
            self.log.blame(self.current);
        }
        self.halt(Ending::Fault(fault));
    }

    /// All tasks start at once, after all that the setup has done.
    pub fn begin_exploring(&mut self) {
        self.phase = Phase::Exploring;
        (1..self.tasks.len()).for_each(|task| self.memory.link(DRIVER.0, task, Link::Synchronises));
    }

    /// The checker has let `task` go on.
    pub fn resumed(&mut self, task: TaskId) {
        self.current = task;
        if self.phase == Phase::Exploring {
            self.recorder.resumed(task, &self.tasks);
        }
        self.task().progress.pending = false;
    }

    pub fn this_step(&mut self) -> Run {
        Run {
            task: self.current.0,
            until: self.task().progress.steps,
        }
    }

    /// The outcomes of `access` to try, beside the one that follows the newest write.
    pub fn weak_options(&mut self, access: &Access) -> Vec<Choice> {
        if self.phase != Phase::Exploring || self.steering.is_some() {
            return Vec::new();
        }
        let mut options = self.memory.options(access);
        // loom tries all that it is offered, and a loop could fail like that for ever.
        if self.has_failed_spuriously && self.settings.backend == Backend::Loom {
            options.retain(|it| it.writes || !access.kind.writes_over(it.value));
        }
        options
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
