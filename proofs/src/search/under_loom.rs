//! Drives loom. The driver takes one of its five threads.

use std::{
    mem,
    panic::{self, AssertUnwindSafe},
    rc::Rc,
};

use loom::sync::atomic::AtomicBool;
use pinproof_core::Limit;

use super::{conclude, execute, with_pass};
use crate::checker::{execution, state::Loom, tasks::Abandoned};

/// The payload that stops loom between two executions.
struct Enough;

pub fn run(bound: Option<usize>) {
    let max_steps = with_pass(|pass| pass.settings.max_steps) as usize;
    // Each coin costs time in every execution, so there are few until that proves too few.
    let mut coins = 8;
    loop {
        // Every field is set, because `new` reads them from the environment.
        let mut loom = loom::model::Builder::new();
        loom.max_threads = loom::MAX_THREADS;
        loom.max_branches = 16 * (max_steps + coins) + 50_000;
        loom.preemption_bound = bound.map(|bound| bound.min(u8::MAX.into()));
        (
            loom.max_permutations,
            loom.max_duration,
            loom.checkpoint_file,
        ) = (None, None, None);
        (loom.location, loom.log, loom.expect_explicit_explore) = (false, false, true);
        let one_execution = move || {
            if with_pass(|pass| pass.over) {
                panic::resume_unwind(Box::new(Enough));
            }
            let mut loom = Loom {
                coins: (0..coins)
                    .map(|_| Rc::new(AtomicBool::new(false)))
                    .collect(),
                calls: with_pass(|pass| mem::take(&mut pass.calls)),
                ..Loom::default()
            };
            loom.calls.rewind();
            execute(loom, fastrand::Rng::with_seed(0));
        };
        match panic::catch_unwind(AssertUnwindSafe(|| loom.check(one_execution))) {
            Err(payload) if payload.is::<Abandoned>() => return abandon(),
            Err(payload) if !payload.is::<Enough>() => panic::resume_unwind(payload),
            _ if with_pass(|pass| pass.out_of_coins) => coins *= 2,
            Err(_) => return,
            // It had nothing left anyway.
            Ok(()) => return with_pass(|pass| pass.forgive_budget()),
        }
        with_pass(super::Pass::start_again);
    }
}

impl super::Pass {
    fn forgive_budget(&mut self) {
        use Limit::{Budget, Interrupted, Time};
        (self.seen.stopped_by).take_if(|limit| matches!(limit, Budget | Time | Interrupted));
    }
}

/// Judges an execution whose tasks have been left where they were.
fn abandon() {
    let mut execution = execution::finish();
    // Their destructors would need the other tasks.
    mem::forget(mem::take(&mut execution.tasks));
    conclude(execution);
    with_pass(|pass| {
        if pass.seen.findings.is_empty() && !pass.learnt {
            (pass.seen.stopped_by).get_or_insert(Limit::NotDeterministic { after: None });
        }
    });
}
