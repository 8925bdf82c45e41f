//! A `.pin` file with the shape of a finding. For a hang, it fails in that way and no other.

mod crowds;
mod outline;
mod rings;
mod script;
mod waits;

use pinproof_report::Profile;

use super::{Diagnosis, judge::Kind, scene::activity::Activity};
use script::Script;

impl Diagnosis<'_> {
    pub fn scenario(&self) -> String {
        let (scene, finding) = (&self.scene, &self.finding);
        let culprits: Vec<_> = finding
            .culprits
            .iter()
            .map(|&it| &scene.crowds[it])
            .collect();
        let needs_poller = culprits.iter().any(|it| scene.needs_poller(it));
        let profile = match scene.dump.jdk {
            _ if !scene.monitors_pin => Profile::Jdk25,
            Some(23) => Profile::Jdk23,
            jdk if jdk == Some(22) || needs_poller => Profile::Jdk22,
            _ => Profile::Jdk21,
        };

        let mut script = Script::default();
        let cause = finding
            .cause()
            .map(|it| format!(" ({it})"))
            .unwrap_or_default();
        script.head(&format!(
            "From {}: {}{cause}, {}.",
            scene.dump.source,
            finding.verdict().name(),
            finding.confidence.name()
        ));
        script.head("A starting point. The dump does not show what is marked GUESS: compare that with your code.");
        script.head(&format!(
            "Check it with: pinproof check FILE --profile {profile}"
        ));
        match &finding.kind {
            Kind::Ring { members, .. } => rings::named(&mut script, members),
            Kind::SuspectedRing => rings::suspected(&mut script, scene, &culprits),
            Kind::Abandoned => rings::abandoned(&mut script, scene, culprits[0]),
            Kind::Silent => outline::forsaken(&mut script, scene, culprits[0]),
            Kind::Exhausted | Kind::WakeUpLost | Kind::Spinning | Kind::Stalled | Kind::Pinned => {
                crowds::model(&mut script, scene, &finding.kind, &culprits);
            }
            Kind::Partial(_)
            | Kind::UnclearRunners
            | Kind::UnclearHolder
            | Kind::UnclearSignal
            | Kind::Healthy => {
                script
                    .head("No hang was found, so this is only an outline of what the threads do.");
                let crowds = scene
                    .crowds
                    .iter()
                    .filter(|it| it.site().is_some() && it.activity != Activity::Service);
                let mut crowds: Vec<_> = crowds.collect();
                crowds.sort_by_key(|it| std::cmp::Reverse(it.count));
                outline::largest(&mut script, scene, &crowds);
            }
        }
        script.finish()
    }
}
