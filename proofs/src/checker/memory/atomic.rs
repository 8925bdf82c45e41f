//! The writes to one atomic in their modification order, and where an access may stand among them.
//!
//! An access that misses a write often equals one that simply ran before it, and the scheduler tries
//! that order anyway. So an access may miss the write that ran last only if its task already
//! [depends on](super::Past::depends_on) that write. No outcome is lost: any other such access can
//! be moved in front of the write, which leaves the graph as it is and one inversion fewer.

use std::sync::atomic::Ordering::{self, SeqCst};

use super::{
    Memory, Origin, acquires, releases,
    seq_cst::{self, Event, What},
    vector_clock::{Epoch, VectorClock},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AtomicId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Load,
    Store,
    /// A read-modify-write that always writes.
    Update,
    Exchange {
        expected: u64,
        is_weak: bool,
    },
}

#[derive(Clone, Copy)]
pub struct Access {
    pub task: usize,
    pub atomic: AtomicId,
    pub kind: Kind,
    pub order: Ordering,
    /// Its ordering if it does not write.
    pub failure: Ordering,
}

/// One way for an access to go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Choice {
    /// The place in the modification order of the write that it reads, or comes straight after.
    after: usize,
    /// The value of that write.
    pub value: u64,
    pub writes: bool,
}

struct Write {
    value: u64,
    origin: Origin,
    epoch: Epoch,
    /// Its place among all events.
    event: usize,
    /// It has read the write before it, so nothing can come between them.
    is_update: bool,
    /// What an acquire of it takes in.
    released: VectorClock,
    /// The first event of each task that wrote or read it.
    seen: VectorClock,
}

pub(super) struct Location {
    /// In modification order. The first is the initial value.
    writes: Vec<Write>,
    /// The place of the one that ran last.
    latest: usize,
    /// What a later read depends on, and what a later write does.
    written: VectorClock,
    accessed: VectorClock,
}

impl Access {
    fn choice(&self, after: usize, value: u64) -> Choice {
        Choice {
            after,
            value,
            writes: self.kind.writes_over(value),
        }
    }

    fn order(&self, choice: Choice) -> Ordering {
        if choice.writes {
            self.order
        } else {
            self.failure
        }
    }

    fn acquires(&self, choice: Choice) -> bool {
        self.kind != Kind::Store && acquires(self.order(choice))
    }
}

impl Kind {
    /// Whether it writes if it finds `value`, unless it fails for no reason.
    pub fn writes_over(self, value: u64) -> bool {
        match self {
            Self::Load => false,
            Self::Store | Self::Update => true,
            Self::Exchange { expected, .. } => value == expected,
        }
    }
}

impl Memory {
    pub fn new_atomic(&mut self, task: usize, value: u64, origin: Origin) -> AtomicId {
        let location = self.initial(task, value, origin);
        self.atomics.push(location);
        AtomicId(self.atomics.len() - 1)
    }

    /// Forgets the history of an atomic that `task` has had to itself. Rust has proved that all
    /// accesses so far come before that, and all later ones after, by means that may be out of sight.
    pub fn reset(&mut self, task: usize, atomic: AtomicId, value: u64, origin: Origin) {
        self.atomics[atomic.0] = self.initial(task, value, origin);
        self.atomics[atomic.0].writes[0].epoch.time = 0;
        for event in &mut self.events {
            if event.what.location() == Some(atomic) {
                event.what = What::Other;
            }
        }
    }

    fn initial(&self, task: usize, value: u64, origin: Origin) -> Location {
        Location {
            writes: vec![Write {
                value,
                origin,
                epoch: self.next(task),
                event: self.events.len(),
                is_update: false,
                released: VectorClock::default(),
                seen: VectorClock::default(),
            }],
            latest: 0,
            written: VectorClock::default(),
            accessed: VectorClock::default(),
        }
    }

    /// Who made `atomic`, if `task` may not yet know that. Making one is a plain write.
    pub fn unpublished(&self, task: usize, atomic: AtomicId) -> Option<Origin> {
        let first = &self.atomics[atomic.0].writes[0];
        (!self.is_ordered(first.epoch, task)).then_some(first.origin)
    }

    pub fn has_seen_newest(&self, task: usize, atomic: AtomicId) -> bool {
        let writes = &self.atomics[atomic.0].writes;
        writes[writes.len() - 1].seen.get(task) > 0
    }

    /// The way that is always open: after every write so far.
    pub fn newest(&self, access: &Access) -> Choice {
        let writes = &self.atomics[access.atomic.0].writes;
        access.choice(writes.len() - 1, writes[writes.len() - 1].value)
    }

