//! Drives shuttle, through a scheduler that wraps one of its own.

use shuttle::scheduler::{
    self as theirs, PctScheduler, RandomScheduler, Schedule, Task, TaskId, UrwRandomScheduler,
};

use super::{Scheduler, execute, with_pass};
use crate::checker::{
    execution::{self, Execution, Phase},
    state::Loom,
};

/// Leaves the choice to `inner` only while the execution is being explored.
struct Wrapper {
    inner: Box<dyn theirs::Scheduler>,
    scheduler: Scheduler,
    schedules_left: usize,
    /// PCT refuses to go on from executions in which it never had a choice.
    has_chosen: Option<bool>,
    first_step: bool,
}

pub fn run(scheduler: Scheduler, schedules: usize, seed: u64) {
    let inner: Box<dyn theirs::Scheduler> = match scheduler {
        Scheduler::Random => Box::new(RandomScheduler::new_from_seed(seed, schedules)),
        Scheduler::Pct(depth) => {
            Box::new(PctScheduler::new_from_seed(seed, depth.max(1), schedules))
        }
        Scheduler::Urw => Box::new(UrwRandomScheduler::new_from_seed(seed, schedules)),
    };
    let wrapper = Wrapper {
        inner,
        scheduler,
        schedules_left: schedules,
        has_chosen: None,
        first_step: true,
    };
    shuttle::Runner::new(wrapper, config()).run(move || {
        let number = with_pass(|pass| pass.seen.executions);
        let dice = fastrand::Rng::with_seed(seed.rotate_left(32) ^ number);
        execute(Loom::default(), dice);
    });
}

pub fn config() -> shuttle::Config {
    let mut config = shuttle::Config::new();
    config.failure_persistence = shuttle::FailurePersistence::None;
    config.max_steps = shuttle::MaxSteps::None;
    config.silence_warnings = true;
    // Tasks move to a pooled stack at once.
    config.stack_size = 128 << 10;
    config
}

/// Who may run next.
#[derive(PartialEq)]
enum Next {
    Any,
    /// The task that is running, for as long as it can.
    Same,
    Scripted(usize),
}

fn next(it: &mut Execution, can_stay: bool) -> Next {
    match &it.settings.script {
        _ if it.phase != Phase::Exploring || it.waking => Next::Same,
        None if std::thread::panicking() => Next::Same,
        None => Next::Any,
        Some(_) if can_stay && it.tasks[it.current.0].left_unwinding => Next::Same,
        Some(script) => (it.recorder.whose_turn(script, &it.tasks))
            .map_or(Next::Same, |it| Next::Scripted(it.0)),
    }
}

impl theirs::Scheduler for Wrapper {
    fn new_execution(&mut self) -> Option<Schedule> {
        if self.schedules_left == 0 || with_pass(|pass| pass.over) {
            // Dropped before its last schedule, the random scheduler prints its seed.
            while self.scheduler == Scheduler::Random && self.inner.new_execution().is_some() {}
            return None;
        }
        self.schedules_left -= 1;
        self.first_step = true;
        let stalls = matches!(self.scheduler, Scheduler::Pct(_)) && self.has_chosen == Some(false);
        self.has_chosen.get_or_insert(false);
        match stalls {
            true => Some(Schedule::new(0)),
            false => self.inner.new_execution(),
        }
    }

    fn next_task(
        &mut self,
        tasks: &[&Task],
        current: Option<TaskId>,
        yields: bool,
    ) -> Option<TaskId> {
        // shuttle also offers parked tasks, to wake them without cause.
        let runnable: Vec<_> = tasks
            .iter()
            .copied()
            .filter(|task| task.runnable())
            .collect();
        let stays = current.filter(|&id| runnable.iter().any(|task| task.id() == id));
        let next = execution::try_with(|it| next(it, stays.is_some())).unwrap_or(Next::Same);
        if let Next::Scripted(task) = next
            && let Some(task) = runnable.iter().find(|it| usize::from(it.id()) == task)
        {
            return Some(task.id());
        }
        // The uniform walk must meet the first task before the others.
        if next == Next::Any || std::mem::take(&mut self.first_step) {
            self.has_chosen = self.has_chosen.max(Some(runnable.len() > 1));
            return self
                .inner
                .next_task(&runnable, current, yields && stays.is_some());
        }
        let after_current = runnable.iter().find(|task| Some(task.id()) > current);
        let next = after_current.or(runnable.first()).map(|task| task.id());
        stays.filter(|_| !yields).or(next)
    }

    fn next_u64(&mut self) -> u64 {
        self.inner.next_u64()
    }
}
