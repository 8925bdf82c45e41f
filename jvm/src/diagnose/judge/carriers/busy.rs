//! Every carrier is held, and some by threads that run.

use itertools::Itertools;

use super::Carriers;
use crate::diagnose::{
    history::Motion,
    judge::{Confidence, Finding, Kind},
    snapshot::{Gap, Group, activity::Activity},
};

impl<'a> Carriers<'_, 'a> {
    /// At least one mounted thread runs, or may. One instant cannot tell a loop from a long computation.
    pub(super) fn busy(&self) -> Option<Finding<'a>> {
        let runners = self
            .mounted
            .iter()
            .filter(|it| it.activity.is_busy())
            .collect_vec();
        let method = |it: &Group<'a>| it.site().map(|it| it.method());
        let yielder = runners.iter().find(|it| it.activity == Activity::Spinning);
        let is_in_loop = |it: &Group<'a>| {
            it.activity == Activity::Spinning
                || it.site().is_none()
                || yielder.is_some_and(|other| method(other) == method(it))
        };
        let (yields, spins) = (
            yielder.is_some(),
            yielder.is_some() && runners.iter().all(|it| is_in_loop(it)),
        );
        let is_due = |it: &Group<'_>| {
            !matches!(
                it.activity,
                Activity::Waiting(_) | Activity::Socket | Activity::Selecting
            )
        };
        let has_victim = self.waiting.iter().any(|it| is_due(it));
        let passable = self.snapshot.passable_methods();
        let is_passable = !spins && (yields || runners.iter().any(|it| passable.admits(it)));
        let has_unstarted = self
            .waiting
            .iter()
            .any(|it| it.activity == Activity::Unstarted);
        let is_unclear = !spins && runners.iter().any(|it| it.activity == Activity::Unclear);
        let is_one_place = runners.iter().filter_map(|it| method(it)).all_equal();

        let is_hung = match self.motion {
            Motion::Moving => return None,
            _ if runners.is_empty() && self.is_starving() => {
                return Some(self.finding(Kind::Starved, Confidence::Likely));
            }
            // They wait for a platform thread that computes.
            _ if runners.is_empty() => {
                return Some(self.finding(Kind::Saturated, Confidence::Possible));
            }
            // The JDK's own code is seldom where a thread spins.
            _ if !spins && runners.iter().all(|it| it.computes_in_jdk()) => false,
            Motion::Still(_) if has_victim && (!is_passable || has_unstarted) => true,
            Motion::Replaced => false,
            _ if is_passable || self.snapshot.gap == Some(Gap::Excerpt) => false,
            _ if is_unclear && !self.pins.is_empty() => self.has_backlog(),
            _ if !self.pins.is_empty() => false,
            _ if spins => has_victim,

            _ => (is_one_place || is_unclear) && self.has_stranger(is_due),
        };
        if !is_hung {
            let is_in_doubt = has_unstarted
                || (self.is_still() && has_victim && is_one_place)
                || (!is_passable && !self.waiting.is_empty());
            return is_in_doubt.then(|| self.finding(Kind::UnclearRunners, Confidence::Possible));
        }
        // A blocked thread that looks as if it ran: what pins it, or its company, gives it away.
        let kind = match is_unclear {
            true if !self.pins.is_empty()
                || runners.iter().any(|it| it.visible_pin().is_some()) =>
            {
                Kind::Exhausted
            }
            true if runners.len() > 1 && self.snapshot.monitors_pin => Kind::SuspectedCycle,
            _ => Kind::Spinning,
        };
        let is_supported = self.is_still() && !is_unclear && (spins || self.has_unstarted_task());
        Some(self.finding(kind, Confidence::likely_if(is_supported)))
    }
}
