//! What to do about a finding.

use itertools::Itertools;

use super::{summary, words};
use crate::diagnose::{
    Diagnosis,
    dump::Form,
    frame::unqualified,
    judge::Kind,
    snapshot::{
        Group, Pin, Placement,
        activity::{Activity, Need},
    },
};

impl<'a> Diagnosis<'a> {
    pub(super) fn advice(&self) -> Vec<String> {
        let culprits = self.culprits();
        let mut advice = Vec::new();
        match self.finding.kind {
            Kind::Cycle { .. } | Kind::SuspectedCycle => advice.push(
                "Take these locks in one order everywhere, and let no two threads join, or two class initialisers use, each other. \
                 More carriers or a newer JDK will not break a cycle."
                    .to_owned(),
            ),
            Kind::Abandoned => advice.push("Release the lock in a `finally` block, and hold no lock while waiting for another thread.".into()),
            Kind::Silent => advice.push("Find the signal that was missed, or the thread that ended without giving it. Wait in a loop on a condition, and release in a `finally` block.".into()),
            Kind::Spinning => advice.push(
                "Replace the loop with a blocking wait, such as a latch: a virtual thread is never preempted, and `Thread.yield` \
                 may hand its carrier to nobody. Give long computations to platform threads."
                    .into(),
            ),
            Kind::Exhausted | Kind::WakeUpLost | Kind::Saturated | Kind::Pinned => {
                // Those that queue behind a pinned thread are freed with it.
                let is_follower = |it: &Group<'_>| it.holders.groups().iter().any(|&it| self.snapshot.groups[it].placement == Placement::Mounted);
                let leaders = culprits.iter().filter(|it| !is_follower(it));
                advice.extend(leaders.take(8).filter_map(|it| self.unpin(it)).unique().take(3));
                advice.push("Raising -Djdk.virtualThreadScheduler.parallelism buys time, but only moves the threshold.".into());
            }
            Kind::Partial(_) | Kind::UnclearRunners | Kind::UnclearHolder | Kind::UnclearSignal | Kind::Healthy => {}
        }
        if matches!(
            self.finding.kind,
            Kind::Abandoned | Kind::UnclearHolder | Kind::SuspectedCycle
        ) && culprits
            .iter()
            .any(|it| it.activity.need() == Some(Need::WriteLock))
        {
            advice.push("Check that no thread asks for the write lock while it holds the read lock: it would wait for itself.".into());
        }
        if matches!(self.finding.kind, Kind::Healthy) {
            advice.extend(self.not_covered());
        }
        let settle = summary::settle(&self.snapshot, &self.finding);
        advice.extend(settle.map(|it| format!("To settle it: {it}")));
        advice
    }

    /// The hangs that would look just like this healthy dump.
    fn not_covered(&self) -> Option<String> {
        let snapshot = &self.snapshot;
        let those = |test: fn(&Group<'a>) -> bool| {
            let groups = snapshot.groups.iter().filter(|it| test(it));
            let groups = groups
                .sorted_by_key(|it| std::cmp::Reverse(it.count))
                .collect_vec();
            (!groups.is_empty())
                .then(|| words::some(groups.iter().map(|it| words::whole(snapshot, it)), "group"))
        };
        let blind_spots = [
            those(Group::awaits_signal).map(|it| format!("a signal that never comes to {it}")),
            those(|it| it.activity.is_locked_out() && it.site().is_some())
                .map(|it| format!("a cycle or a leaked lock behind {it}")),
            (snapshot.dump.form == Form::Plain).then(|| {
                "threads lost to a cut between two threads or to -Djdk.trackAllThreads=false, which only the JSON form always shows".into()
            }),
        ];
        let list = blind_spots.into_iter().flatten().join("; ");
        (!list.is_empty()).then(|| format!("`healthy` does not rule out {list}."))
    }

    fn unpin(&self, group: &Group<'a>) -> Option<String> {
        let place = group.site()?.short();
        Some(match (group.activity, self.snapshot.pin(group)) {
            (Activity::Waiting(Need::Class), _) => return None,
            _ if group.placement != Placement::Mounted || group.activity.is_busy() => return None,
            (Activity::Native, _) => {
                format!("Give the blocking call in {place} to a platform thread.")
            }
            (_, Pin::Initialiser(frame)) => format!(
                "Do not block in the initialiser of {}, or initialise that class at start-up on a platform thread. It pins on every JDK.",
                unqualified(frame.class())
            ),
            (_, Pin::Native) => format!(
                "Make the native call that leads to {place} on a platform thread. It pins on every JDK."
            ),
            (_, Pin::Monitor) if group.is_in("java.util.concurrent.ConcurrentHashMap") => format!(
                "ConcurrentHashMap runs the function of `computeIfAbsent`, `compute` or `merge` inside `synchronized`. \
                 Move to JDK 24 or later, where that does not pin, or keep a future in the map and do the wait in {place} outside that function."
            ),
            (_, Pin::Monitor) => {
                let callers = group.frames.iter().filter(|it| !it.is_jdk()).collect_vec();
                format!(
                    "Move to JDK 24 or later, where `synchronized` does not pin, or use a ReentrantLock in its place. Look for it in {}.",
                    words::some(callers.iter().map(|it| it.short().to_owned()), "caller")
                )
            }
        })
    }

    /// The files that are cut short.
    pub(super) fn warnings(&self) -> Vec<String> {
        let cut = self
            .dumps
            .iter()
            .filter_map(|it| Some((&it.source, it.truncated?)));
        cut.map(|(source, line)| {
            format!("{source} is truncated at line {line}: threads may be missing.")
        })
        .collect()
    }
}
