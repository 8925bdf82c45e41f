//! A diagnosis in words, for a terminal and as JSON. Both say the same things.

mod advice;
mod json;
mod pins;
mod settle;
mod summary;
mod text;
mod waits;
pub mod words;

use std::cmp::Reverse;

use itertools::Itertools;
use pinproof_core::Profile;
use rustc_hash::FxHashSet;

use super::{
    Diagnosis, Verdict,
    judge::{Analysis, Confidence},
    snapshot::{Group, Placement},
};

impl<'a> Analysis<'a> {
    /// Every group but the carriers: those that bear on the verdict, and then those that are idle or
    /// in the background. In each, the groups of the finding come first, and then the largest.
    fn ranked(&self) -> (Vec<&Group<'a>>, Vec<&Group<'a>>) {
        let groups = &self.snapshot.groups;
        let culprits: FxHashSet<_> = self.finding.culprits.iter().copied().collect();
        let holders: FxHashSet<_> = groups.iter().flat_map(|it| it.holders.groups()).collect();
        let rank = |it: &&Group<'_>| {
            (
                !culprits.contains(&it.id),
                it.placement != Placement::Mounted,
                Reverse(it.count),
                it.sample[0].id,
            )
        };
        let matters = |it: &&Group<'_>| {
            let is_involved = it.placement == Placement::Mounted
                || holders.contains(&it.id)
                || self.snapshot.dump.is_excerpt;
            is_involved || culprits.contains(&it.id) || !(it.is_idle() || it.is_background())
        };
        groups
            .iter()
            .filter(|it| !it.placement.is_carrier())
            .sorted_by_cached_key(rank)
            .partition(matters)
    }
}

/// The parts that are the same with dumps, with pin events and with both.
impl Diagnosis<'_> {
    /// The analysis of the dumps, if its finding is the verdict.
    fn decisive(&self) -> Option<&Analysis<'_>> {
        self.analysis
            .as_ref()
            .filter(|it| it.finding.verdict() == self.verdict())
    }

    fn confidence(&self) -> Confidence {
        match self.decisive() {
            Some(analysis) => analysis.finding.confidence,
            None if self.verdict() == Verdict::AtRisk => Confidence::Likely,
            None => Confidence::Possible,
        }
    }

    fn summary(&self) -> String {
        match self.decisive() {
            Some(analysis) => summary::sentence(&analysis.snapshot, &analysis.finding),
            None => pins::sentence(&self.pin_sites),
        }
    }

    fn settle(&self) -> Option<String> {
        match &self.analysis {
            Some(analysis) => analysis.settle(&analysis.finding),
            None => Some(pins::SETTLE.into()),
        }
    }

    fn advice(&self) -> Vec<String> {
        let of_dumps = self.analysis.iter().flat_map(Analysis::advice);
        let settle = self.settle().map(|it| format!("To settle it: {it}"));
        of_dumps
            .chain(pins::advice(&self.pin_sites))
            .unique()
            .chain(settle)
            .collect()
    }

    fn warnings(&self) -> Vec<String> {
        let cut = self.evidence.dumps.iter().filter_map(|it| {
            Some(format!(
                "{} is truncated at line {}: threads may be missing.",
                it.source, it.truncated?
            ))
        });
        let cut_pins = self.evidence.pins.iter().filter_map(|it| {
            Some(format!(
                "{} is truncated at line {}: events may be missing.",
                it.source, it.truncated?
            ))
        });
        let jdk = self.analysis.as_ref().and_then(|it| it.snapshot.dump.jdk);
        cut.chain(cut_pins)
            .chain(jdk.and_then(|it| Profile::warning_for_version(it.feature)))
            .collect()
    }
}
