//! The scheduling points and free choices of an execution.

use std::{panic, sync::atomic::Ordering::Relaxed};

use pinproof_runtime::{event::Site, thread::Stopped};

use super::{
    execution::{self, Chooser, Ending, Phase, with},
    state::Backend,
    steering, tasks, unwinding,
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

/// Comes before each operation that other tasks can see. Returns the checker that must see it.
pub fn step() -> Option<Backend> {
    arrive();
    let (phase, backend, spent, free) = with(|it| {
        it.steps += u64::from(it.phase != Phase::Setup);
        let max = it.settings.max_steps;
        if it.steps > max && it.phase == Phase::Exploring {
            it.cut_off();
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
    let choice = scripted.unwrap_or_else(|| draw(options));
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

fn arrive() {
    let scripted = with(|it| {
        let counts = it.phase == Phase::Exploring;
        let progress = &mut it.task().progress;
        (progress.steps, progress.pending) = (progress.steps + usize::from(counts), true);
        it.follows_script()
    });
    if scripted {
        tasks::await_turn();
    }
}

/// Under loom each coin halves the options, so that each is reached exactly once.
fn draw(options: usize) -> usize {
    let mut left = 0..options;
    while left.len() > 1 {
        let coin = with(|it| match &mut it.chooser {
            Chooser::Coins(coins) => coins.pop(),
            Chooser::Dice(dice) => {
                left.start = dice.usize(..options);
                left.end = left.start;
                None
            }
        });
        let Some(coin) = coin else {
            if !left.is_empty() {
                execution::halt(Ending::OutOfCoins);
            }
            break;
        };
        let middle = left.start.midpoint(left.end);
        let toss = || {
            unwinding::shield(false);
            coin.load(Relaxed)
        };
        left = match tasks::may_switch(toss) {
            false => left.start..middle,
            true => middle..left.end,
        };
    }
    left.start
}
