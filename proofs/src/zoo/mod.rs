//! Lock designs to read, check and time: right ones, and classic mistakes.
//!
//! To add one, write a file here whose first paragraph says what it teaches, and a line in the
//! list below. It is then in the tests, in `pinproof locks` and, if it is right, in `cargo bench`.

mod monitor;

use crate::{
    Verdict,
    kit::{self, Property, Report, Timings},
};

macro_rules! zoo {
    ($($file:ident::$design:ident $(fails $property:ident with $verdict:ident)?,)*) => {
        $(mod $file;)*
        $(pub use $file::$design;)*

        /// Every design, the right ones first.
        pub static DESIGNS: &[Design] = &[$(Design {
            file: concat!(stringify!($file), ".rs"),
            source: include_str!(concat!(stringify!($file), ".rs")),
            flaw: zoo!(@flaw $($property $verdict)?),
            check: kit::check::<$design<_>>,
            bench: kit::bench::<$design<_>>,
        }),*];

        #[cfg(test)]
        mod behaves_as_labelled {
            $(#[test]
            fn $file() {
                super::tests::behaves_as_labelled(concat!(stringify!($file), ".rs"));
            })*
        }
    };
    (@flaw) => { None };
    (@flaw $property:ident $verdict:ident) => { Some((Property::$property, Verdict::$verdict)) };
}

zoo! {
    test_and_set::TestAndSet,
    ticket::Ticket,
    mcs::Mcs,
    futex::Futex,
    hand_off::HandOff,
    barging::Barging,
    wakes_pinned::WakesPinned,
    thin::Thin,
    monitor_jdk21::MonitorJdk21,
    monitor_jdk25::MonitorJdk25,
    monitor_naive::MonitorNaive fails FewCarriers with ExclusionBroken,
    owner_by_carrier::OwnerByCarrier fails FewCarriers with ExclusionBroken,
    lost_wake_up::LostWakeUp fails Progress with Deadlock,
    relaxed_unlock::RelaxedUnlock fails Visibility with DataRace,
    never_yields::NeverYields fails FewCarriers with Livelock,
    swallowed_hand_off::SwallowedHandOff fails Timeouts with Deadlock,
}

/// One design of the zoo.
pub struct Design {
    file: &'static str,
    /// Its file.
    pub source: &'static str,
    /// For a mistake: the property that shows it, and the verdict that it gets there.
    pub flaw: Option<(Property, Verdict)>,
    check: fn() -> Report,
    bench: unsafe fn() -> Timings,
}

impl Design {
    /// That of its file, with hyphens.
    pub fn name(&self) -> String {
        self.file.trim_end_matches(".rs").replace('_', "-")
    }

    /// What it teaches: the first paragraph of its file.
    pub fn lesson(&self) -> String {
        let lines = self.source.lines().map_while(|it| it.strip_prefix("//! "));
        Vec::from_iter(lines).join(" ")
    }

    /// Its [`kit::check`].
    pub fn check(&self) -> Report {
        (self.check)()
    }

    /// Whether its `report` shows a right design to pass, or a mistake to fail as it says.
    pub fn is_as_labelled(&self, report: &Report) -> bool {
        match self.flaw {
            Some((property, verdict)) => report.verdict(property) == Some(verdict),
            None => report.passed(),
        }
    }

    /// Its [`kit::bench()`], unless it is a mistake.
    pub fn bench(&self) -> Option<Timings> {
        // SAFETY: no design here uses a thread-local or a `std` lock, or lends from its stack.
        self.flaw.is_none().then(|| unsafe { (self.bench)() })
    }
}

/// The text of a design's file, so that its traces can quote it far from this source tree.
pub(crate) fn source(path: &str) -> Option<&'static str> {
    let file = path.strip_prefix(file!().strip_suffix("mod.rs")?)?;
    Some(DESIGNS.iter().find(|it| it.file == file)?.source)
}

#[cfg(test)]
mod tests {
    use super::*;

    pub fn behaves_as_labelled(file: &str) {
        let design = DESIGNS.iter().find(|it| it.file == file).unwrap();
        let report = design.check();
        println!("{report}");
        assert!(design.is_as_labelled(&report));
        assert!(design.lesson().ends_with('.'));
        for (property, outcome) in report.failures() {
            assert!(outcome.schedule().is_some(), "{property} does not replay");
        }
    }
}
