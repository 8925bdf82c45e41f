//! A `.pin` file with the shape of a finding. For a hang, it fails in that way and no other.

mod carriers;
mod cycles;
mod outline;
mod script;
mod waits;

use pinproof_report::Profile;

use super::{Diagnosis, judge::Kind, snapshot::activity::Activity};
use script::Script;

impl Diagnosis<'_> {
    pub fn scenario(&self) -> String {
        let (snapshot, finding) = (&self.snapshot, &self.finding);
        let culprits: Vec<_> = finding
            .culprits
            .iter()
            .map(|&it| &snapshot.groups[it])
            .collect();
        let needs_poller = culprits.iter().any(|it| snapshot.needs_poller(it));
        let profile = match snapshot.dump.jdk {
            _ if !snapshot.monitors_pin => Profile::Jdk25,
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
            snapshot.dump.source,
            finding.verdict().name(),
            finding.confidence.name()
        ));
        script.head("A starting point. The dump does not show what is marked GUESS: compare that with your code.");
        script.head(&format!(
            "Check it with: pinproof check FILE --profile {profile}"
        ));
        match &finding.kind {
            Kind::Cycle { members, .. } => cycles::named(&mut script, members),
            Kind::SuspectedCycle => cycles::suspected(&mut script, snapshot, &culprits),
            Kind::Abandoned => cycles::abandoned(&mut script, snapshot, culprits[0]),
            Kind::Silent => outline::unsignalled(&mut script, snapshot, culprits[0]),
            Kind::Exhausted
            | Kind::WakeUpLost
            | Kind::Spinning
            | Kind::Saturated
            | Kind::Pinned => {
                carriers::model(&mut script, snapshot, &finding.kind, &culprits);
            }
            Kind::Partial(_)
            | Kind::UnclearRunners
            | Kind::UnclearHolder
            | Kind::UnclearSignal
            | Kind::Healthy => {
                script
                    .head("No hang was found, so this is only an outline of what the threads do.");
                let groups = snapshot
                    .groups
                    .iter()
                    .filter(|it| it.site().is_some() && it.activity != Activity::Service);
                let mut groups: Vec<_> = groups.collect();
                groups.sort_by_key(|it| std::cmp::Reverse(it.count));
                outline::largest(&mut script, snapshot, &groups);
            }
        }
        script.finish()
    }
}
