//! What to do about a finding.

use std::cmp::Reverse;

use itertools::Itertools;

use super::words;
use crate::diagnose::{
    Verdict,
    dump::Form,
    frame::{self, Frame, unqualified},
    judge::{Analysis, Kind},
    known::{Meaning, Need, Origin},
    pins::{self, Pin},
    snapshot::{
        Group, Holders, Placement,
        activity::{self, Activity},
        total,
    },
};

/// How many groups are looked at, and how many pieces of advice of one kind they may give.
const GROUPS: usize = 8;
const PIECES: usize = 3;
const BARRIER: &str = "java.util.concurrent.CyclicBarrier";

impl<'a> Analysis<'a> {
    pub(super) fn advice(&self) -> Vec<String> {
        // A dump that leaves threads out still shows something of the rest.
        let finding = self.shown_finding();
        let culprits = self.culprits(finding);
        let mut advice = match finding.kind {
            Kind::Cycle { .. } | Kind::SuspectedCycle => self.for_cycle(&culprits),
            Kind::Spinning => vec![
                "If that is a busy loop, replace it with a blocking wait, such as a latch: a virtual thread is never preempted, \
                 and `Thread.yield` may hand its carrier to nobody. Give long computations to platform threads.".into(),
            ],
            Kind::Exhausted | Kind::Starved | Kind::WakeUpLost | Kind::Saturated | Kind::UnclearCarriers | Kind::Pinned => self.for_carriers(&culprits),
            Kind::Abandoned | Kind::Silent | Kind::Stalled | Kind::UnclearHolder | Kind::UnclearSignal | Kind::UnclearProgress => {
                let mut advice = self.for_waits(&culprits);
                advice.extend(self.lost_unpark(&culprits));
                let pinned = self.snapshot.placed(Placement::Mounted).filter(|it| !it.activity.is_busy());
                advice.extend(self.for_carriers(&pinned.collect_vec()));
                advice
            }
            Kind::Healthy { .. } => Vec::from_iter(self.not_covered()),
            Kind::Partial(_) | Kind::UnclearRunners => Vec::new(),
        };
        if matches!(finding.kind, Kind::WakeUpLost) {
            advice.push(
                "JDK 21 can lose the wake-up of its last free carrier. JDK 24 mends that.".into(),
            );
        }
        advice
    }

