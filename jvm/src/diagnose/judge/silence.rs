//! Waits for a signal that nobody is left to give. An idle service always has something that can
//! act: a socket, a timer or a thread that sleeps.

use itertools::Itertools;

use super::{Confidence, Finding, Kind};
use crate::diagnose::{
    history::{History, Motion},
    snapshot::{
        Group, Placement, Snapshot,
        activity::{Activity, Need},
    },
};

/// Frames of the JVM's own threads, which start no work of the program.
const HOUSEKEEPING: [&str; 8] = [
    "java.lang.ref.",
    "jdk.internal.ref.",
    "jdk.internal.vm.ThreadDumper",
    "java.lang.VirtualThread.unblock",
    "java.util.concurrent.DelayScheduler",
    "java.util.concurrent.ForkJoinPool.awaitWork",
    "sun.nio.ch.Poller.pollLoop",
    "sun.nio.ch.Poller.pollerLoop",
];

pub fn judge<'a>(snapshot: &Snapshot<'a>, history: &History<'a>) -> Option<Finding<'a>> {
    let unsignalled = snapshot
        .groups
        .iter()
        .filter(|it| it.awaits_signal())
        .collect_vec();
    if snapshot.groups.iter().any(may_act) {
        return unanswered(snapshot, history, unsignalled);
    }
    let motion = history.motion(&unsignalled);
    (!unsignalled.is_empty() && motion != Motion::Moving).then(|| {
        Finding::new(
            Kind::Silent,
            Confidence::likely_if(motion != Motion::Unknown),
            &unsignalled,
            motion,
        )
    })
}

/// A result or a permit comes from work under way. With none in sight, only a timer or a peer
/// could bring it.
fn unanswered<'a>(
    snapshot: &Snapshot<'a>,
    history: &History<'a>,
    mut waiters: Vec<&Group<'a>>,
) -> Option<Finding<'a>> {
    waiters.retain(|it| matches!(it.activity.need(), Some(Need::Future | Need::Permit)));
    let is_at_work = |it: &Group<'_>| match it.activity {
        Activity::Unstarted => true,
        // These keep a service alive.
        Activity::Sleeping if it.is_main() => false,
        Activity::Socket if it.calls("accept") => false,
        _ => it.is_active(),
    };
    let motion = history.motion(&waiters);
    (!waiters.is_empty() && motion != Motion::Moving && !snapshot.groups.iter().any(is_at_work))
        .then(|| Finding::new(Kind::UnclearSignal, Confidence::Possible, &waiters, motion))
}

fn may_act(group: &Group<'_>) -> bool {
    let keeps_house = || {
        group
            .frames
            .iter()
            .any(|frame| HOUSEKEEPING.iter().any(|it| frame.method().starts_with(it)))
    };
    match group.activity {
        Activity::Waiting(_) | Activity::Service => false,
        _ if matches!(
            group.placement,
            Placement::BusyCarrier | Placement::IdleCarrier
        ) =>
        {
            false
        }
        _ => group.site().is_some() || !keeps_house(),
    }
}
