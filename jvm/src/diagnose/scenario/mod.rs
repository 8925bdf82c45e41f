//! A `.pin` file with the shape of a finding. For a hang, it fails in that way and no other.

mod builder;
mod carriers;
mod cycles;
mod names;
mod stalls;
mod waits;

use std::{fmt, num::NonZeroUsize};

use pinproof_core::Profile;
use pinproof_models::{Overrides, Scenario, explorer};

use super::{
    Diagnosis, Verdict,
    judge::{Analysis, Finding, Kind},
    known::Need,
    snapshot::{Group, Placement, activity::Activity},
};

/// Why a diagnosis has no scenario.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum NoScenario {
    /// The dumps show no hang and no pin.
    NothingToModel,
    /// It is hung, and no scenario of that shape fails.
    DoesNotFail,
}

impl fmt::Display for NoScenario {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NothingToModel => "no scenario: it takes a dump that shows a hang, or blocked threads on carriers",
            Self::DoesNotFail => {
                "no scenario: none of this shape fails under `pinproof check`, where every sleep ends and every peer answers"
            }
        })
    }
}

impl std::error::Error for NoScenario {}

impl Diagnosis<'_> {
    /// The text of a scenario with the shape of the finding. That of a hang has been seen to fail.
    pub fn scenario(&self) -> Result<String, NoScenario> {
        let is_hung = self.verdict().is_hung();
        let refusal = if is_hung {
            NoScenario::DoesNotFail
        } else {
            NoScenario::NothingToModel
        };
        let analysis = self
            .analysis
            .as_ref()
            .filter(|it| it.has_model())
            .ok_or(refusal)?;
        let profile = analysis.profile();
        Some(analysis.model(profile))
            .filter(|it| !is_hung || fails(it, profile, &analysis.finding))
            .ok_or(refusal)
    }
}

/// Whether it hangs under `check`, in the same way if the finding says how.
fn fails(text: &str, profile: Profile, finding: &Finding<'_>) -> bool {
    let options = explorer::Options {
        verdict_only: true,
        workers: NonZeroUsize::new(1),
        ..Default::default()
    };
    let program = Scenario::parse("", text).and_then(|it| it.program(&Overrides::default()));
    program.is_ok_and(|program| {
        let result = explorer::check(&program, profile, &options);
        match finding.cause() {
            None => result.cause.is_some(),
            cause => (result.verdict.name(), result.cause) == (finding.verdict().name(), cause),
        }
    })
}

impl<'a> Analysis<'a> {
    /// Whether the finding is of a kind that a scenario can show.
    pub(super) fn has_model(&self) -> bool {
        let mut roots = self
            .culprits(&self.finding)
            .into_iter()
            .flat_map(|it| self.snapshot.roots(it));
        match self.finding.kind {
            Kind::Starved => {
                !self.finding.culprits.is_empty()
                    && roots.all(|it| {
                        it.activity.need().is_some()
                            || it.activity == Activity::Selecting
                            || it.placement == Placement::Unmounted
                    })
            }
            Kind::Stalled => self.stalled_waiter().is_some(),
            Kind::Cycle { .. } => true,
            _ => {
                self.finding.verdict() != Verdict::Inconclusive
                    && !matches!(self.finding.kind, Kind::Healthy { .. })
                    && !self.finding.culprits.is_empty()
            }
        }
    }

    /// The largest stalled group whose wait only another thread could end.
    fn stalled_waiter(&self) -> Option<&Group<'a>> {
        let needs_thread = |it: &&Group<'a>| {
            self.snapshot
                .roots(it)
                .iter()
                .all(|it| it.activity.need().is_some())
        };
        self.culprits(&self.finding).into_iter().find(needs_thread)
    }

    fn profile(&self) -> Profile {
        let needs_poller = self
            .culprits(&self.finding)
            .iter()
            .any(|it| self.snapshot.needs_poller(it));
        match self.snapshot.profile {
            // The dump did not give its version.
            Profile::Jdk21 if needs_poller => Profile::Jdk22,
            profile => profile,
        }
    }

    fn model(&self, profile: Profile) -> String {
        let (snapshot, finding, culprits) =
            (&self.snapshot, &self.finding, self.culprits(&self.finding));
        let builder = match &finding.kind {
            Kind::Cycle { members, .. } => cycles::named(members),
            Kind::SuspectedCycle => cycles::suspected(snapshot, &culprits),
            Kind::Abandoned => cycles::abandoned(snapshot, culprits[0]),
            Kind::Silent => stalls::unsignalled(snapshot, culprits[0]),
            Kind::Stalled => match self.stalled_waiter().unwrap_or(culprits[0]) {
                group if group.activity.need().is_some_and(Need::has_holder) => {
                    cycles::abandoned(snapshot, group)
                }
                group => stalls::model(snapshot, group),
            },
            kind => carriers::model(snapshot, kind, &culprits),
        };
        let cause = finding
            .cause()
            .map(|it| format!(" ({it})"))
            .unwrap_or_default();
        builder.text(&[
            format!("From {}: {}{cause}, {}.", snapshot.dump.source, finding.verdict().name(), finding.confidence.name()),
            "A starting point. The dump does not show what is marked GUESS: compare that with your code.".into(),
            format!("Check it with: pinproof check FILE --profile {profile}"),
        ])
    }
}