    fn for_cycle(&self, culprits: &[&Group<'a>]) -> Vec<String> {
        let mut advice = vec![
            "Take these locks in one order everywhere, and let no two threads join, or two class initialisers use, each other. \
             More carriers or a newer JDK will not break a cycle.".to_owned(),
        ];
        let initialisers = culprits
            .iter()
            .flat_map(|it| &it.frames)
            .filter(|it| it.is_initialiser());
        advice.extend(
            initialisers
                .take(1)
                .map(|&it| unpin(Pin::Initialiser(it), &[], None)),
        );
        advice.extend(self.not_reentrant(culprits));
        advice
    }

    fn for_carriers(&self, mounted: &[&Group<'a>]) -> Vec<String> {
        let snapshot = &self.snapshot;
        // Those that queue behind a pinned thread are freed with it.
        let is_mounted = |&id: &usize| snapshot.groups[id].placement == Placement::Mounted;
        let is_follower = |it: &Group<'_>| {
            it.activity.is_locked_out() && it.holders.groups().iter().any(is_mounted)
        };
        let leaders = mounted.iter().filter(|it| !is_follower(it)).take(GROUPS);
        let mut advice = leaders
            .filter_map(|it| self.free_carrier(it))
            .unique()
            .take(PIECES)
            .collect_vec();

        let only_spares = mounted.iter().all(|it| snapshot.gets_spare(it));
        if snapshot.is_at_max_pool()
            || (only_spares
                && !mounted.is_empty()
                && self.finding.verdict().is_hung()
                && snapshot.is_saturated())
        {
            advice.push(format!(
                "The scheduler adds a carrier for each of these waits, up to -Djdk.virtualThreadScheduler.maxPoolSize \
                 (256 by default), and has stopped at {}. Raise that above the number of threads that can wait at once, or \
                 let fewer in with a Semaphore. More parallelism does not help.",
                snapshot.busy_carriers
            ));
        } else if !advice.is_empty()
            && !only_spares
            && !mounted.iter().any(|it| snapshot.gets_spare(it))
        {
            advice.push("Raising -Djdk.virtualThreadScheduler.parallelism buys time, but only moves the threshold.".into());
        }
        advice
    }

    fn free_carrier(&self, group: &Group<'a>) -> Option<String> {
        let place = group.site()?.short();
        let pin = self.snapshot.pin(group);
        Some(match (group.activity, pin) {
            (Activity::Waiting(Need::Class), _) => return None,
            _ if group.placement != Placement::Mounted || group.activity.is_busy() => return None,
            (Activity::Native, _) => {
                format!("Give the blocking call in {place} to a platform thread.")
            }
            (Activity::Selecting, Pin::Monitor) => format!(
                "Run the event loop in {place} on a platform thread, or move to JDK 24 or later, where `Selector.select` frees its carrier."
            ),
            (_, Pin::Monitor) if self.snapshot.gets_spare(group) => format!(
                "Move to JDK 24 or later, where `Object.wait` frees its carrier. Until then, make the call in {place} on a \
                 platform thread, or use something that waits with java.util.concurrent."
            ),
            _ => unpin(pin, &group.frames, None),
        })
    }

    /// For waits that do not end although carriers are to be had. The cause is at the end of the chain.
    fn for_waits(&self, culprits: &[&Group<'a>]) -> Vec<String> {
        let snapshot = &self.snapshot;
        let executor = snapshot.blocked_executor();
        let waits_for_task = |it: &Group<'_>| {
            matches!(it.activity.need(), Some(Need::Future | Need::Latch)) && !it.is_in(BARRIER)
        };
        let roots = culprits
            .iter()
            .take(GROUPS)
            .flat_map(|&group| match snapshot.roots(group) {
                roots if roots.is_empty() || group.activity.need() == Some(Need::Pooled) => {
                    vec![group]
                }
                roots => roots,
            });
        let each = roots.filter_map(|group| match executor.first() {
            Some(worker) if waits_for_task(group) => Some(format!(
                "Every worker of one executor waits for another task: {}. If that task is queued in the same executor, it \
                 never starts. Give the inner tasks an executor of their own, or a virtual thread each. This is not pinning.",
                words::whole(snapshot, worker)
            )),
            _ => self.for_wait(group, culprits),
        });
        each.unique()
            .take(PIECES)
            .chain(self.not_reentrant(culprits))
            .collect()
    }

    fn for_wait(&self, group: &Group<'a>, culprits: &[&Group<'a>]) -> Option<String> {
        let place = group.site()?.short();
        Some(match (group.activity, group.activity.need()) {
            (_, Some(Need::Pooled)) => return self.for_pool(culprits),
            (_, Some(_)) if let Some(advice) = group.advice() => format!("{place} waits inside a library. {advice}"),
            _ if group.has(Meaning::Shutdown) => "The JVM is shutting down, and waits for its hooks. A hook must not join the thread that called `System.exit`, or wait without a timeout.".into(),
            _ if group.has(Meaning::Process) => format!("Read or redirect the output and errors of the process that {place} waits for: it stops when either pipe is full. Give the wait a timeout."),
            (_, Some(Need::Future | Need::Latch | Need::Join)) if group.has(Meaning::EventLoop) => format!("{place} blocks an event loop, which may be the one to bring the answer. Add a listener, or do that work on another executor."),
            (_, Some(Need::Future | Need::Latch | Need::Join)) if let Some(initialiser) = group.frames.iter().find(|it| it.is_initialiser()) => format!("{} waits for other threads, and any of them that uses its class waits for it. Move that work out of the initialiser.", initialiser.short()),
            (_, Some(Need::Latch)) if group.is_in(BARRIER) => format!("A party has not come to the barrier in {place}. Reset the barrier when one fails, and give `await` a timeout."),
            (_, Some(need)) if need.has_holder() => "Release the lock in a `finally` block, and hold no lock while waiting for another thread.".into(),
            (_, Some(Need::Permit)) => format!("Release the permits that {place} takes in a `finally` block, and take no second one while holding the first."),
            (_, Some(Need::Room)) => format!("The queue that {place} fills is full. Find its consumer, which has ended or is blocked."),
            (_, Some(Need::Item)) => format!("If the queue that {place} takes from is a pool, put each item back in a `finally` block. If not, find its producer."),
            (Activity::TimedWaiting(Need::Future), _) => format!("Unless it is a long poll, complete the future that {place} waits for on every path, failures too."),
            (_, Some(Need::Future)) => format!("Complete the future that {place} waits for on every path, failures too, and give the wait a timeout."),
            (_, Some(_)) => format!("Find the signal that {place} missed, or the thread that ended without giving it. Wait in a loop on a condition, and signal in a `finally` block."),
            (Activity::Socket, _) => format!("Look at the peer that {place} waits for, and give the call a timeout."),
            (Activity::Unstarted, _) => return None,
            _ => format!("Find out what keeps {} in {place}.", words::who(&self.snapshot, &[group])),
        })
    }

