//! A process in which nothing can ever happen again. An idle service always has something that
//! can: a socket, a timer or a thread that sleeps.

use itertools::Itertools;

use super::{Confidence, Finding, Kind};
use crate::diagnose::{
    history::{History, Motion},
    scene::{
        Crowd, Scene, Seat,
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

pub fn judge<'a>(scene: &Scene<'a>, history: &History<'a>) -> Option<Finding<'a>> {
    // A thread that waits for an item waits for work, and `main` may only keep the process alive.
    let is_forsaken = |it: &&Crowd<'a>| {
        let wants_signal = matches!(it.activity, Activity::Waiting(need) if need != Need::Item && !need.has_holder());
        wants_signal && it.site().is_some() && !it.is_main()
    };
    let forsaken = scene.crowds.iter().filter(is_forsaken).collect_vec();
    let motion = history.motion(&forsaken);
    let is_silent =
        !forsaken.is_empty() && motion != Motion::Moving && !scene.crowds.iter().any(may_act);
    is_silent.then(|| {
        Finding::new(
            Kind::Silent,
            Confidence::likely_if(motion != Motion::Unknown),
            &forsaken,
            motion,
        )
    })
}

fn may_act(crowd: &Crowd<'_>) -> bool {
    let keeps_house = || {
        crowd
            .frames
            .iter()
            .any(|frame| HOUSEKEEPING.iter().any(|it| frame.method().starts_with(it)))
    };
    match crowd.activity {
        Activity::Waiting(_) | Activity::Service => false,
        _ if matches!(crowd.seat, Seat::BusyCarrier | Seat::IdleCarrier) => false,
        _ => crowd.site().is_some() || !keeps_house(),
    }
}
