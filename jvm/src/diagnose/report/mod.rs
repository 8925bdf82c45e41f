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
    scene::{Crowd, Seat, activity::Activity},
};

impl<'a> Diagnosis<'a> {
    fn culprits(&self) -> Vec<&Crowd<'a>> {
        self.finding
            .culprits
            .iter()
            .map(|&it| &self.scene.crowds[it])
            .collect()
    }

    /// Every group but the carriers: those of the finding, then the program's, the largest first.
    fn ranked(&self) -> Vec<&Crowd<'a>> {
        let mut is_culprit = vec![false; self.scene.crowds.len()];
        self.finding
            .culprits
            .iter()
            .for_each(|&it| is_culprit[it] = true);
        let crowds = self
            .scene
            .crowds
            .iter()
            .filter(|it| !matches!(it.seat, Seat::BusyCarrier | Seat::IdleCarrier));
        let rank = |it: &&Crowd<'_>| {
            (
                !is_culprit[it.id],
                is_background(it),
                it.seat != Seat::Mounted,
                std::cmp::Reverse(it.count),
                it.sample[0].id,
            )
        };
        crowds.sorted_by_cached_key(rank).collect()
    }
}

/// Whether it runs only the JDK's code and holds no carrier.
fn is_background(crowd: &Crowd<'_>) -> bool {
    crowd.site().is_none() && crowd.activity != Activity::Unstarted && crowd.seat != Seat::Mounted
}