    fn for_pool(&self, culprits: &[&Group<'a>]) -> Option<String> {
        let snapshot = &self.snapshot;
        let mut waiters = culprits
            .iter()
            .filter(|it| it.activity.need() == Some(Need::Pooled));
        let pool = activity::pool(&waiters.clone().next()?.frames)?;
        let mut holders = waiters
            .clone()
            .flat_map(|it| it.holders.groups())
            .map(|it| &snapshot.groups[it]);
        let nested = holders
            .clone()
            .filter(|it| it.activity.need() == Some(Need::Pooled));
        let nested = words::alike(snapshot, &nested.unique_by(|it| it.id).collect_vec())
            .into_iter()
            .min_by_key(|it| total(it.iter().copied()));
        let cause = match (nested, holders.next()) {
            (Some(nested), _) => format!(
                "Threads seem to hold one while they wait for a second: {}. Pass the first one on to that call, or give it back before.",
                words::wholes(snapshot, &nested)
            ),
            (None, Some(holder)) => format!(
                "What it has lent seems to be with {}. Give it back sooner, or enlarge the pool.",
                words::whole(snapshot, holder)
            ),
            (None, None) if snapshot.gap.is_some() => {
                "What it has lent is with threads that are not shown, or has leaked.".into()
            }
            (None, None) => {
                let waiter = waiters.next()?;
                format!(
                    "No thread is seen to use what it has lent, so that has leaked, or is with the threads that wait in {} for more. {}",
                    waiter.site()?.short(),
                    waiter.advice().unwrap_or("Borrow in try-with-resources, one at a time, and turn on the pool's leak detection.")
                )
            }
        };
        let not_pinning = if snapshot.is_saturated() {
            ""
        } else {
            " This is not pinning: no JDK or number of carriers changes it."
        };
        Some(format!("Nothing is left in {pool}. {cause}{not_pinning}"))
    }

    /// A thread that asks for these locks again waits for itself.
    fn not_reentrant(&self, culprits: &[&Group<'a>]) -> Option<String> {
        let rule = match culprits.iter().any(|it| words::is_stamped(&it.frames)) {
            true => {
                "A StampedLock is not reentrant: a thread that holds it and asks for it again waits for itself."
            }
            false
                if culprits
                    .iter()
                    .any(|it| it.activity.need() == Some(Need::WriteLock)) =>
            {
                "Check that no thread asks for the write lock while it holds the read lock: it would wait for itself."
            }
            false => return None,
        };
        // That thread is alone on its path, and the rest queue behind it.
        let paths = culprits
            .iter()
            .take(GROUPS)
            .map(|it| (own_frames(&it.frames), it.count))
            .into_grouping_map()
            .sum();
        let rarest = paths
            .iter()
            .filter(|it| paths.len() > 1 && !it.0.is_empty())
            .min_by_key(|it| (it.1, Reverse(it.0.len()), it.0));
        Some(match rarest {
            Some((path, _)) => format!(
                "{rule} Look first at the rarest way there: {}.",
                path.iter().take(PIECES).join(", called from ")
            ),
            None => rule.into(),
        })
    }

    fn lost_unpark(&self, culprits: &[&Group<'a>]) -> Option<String> {
        let jdk = self.snapshot.dump.jdk?;
        let mended = jdk.mends_lost_unpark()?;
        let is_parked = |it: &&Group<'_>| {
            it.placement == Placement::Unmounted
                && it.calls("park")
                && matches!(it.activity, Activity::Waiting(_))
        };
        // It is the last suspect, after any cause that the dump shows.
        let has_cause = |it: &&Group<'_>| {
            it.activity.need() == Some(Need::Pooled)
                || it.holders != Holders::Unknown
                || words::is_stamped(&it.frames)
        };
        let is_explained =
            culprits.iter().any(has_cause) || !self.snapshot.blocked_executor().is_empty();
        (!is_explained && culprits.iter().any(is_parked)).then(|| {
            format!("JDK {jdk} can lose a virtual thread's wake-up (JDK-8369227). If what these threads wait for is free or done, update to {mended} or later.")
        })
    }

    /// The hangs that would look just like this healthy dump.
    fn not_covered(&self) -> Option<String> {
        let snapshot = &self.snapshot;
        let is_unproved = |it: &&Group<'a>| self.tallies[it.id].departed == 0;
        let those = |test: fn(&Group<'a>) -> bool| {
            let groups = snapshot
                .groups
                .iter()
                .filter(|it| test(it))
                .filter(is_unproved);
            let groups = groups.sorted_by_key(|it| Reverse(it.count)).collect_vec();
            (!groups.is_empty()).then(|| words::wholes(snapshot, &groups))
        };
        let stayed = snapshot
            .groups
            .iter()
            .filter(|it| it.serves_one_request() && self.tallies[it.id].stayed > 0);
        let stayed = stayed
            .filter(is_unproved)
            .filter(|it| !it.awaits_signal())
            .collect_vec();
        let blind_spots = [
            (!stayed.is_empty()).then(|| format!("an endless poll by {}", words::wholes(snapshot, &stayed))),
            those(Group::awaits_signal).map(|it| format!("a signal that never comes to {it}")),
            those(|it| it.activity.is_locked_out() && it.site().is_some()).map(|it| format!("a cycle or a leaked lock behind {it}")),
            (snapshot.dump.form == Form::Plain).then(|| {
                "threads lost to a cut between two threads or to -Djdk.trackAllThreads=false, which only the JSON form always shows".into()
            }),
        ];
        let list = blind_spots.into_iter().flatten().join("; ");
        (!list.is_empty())
            .then(|| format!("`{}` does not rule out {list}.", Verdict::Healthy.name()))
    }
}

fn own_frames<'a>(frames: &[&'a Frame]) -> Vec<&'a str> {
    frames
        .iter()
        .filter(|it| it.origin == Origin::Own)
        .map(|it| it.short())
        .collect()
}

