//! What the designs with timeouts share.

use std::time::{Duration, Instant};

use crate::kit::*;

/// The time that is left, or `None` if there is no deadline.
pub fn left<P: Platform>(deadline: Option<Instant>) -> Option<Duration> {
    deadline.map(|it| it.saturating_duration_since(P::now()))
}

/// Parks once. Returns false if the deadline has passed.
#[track_caller]
pub fn park_until<P: Platform>(deadline: Option<Instant>) -> bool {
    match left::<P>(deadline) {
        Some(left) => !left.is_zero() && Thread::<P>::park_timeout(left),
        None => {
            Thread::<P>::park();
            true
        }
    }
}
