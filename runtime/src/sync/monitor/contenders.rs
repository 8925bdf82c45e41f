//! The threads that are blocked on a monitor, and which of them an exit wakes.
//!
//! An exit wakes one *successor*, and until that one has tried, later exits wake no other. On
//! JDK 25 the successor may lack a carrier, and then strands the rest, save those that look again
//! by themselves. HotSpot's look again on a timer; ours are woken by every exit, to the same effect.
//!
//! Proved by `monitor::a_pinned_contender_gets_past_a_successor_that_has_no_carrier`.

use crate::{
    Platform,
    event::{Event, Pick},
    sync::Line,
    thread::{Signals, Thread, ThreadId, WakeUp},
};

/// When a blocked thread gets to try for a monitor.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Chance {
    /// Only as the successor.
    AsSuccessor,
    /// As the successor, and after every exit: a pinned thread that is entering, on JDK 25.
    AsSuccessorOrByItself,
    /// After every exit: the policy has no successors.
    ByItself,
}

struct Watcher<P: Platform> {
    thread: Thread<P>,
    may_succeed: bool,
    woken: bool,
}

pub(super) struct Contenders<P: Platform> {
    /// Those that only an appointment wakes, oldest first.
    patient: Line<P, ()>,
    /// The others. Each has an OS thread, so they are few.
    watchers: Vec<Watcher<P>>,
    successor: Option<ThreadId>,
    /// The handle of a successor that came out of `patient`, for it to go back in with.
    its_handle: Option<Thread<P>>,
}

/// The wake-ups of one exit, which take effect when dropped.
pub(super) type WakeUps<P> = (Option<WakeUp<P>>, Vec<WakeUp<P>>);

impl<P: Platform> Contenders<P> {
    pub fn new() -> Self {
        Self {
            patient: Line::new(),
            watchers: Vec::new(),
            successor: None,
            its_handle: None,
        }
    }

    /// Whether the next exit has anyone to wake.
    pub fn need_waking(&self) -> bool {
        self.successor.is_none() && !self.patient.is_empty()
            || self.watchers.iter().any(|watcher| !watcher.woken)
    }

    /// The same, if one more were added.
    pub fn would_need_waking(&self, chance: Chance) -> bool {
        self.need_waking() || self.successor.is_none() || chance != Chance::AsSuccessor
    }

    /// Adds a thread. One that has `just_lost` keeps its place at the front.
    pub fn add(&mut self, thread: Thread<P>, chance: Chance, just_lost: bool) {
        match chance {
            Chance::AsSuccessor if just_lost => self.patient.push_front(thread, ()),
            Chance::AsSuccessor => self.patient.push_back(thread, ()),
            Chance::AsSuccessorOrByItself | Chance::ByItself => self.watchers.push(Watcher {
                thread,
                may_succeed: chance != Chance::ByItself,
                woken: false,
            }),
        }
    }

    /// Takes a thread out. Returns whether it had been woken, and the handle that was kept of it.
    pub fn remove(&mut self, thread: &Thread<P>) -> (bool, Option<Thread<P>>) {
        let id = thread.id();
        let succeeded = self
            .successor
            .take_if(|successor| *successor == id)
            .is_some();
        if let Some(place) = self.watchers.iter().position(|it| it.thread.id() == id) {
            let watcher = self.watchers.remove(place);
            return (watcher.woken, Some(watcher.thread));
        }
        match succeeded {
            true => (true, self.its_handle.take()),
            false => (
                false,
                self.patient.remove(thread).map(|(thread, ())| thread),
            ),
        }
    }

    /// Appoints a successor if there is none, and wakes it and the watchers.
    pub fn wake(&mut self) -> WakeUps<P> {
        let appointed = self.appoint();
        let successor = appointed.map(|thread| thread.raise(Signals::TURN));
        let mut watchers = Vec::new();
        for watcher in self.watchers.iter_mut().filter(|watcher| !watcher.woken) {
            watcher.woken = true;
            watchers.push(watcher.thread.raise(Signals::TURN));
        }
        (successor, watchers)
    }

    /// Returns the new successor if it is a patient one.
    fn appoint(&mut self) -> Option<&Thread<P>> {
        let watchers = self.watchers.iter().filter(|watcher| watcher.may_succeed);
        let mut candidates = self.patient.ids().chain(watchers.map(|it| it.thread.id()));
        if self.successor.is_some() || candidates.clone().next().is_none() {
            return None;
        }
        let place = P::pick(Pick::Successor, candidates.clone());
        let successor = candidates
            .nth(place)
            .expect("the platform picks a candidate");
        drop(candidates);
        self.successor = Some(successor);
        P::observe(Event::Woke(successor));
        Some(self.its_handle.insert(self.patient.remove_nth(place)?.0))
    }
}
