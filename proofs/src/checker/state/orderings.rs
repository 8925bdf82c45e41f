//! The memory orderings that the code under test asks for, and the weaker ones that it could.

use std::{
    cmp, fmt,
    sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release, SeqCst},
};

use pinproof_runtime::event::Site;

/// An ordering at one place in the source. It prints as `src/lock.rs:12:20 Acquire`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct OrderingSite {
    /// The file of the call, as the compiler names it.
    pub file: &'static str,
    /// Its line.
    pub line: u32,
    /// Its column.
    pub column: u32,
    /// The method that is called, or `fence`.
    pub method: &'static str,
    /// What the call asks for.
    pub order: Ordering,
    /// It is the second ordering of an exchange.
    pub on_failure: bool,
}

/// An ordering, and the one that it gets. It prints as `src/lock.rs:12:20 Acquire to Relaxed`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Weakening {
    /// The ordering. Its `method` plays no part in finding it.
    pub of: OrderingSite,
    /// What it gets.
    pub to: Ordering,
}

impl OrderingSite {
    pub(crate) fn new(site: Site, method: &'static str, order: Ordering) -> Self {
        Self {
            file: site.file(),
            line: site.line(),
            column: site.column(),
            method,
            order,
            on_failure: false,
        }
    }

    /// Each ordering that is one step weaker, and that the method allows.
    pub fn weakenings(self) -> Vec<Weakening> {
        let weaker: &[_] = match self.order {
            SeqCst if self.on_failure || self.method == "load" => &[Acquire],
            SeqCst if self.method == "store" => &[Release],
            SeqCst => &[AcqRel],
            AcqRel => &[Acquire, Release],
            Acquire | Release => &[Relaxed],
            _ => &[],
        };
        weaker
            .iter()
            .map(|&to| Weakening { of: self, to })
            .collect()
    }

    /// Whether `std` takes this ordering there.
    pub(crate) fn is_allowed(self) -> bool {
        match self.order {
            Release | AcqRel if self.on_failure || self.method == "load" => false,
            Acquire | AcqRel => self.method != "store",
            Relaxed => self.method != "fence",
            _ => true,
        }
    }

    /// All but the method, which the place implies.
    pub(super) fn key(&self) -> (u32, u32, bool, u8, &str) {
        (
            self.line,
            self.column,
            self.on_failure,
            self.order as u8,
            self.file,
        )
    }
}

impl Ord for OrderingSite {
    fn cmp(&self, other: &Self) -> cmp::Ordering {
        (self.file, self.key(), self.method).cmp(&(other.file, other.key(), other.method))
    }
}

impl PartialOrd for OrderingSite {
    fn partial_cmp(&self, other: &Self) -> Option<cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for OrderingSite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            file,
            line,
            column,
            order,
            ..
        } = self;
        let role = if self.on_failure { " on failure" } else { "" };
        write!(f, "{file}:{line}:{column} {order:?}{role}")
    }
}

impl fmt::Display for Weakening {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} to {:?}", self.of, self.to)
    }
}
