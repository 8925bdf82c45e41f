//! What a runtime can say about its threads: a dump of them all, and an event for each long pin.

use std::{collections::HashMap, fmt};

use pinproof_core::graph::Graph;

pub use super::pins::PinnedEvent;
use crate::{
    Platform,
    event::{Effect, Kind, Label, Op, PinReason, Site},
    scheduler::Scheduler,
    thread::{Thread, ThreadId, record::MountState},
};

/// Every thread that has started and not ended.
#[derive(Clone, Debug)]
pub struct Dump {
    /// How many carriers there are without spares.
    pub carriers: usize,
    /// The threads, oldest first.
    pub threads: Vec<ThreadDump>,
}

/// One thread of a [`Dump`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ThreadDump {
    /// Which thread.
    pub label: Label,
    /// The carrier that it is mounted on.
    pub carrier: Option<usize>,
    /// Why it keeps that carrier while it is blocked.
    pub pinned: Option<PinReason>,
    /// Whether it is asleep. If not, it is running, or needs only a carrier.
    pub asleep: bool,
    /// The operation that it is in, unless that is a plain park or sleep off its carrier.
    pub op: Option<Op>,
    /// The lock, monitor or thread that it waits for.
    pub waits_for: Option<Label>,
    /// Who has that.
    pub holders: Vec<ThreadId>,
    /// Where it blocked.
    pub site: Option<Site>,
}

impl Dump {
    pub(crate) fn of<P: Platform>(scheduler: &Scheduler<P>) -> Self {
        let mut threads: Vec<_> = scheduler
            .registry
            .live()
            .iter()
            .map(ThreadDump::of)
            .collect();
        threads.sort_by_key(|thread| thread.label.id);
        Self {
            carriers: scheduler.size.parallelism(),
            threads,
        }
    }

    /// Threads that were asleep in a cycle, each waiting for the next and the last for the first.
    /// That is a deadlock, unless one of the waits times out or is interrupted.
    pub fn cycles(&self) -> Vec<Vec<ThreadId>> {
        let mut waits_for = Graph::default();
        for thread in self.threads.iter().filter(|thread| thread.asleep) {
            for &holder in &thread.holders {
                waits_for.add(ThreadId(thread.label.id), (), holder);
            }
        }
        let cycles = waits_for.cycles();
        cycles
            .map(|edges| edges.iter().map(|it| waits_for.nodes()[it.from]).collect())
            .collect()
    }
}

impl ThreadDump {
    fn of<P: Platform>(thread: &Thread<P>) -> Self {
        let record = &thread.0;
        let asleep = record.word.seems_asleep();
        let mut dump = Self {
            label: record.label().clone(),
            carrier: match record.mount.get() {
                MountState::Mounted { carrier } => Some(carrier),
                MountState::Unmounted | MountState::Gone => None,
            },
            pinned: None,
            asleep,
            op: None,
            waits_for: None,
            holders: Vec::new(),
            site: record.parked_at.load().filter(|_| asleep),
        };
        let resource = record.with_wait(|wait| {
            (dump.op, dump.site) = (Some(wait.op), Some(wait.site));
            if let Effect::Pins(reason) | Effect::GetsSpare(reason) = wait.effect {
                dump.pinned = Some(reason);
            }
            wait.resource.clone()
        });
        if let Some(resource) = resource {
            dump.waits_for = Some(resource.label().clone());
            dump.holders = resource.holders();
        }
        dump
    }
}

impl fmt::Display for Dump {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let labels: HashMap<_, _> = (self.threads.iter())
            .map(|thread| (thread.label.id, &thread.label))
            .collect();
        for thread in &self.threads {
            write!(f, "{}: ", thread.label.printable())?;
            match (thread.carrier, thread.pinned, thread.asleep) {
                (Some(carrier), Some(why), _) => write!(f, "pins carrier {carrier} ({why})")?,
                (Some(carrier), None, _) => write!(f, "runs on carrier {carrier}")?,
                (None, _, true) => f.write_str("parked")?,
                (None, _, false) if thread.label.kind == Kind::PlatformThread => {
                    f.write_str("runs")?;
                }
                (None, _, false) => f.write_str("needs a carrier")?,
            }
            if let Some(object) = &thread.waits_for {
                write!(f, ", waits for {}", object.printable())?;
            }
            for holder in &thread.holders {
                match labels.get(&holder.get()) {
                    _ if thread
                        .waits_for
                        .as_ref()
                        .is_some_and(|it| it.id == holder.get()) => {}
                    Some(label) => write!(f, ", held by {}", label.printable())?,
                    None => write!(f, ", held by #{}, which ended or is foreign", holder.get())?,
                }
            }
            match thread.site {
                Some(site) => writeln!(f, " at {site}")?,
                None => writeln!(f)?,
            }
        }
        Ok(())
    }
}
