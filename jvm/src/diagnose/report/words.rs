//! The phrases that sentences are made of. They hold the dump's text as it is, not yet escaped.

use pinproof_report::phrase::{count, list};

use crate::diagnose::{
    dump::{Dump, Object},
    frame::unqualified,
    snapshot::{
        Group, Pin, Placement, Snapshot,
        activity::{Activity, Need},
    },
};

/// How many items a sentence lists.
const LISTED: usize = 3;

/// "a, b, c and 5 more".
pub fn some(items: impl ExactSizeIterator<Item = String>, noun: &str) -> String {
    let more = items.len().saturating_sub(LISTED);
    let rest = (more > 0).then(|| count(more, &format!("more {noun}")));
    list(items.take(LISTED).chain(rest))
}

/// "flusher", "4 request threads", "left and right", "12 virtual threads".
pub fn who(snapshot: &Snapshot<'_>, group: &Group<'_>) -> String {
    match snapshot.family(group) {
        _ if group.count == 1 => snapshot.dump.label(group.sample[0]),
        Some(family) if !family.is_empty() => count(group.count, &format!("{family} thread")),
        None if group.count <= LISTED => {
            list(group.sample.iter().map(|&it| snapshot.dump.label(it)))
        }
        _ if group.stack.is_virtual => count(group.count, "virtual thread"),
        _ => count(group.count, "platform thread"),
    }
}

pub fn needed(need: Need) -> &'static str {
    match need {
        Need::Monitor => "a monitor",
        Need::Class => "a class's initialiser",
        Need::Lock => "a ReentrantLock",
        Need::ReadLock => "a read lock",
        Need::WriteLock => "a write lock",
        Need::Notify => "a notify",
        Need::Condition => "a condition",
        Need::Permit => "a semaphore",
        Need::Latch => "a latch or barrier",
        Need::Item => "an item from a queue",
        Need::Room => "room in a queue",
        Need::Future => "a future",
        Need::Join => "other threads to end",
        Need::Unpark => "an unpark",
    }
}

/// "the monitor of an Account", and so on: `need`, with the class that the dump gives.
pub fn thing(dump: &Dump, need: Need, object: Option<Object>) -> String {
    match (need, object) {
        (Need::Class, Some(it)) => format!("the initialiser of {}", unqualified(&dump.class(it))),
        (Need::Monitor, Some(it)) if !it.is_class() => {
            format!("a monitor ({})", unqualified(&dump.class(it)))
        }
        _ => needed(need).to_owned(),
    }
}

/// "waiting for a ReentrantLock"
pub fn doing(snapshot: &Snapshot<'_>, group: &Group<'_>) -> String {
    let wanted = |need| {
        thing(
            snapshot.dump,
            need,
            snapshot.dump.wanted_by(group.sample[0].id),
        )
    };
    match group.activity {
        Activity::Unstarted => "yet to run".into(),
        Activity::Ready => "ready to run".into(),
        Activity::Service => "in the JVM".into(),
        Activity::Running => "running".into(),
        Activity::Spinning => "yielding or spinning".into(),
        Activity::Unclear => "running or blocked".into(),
        Activity::Native => "in file I/O or native code".into(),
        Activity::Sleeping => "sleeping".into(),
        Activity::Socket => "waiting on a socket".into(),
        Activity::Waiting(need) if group.is_guessed => {
            format!("probably waiting for {}", wanted(need))
        }
        Activity::Waiting(need) => format!("waiting for {}", wanted(need)),
        Activity::TimedWaiting(need) => format!("waiting, with a timeout, for {}", wanted(need)),
    }
}

/// "4 request threads waiting for a ReentrantLock in Tracer.report(Tracer.java:15)"
pub fn whole(snapshot: &Snapshot<'_>, group: &Group<'_>) -> String {
    let place = group.site().map(|it| format!(" in {}", it.short()));
    format!(
        "{} {}{}",
        who(snapshot, group),
        doing(snapshot, group),
        place.unwrap_or_default()
    )
}

/// Why it keeps its carrier, if it has one and is blocked.
pub fn why_pinned(snapshot: &Snapshot<'_>, group: &Group<'_>) -> Option<String> {
    let is_parked = group.calls("parkOnCarrierThread");
    Some(match (group.activity.need(), snapshot.pin(group)) {
        _ if group.placement != Placement::Mounted
            || group.activity.is_busy()
            || (group.activity == Activity::Native && !is_parked) =>
        {
            return None;
        }
        (Some(Need::Class), _) => "a wait for a class never unmounts".into(),
        (_, Pin::Initialiser(frame)) => format!(
            "pinned by the initialiser of {}",
            unqualified(frame.class())
        ),
        (_, Pin::Native) if group.visible_pin().is_some() => "pinned by a native frame".into(),
        (_, Pin::Native) => "pinned, probably by a native frame that the dump hides".into(),
        (Some(Need::Monitor), Pin::Monitor) => "entering a monitor pins before JDK 24".into(),
        (Some(_), Pin::Monitor) if !is_parked => {
            "Object.wait keeps its carrier before JDK 24, and may get no spare".into()
        }
        (_, Pin::Monitor) => "pinned by synchronized".into(),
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
