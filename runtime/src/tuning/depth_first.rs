//! When a carrier takes its newest thread in place of its oldest.
//!
//! Oldest first, a tree of forks and joins starts every parent before any leaf, and each parent
//! keeps a stack. So once a backlog gives the other carriers enough to steal, a thread that joins
//! lends its turn to the threads that it has just queued, and they to theirs. Any other kind of
//! wait, or a yield, ends that: threads that keep waking each other never get ahead by it.

use std::cell::Cell;

use super::ring::OwnRing;
use crate::Platform;

/// How a thread's turn on its carrier ended.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum TurnEnd {
    Joins,
    Ended,
    #[default]
    Other,
}

/// What one carrier knows of the forks and joins on it.
#[derive(Default)]
pub(crate) struct DepthFirst {
    /// The back of its ring when this turn began.
    began: Cell<u64>,
    turn_end: Cell<TurnEnd>,
    /// The threads from this position on go newest first.
    floor: Cell<Option<u64>>,
}

impl DepthFirst {
    #[inline]
    pub fn note(&self, end: TurnEnd) {
        self.turn_end.set(end);
    }

    #[inline]
    pub(super) fn begin_turn<P: Platform>(&self, own: &OwnRing<'_, P>) {
        self.began.set(own.guess_back());
    }

    /// Returns whether the newest thread goes next.
    #[inline]
    pub(super) fn end_turn<P: Platform>(&self, own: &OwnRing<'_, P>) -> bool {
        if self.turn_end.get() == TurnEnd::Other && self.floor.get().is_none() {
            return false;
        }
        let floor = match self.turn_end.take() {
            TurnEnd::Other => None,
            TurnEnd::Ended => self.floor.get(),
            TurnEnd::Joins => self.floor.get().or_else(|| {
                let began = self.began.get();
                (began >= own.guess_taken() + P::FORK_BACKLOG).then_some(began)
            }),
        };
        self.floor
            .set(floor.filter(|&floor| floor < own.guess_back()));
        self.floor.get().is_some()
    }
}
