//! A survey for a build: to pass or fail it, and to write as JUnit XML or SARIF.

use pinproof_report::{
    Report,
    review::{Alert, Case, Level, Location, Path, Review},
};

use super::{Finding, Outcome, Survey};

impl Survey {
    /// One case for each profile.
    pub fn review(&self) -> Review {
        let case = |outcome: &Outcome| Case {
            subject: self.subject.clone(),
            profile: outcome.profile,
            verdict: self.verdict(outcome).name(),
            is_cut_short: self.doubt.is_some(),
            notes: self.doubt.iter().chain(&self.notes).cloned().collect(),
            alerts: outcome.findings.iter().map(alert).collect(),
        };
        Review::new(self.command, self.results.iter().map(case).collect())
    }
}

fn alert(finding: &Finding) -> Alert {
    let path = |path: &super::Path| Path {
        title: path.title.clone(),
        frames: path.frames.iter().map(Location::from).collect(),
    };
    let checked = finding.hang.iter();
    let cases = checked.flat_map(|it| Report::new(None, vec![it.result.clone()]).cases());
    let remedies = cases.flat_map(|it| it.alerts).flat_map(|it| it.advice);
    Alert {
        verdict: finding.verdict.name(),
        level: if finding.verdict.is_hang() {
            Level::Failure
        } else {
            Level::Warning
        },
        message: finding.message.clone(),
        sites: finding.sites.iter().map(Location::from).collect(),
        paths: finding.paths.iter().map(path).collect(),
        advice: finding.assumes.iter().cloned().chain(remedies).collect(),
        ..Alert::default()
    }
}