/// How to be rid of `pin`, in a stack of `frames`. `monitor` is the frame that holds one, if known.
pub fn unpin(pin: Pin<'_>, frames: &[&Frame], monitor: Option<&Frame>) -> String {
    const NEWER: &str = "Move to JDK 24 or later, where `synchronized` does not pin";
    let place = frame::site(frames.iter().copied()).map_or("the JDK's code", Frame::short);
    let call = frames
        .iter()
        .find(|it| it.origin == Origin::Own)
        .map(|it| format!("In the call from {}, ", it.short()))
        .unwrap_or_default();
    let known =
        pins::known_monitor(frames).filter(|it| monitor.is_none_or(|marked| marked == it.0));
    let entered = frames
        .iter()
        .flat_map(|it| &it.monitors)
        .unique()
        .join(" and at ");
    match (pin, known, monitor) {
        (Pin::Initialiser(frame), ..) => format!(
            "Do not block in {}, or initialise {} at start-up on a platform thread. An initialiser pins on every JDK.",
            frame.short(),
            unqualified(frame.class())
        ),
        (Pin::ClassLoading, ..) => format!(
            "Load the classes that {place} needs at start-up, on a platform thread, and hold no lock that class loading \
             needs while you block. Class loading pins on every JDK."
        ),
        (Pin::Native, ..) => format!(
            "Make the native call that leads to {place} on a platform thread. It pins on every JDK."
        ),
        (Pin::Carrier, ..) => format!(
            "{place} runs inside the scheduler, where a wait blocks the carrier itself. Update or remove the agent that puts \
             it there, or keep that agent out of the JDK's executors and VirtualThread."
        ),
        (Pin::Monitor, ..) if !entered.is_empty() => {
            let remedy = known.map(|(frame, remedy)| {
                format!(" {} is known to hold one. {remedy}", frame.short())
            });
            format!(
                "It is pinned by the `synchronized` at {entered}.{} {NEWER}, or use a ReentrantLock in its place.",
                remedy.unwrap_or_default()
            )
        }
        (Pin::Monitor, Some((frame, remedy)), _) => format!(
            "{call}{} is known to hold a monitor. {remedy} Or move to JDK 24 or later, where no `synchronized` pins, whether there or in your own code.",
            frame.short()
        ),
        (Pin::Monitor, None, Some(frame)) => format!(
            "{NEWER}, or use a ReentrantLock in its place in {}.",
            frame.short()
        ),
        (Pin::Monitor, None, None) => {
            let own = own_frames(frames);
            let inner = frames
                .iter()
                .filter(|it| !it.is_jdk())
                .take_while(|it| it.origin != Origin::Own);
            let library = inner
                .last()
                .map(|it| format!("the library code under {}", it.short()));
            let own = (!own.is_empty())
                .then(|| words::some(own.into_iter().map(str::to_owned), "caller"));
            let places = own.into_iter().chain(library).join("; then in ");
            format!("{NEWER}, or use a ReentrantLock in its place. Look for it in {places}.")
        }
    }
}
