//! Waits for locks whose holders the dump does not name. Somebody holds each: can it be a thread
//! that will let go?

use itertools::Itertools;

use super::{Confidence, Finding, Kind};
use crate::diagnose::{
    frame::Frame,
    history::Motion,
    known::Need,
    progress::Progress,
    snapshot::{Group, Holders, Placement, Snapshot, activity::Activity, total},
};

/// How many groups that wait for locks are compared with each other.
const QUEUED: usize = 32;

pub fn judge<'a>(snapshot: &Snapshot<'a>, progress: &Progress<'_, 'a>) -> Option<Finding<'a>> {
    let findings = [
        initialisers(snapshot, progress),
        joiners(snapshot, progress),
        locked_out(snapshot, progress),
        passed_by(snapshot, progress),
        unclear(snapshot, progress),
    ];
    findings.into_iter().flatten().min_by_key(Finding::rank)
}

/// Threads that seem to run inside the initialisers of different classes may wait for each other's.
fn initialisers<'a>(snapshot: &Snapshot<'a>, progress: &Progress<'_, 'a>) -> Option<Finding<'a>> {
    let class = |it: &Group<'a>| {
        it.frames
            .iter()
            .find(|it| it.is_initialiser() && !it.is_jdk())
            .map(|it| it.class())
    };
    let may_wait =
        |it: &&Group<'a>| it.activity.is_busy() && it.may_wait_for_class() && class(it).is_some();
    let inside = snapshot.groups.iter().filter(may_wait).collect_vec();
    let motion = progress.motion(&inside);
    // `Thread.print` would have named the class that they wait for.
    let is_cycle = !inside.iter().map(|it| class(it)).all_equal()
        && motion != Motion::Moving
        && !progress.history.prints_any(&inside);
    is_cycle.then(|| {
        Finding::new(
            Kind::SuspectedCycle,
            Confidence::likely_if(motion.is_still()),
            &inside,
            motion,
        )
    })
}

/// If every virtual thread waits for a virtual thread to end, some of them form a cycle.
fn joiners<'a>(snapshot: &Snapshot<'a>, progress: &Progress<'_, 'a>) -> Option<Finding<'a>> {
    let all = snapshot
        .placed(Placement::Mounted)
        .chain(snapshot.without_carrier())
        .collect_vec();
    let joins =
        |it: &&Group<'a>| it.activity == Activity::Waiting(Need::Join) && it.calls("joinNanos");
    let is_cycle = !all.is_empty()
        && all.iter().all(joins)
        && snapshot
            .placed(Placement::Unmounted)
            .all(|it| it.site().is_some() || it.calls("subPollerLoop"));
    let motion = is_cycle.then(|| progress.motion(&all))?;
    (motion != Motion::Moving)
        .then(|| Finding::new(Kind::SuspectedCycle, Confidence::Likely, &all, motion))
}

fn locked_out<'a>(snapshot: &Snapshot<'a>, progress: &Progress<'_, 'a>) -> Option<Finding<'a>> {
    let is_stranded = |group: &&Group<'a>| {
        // Where owners are listed, a monitor that has none is just changing hands.
        let is_free = group.stack.state.is_some()
            && group.activity.need() == Some(Need::Monitor)
            && group.holders == Holders::Unknown;
        // A holder that looks busy may be blocked on a monitor that this thread has.
        let may_have_monitor = group.placement != Placement::Unmounted || !snapshot.monitors_pin;
        // A holder that lets go and takes the lock again is in the same place each time.
        let is_stuck = |it: &&Group<'a>| {
            (matches!(it.activity, Activity::Waiting(_))
                && (it.activity.is_locked_out() || progress.tally(it).ran == 0))
                || (it.activity == Activity::Unclear && may_have_monitor && !group.is_guessed)
        };
        group.activity.is_locked_out()
            && group.site().is_some()
            && !is_free
            && snapshot.roots(group).iter().all(is_stuck)
    };
    let stranded = snapshot.groups.iter().filter(is_stranded).collect_vec();
    let motion = progress.motion(&stranded);
    if stranded.is_empty() || motion == Motion::Moving {
        return None;
    }
    let finding = |kind, confidence| Some(Finding::new(kind, confidence, &stranded, motion));

    let is_still = motion.is_still();
    let is_quiet = !snapshot.groups.iter().any(Group::is_active);
    let roots = stranded
        .iter()
        .flat_map(|it| snapshot.roots(it))
        .collect_vec();
    let is_closed = roots.iter().all(|it| it.activity.is_locked_out());
    let is_nested = stranded.iter().all(|it| it.holders != Holders::Unknown);
    let pinned = total(
        snapshot
            .placed(Placement::Mounted)
            .filter(|it| !it.activity.is_busy()),
    );
    // A busy carrier with nobody on it: the threads were sampled as a lock changed hands.
    let is_in_flux = snapshot.busy_carriers > pinned && !is_still;

    if is_closed
        && wanted_things(snapshot, &stranded) > 1
        && !is_in_flux
        && (is_quiet || is_nested || is_still)
    {
        let is_told_apart = snapshot.dump.has_owners()
            || stranded
                .iter()
                .all(|it| it.activity.need() == Some(Need::Monitor));
        let is_supported = match is_still {
            true => is_quiet || is_nested,
            false => is_quiet && (is_told_apart || is_nested),
        };
        finding(Kind::SuspectedCycle, Confidence::likely_if(is_supported))
    } else if is_still && is_quiet && !roots.iter().any(|it| progress.may_await_another(it)) {
        finding(Kind::Abandoned, Confidence::Possible)
    } else {
        finding(Kind::UnclearHolder, Confidence::Possible)
    }
}

