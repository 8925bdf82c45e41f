//! Tells when an execution in which only daemons and service loops are left has run long enough.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync,
};

use pinproof_runtime::platform::Mutex;

use crate::checker::execution::with;

/// Threads are first looked at after this many laps for each. A look reads the whole trace, so
/// each comes twice as late as the last.
const LAPS_EACH: usize = 3;

pub struct Rounds {
    first_look: usize,
    /// All laps, and the threads that have gone round.
    seen: sync::Mutex<(usize, BTreeSet<u64>)>,
    /// The laps of each, made while some thread had yet to end.
    early_laps: sync::Mutex<BTreeMap<u64, usize>>,
}

impl Rounds {
    pub fn new(threads: usize) -> Self {
        Self {
            first_look: LAPS_EACH * threads,
            seen: sync::Mutex::default(),
            early_laps: sync::Mutex::default(),
        }
    }

    /// Counts a lap of `thread`, and gives whether it has made several while others have yet to end.
    pub fn has_had_its_share(&self, thread: u64) -> bool {
        self.early_laps.with(|laps| {
            let laps = laps.entry(thread).or_default();
            *laps += 1;
            *laps > LAPS_EACH
        })
    }

    /// Whether a look has found a thread that neither went round nor is idle.
    pub fn are_in_doubt(&self) -> bool {
        self.seen.with(|(laps, _)| *laps >= self.first_look)
    }

    /// `thread` has made a lap, of a loop that `serves` or of another. Gives whether every thread
    /// has gone round or is idle, and notes that in the log.
    pub fn are_enough(&self, thread: u64, serves: bool) -> bool {
        let counts = serves || with(|it| !it.log.known(thread).serves);
        let went_round = self.seen.with(|(laps, went_round)| {
            went_round.extend(counts.then_some(thread));
            *laps += 1;
            let is_due =
                laps.is_multiple_of(self.first_look) && (*laps / self.first_look).is_power_of_two();
            is_due.then(|| went_round.clone())
        });
        went_round.is_some_and(|threads| with(|it| it.log.conclude_if_others_are_idle(&threads)))
    }
}
