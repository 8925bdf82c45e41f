//! Which threads were somewhere, and whether they could have been there at once.
//!
//! That is a matter of starts, joins and latches, and not of what the run happened to do: two
//! threads that never met are still concurrent if nothing made one wait for the other.

use pinproof_agent::log::ORDERED_VISITS;

/// The most spans and threads that are remembered.
const SPANS: usize = 8;
const THREADS: usize = 32;

/// A thread's arrival at a node, as the log has it.
pub struct Visit {
    pub thread: u64,
    pub previous: u64,
    pub since: u64,
    pub born: u64,
    pub starter: u64,
    pub unordered: bool,
}

/// The time that one thread, or a crowd, spent there.
#[derive(Clone, Copy, Debug)]
struct Span {
    /// None for a crowd.
    thread: Option<u64>,
    /// It is the main thread, from which all others descend.
    is_main: bool,
    starter: u64,
    since: u64,
    born: u64,
    until: u64,
}

impl Span {
    fn precedes(&self, other: &Self) -> bool {
        let started_it = self.is_main || self.thread == Some(other.starter);
        self.until < other.since || started_it && self.until < other.born
    }

    fn meets(&self, other: &Self) -> bool {
        let is_same = self.thread.is_some() && self.thread == other.thread;
        !is_same && !self.precedes(other) && !other.precedes(self)
    }

    fn hull(self, other: Self) -> Self {
        Self {
            thread: self.thread.filter(|_| self.thread == other.thread),
            is_main: self.is_main && other.is_main,
            starter: self.starter,
            since: self.since.min(other.since),
            born: self.born.min(other.born),
            until: self.until.max(other.until),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Presence {
    spans: Vec<Span>,
    threads: Vec<u64>,
    is_crowd: bool,
}

impl Presence {
    /// That of a node with these `visits`, where a thread was `last`.
    pub fn of(visits: &[Visit], last: u64, main: Option<u64>) -> Self {
        let mut presence = Self::default();
        for (index, visit) in visits.iter().enumerate() {
            let next = visits.get(index + 1);
            // Later visits may be missing from the log, so nobody knows when this one ended.
            if next.is_none() && !visit.unordered && index + 1 == usize::from(ORDERED_VISITS) {
                break;
            }
            presence.threads.push(visit.thread);
            presence.spans.push(Span {
                thread: Some(visit.thread),
                is_main: Some(visit.thread) == main,
                starter: visit.starter,
                since: visit.since,
                born: visit.born,
                until: next
                    .filter(|it| !it.unordered)
                    .map_or(last, |it| it.previous),
            });
            presence.is_crowd |= visit.unordered;
        }
        presence
    }

    /// Adds the threads of `other`.
    pub fn merge(&mut self, other: &Self) {
        self.is_crowd = self.is_crowd || other.is_crowd || self.meets(other);
        for thread in &other.threads {
            if self.threads.len() < THREADS && !self.threads.contains(thread) {
                self.threads.push(*thread);
            }
        }
        for &span in &other.spans {
            let (is_crowd, is_full) = (self.is_crowd, self.spans.len() == SPANS);
            match self
                .spans
                .iter_mut()
                .rfind(|it| it.thread == span.thread || is_crowd && is_full)
            {
                Some(known) => *known = known.hull(span),
                None if is_full => self.spans[SPANS - 1] = span,
                None => self.spans.push(span),
            }
        }
    }

    /// Whether two of its threads could have been there at once.
    pub const fn is_crowd(&self) -> bool {
        self.is_crowd
    }

    /// Whether one of its threads and another of `other`'s could have been there at once.
    pub fn meets(&self, other: &Self) -> bool {
        self.count_meeting(other) > 0
    }

    /// How many of its threads [meet](Self::meets) `other`, at least.
    pub fn count_meeting(&self, other: &Self) -> usize {
        let meets = |span: &&Span| other.spans.iter().any(|it| span.meets(it));
        self.spans.iter().filter(meets).count()
    }

    pub fn shares_a_thread(&self, other: &Self) -> bool {
        self.threads.iter().any(|it| other.threads.contains(it))
    }

    /// Whether one of its threads has started one of `other`'s.
    pub fn has_started(&self, other: &Self) -> bool {
        other
            .spans
            .iter()
            .any(|it| self.threads.contains(&it.starter))
    }

    pub fn threads(&self) -> usize {
        self.threads.len()
    }

    pub fn is_only_main(&self) -> bool {
        self.spans.iter().all(|it| it.is_main)
    }

    /// When its last thread left.
    pub fn until(&self) -> u64 {
        self.spans.iter().map(|it| it.until).max().unwrap_or(0)
    }
}
