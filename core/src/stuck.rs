//! The threads of a hang, and the cause that follows from what they wait for.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::{Cause, Name, Place, graph, is_default};

/// A started thread that never ends.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Stuck {
    /// Its name.
    pub thread: Name,
    /// The statement that it is in. A thread that never ran needs none.
    #[serde(default, skip_serializing_if = "is_default")]
    pub place: Option<Place>,
    /// What it lacks.
    #[serde(flatten)]
    pub wait: Wait,
    /// It takes steps for ever and gets nowhere, which a daemon or a service loop need not mean.
    #[serde(default, skip_serializing_if = "is_default")]
    pub spins: bool,
    /// The threads that it waits for with no timeout: the holders of its monitor, lock or class,
    /// the writers ahead of a reader, or the thread that it joins.
    #[serde(default, skip_serializing_if = "is_default")]
    pub blockers: Vec<Name>,
}

/// What a stuck thread lacks.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(tag = "waits_for", rename_all = "kebab-case")]
#[expect(missing_docs, reason = "each variant describes its field")]
pub enum Wait {
    /// It is runnable (new, woken, asleep or due to time out) and is never sure of a carrier.
    Carrier,
    /// It is pinned in a socket read, and the poller is never sure of a carrier.
    Poller,
    /// A monitor, also on the way back from `wait`.
    Monitor { object: Name },
    /// A lock of any kind, also on the way back from `await`.
    Lock { object: Name },
    /// The end of another thread's initialiser of this class.
    Class { object: Name },
    /// The end of this thread.
    Join { object: Name },
    /// A `notify` on this monitor.
    Notify { object: Name },
    /// A `signal` on this condition.
    Signal { object: Name },
    /// A permit of this semaphore.
    Permit { object: Name },
    /// Its turn to pass this latch.
    Latch { object: Name },
    /// An `unpark`.
    Unpark,
    /// Nothing: it takes steps for ever.
    Nothing,
}

impl Wait {
    /// Whether a daemon may wait for this for ever: nobody owes it a signal, an item, a permit or
    /// a latch, or the end of a thread.
    pub const fn is_for_work(&self) -> bool {
        match self {
            Self::Notify { .. } | Self::Signal { .. } | Self::Permit { .. } => true,
            Self::Latch { .. } | Self::Join { .. } | Self::Unpark => true,
            Self::Carrier | Self::Poller | Self::Nothing => false,
            Self::Monitor { .. } | Self::Lock { .. } | Self::Class { .. } => false,
        }
    }

    /// The monitor, lock or other object that is waited for.
    pub fn object(&self) -> Option<&Name> {
        match self {
            Self::Monitor { object }
            | Self::Lock { object }
            | Self::Class { object }
            | Self::Notify { object }
            | Self::Signal { object }
            | Self::Permit { object }
            | Self::Latch { object } => Some(object),
            Self::Carrier | Self::Poller | Self::Join { .. } | Self::Unpark | Self::Nothing => None,
        }
    }

    /// The thread whose end is waited for.
    pub fn joined(&self) -> Option<&Name> {
        match self {
            Self::Join { object } => Some(object),
            _ => None,
        }
    }

    /// Whether a carrier would end it.
    pub const fn needs_carrier(&self) -> bool {
        matches!(self, Self::Carrier | Self::Poller)
    }
}

/// The cause of a hang, from all its stuck threads, daemons included.
///
/// Never [`Cause::WakeUpLost`], which says how a hang was found and not how it looks.
pub fn cause_of(stuck: &[Stuck]) -> Cause {
    if ring_in(stuck).is_some() {
        Cause::LockCycle
    } else if stuck.iter().any(|it| it.wait.needs_carrier()) {
        Cause::CarriersExhausted
    } else {
        Cause::NeverSignalled
    }
}

/// Indices of threads that wait in a ring, each for the next and the last for the first.
pub fn ring_in(stuck: &[Stuck]) -> Option<Vec<usize>> {
    let index: HashMap<&str, usize> = stuck.iter().map(|it| &*it.thread).zip(0..).collect();
    let blockers =
        |at: usize| (stuck[at].blockers.iter()).filter_map(|it| index.get(&**it).copied());
    graph::cycles(stuck.len(), blockers).next()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn waits(thread: &str, wait: Wait, blockers: &[&str]) -> Stuck {
        Stuck {
            thread: thread.into(),
            place: None,
            wait,
            spins: false,
            blockers: blockers.iter().map(|&name| name.into()).collect(),
        }
    }

    fn locked_out(thread: &str, blockers: &[&str]) -> Stuck {
        waits(thread, Wait::Lock { object: "l".into() }, blockers)
    }

    #[test]
    fn a_ring_comes_before_a_lack_of_carriers() {
        let stuck = [
            waits("idle", Wait::Carrier, &[]),
            locked_out("tail", &["a"]),
            locked_out("a", &["idle", "b"]),
            locked_out("b", &["a"]),
        ];
        assert_eq!(ring_in(&stuck), Some(vec![2, 3]));
        assert_eq!(cause_of(&stuck), Cause::LockCycle);
        assert_eq!(cause_of(&stuck[..3]), Cause::CarriersExhausted);
    }

    #[test]
    fn one_thread_can_be_a_ring() {
        assert_eq!(cause_of(&[locked_out("a", &["a"])]), Cause::LockCycle);
    }

    #[test]
    fn two_ways_to_a_holder_that_has_ended_are_no_ring() {
        let stuck = [
            locked_out("a", &["b", "c"]),
            locked_out("b", &["c"]),
            locked_out("c", &["ended"]),
        ];
        assert_eq!(cause_of(&stuck), Cause::NeverSignalled);
    }
}
