//! The scheduling points and free choices of an execution.

use std::{panic, time::Duration};

use pinproof_core::Fault;
use pinproof_runtime::{event::Site, thread::Stopped};

use super::{
    dpor,
    execution::{self, Ending, Phase, with},
    state::{Backend, Call},
    steering, tasks,
};
use crate::trace::Told;

/// How many more steps threads may take while shutting down, before they are unwound by force.
const TEARDOWN_STEPS: u64 = 10_000;

/// Records a reason to stop, and unwinds the caller once everyone has stopped.
pub fn abort(ending: Ending) -> ! {
    execution::halt(ending);
    step();
    panic::resume_unwind(Box::new(Stopped))
}

/// Ends the execution with a violation, in the caller's latest step.
pub fn fail(fault: Fault) -> ! {
    with(|it| it.blame(fault));
    abort(Ending::Still)
}

/// Comes before each operation that other tasks can see. Returns the checker that must see it.
pub fn step() -> Option<Backend> {
    let (phase, backend, spent, free) = with(|it| {
        it.steps += u64::from(it.phase != Phase::Setup);
        let (max, explores) = (it.settings.max_steps, it.phase == Phase::Exploring);
        let progress = &mut it.task().progress;
        (progress.steps, progress.pending) = (progress.steps + usize::from(explores), true);
        if it.steps > max && explores {
            it.cut_off();
        }
        let free = it.phase >= Phase::Halting && it.task().mutexes == 0 && !it.is_unwinding();
        (
            it.phase,
            it.settings.backend,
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
        Phase::Teardown => None,
        _ => Some(backend),
    }
}

/// A point at which shuttle may switch tasks. loom finds its own.
pub fn step_and_switch() -> Option<Backend> {
    let backend = step();
    if backend == Some(Backend::Shuttle) {
        tasks::may_switch(Call::Yield, || shuttle::thread::sleep(Duration::ZERO));
        // The execution may have been halted meanwhile, but not torn down: we are still awake.
    }
    backend
}

/// One idle turn of a loop: somebody else should run.
pub fn give_way() {
    match step() {
        None if !with(|it| it.is_unwinding()) => panic::resume_unwind(Box::new(Stopped)),
        _ => tasks::yield_now(),
    }
}

/// A free choice among `options`, each of which the checker tries.
pub fn choose(options: usize) -> usize {
    if options < 2 || with(|it| it.phase != Phase::Exploring) {
        return 0;
    }
    let drawn = with(|it| {
        it.task().progress.pending = false;
        match (&it.settings.script, it.settings.backend) {
            (Some(script), _) => Some(it.recorder.choice(script).min(options - 1)),
            (None, Backend::Shuttle) => Some(it.dice.usize(..options)),
            (None, Backend::Loom) => None,
        }
    });
    let choice = drawn.unwrap_or_else(|| dpor::choose(options));
    with(|it| it.recorder.schedule.choices.push(choice));
    choice
}

/// Which of so many `weak` outcomes the access in this step has, if any.
pub fn choose_weak(weak: usize) -> Option<usize> {
    let drawn = with(|it| {
        let (step, odds) = (it.this_step(), it.odds_against_weak);
        match (&it.settings.script, it.settings.backend) {
            (Some(script), _) => Some(script.weak_at(step).map(|option| option.min(weak - 1))),
            (None, Backend::Shuttle) => {
                Some((it.dice.u32(..=odds) == 0).then(|| it.dice.usize(..weak)))
            }
            (None, Backend::Loom) => None,
        }
    });
    let option = drawn.unwrap_or_else(|| dpor::choose(weak + 1).checked_sub(1))?;
    with(|it| {
        let step = it.this_step();
        it.recorder.weak(step, option);
    });
    Some(option)
}

/// Adds a step of the current thread to the trace, at `site` unless it has a scenario line.
pub fn tell(site: Option<Site>, told: impl FnOnce() -> Told) {
    steering::await_turn();
    if with(|it| it.phase == Phase::Exploring) {
        let told = told();
        with(|it| it.log.tell(it.current, site, told));
    }
}
