//! The findings that a team has accepted, so that only new ones fail its build.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{Alert, Case, Review};
use crate::Profile;

const VERSION: u32 = 1;

/// Accepted findings. Each accepts one alert, so a second one in the same methods is new.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Baseline {
    version: u32,
    accepted: Vec<Identity>,
}

/// What stays the same about an alert while the code around it changes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(super) struct Identity {
    command: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    scenario: Option<String>,
    sites: Vec<String>,
    verdict: String,
    profile: Profile,
}

impl Identity {
    pub(super) fn of(review: &Review, case: &Case, alert: &Alert) -> Self {
        let names = alert.sites.iter().map(|it| unnumbered(&it.name));
        Self {
            command: review.command.into(),
            scenario: alert.scenario.clone(),
            sites: names.sorted().dedup().collect(),
            verdict: alert.verdict.into(),
            profile: case.profile,
        }
    }

    pub(super) fn in_one_line(&self) -> String {
        let (verdict, profile) = (&self.verdict, self.profile);
        format!(
            "{verdict} on {profile}: {}",
            self.scenario.iter().chain(&self.sites).join(", ")
        )
    }
}

/// javac numbers lambdas and anonymous classes by position, so adding one renames the others.
fn unnumbered(name: &str) -> String {
    let mut parts = name.split('$');
    let first = parts.next().into_iter();
    let later = parts.map(|it| it.trim_start_matches(|it: char| it.is_ascii_digit()));
    first.chain(later).join("$")
}

impl Baseline {
    /// Reads what [`Self::to_json`] wrote.
    pub fn from_json(text: &str) -> Result<Self, String> {
        match serde_json::from_str(text) {
            Ok(
                it @ Self {
                    version: VERSION, ..
                },
            ) => Ok(it),
            Ok(Self { version, .. }) => Err(format!(
                "it has version {version}, and this pinproof reads version {VERSION}"
            )),
            Err(error) => Err(format!("this is not what --write-baseline writes: {error}")),
        }
    }

    /// In a fixed order, so that a diff shows only what has changed.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("it has no map") + "\n"
    }

    /// Accepts every alert of `review`, in place of what was accepted for its command.
    pub fn accept(&mut self, review: &Review) {
        self.version = VERSION;
        self.accepted.retain(|it| it.command != review.command);
        let found = review
            .alerts()
            .map(|(case, alert)| Identity::of(review, case, alert));
        self.accepted.extend(found);
        self.accepted.sort();
    }

    /// Marks the alerts that it accepts, and gives the number of its entries that none used.
    pub fn apply(&self, review: &mut Review) -> usize {
        let mut left = self
            .accepted
            .iter()
            .filter(|it| it.command == review.command)
            .counts();
        let mut take = |identity| match left.get_mut(&identity) {
            Some(count @ 1..) => {
                *count -= 1;
                true
            }
            _ => false,
        };
        let identities = review
            .alerts()
            .map(|(case, alert)| Identity::of(review, case, alert));
        let accepted = identities.map(&mut take).collect_vec();
        let alerts = review.cases.iter_mut().flat_map(|it| &mut it.alerts);
        alerts
            .zip(accepted)
            .for_each(|(alert, it)| alert.is_accepted = it);
        left.values().sum()
    }
}
