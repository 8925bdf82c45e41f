//! What a remedy might change.

use std::collections::BTreeSet;

use indexmap::IndexSet;

use super::{Want, World};
use crate::{Finding, Name, Wait};

/// Names of declarations, the likeliest first.
pub struct Culprits {
    /// The threads that keep the carriers.
    pub threads: Vec<String>,
    /// The monitors that stuck threads hold or wait for.
    pub monitors: Vec<String>,
    /// The threads that could run if they had a carrier.
    pub starved: Vec<String>,
    /// The lines at which the carriers are kept.
    pub lines: Vec<u32>,
}

impl Culprits {
    /// Those of a hang.
    pub fn of(finding: &Finding) -> Self {
        let end = World::at_end(finding);
        let keepers = end.carrier_holders(&finding.stuck);
        let lines = keepers
            .iter()
            .filter_map(|(it, _)| Some(it.place.as_ref()?.line));
        let starved = finding.stuck.iter().filter(|it| it.wait == Wait::Carrier);
        let keepers = keepers.iter().map(|(it, _)| &it.thread);
        let stuck = finding.stuck.iter().map(|it| &it.thread);
        let used = keepers.clone().chain(stuck).flat_map(|thread| {
            let wanted = end.thread(thread).pending.map(|it| (it.object, it.want));
            end.held_by(thread).chain(wanted)
        });
        let monitors = used.filter(|(_, how)| matches!(how, Want::Monitor | Want::Notify));
        Self {
            monitors: families(monitors.map(|(name, _)| name)),
            threads: families(keepers),
            starved: families(starved.map(|it| &it.thread)),
            lines: Vec::from_iter(BTreeSet::from_iter(lines)),
        }
    }
}

fn families<'a>(names: impl Iterator<Item = &'a Name>) -> Vec<String> {
    let families: IndexSet<_> = names.map(Name::family).collect();
    families.into_iter().map(String::from).collect()
}
