//! A diagnosis in words, for a terminal and as JSON. Both say the same things.

mod advice;
mod json;
mod summary;
mod text;
mod waits;
pub mod words;

use itertools::Itertools;

use super::{
    Diagnosis,
    snapshot::{Group, Placement, activity::Activity},
};

impl<'a> Diagnosis<'a> {
    fn culprits(&self) -> Vec<&Group<'a>> {
        self.finding
            .culprits
            .iter()
            .map(|&it| &self.snapshot.groups[it])
            .collect()
    }

    /// Every group but the carriers: those of the finding, then the program's, the largest first.
    fn ranked(&self) -> Vec<&Group<'a>> {
        let mut is_culprit = vec![false; self.snapshot.groups.len()];
        self.finding
            .culprits
            .iter()
            .for_each(|&it| is_culprit[it] = true);
        let groups = self.snapshot.groups.iter().filter(|it| {
            !matches!(
                it.placement,
                Placement::BusyCarrier | Placement::IdleCarrier
            )
        });
        let rank = |it: &&Group<'_>| {
            (
                !is_culprit[it.id],
                is_background(it),
                it.placement != Placement::Mounted,
                std::cmp::Reverse(it.count),
                it.sample[0].id,
            )
        };
        groups.sorted_by_cached_key(rank).collect()
    }
}

/// Whether it runs only the JDK's code and holds no carrier.
fn is_background(group: &Group<'_>) -> bool {
    group.site().is_none()
        && group.activity != Activity::Unstarted
        && group.placement != Placement::Mounted
}
