//! Waits for a signal that nobody is left to give. An idle service always has something that can
//! act: a socket, a timer or a thread that sleeps.

use itertools::Itertools;

use super::{Confidence, Finding, Kind};
use crate::diagnose::{
    history::Motion,
    known::{Meaning, Need},
    progress::Progress,
    snapshot::{Group, Placement, Snapshot, activity::Activity},
};

pub fn judge<'a>(snapshot: &Snapshot<'a>, progress: &Progress<'_, 'a>) -> Option<Finding<'a>> {
    let unsignalled = snapshot
        .groups
        .iter()
        .filter(|it| it.awaits_signal())
        .collect_vec();
    if snapshot.groups.iter().any(may_act) {
        return unanswered(snapshot, progress, unsignalled);
    }
    let motion = progress.motion(&unsignalled);
    (!unsignalled.is_empty() && motion != Motion::Moving).then(|| {
        Finding::new(
            Kind::Silent,
            Confidence::likely_if(motion.is_still()),
            &unsignalled,
            motion,
        )
    })
}

/// A result or a permit comes from work under way. With none in sight, only a timer or a peer
/// could bring it.
fn unanswered<'a>(
    snapshot: &Snapshot<'a>,
    progress: &Progress<'_, 'a>,
    mut waiters: Vec<&Group<'a>>,
) -> Option<Finding<'a>> {
    waiters.retain(|it| matches!(it.activity.need(), Some(Need::Future | Need::Permit)));
    let motion = progress.motion(&waiters);
    // A thread that has not started gives nothing back, but may be the task that they wait for.
    let is_starting = snapshot.idle_carriers > 0
        && progress.seconds.is_none()
        && waiters.iter().all(|it| it.waits_for_future())
        && snapshot
            .groups
            .iter()
            .any(|it| it.activity == Activity::Unstarted);
    let is_answered = is_starting || motion == Motion::Moving || !progress.is_standstill();
    (!waiters.is_empty() && !is_answered)
        .then(|| Finding::new(Kind::UnclearSignal, Confidence::Possible, &waiters, motion))
}

fn may_act(group: &Group<'_>) -> bool {
    match group.activity {
        Activity::Waiting(_) | Activity::Service => false,
        _ if matches!(
            group.placement,
            Placement::BusyCarrier | Placement::IdleCarrier
        ) =>
        {
            false
        }
        _ if group.writes_dump() => false,
        _ => group.site().is_some() || !group.has(Meaning::Housekeeping),
    }
}
