//! What each thread and object is doing at one moment, in a few words.

use itertools::Itertools;
use pinproof_core::analysis::{ObjectState, Phase, ThreadState, Want, World};

use super::{narrate::wanted, phrase::list};
use crate::Name;

pub fn of_thread(thread: &ThreadState) -> String {
    let waits = match thread.pending {
        Some(pending) if thread.woken => format!("woken for {}", wanted(pending)),
        Some(pending) => match pending.want {
            Want::Sleep => "asleep".into(),
            Want::Yield => "has yielded".into(),
            _ => format!("waits for {}", wanted(pending)),
        },
        None => "blocked".into(),
    };
    match (thread.phase(), thread.carrier) {
        (Phase::New, _) => "has not run yet".into(),
        (Phase::Ended, _) => "ended".into(),
        (Phase::Running, Some(carrier)) => format!("on carrier {carrier}"),
        (Phase::Running, None) => "runs".into(),
        (Phase::Pinned, _) => format!("pinned: {waits}"),
        (Phase::Spare, _) => format!("keeps its carrier: {waits}"),
        (Phase::Waiting, _) => waits,
        (Phase::Runnable, _) => format!("{waits}; needs a carrier"),
    }
}

/// Its value or its holders, then who is in line. `is_lock` tells "free" from nothing to say.
pub fn of_object(object: &ObjectState, is_lock: bool, world: &World) -> String {
    let holders = list(object.holders.iter().map(|hold| {
        let how = if hold.kind == Want::ReadLock {
            " to read"
        } else {
            ""
        };
        match hold.count {
            1 => format!("{}{how}", hold.thread),
            count => format!("{}{how} ({count} times)", hold.thread),
        }
    }));
    let line = |title: &str, names: &[&Name]| {
        let mark = |name: &&Name| match world.thread(name).woken {
            true => format!("{name} (woken)"),
            false => name.to_string(),
        };
        (!names.is_empty()).then(|| format!("{title}: {}", names.iter().map(mark).join(", ")))
    };
    let parts = [
        object.value.map(|value| format!("= {value}")),
        (!holders.is_empty()).then(|| format!("held by {holders}")),
        (holders.is_empty() && is_lock).then(|| "free".into()),
        line("queue", &object.queue),
        line("wait set", &object.waiters),
    ];
    match parts.into_iter().flatten().join("; ") {
        nothing if nothing.is_empty() => "nobody waits".into(),
        parts => parts,
    }
}
