//! The memory model: RC11, which is C++20's without load buffering.
//!
//! An execution is a graph that grows by one event at a time. A scheduler says whose event is next;
//! [`Memory::options`] says which writes it may read or follow, and the search tries each.
//!
//! | File | Rule |
//! |---|---|
//! | this one | Happens-before, as a vector clock for each task |
//! | `atomic` | Coherence and atomicity, over each location's modification order |
//! | `seq_cst` | The one order of `SeqCst` accesses and fences |
//! | `plain` | Data races |
//!
//! RC11 is that of Lahav, Vafeiadis, Kang, Hur and Dreyer, "Repairing Sequential Consistency in
//! C/C++11" (2017). Release sequences are C++20's, as Rust's are: only updates continue one.

mod atomic;
mod plain;
mod seq_cst;
mod vector_clock;

use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Release, SeqCst};

pub use atomic::{Access, AtomicId, Choice, Kind};
use pinproof_runtime::event::Site;
pub use plain::{PlainId, Race};
use seq_cst::{Event, What};
use vector_clock::{Epoch, VectorClock};

/// Who made an access, for a trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Origin {
    /// None for the setup, and for a carrier between two threads.
    pub thread: Option<u64>,
    pub site: Option<Site>,
}

/// What comes before some point, in two senses.
#[derive(Clone, Default)]
struct Past {
    happens_before: VectorClock,
    /// What no scheduler could move after the point without changing what somebody reads. It takes
    /// in every conflicting access and every wake-up, whatever the orderings.
    depends_on: VectorClock,
}

impl Past {
    fn join(&mut self, other: &Self, link: Link) {
        self.depends_on.join(&other.depends_on);
        if link == Link::Synchronises {
            self.happens_before.join(&other.happens_before);
        }
    }
}

/// What it means that one task has waited for another.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Link {
    /// It sees all that the other has done.
    Synchronises,
    /// It runs later, and no more.
    Follows,
}

/// A mutex or a parker, which passes one task's past on to another.
#[derive(Clone, Copy)]
pub struct ChannelId(pub usize);

#[derive(Clone, Default)]
struct View {
    past: Past,
    /// What its latest release fence published, and so each later write does.
    released: VectorClock,
    /// What the writes that it has read published, and so its next acquire fence takes in.
    acquirable: VectorClock,
    /// Its time when it last gave way in a busy wait.
    gave_way: u32,
}

/// The memory of one execution. Tasks go by their numbers.
pub struct Memory {
    views: Vec<View>,
    events: Vec<Event>,
    has_seq_cst: bool,
    /// The earliest write that an access has missed. No cycle can reach further back.
    first_missed: usize,
    atomics: Vec<atomic::Location>,
    plain: Vec<plain::Location>,
    channels: Vec<Past>,
}

fn acquires(order: Ordering) -> bool {
    matches!(order, Acquire | AcqRel | SeqCst)
}

fn releases(order: Ordering) -> bool {
    matches!(order, Release | AcqRel | SeqCst)
}

impl Memory {
    /// With one task.
    pub fn new() -> Self {
        Self {
            views: vec![View::default()],
            events: Vec::with_capacity(64),
            has_seq_cst: false,
            first_missed: usize::MAX,
            atomics: Vec::with_capacity(16),
            plain: Vec::with_capacity(16),
            channels: Vec::with_capacity(16),
        }
    }

    /// It grows with each access to an atomic.
    pub fn len(&self) -> usize {
        self.events.len()
    }

    /// The next event of `task`.
    fn next(&self, task: usize) -> Epoch {
        let time = self.views[task].past.happens_before.get(task) + 1;
        Epoch { task, time }
    }

    /// Adds the next event of `task`, which has acquired whatever it is going to.
    fn push(&mut self, task: usize, what: What, order: Option<Ordering>) {
        let epoch = self.next(task);
        let past = &mut self.views[task].past;
        past.happens_before.set(epoch);
        past.depends_on.set(epoch);
        let is_seq_cst = order == Some(SeqCst);
        self.has_seq_cst |= is_seq_cst;
        // Paths of `psc` reach back before the first `SeqCst` event only along `eco`, so a program
        // with none keeps no clocks.
        let clock = match what {
            _ if self.has_seq_cst => past.happens_before.clone(),
            What::Atomic { .. } => VectorClock::default(),
            What::Fence | What::Other => return,
        };
        self.events.push(Event {
            epoch,
            clock,
            what,
            is_seq_cst,
        });
    }

    pub fn fence(&mut self, task: usize, order: Ordering) {
        let view = &mut self.views[task];
        if acquires(order) {
            view.past.happens_before.join(&view.acquirable);
        }
        self.push(task, What::Fence, Some(order));
        if releases(order) {
            let view = &mut self.views[task];
            view.released = view.past.happens_before.clone();
        }
    }

    /// Adds a task, which has the next number.
    pub fn spawn(&mut self, parent: usize) {
        self.views.push(View::default());
        self.link(parent, self.views.len() - 1, Link::Synchronises);
    }

    /// What `to` does from now on comes after what `from` has done.
    pub fn link(&mut self, from: usize, to: usize, link: Link) {
        let synchronises = link == Link::Synchronises;
        if synchronises {
            self.push(from, What::Other, None);
        }
        if let Ok([from, to]) = self.views.get_disjoint_mut([from, to]) {
            to.past.join(&from.past, link);
        }
        if synchronises {
            self.push(to, What::Other, None);
        }
    }

    /// `task` has waited until nobody else could move.
    pub fn link_all(&mut self, task: usize, link: Link) {
        for from in 0..self.views.len() {
            self.push(from, What::Other, None);
            let latest = Epoch {
                task: from,
                time: self.next(from).time - 1,
            };
            let past = &mut self.views[task].past;
            past.depends_on.set(latest);
            if link == Link::Synchronises {
                past.happens_before.set(latest);
            }
        }
        self.push(task, What::Other, None);
    }

    pub fn new_channel(&mut self) -> ChannelId {
        self.channels.push(Past::default());
        ChannelId(self.channels.len() - 1)
    }

    pub fn send(&mut self, task: usize, channel: ChannelId, link: Link) {
        if link == Link::Synchronises {
            self.push(task, What::Other, None);
        }
        self.channels[channel.0].join(&self.views[task].past, link);
    }

    pub fn receive(&mut self, task: usize, channel: ChannelId, link: Link) {
        self.views[task].past.join(&self.channels[channel.0], link);
        if link == Link::Synchronises {
            self.push(task, What::Other, None);
        }
    }

    /// A write becomes visible in finite time, so `task` will not read the same outdated one again.
    pub fn give_way(&mut self, task: usize) {
        self.views[task].gave_way = self.next(task).time - 1;
    }
}
