//! What each thread and object is doing at one moment, in a few words.

use itertools::Itertools;
use serde::Serialize;

use super::{
    narrate::wanted,
    phrase::list,
    world::{ObjectState, ThreadState, Want, World},
};
use crate::CarrierEffect;

/// How a thread stands with the scheduler.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Phase {
    New,
    Running,
    /// Blocked, and keeping its carrier.
    Pinned,
    /// The same, but the scheduler may add a carrier.
    Spare,
    /// Blocked, with no carrier under it.
    Waiting,
    /// It lacks only a carrier.
    Runnable,
    Ended,
}

impl ThreadState<'_> {
    pub fn phase(&self) -> Phase {
        let can_go_on = self.woken || self.pending.is_none_or(|it| it.want.ends_by_itself());
        match self.effect {
            _ if self.ended => Phase::Ended,
            _ if !self.has_run => Phase::New,
            Some(CarrierEffect::Pinned(_)) => Phase::Pinned,
            Some(CarrierEffect::Spare) => Phase::Spare,
            Some(CarrierEffect::Unmounted) if can_go_on => Phase::Runnable,
            Some(CarrierEffect::Unmounted) => Phase::Waiting,
            None if self.platform && self.pending.is_some() => Phase::Waiting,
            None => Phase::Running,
        }
    }

    pub fn status(&self) -> String {
        let waits = match self.pending {
            Some(pending) if self.woken => format!("woken for {}", wanted(pending)),
            Some(pending) => match pending.want {
                Want::Sleep => "asleep".into(),
                Want::Yield => "has yielded".into(),
                _ => format!("waits for {}", wanted(pending)),
            },
            None => "blocked".into(),
        };
        match (self.phase(), self.carrier) {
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
}

impl ObjectState<'_> {
    /// Its value or its holders, then who is in line. `is_lock` tells "free" from nothing to say.
    pub fn status(&self, is_lock: bool, world: &World) -> String {
        let holders = list(self.holders.iter().map(|hold| {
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
        let line = |title: &str, names: &[&str]| {
            let mark = |name: &&str| match world.thread(name).woken {
                true => format!("{name} (woken)"),
                false => (*name).to_owned(),
            };
            (!names.is_empty()).then(|| format!("{title}: {}", names.iter().map(mark).join(", ")))
        };
        let parts = [
            self.value.map(|value| format!("= {value}")),
            (!holders.is_empty()).then(|| format!("held by {holders}")),
            (holders.is_empty() && is_lock).then(|| "free".into()),
            line("queue", &self.queue),
            line("wait set", &self.waiters),
        ];
        match parts.into_iter().flatten().join("; ") {
            nothing if nothing.is_empty() => "nobody waits".into(),
            parts => parts,
        }
    }
}
