//! The phrases that sentences are made of. They hold the dump's text as it is, not yet escaped.

use indexmap::IndexMap;
use itertools::Itertools;
use pinproof_report::phrase::{count, list};

use crate::diagnose::{
    dump::{Dump, Object},
    frame::{Frame, unqualified},
    known::Need,
    pins::Pin,
    snapshot::{
        Group, Placement, Snapshot,
        activity::{self, Activity},
        total,
    },
};

pub const CLASS_WAIT: &str = "a wait for a class keeps its carrier";

/// How many items a sentence lists.
const LISTED: usize = 3;

/// "a, b, c and 5 more".
pub fn some(items: impl ExactSizeIterator<Item = String>, noun: &str) -> String {
    let more = items.len().saturating_sub(LISTED);
    let rest = (more > 0).then(|| count(more, &format!("more {noun}")));
    list(items.take(LISTED).chain(rest))
}

/// "flusher", "4 request threads", "left and right", "12 virtual threads".
pub fn who(snapshot: &Snapshot<'_>, groups: &[&Group<'_>]) -> String {
    let (number, threads) = (
        total(groups.iter().copied()),
        groups.iter().flat_map(|it| it.sample),
    );
    let family = threads
        .clone()
        .map(|&it| snapshot.stem(it))
        .all_equal_value()
        .ok();
    match family {
        Some(family) if number > 1 && !family.is_empty() => {
            count(number, &format!("{family} thread"))
        }
        _ if number == 1 || (family.is_none() && number <= LISTED) => {
            list(threads.map(|&it| snapshot.dump.label(it)))
        }
        _ if groups[0].stack.is_virtual => count(number, "virtual thread"),
        _ => count(number, "platform thread"),
    }
}

/// Joins the groups that a reader could not tell apart, in the order of their first.
pub fn alike<'s, 'a>(snapshot: &Snapshot<'a>, groups: &[&'s Group<'a>]) -> Vec<Vec<&'s Group<'a>>> {
    let mut alike = IndexMap::<_, Vec<_>>::new();
    for &group in groups {
        let key = (
            group.placement,
            group.is_request,
            group.stack.initials,
            doing(snapshot, group),
            group.site().map(Frame::text),
        );
        alike.entry(key).or_default().push(group);
    }
    alike.into_values().collect()
}

fn needed(need: Need) -> &'static str {
    match need {
        Need::Monitor => "a monitor",
        Need::Class => "a class's initialiser",
        Need::Lock => "a ReentrantLock",
        Need::ReadLock => "a read lock",
        Need::WriteLock => "a write lock",
        Need::Notify => "a notify",
        Need::Condition => "a condition",
        Need::Permit => "a semaphore",
        Need::Pooled => "a pool",
        Need::Latch => "a latch or barrier",
        Need::Item => "an item from a queue",
        Need::Room => "room in a queue",
        Need::Future => "a future",
        Need::Join => "other threads to end",
        Need::Unpark => "an unpark",
    }
}

pub fn is_stamped(frames: &[&Frame]) -> bool {
    let mut calls = frames.iter().take_while(|it| it.is_jdk());
    calls.any(|it| it.class() == "java.util.concurrent.locks.StampedLock")
}

/// "a monitor (Account)", and so on: `need`, with the names that the stack and the dump give.
pub fn thing(need: Need, frames: &[&Frame], object: Option<(&Dump, Object)>) -> String {
    let class = |(dump, object): (&Dump, Object)| unqualified(&dump.class(object)).to_owned();
    match (need, object) {
        (Need::Class, Some(it)) => format!("the initialiser of {}", class(it)),
        (Need::Monitor, Some(it)) if !it.1.is_class() => format!("a monitor ({})", class(it)),
        (Need::Pooled, _) => activity::pool(frames).unwrap_or(needed(need)).to_owned(),
        _ if is_stamped(frames) => format!("{} of a StampedLock", needed(need)),
        _ => needed(need).to_owned(),
    }
}

pub fn wanted<'a>(snapshot: &Snapshot<'a>, group: &Group<'_>) -> Option<(&'a Dump, Object)> {
    Some((snapshot.dump, snapshot.dump.wanted_by(group.sample[0].id)?))
}

