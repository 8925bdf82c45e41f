//! RC11's rule for `SeqCst`: the relation `psc` has no cycle.
//!
//! ```text
//! scb = sb | sb≠loc; hb; sb≠loc | hb&loc | mo | rb
//! psc = ([SC] | [SC fence]; hb); scb; ([SC] | hb; [SC fence])
//!     | [SC fence]; (hb | hb; eco; hb); [SC fence]
//! ```
//!
//! The order need not be that in which the events ran, so it is not kept but looked for. An access
//! that misses no write has no edge out of it and closes no cycle, so only the others are checked.

use std::mem;

use super::{
    AtomicId,
    vector_clock::{Epoch, VectorClock},
};

pub struct Event {
    pub epoch: Epoch,
    /// The events that happen before it, and itself. Empty before the first `SeqCst` event.
    pub clock: VectorClock,
    pub what: What,
    pub is_seq_cst: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum What {
    /// `eco` leads from each access to those of a higher `rank`.
    Atomic {
        atomic: AtomicId,
        rank: usize,
        writes: bool,
    },
    Fence,
    /// A plain access, or one end of a mutex's or a thread's synchronisation.
    Other,
}

/// Each write has a rank; then come its reads, and a write that is only being tried.
const RANKS: usize = 3;

impl What {
    /// The write at this `place` in the modification order, or a read of it.
    pub fn at(atomic: AtomicId, place: usize, writes: bool) -> Self {
        let rank = RANKS * place + usize::from(!writes);
        Self::Atomic {
            atomic,
            rank,
            writes,
        }
    }

    /// A read of the write at `place`, or a write straight after it that has no place yet.
    pub fn beside(atomic: AtomicId, place: usize, writes: bool) -> Self {
        let rank = RANKS * place + 1 + usize::from(writes);
        Self::Atomic {
            atomic,
            rank,
            writes,
        }
    }

    /// A write is put in at `place`.
    pub fn make_room(&mut self, of: AtomicId, place: usize) {
        if let Self::Atomic { atomic, rank, .. } = self
            && *atomic == of
            && *rank >= RANKS * place
        {
            *rank += RANKS;
        }
    }

    #[inline]
    pub fn location(self) -> Option<AtomicId> {
        match self {
            Self::Atomic { atomic, .. } => Some(atomic),
            _ => None,
        }
    }
}

impl Event {
    #[inline]
    fn is_seq_cst_fence(&self) -> bool {
        self.is_seq_cst && matches!(self.what, What::Fence)
    }
}

/// Whether `psc` has no cycle, given that it has none without the last of `events`.
pub fn stays_acyclic(events: &[Event], tasks: usize, atomics: usize) -> bool {
    let new = events.len() - 1;
    // Each new edge leaves or enters the new event, or leaves a fence before it. An earlier fence
    // has an edge to each later one that it happens before, so the last ones stand for all.
    let mut sources = Vec::from_iter(events[new].is_seq_cst.then_some(new));
    let mut covered = VectorClock::default();
    for (at, event) in events.iter().enumerate().rev() {
        if event.is_seq_cst_fence()
            && events[new].clock.includes(event.epoch)
            && !covered.includes(event.epoch)
        {
            covered.join(&event.clock);
            sources.push(at);
        }
    }
    sources
        .into_iter()
        .all(|it| !is_on_cycle(events, it, tasks, atomics))
}

/// The events that paths from the source have reached, at each place in the formula.
///
/// `sb` and `hb` lead only to later events, so one sweep in order follows them all. Only `eco` can
/// lead back, and then the sweep is made again.
#[derive(Default)]
struct Paths {
    /// Each task's earliest `SeqCst` fence, and its earliest event on either side of an `hb`.
    fences: VectorClock,
    before_hb: VectorClock,
    before_last_hb: VectorClock,
    /// By task.
    before_scb: Vec<Locations>,
    after_hb: Vec<Locations>,
    /// By atomic.
    atomics: Vec<Accesses>,
    has_led_back: bool,
}

/// Where some events of one task are.
#[derive(Clone, Copy, PartialEq)]
enum Locations {
    None,
    One(AtomicId),
    Any,
}

#[derive(Clone)]
struct Accesses {
    before_scb: VectorClock,
    /// The lowest ranks before `scb`, and after a fence.
    lowest: [usize; 2],
    /// The highest that this sweep has passed.
    highest: usize,
}

impl Locations {
    fn add(&mut self, location: Option<AtomicId>) {
        *self = match location {
            Some(atomic) if !self.differ_from(location) => Self::One(atomic),
            _ => Self::Any,
        };
    }

    fn differ_from(self, location: Option<AtomicId>) -> bool {
        self != Self::None && Some(self) != location.map(Self::One)
    }
}

impl Paths {
    /// Extends the paths to `event`, and returns whether one of whole `psc` edges ends there.
    fn visit(&mut self, event: &Event, is_source: bool) -> bool {
        let (task, location) = (event.epoch.task, event.what.location());
        let follows = |earliest: &VectorClock| earliest.reaches(&event.clock);
        let (mut after_eco, mut after_scb) = (false, self.before_scb[task] != Locations::None);
        if let What::Atomic {
            atomic,
            rank,
            writes,
        } = event.what
        {
            let earlier = &self.atomics[atomic.0];
            after_scb |= writes && earlier.lowest[0] < rank || follows(&earlier.before_scb);
            after_eco = earlier.lowest[1] < rank;
        }
        after_scb |= self.after_hb[task].differ_from(location);
        let after_fence = follows(&self.fences);
        let is_reached = event.is_seq_cst && after_scb
            || event.is_seq_cst_fence() && (after_fence || follows(&self.before_last_hb));

        let before_scb = is_reached || is_source || after_fence;
        if follows(&self.before_hb) {
            self.after_hb[task].add(location);
        }
        if self.before_scb[task].differ_from(location) {
            self.before_hb.keep_first(event.epoch);
        }
        if after_scb || after_eco {
            self.before_last_hb.keep_first(event.epoch);
        }
        if before_scb {
            self.before_scb[task].add(location);
        }
        if (is_reached || is_source) && event.is_seq_cst_fence() {
            self.fences.keep_first(event.epoch);
        }
        if let What::Atomic { atomic, rank, .. } = event.what {
            let accesses = &mut self.atomics[atomic.0];
            if before_scb {
                accesses.before_scb.keep_first(event.epoch);
            }
            for (lowest, holds) in accesses.lowest.iter_mut().zip([before_scb, after_fence]) {
                if holds && rank < *lowest {
                    *lowest = rank;
                    self.has_led_back |= rank < accesses.highest;
                }
            }
            accesses.highest = accesses.highest.max(rank);
        }
        is_reached
    }
}

fn is_on_cycle(events: &[Event], source: usize, tasks: usize, atomics: usize) -> bool {
    let unreached = Accesses {
        before_scb: VectorClock::default(),
        lowest: [usize::MAX; 2],
        highest: 0,
    };
    let mut atomics = vec![unreached; atomics];
    // Until something leads back, nothing before the source is reached.
    let mut start = source;
    loop {
        let mut paths = Paths {
            before_scb: vec![Locations::None; tasks],
            after_hb: vec![Locations::None; tasks],
            atomics,
            has_led_back: start > 0,
            ..Paths::default()
        };
        for (at, event) in events.iter().enumerate().skip(mem::take(&mut start)) {
            if paths.visit(event, at == source) && at == source {
                return true;
            }
        }
        if !paths.has_led_back {
            return false;
        }
        atomics = paths.atomics;
        (atomics.iter_mut()).for_each(|it| (it.before_scb, it.highest) = Default::default());
    }
}
