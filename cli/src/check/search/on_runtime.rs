//! The part of a check that needs the runtime's stacks.

use std::{hint, sync::atomic::Ordering::Relaxed, time::Instant};

use pinproof_models::{
    Program,
    report::{CheckResult, Engine, Profile},
};
use pinproof_proofs::scenario;

use super::{Budget, Search};

/// A search that nobody asked for gets the usual budget divided by this.
const LESSON_SHARE: u64 = 4;
/// The work of driving traces on the runtime, for one command: for each, its steps and some for the
/// setting up, times its threads and objects. Past that, traces are left as the model's alone.
const DRIVING_WORK: usize = 1_000_000;
const STEPS_TO_SET_UP: usize = 100;
/// Counting carriers. Each gets a stack before the first step.
const MOST_DRIVEN_THREADS: usize = 256;

impl Search {
    pub(super) fn on_runtime(
        &self,
        task: &str,
        engine: Engine,
        program: &Program,
        profile: Profile,
        budget: Budget,
        deadline: Option<Instant>,
    ) -> CheckResult {
        let defaults = scenario::Options::default();
        let options = scenario::Options {
            all: self.options.all,
            no_timeouts: self.options.no_timeouts,
            deadline,
            stop: Some(self.options.stop.clone()),
            budget: defaults.budget
                / if matches!(budget, Budget::Lesson) {
                    LESSON_SHARE
                } else {
                    1
                },
            ..defaults
        };
        self.report(task, engine, 0);
        CheckResult {
            max_pool: program.max_pool,
            ..scenario::check(program, profile, engine, &options)
        }
    }

    /// Drives the explorer's traces on the runtime, in order, and notes in each what came of it.
    pub fn confirm(&self, program: &Program, result: &mut CheckResult) {
        let program = &*program.sized_for(result);
        let threads = program.threads.len() + program.pool().parallelism();
        let has_traces = result.engine == Engine::States && !result.findings.is_empty();
        if !has_traces || threads > MOST_DRIVEN_THREADS || !has_room_for_stacks(threads) {
            return;
        }
        let size = threads + program.objects.len() + program.classes.len();
        for index in 0..result.findings.len() {
            let finding = &result.findings[index];
            let work = (finding.trace.len() + STEPS_TO_SET_UP).saturating_mul(size);
            let driven = self.driven.load(Relaxed).saturating_add(work);
            if driven <= DRIVING_WORK && self.limit_reached().is_none() {
                self.driven.store(driven, Relaxed);
                result.findings[index].runtime = scenario::confirm(program, result, finding);
            }
        }
    }
}

/// Under `ulimit -v` there may be none, and the checker cannot go on once a stack is refused.
fn has_room_for_stacks(threads: usize) -> bool {
    let mebibytes = 256 + 4 * threads;
    let mut room = Vec::<u8>::new();
    let reserved = room.try_reserve_exact(mebibytes << 20);
    hint::black_box(room);
    reserved.is_ok()
}