/// "waiting for a ReentrantLock"
pub fn activity(activity: Activity, frames: &[&Frame], object: Option<(&Dump, Object)>) -> String {
    match activity {
        Activity::Unstarted => "yet to run".into(),
        Activity::Ready => "ready to run".into(),
        Activity::Service => "in the JVM".into(),
        Activity::Running => "running".into(),
        Activity::Spinning => "yielding or spinning".into(),
        Activity::Unclear => "running or blocked".into(),
        Activity::Native => "in file I/O or native code".into(),
        Activity::Sleeping => "sleeping".into(),
        Activity::Socket => "waiting on a socket".into(),
        Activity::Selecting => "waiting in Selector.select".into(),
        Activity::Waiting(need) => format!("waiting for {}", thing(need, frames, object)),
        Activity::TimedWaiting(need) => format!(
            "waiting, with a timeout, for {}",
            thing(need, frames, object)
        ),
    }
}

pub fn doing(snapshot: &Snapshot<'_>, group: &Group<'_>) -> String {
    let object = wanted(snapshot, group);
    match group.activity {
        Activity::TimedWaiting(need)
            if group.is_in_object_wait() && group.stack.state.is_none() =>
        {
            format!(
                "waiting for {} (in wait(long), which has no timeout if given 0)",
                thing(need, &group.frames, object)
            )
        }
        Activity::Waiting(_) if group.is_guessed => format!(
            "probably {}",
            activity(group.activity, &group.frames, object)
        ),
        other => activity(other, &group.frames, object),
    }
}

/// "4 request threads waiting for a ReentrantLock in Tracer.report(Tracer.java:15)"
pub fn whole(snapshot: &Snapshot<'_>, group: &Group<'_>) -> String {
    wholes(snapshot, &[group])
}

/// The same of the first few of several groups.
pub fn wholes(snapshot: &Snapshot<'_>, groups: &[&Group<'_>]) -> String {
    let each = alike(snapshot, groups).into_iter().map(|groups| {
        let place = groups[0].site().map(|it| format!(" in {}", it.short()));
        format!(
            "{} {}{}",
            who(snapshot, &groups),
            doing(snapshot, groups[0]),
            place.unwrap_or_default()
        )
    });
    some(each, "group")
}

pub fn pinned_by(pin: Pin<'_>) -> String {
    match pin {
        Pin::Monitor => "pinned by synchronized".into(),
        Pin::Initialiser(frame) => format!("pinned by the initialiser {}", frame.short()),
        Pin::ClassLoading => "pinned by class loading".into(),
        Pin::Native => "pinned by a native frame".into(),
        Pin::Carrier => "the carrier itself is blocked".into(),
    }
}

/// Why it keeps its carrier, if it has one and is blocked.
pub fn why_pinned(snapshot: &Snapshot<'_>, group: &Group<'_>) -> Option<String> {
    let is_parked = group.calls("parkOnCarrierThread");
    if group.placement != Placement::Mounted
        || group.activity.is_busy()
        || (group.activity == Activity::Native && !is_parked)
    {
        return None;
    }
    Some(match (group.activity.need(), snapshot.pin(group)) {
        (Some(Need::Class), _) => CLASS_WAIT.into(),
        (_, Pin::Native) if group.visible_pin().is_none() => {
            "pinned, probably by a native frame that the dump hides".into()
        }
        (Some(Need::Monitor), Pin::Monitor) => "entering a monitor pins before JDK 24".into(),
        (None, Pin::Monitor) if snapshot.gets_spare(group) => {
            "Selector.select keeps its carrier before JDK 24".into()
        }
        (_, Pin::Monitor) if snapshot.gets_spare(group) => {
            "Object.wait keeps its carrier before JDK 24".into()
        }
        (_, pin) => pinned_by(pin),
    })
}

/// "all 4 carriers", "both carriers", "the only carrier".
pub fn every_carrier(snapshot: &Snapshot<'_>) -> String {
    match snapshot.busy_carriers {
        1 => "the only carrier".into(),
        2 => "both carriers".into(),
        number => format!("all {}", count(number, "carrier")),
    }
}
