//! Random numbers under a checker: a free choice among a few of them.

use pinproof_core::Action;
use pinproof_runtime::event::Site;

use super::{
    execution::with,
    spin,
    state::{Move, Pace},
    step,
};

/// A range up to this size is tried whole.
const TRIED: u64 = 4;

pub fn below(bound: u64, site: Site) -> u64 {
    let any = with(|it| it.noise.u64(..bound));
    if spin::before(site, 0, Move::Pause { unmounts: false }) == Some(Pace::Skip) {
        return any;
    }
    let drawn = match step::choose(bound.min(TRIED) as usize) as u64 {
        choice if bound <= TRIED || choice < 2 => choice,
        2 => any,
        _ => bound - 1,
    };
    step::tell(Some(site), || {
        Action::Note {
            text: format!("draws {drawn}"),
        }
        .into()
    });
    drawn
}
