//! Breaks the code under test from underneath, so that a proof can show that it would notice.
//! The shipped code needs no second copy and no switch for this.

use std::{
    cell::RefCell,
    collections::HashSet,
    sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release, SeqCst},
};

use pinproof_runtime::{SOURCE_FOLDER, event::Site};

/// One deliberate fault. A source file is named by the end of its path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Sabotage {
    /// Every access and fence in the file that asks for this ordering is `Relaxed`.
    Relax(&'static str, Ordering),
    /// One ordering of one access or fence is weaker.
    Weaken(Weakening),
    /// Nothing is broken. Each ordering that the runtime asks for, but for `Relaxed`, is named once
    /// on stderr, after `reached: `.
    ListOrderings,
    /// A mutex that is taken in the file excludes, but orders no memory.
    RelaxMutex(&'static str),
    /// Every read-modify-write in the file is a read and then a write.
    Split(&'static str),
    /// No store, swap, `fetch_or` or `compare_exchange` in the file sets these bits.
    LoseBits(&'static str, u64),
    /// A `fetch_and` in the file that is to clear just these bits leaves them.
    KeepBits(&'static str, u64),
    /// The [timer thread](crate::timer_thread) rings alarms that have been cancelled.
    NeverCancel,
}

/// An ordering at one place in the source, and the one that it gets.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Weakening {
    name: String,
    line: u32,
    to: Ordering,
}

impl Weakening {
    /// Reads a name as [`Sabotage::ListOrderings`] gives it, and the new ordering:
    /// `runtime/src/thread/park_word.rs:103:26 AcqRel to Acquire`.
    pub fn parse(text: &str) -> Option<Self> {
        let (name, to) = text.split_once(" to ")?;
        let mut orderings = [Relaxed, Acquire, Release, AcqRel, SeqCst].into_iter();
        Some(Self {
            name: name.to_owned(),
            line: name.split(':').nth(1)?.parse().ok()?,
            to: orderings.find(|it| format!("{it:?}") == to)?,
        })
    }
}

/// An ordering that the code under test asks for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Request {
    site: Site,
    order: Ordering,
    /// It is the second of a `compare_exchange`.
    on_failure: bool,
}

impl Request {
    pub fn new(site: Site, order: Ordering) -> Self {
        Self {
            site,
            order,
            on_failure: false,
        }
    }

    pub fn on_failure(site: Site, order: Ordering) -> Self {
        Self {
            on_failure: true,
            ..Self::new(site, order)
        }
    }

    fn name(self) -> String {
        let role = if self.on_failure { " on failure" } else { "" };
        format!("{} {:?}{role}", self.site, self.order)
    }

    fn list(self) {
        thread_local!(static LISTED: RefCell<HashSet<Request>> = RefCell::default());
        let is_new = || LISTED.with_borrow_mut(|listed| listed.insert(self));
        if self.order != Relaxed && self.site.file().starts_with(SOURCE_FOLDER) && is_new() {
            eprintln!("reached: {}", self.name());
        }
    }

    /// The ordering that it really gets.
    pub fn under(self, sabotage: Option<&Sabotage>) -> Ordering {
        match sabotage {
            Some(&Sabotage::Relax(file, order))
                if order == self.order && is_in(self.site, file) =>
            {
                return Relaxed;
            }
            Some(Sabotage::Weaken(it)) if it.line == self.site.line() && it.name == self.name() => {
                return it.to;
            }
            Some(Sabotage::ListOrderings) => self.list(),
            _ => {}
        }
        self.order
    }
}

pub fn is_in(site: Site, file: &str) -> bool {
    site.file().ends_with(file)
}

impl Sabotage {
    /// Whether it only weakens orderings. shuttle cannot see that.
    pub fn only_reorders(&self) -> bool {
        matches!(
            self,
            Self::Relax(..) | Self::Weaken(_) | Self::RelaxMutex(_)
        )
    }
}

/// The operand that `method` at `site` really gets.
pub fn operand(fault: Option<&Sabotage>, site: Site, method: &str, asked: u64) -> u64 {
    match (fault, method) {
        (
            Some(&Sabotage::LoseBits(file, bits)),
            "store" | "swap" | "fetch_or" | "compare_exchange",
        ) if is_in(site, file) => asked & !bits,
        (Some(&Sabotage::KeepBits(file, bits)), "fetch_and")
            if is_in(site, file) && asked == !bits =>
        {
            u64::MAX
        }
        _ => asked,
    }
}