    /// The other ways, newest first. The failures for no reason of a weak exchange come last.
    pub fn options(&mut self, access: &Access) -> Vec<Choice> {
        let (location, view) = (&self.atomics[access.atomic.0], &self.views[access.task]);
        let (writes, last) = (&location.writes, location.writes.len() - 1);
        let must_follow = view.past.depends_on.includes(writes[location.latest].epoch);
        let lowest = if must_follow { 0 } else { location.latest };
        let knows = |write: &Write| write.seen.reaches(&view.past.happens_before);
        let lowest = (lowest + 1..=last)
            .rfind(|&at| knows(&writes[at]))
            .unwrap_or(lowest);
        let is_weak = matches!(access.kind, Kind::Exchange { is_weak: true, .. });
        if lowest == last && !is_weak {
            return Vec::new();
        }

        let places = (lowest..=last).rev();
        let choices = places.map(|at| access.choice(at, writes[at].value));
        let spurious = (choices.clone())
            .filter(|it| is_weak && it.writes)
            .map(|it| Choice {
                writes: false,
                ..it
            });
        let is_open = |choice: &Choice| match (writes.get(choice.after + 1), choice.writes) {
            (None, _) => true,
            (Some(next), true) => !next.is_update,
            (Some(_), false) => {
                !(1..=view.gave_way).contains(&writes[choice.after].seen.get(access.task))
            }
        };
        let mut options: Vec<_> = choices.skip(1).chain(spurious).filter(is_open).collect();
        options.retain(|&choice| self.keeps_seq_cst(access, choice));
        options
    }

    /// Whether the `SeqCst` events would still have one order.
    fn keeps_seq_cst(&mut self, access: &Access, choice: Choice) -> bool {
        let Some(missed) = (self.earliest_missed(access, choice)).filter(|_| self.has_seq_cst)
        else {
            return true;
        };
        let epoch = self.next(access.task);
        let mut clock = self.views[access.task].past.happens_before.clone();
        clock.set(epoch);
        if access.acquires(choice) {
            clock.join(&self.atomics[access.atomic.0].writes[choice.after].released);
        }
        self.events.push(Event {
            epoch,
            clock,
            what: What::beside(access.atomic, choice.after, choice.writes),
            is_seq_cst: access.order(choice) == SeqCst,
        });
        let is_acyclic = seq_cst::stays_acyclic(
            &self.events[missed.min(self.first_missed)..],
            self.views.len(),
            self.atomics.len(),
        );
        self.events.pop();
        is_acyclic
    }

    fn earliest_missed(&self, access: &Access, choice: Choice) -> Option<usize> {
        let missed = &self.atomics[access.atomic.0].writes[choice.after + 1..];
        missed.iter().map(|it| it.event).min()
    }

    /// Who made the first write that `choice` comes before, and its value.
    pub fn missed(&self, access: &Access, choice: Choice) -> Option<(Origin, u64)> {
        let write = self.atomics[access.atomic.0].writes.get(choice.after + 1)?;
        Some((write.origin, write.value))
    }

    /// Makes the access. It writes `new`, if `choice` says that it writes.
    pub fn commit(&mut self, access: &Access, choice: Choice, new: u64, origin: Origin) {
        let (task, order, epoch) = (access.task, access.order(choice), self.next(access.task));
        let place = choice.after + usize::from(choice.writes);
        if let Some(missed) = self.earliest_missed(access, choice) {
            self.first_missed = self.first_missed.min(missed);
            if choice.writes {
                (self.events.iter_mut()).for_each(|it| it.what.make_room(access.atomic, place));
            }
        }
        let (location, view) = (&mut self.atomics[access.atomic.0], &mut self.views[task]);
        let reads = access.kind != Kind::Store;
        let before = &mut location.writes[choice.after];
        if reads {
            match acquires(order) {
                true => view.past.happens_before.join(&before.released),
                false => view.acquirable.join(&before.released),
            }
            before.seen.keep_first(epoch);
        }
        view.past.depends_on.join(match choice.writes {
            true => &location.accessed,
            false => &location.written,
        });
        let event = self.events.len();
        self.push(
            task,
            What::at(access.atomic, place, choice.writes),
            Some(order),
        );

        let (location, view) = (&mut self.atomics[access.atomic.0], &self.views[task]);
        location.accessed.join(&view.past.depends_on);
        if choice.writes {
            let mut released = match releases(order) {
                true => view.past.happens_before.clone(),
                false => view.released.clone(),
            };
            if reads {
                released.join(&location.writes[choice.after].released);
            }
            let mut seen = VectorClock::default();
            seen.set(epoch);
            let write = Write {
                value: new,
                origin,
                epoch,
                event,
                is_update: reads,
                released,
                seen,
            };
            location.writes.insert(place, write);
            location.written.join(&view.past.depends_on);
            location.latest = place;
        }
    }

    /// Folds a write into the newest, if that is the task's own and nobody else has read it. A loop
    /// that counts a million turns then leaves one write.
    pub fn amend(&mut self, access: &Access, new: u64) -> bool {
        let (tasks, writes) = (
            self.views.len(),
            &mut self.atomics[access.atomic.0].writes[1..],
        );
        let is_private =
            |it: &&mut Write| (0..tasks).all(|task| task == access.task || it.seen.get(task) == 0);
        (writes.last_mut().filter(is_private))
            .map(|it| it.value = new)
            .is_some()
    }
}
