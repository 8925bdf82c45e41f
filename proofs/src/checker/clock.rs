//! The time, as code under a check sees it.
//!
//! For the runtime it stands still. For users' code, either no time has passed since the last
//! reading, or so much that every deadline has; the checker tries both.

use std::{
    sync::LazyLock,
    time::{Duration, Instant},
};

use pinproof_runtime::event::Site;

use super::{
    execution::with,
    spin,
    state::{Move, Pace, is_users},
    step,
};

const LEAP: Duration = Duration::from_hours(24 * 365);
/// What a leap is once [`out_of_reach`] has been called.
const SHORT_LEAP: Duration = Duration::from_secs(1);

static START: LazyLock<Instant> = LazyLock::new(Instant::now);

/// Slows the time down for the rest of this execution, and gives a timeout that it will not reach.
/// Call it before any thread has begun a timed wait.
pub fn out_of_reach() -> Duration {
    with(|it| it.clock.is_slow = true);
    10 * LEAP
}

/// Whether an alarm for this `deadline` of the runtime's may ring.
pub fn can_reach(deadline: Instant) -> bool {
    !with(|it| it.clock.is_slow) || deadline < *START + LEAP
}

pub fn now(site: Site) -> Instant {
    if !is_users(site) {
        return *START;
    }
    let leaps = match spin::before(site, 0, Move::Look) {
        None => false,
        // A loop that watches the clock must see it move.
        Some(Pace::Insist | Pace::Skip) => true,
        Some(_) => with(|it| it.clock.leaps.is_some()) && step::choose(2) == 1,
    };
    with(|it| {
        if leaps {
            it.clock.leap();
        }
        let leap = if it.clock.is_slow { SHORT_LEAP } else { LEAP };
        *START + leap * *it.clock.leaps.get_or_insert(0)
    })
}