/// A thread that works further on in the same method may hold another lock of the same kind. It
/// does not explain a queue that it outlasts, or more locks than such threads could hold.
fn passed_by<'a>(snapshot: &Snapshot<'a>, progress: &Progress<'_, 'a>) -> Option<Finding<'a>> {
    let is_queued = |it: &&Group<'a>| {
        it.activity.is_locked_out()
            && it.activity.need().is_some_and(Need::is_lock)
            && matches!(it.holders, Holders::Suspected(_))
    };
    let queued = snapshot
        .groups
        .iter()
        .filter(is_queued)
        .take(QUEUED)
        .collect_vec();
    queued.iter().find_map(|first| {
        let queue = queued
            .iter()
            .copied()
            .filter(|it| it.queues_with(first))
            .collect_vec();
        let suspects = first
            .holders
            .groups()
            .into_iter()
            .map(|it| &snapshot.groups[it])
            .collect_vec();
        let threads = queue.iter().flat_map(|it| it.sample);
        let locks = threads
            .filter_map(|it| snapshot.dump.wanted_by(it.id))
            .unique()
            .count();
        let motion = progress.motion(&queue);
        let is_outnumbered = locks > total(suspects.iter().copied()) && motion != Motion::Moving;
        let is_outlasted = progress.motion(&suspects) == Motion::Moving
            && queue.iter().all(|it| progress.history.is_stagnant(it));
        (is_outnumbered || is_outlasted)
            .then(|| Finding::new(Kind::UnclearHolder, Confidence::Possible, &queue, motion))
    })
}

/// How many different locks they may be waiting for: a cycle needs two.
fn wanted_things(snapshot: &Snapshot<'_>, groups: &[&Group<'_>]) -> usize {
    // Readers queue behind a writer that waits, so they are no sign of a second lock.
    let has_writer = groups
        .iter()
        .any(|it| it.activity.need() == Some(Need::WriteLock));
    let is_behind = |it: &Group<'_>| {
        has_writer && it.activity.need() == Some(Need::ReadLock) && !snapshot.dump.has_owners()
    };
    let things = groups.iter().filter(|it| !is_behind(it)).flat_map(|group| {
        group
            .sample
            .iter()
            .map(|thread| match snapshot.dump.wanted_by(thread.id) {
                Some(object) => (Some(object), None, 0),
                // Unlike a lock, a monitor cannot be left locked, so its waiters alone make a cycle.
                None if group.activity.need() == Some(Need::Monitor) => (None, None, thread.id),
                // One line may take several locks, but only a thread that has been past it holds one.
                None if group.holders != Holders::Unknown => (None, None, group.sample[0].id),
                None => (None, group.caller().map(Frame::text), 0),
            })
    });
    things.unique().take(2).count()
}

/// Before JDK 25, two threads in a cycle of monitors look like two that compute.
fn unclear<'a>(snapshot: &Snapshot<'a>, progress: &Progress<'_, 'a>) -> Option<Finding<'a>> {
    let passable = snapshot.passable_methods();
    let is_unclear = |it: &&Group<'a>| {
        it.activity == Activity::Unclear
            && !it.is_idle()
            && !(it.stack.is_virtual && passable.admits(it))
    };
    let unclear = snapshot.groups.iter().filter(is_unclear).collect_vec();
    let motion = progress.motion(&unclear);
    // One alone may be blocked behind a thread that waits with a monitor in its hand.
    let mut rest = snapshot.groups.iter().filter(|it| {
        !it.is_idle() && !it.is_main() && it.activity != Activity::Unclear && it.site().is_some()
    });
    let is_lone_suspect = unclear.iter().any(|it| !it.is_main())
        && !rest.clone().any(Group::is_active)
        && rest.any(|it| it.placement != Placement::Unmounted || !snapshot.monitors_pin);
    ((total(unclear.iter().copied()) > 1 || is_lone_suspect) && motion != Motion::Moving)
        .then(|| Finding::new(Kind::UnclearRunners, Confidence::Possible, &unclear, motion))
}
