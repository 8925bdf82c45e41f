//! Drives loom, and gives it the free choice that it lacks.
//!
//! loom does branch on which store a relaxed load sees. So the driver deals *coins*: atomics that it
//! makes before any other thread starts, and sets after its last word with them. Nobody is ordered
//! after that store, so the one load of each coin sees both faces, in turn, within loom's own
//! search. The price is that the driver takes one of loom's five threads.

use std::{
    mem,
    panic::{self, AssertUnwindSafe},
    sync::atomic::Ordering::Relaxed,
};

use loom::sync::atomic::AtomicBool;

use super::{execute, with_pass};
use crate::checker::{
    execution::{Chooser, with},
    tasks,
};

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
        loom.max_branches = 8 * (max_steps + coins) + 50_000;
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
            let coins = (0..coins).map(|_| AtomicBool::new(false)).collect();
            execute(Chooser::Coins(coins), deal);
        };
        match panic::catch_unwind(AssertUnwindSafe(|| loom.check(one_execution))) {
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
        use pinproof_models::report::Limit::{Budget, Interrupted, Time};
        (self.seen.stopped_by).take_if(|limit| matches!(limit, Budget | Time | Interrupted));
    }
}

fn deal() {
    // Nobody else runs yet, so no store is a switch.
    let Chooser::Coins(coins) =
        with(|it| mem::replace(&mut it.chooser, Chooser::Coins(Vec::new())))
    else {
        unreachable!("under loom the choices are coins")
    };
    tasks::may_switch(|| coins.iter().for_each(|coin| coin.store(true, Relaxed)));
    with(|it| it.chooser = Chooser::Coins(coins));
    match with(|it| it.follows_script()) {
        true => loom::skip_branch(),
        false => loom::explore(),
    }
}
