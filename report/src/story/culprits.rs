//! What a remedy might change.

use itertools::Itertools;

use super::{Story, phrase::family, world::Want};
use crate::{CheckResult, Finding};

/// Names of declarations, the likeliest first.
pub struct Culprits {
    /// The threads that keep the carriers.
    pub threads: Vec<String>,
    /// The monitors that stuck threads hold or wait for.
    pub monitors: Vec<String>,
}

impl Culprits {
    /// Those of a hang.
    pub fn of(result: &CheckResult, finding: &Finding) -> Self {
        let story = Story::new(result, finding);
        let keepers = story
            .carrier_holders()
            .into_iter()
            .map(|(it, _)| &*it.thread)
            .collect_vec();
        let stuck = keepers
            .iter()
            .copied()
            .chain(finding.stuck.iter().map(|it| &*it.thread));
        let used = stuck.flat_map(|thread| {
            let wanted = story
                .end
                .thread(thread)
                .pending
                .map(|it| (it.object, it.want));
            story.end.held_by(thread).chain(wanted)
        });
        let monitors = used.filter(|(_, how)| matches!(how, Want::Monitor | Want::Notify));
        Self {
            monitors: families(monitors.map(|(name, _)| name)),
            threads: families(keepers.iter().copied()),
        }
    }
}

fn families<'a>(names: impl Iterator<Item = &'a str>) -> Vec<String> {
    names.map(family).unique().map(String::from).collect()
}
