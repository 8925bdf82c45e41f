//! What a remedy might change.

use indexmap::IndexSet;

use super::{Want, World};
use crate::{Finding, Name};

/// Names of declarations, the likeliest first.
pub struct Culprits {
    /// The threads that keep the carriers.
    pub threads: Vec<String>,
    /// The monitors that stuck threads hold or wait for.
    pub monitors: Vec<String>,
}

impl Culprits {
    /// Those of a hang.
    pub fn of(finding: &Finding) -> Self {
        let end = World::at_end(finding);
        let keepers = end.carrier_holders(&finding.stuck);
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
        }
    }
}

fn families<'a>(names: impl Iterator<Item = &'a Name>) -> Vec<String> {
    let families: IndexSet<_> = names.map(Name::family).collect();
    families.into_iter().map(String::from).collect()
}
