//! Lock designs to read, check and time: right ones, and classic mistakes.
//!
//! To add one, write a file here whose first paragraph says what it teaches, and a line in the
//! list below. It is then in the tests, in `pinproof locks` and, if it is right, in `cargo bench`.

mod deadline;
mod monitor;

use crate::{
    Verdict,
    kit::{self, BinarySemaphore, Property, Report, Suite, Timings},
};

macro_rules! zoo {
    ($($kind:ident $file:ident::$design:ident $(fails $property:ident with $verdict:ident)?,)*) => {
        $(mod $file;)*
        $(pub use $file::$design;)*

        /// Every design, the right ones first.
        pub static DESIGNS: &[Design] = &[$(Design {
            file: concat!(stringify!($file), ".rs"),
            source: include_str!(concat!(stringify!($file), ".rs")),
            flaw: zoo!(@flaw $($property $verdict)?),
            suite: Suite::$kind::<$design<_>>,
            bench: zoo!(@bench $kind $design $($property)?),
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
    (@bench semaphore $design:ident) => { Some(kit::bench::<BinarySemaphore<$design<_>>>) };
    (@bench $kind:ident $design:ident) => { Some(kit::bench::<$design<_>>) };
    (@bench $kind:ident $design:ident $flaw:ident) => { None };
}

// The first word of each line names the constructor of `Suite` that checks it.
zoo! {
    lock test_and_set::TestAndSet,
    lock ticket::Ticket,
    lock mcs::Mcs,
    lock clh::Clh,
    lock futex::Futex,
    lock hand_off::HandOff,
    lock barging::Barging,
    lock eventually_fair::EventuallyFair,
    lock wakes_pinned::WakesPinned,
    lock thin::Thin,
    lock pins_carrier::PinsCarrier,
    condition jep_491::Jep491,
    lock monitor_jdk21::MonitorJdk21,
    lock monitor_jdk25::MonitorJdk25,
    shared fair_read_write::FairReadWrite,
    condition condition::Condition,
    semaphore semaphore::Semaphore,
    lock monitor_naive::MonitorNaive fails FewCarriers with ExclusionBroken,
    lock owner_by_carrier::OwnerByCarrier fails FewCarriers with ExclusionBroken,
    lock stack_on_carrier::StackOnCarrier fails KnowsOwner with ExclusionBroken,
    lock lost_wake_up::LostWakeUp fails Progress with Deadlock,
    lock relaxed_unlock::RelaxedUnlock fails Visibility with DataRace,
    lock never_yields::NeverYields fails FewCarriers with Livelock,
    lock swallowed_hand_off::SwallowedHandOff fails Timeouts with Deadlock,
    lock node_on_stack::NodeOnStack fails FrozenStacks with Misuse,
    lock freed_node::FreedNode fails Visibility with DataRace,
    shared wakes_one_reader::WakesOneReader fails ReadersShare with Deadlock,
    condition unlocks_first::UnlocksFirst fails Notify with Deadlock,
    semaphore wakes_from_zero::WakesFromZero fails Permits with Deadlock,
}

/// One design of the zoo.
pub struct Design {
    file: &'static str,
    /// Its file.
    pub source: &'static str,
    /// For a mistake: the property that shows it, and the verdict that it gets there.
    pub flaw: Option<(Property, Verdict)>,
    suite: fn() -> Suite,
    bench: Option<unsafe fn() -> Timings>,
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

    /// Its trials.
    pub fn suite(&self) -> Suite {
        (self.suite)()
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
        // SAFETY: no right design here uses a thread-local or a `std` lock, or lends from its stack.
        let timings = self.bench.map(|bench| unsafe { bench() })?;
        let name = self.name();
        Some(Timings { name, ..timings })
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
        let report = match design.flaw {
            Some((property, _)) => design.suite().only(&[property]).check(),
            None => design.suite().check(),
        };
        println!("{report}");
        assert!(design.is_as_labelled(&report));
        assert!(design.lesson().ends_with('.'));
        for (property, outcome) in report.failures() {
            assert!(outcome.schedule().is_some(), "{property} does not replay");
        }
    }
}
