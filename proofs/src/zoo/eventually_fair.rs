//! As in Go and parking_lot: a newcomer may take a free lock, but an unlock hands it straight to a
//! waiter that has waited a millisecond. It is nearly as fast as barging, and starves nobody.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use crate::kit::*;

const STARVING: Duration = Duration::from_millis(1);

/// A barging lock that turns fair when it has to.
pub struct EventuallyFair<P: Platform> {
    state: P::Mutex<State<P>>,
}

struct State<P: Platform> {
    owner: Option<u64>,
    /// Each with the time when it began to wait. It stays here until it has the lock.
    waiters: VecDeque<(Thread<P>, Instant)>,
}

impl<P: Platform> Lock<P> for EventuallyFair<P> {
    const CLAIMS: &[Property] = &[Property::BoundedBypass];
    const MAX_BYPASS: u32 = 1;

    fn new() -> Self {
        Self { state: Mutex::new(State { owner: None, waiters: VecDeque::new() }) }
    }

    fn lock(&self) {
        let me = Thread::<P>::current_id().get();
        let take_or_queue = |state: &mut State<P>| {
            let is_mine = *state.owner.get_or_insert(me) == me;
            match state.waiters.iter().position(|(thread, _)| thread.id().get() == me) {
                Some(place) if is_mine => drop(state.waiters.remove(place)),
                None if !is_mine => state.waiters.push_back((Thread::current(), P::now())),
                _ => {}
            }
            is_mine
        };
        while !self.state.with(take_or_queue) {
            Thread::<P>::park();
        }
    }

    fn unlock(&self) {
        let oldest = self.state.with(|state| {
            let oldest = state.waiters.front().cloned();
            let starving = oldest.as_ref().filter(|(_, since)| P::now() - *since >= STARVING);
            state.owner = starving.map(|(thread, _)| thread.id().get());
            oldest
        });
        if let Some((thread, _)) = oldest {
            thread.unpark();
        }
    }
}
