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

pub fn now(site: Site) -> Instant {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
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
        *START + LEAP * *it.clock.leaps.get_or_insert(0)
    })
}
