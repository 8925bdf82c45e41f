//! From a record to its report.

use std::collections::BTreeSet;

use itertools::Itertools;
use pinproof_core::Profile;

use super::{
    Record,
    coverage::Coverage,
    cycles, initialisers, pins,
    run::{Act, Run},
    starvation, tasks,
};
use crate::hazard::{Checker, Outcome, Survey};

impl Record {
    /// What the run predicts for each of `profiles`. `subject` is what to call it.
    pub fn judge(&self, subject: &str, profiles: &[Profile]) -> Survey {
        let runs = self.jvms.iter().map(Run::new).collect_vec();
        let mut checker = Checker::default();
        let mut found = vec![Vec::new(); profiles.len()];
        let mut unexplained = Vec::new();
        for run in runs.iter().filter(|it| !it.jvm.is_only_a_build_tool()) {
            let (locks, classes) = (cycles::Cycles::of(run), initialisers::Cycles::of(run));
            let mut find = |profile| {
                let starvation = starvation::find(run, profile, &mut checker);
                let pins = pins::find(run, profile, &starvation);
                let cycles = [
                    locks.findings(profile, &mut checker),
                    classes.findings(profile, &mut checker),
                    tasks::findings(run, profile, &mut checker),
                ];
                [cycles.concat(), starvation.findings, pins].concat()
            };
            for (findings, &profile) in found.iter_mut().zip(profiles) {
                findings.extend(find(profile));
            }
            if run.looks_hung() && !find(run.profile()).iter().any(|it| it.verdict.is_hang()) {
                unexplained.push(run);
            }
        }
        let results = found.into_iter().zip(profiles).map(|(findings, &profile)| {
            let findings = (findings.into_iter().sorted_by_key(|it| it.verdict))
                .unique_by(|it| (it.sites.clone(), it.resource.clone()));
            Outcome::new(profile, findings.collect())
        });
        let coverage = Coverage::of(&runs, &checker);
        Survey {
            command: "watch",
            subject: subject.into(),
            results: results.collect(),
            doubt: coverage.doubt(!unexplained.is_empty()),
            notes: coverage.notes(),
            coverage: serde_json::json!(coverage),
        }
    }

    /// The class and the name of each method under whose monitor, initialiser or loader a thread
    /// waited for something that another thread used too.
    pub fn shared_sites(&self) -> BTreeSet<(String, String)> {
        let mut sites = BTreeSet::new();
        for run in self.jvms.iter().map(Run::new) {
            let waits = run
                .events()
                .filter(|&it| it.can_wait() && starvation::is_shared(it));
            for wait in waits.filter(|it| it.is_pinned(Profile::Jdk21)) {
                let mut others = wait
                    .peers()
                    .filter(|it| matches!(it.act(), Act::Hold(_) | Act::Signal));
                if others.any(|it| it.presence().meets(wait.presence())) {
                    let found = wait.pinning_sites(Profile::Jdk21);
                    sites.extend(found.into_iter().map(|it| (it.class, it.method)));
                }
            }
        }
        sites
    }
}
