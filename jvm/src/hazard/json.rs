//! A survey for programs to read. It is written as it stands, since a large scan's is tens of MB.

use pinproof_core::{Cause, Profile, Remedy, Site, Step};
use serde::Serialize;

use super::{Finding, Outcome, Path, Survey};

#[derive(Serialize)]
struct SurveyJson<'a> {
    version: u32,
    command: &'a str,
    subject: &'a str,
    results: Vec<OutcomeJson<'a>>,
    doubt: Option<&'a str>,
    notes: &'a [String],
    coverage: &'a serde_json::Value,
}

#[derive(Serialize)]
struct OutcomeJson<'a> {
    profile: Profile,
    verdict: &'a str,
    findings: Vec<FindingJson<'a>>,
}

#[derive(Serialize)]
struct FindingJson<'a> {
    verdict: &'a str,
    cause: Option<Cause>,
    message: &'a str,
    resource: &'a str,
    sites: &'a [Site],
    paths: &'a [Path],
    assumes: &'a [String],
    scenario: Option<&'a str>,
    trace: Option<&'a [Step]>,
    remedies: &'a [Remedy],
}

impl Survey {
    /// Everything that was found, as JSON.
    pub fn json(&self) -> String {
        let survey = SurveyJson {
            version: 1,
            command: self.command,
            subject: &self.subject,
            results: self
                .results
                .iter()
                .map(|it| self.outcome_json(it))
                .collect(),
            doubt: self.doubt.as_deref(),
            notes: &self.notes,
            coverage: &self.coverage,
        };
        serde_json::to_string_pretty(&survey).expect("every key is a string") + "\n"
    }

    fn outcome_json<'a>(&self, outcome: &'a Outcome) -> OutcomeJson<'a> {
        OutcomeJson {
            profile: outcome.profile,
            verdict: self.verdict(outcome).name(),
            findings: outcome.findings.iter().map(finding_json).collect(),
        }
    }
}

fn finding_json(finding: &Finding) -> FindingJson<'_> {
    let result = finding.hang.as_ref().map(|it| &it.result);
    FindingJson {
        verdict: finding.verdict.name(),
        cause: result.and_then(|it| it.cause),
        message: &finding.message,
        resource: &finding.resource,
        sites: &finding.sites,
        paths: &finding.paths,
        assumes: &finding.assumes,
        scenario: finding.hang.as_ref().map(|it| &*it.scenario),
        trace: result
            .and_then(|it| it.findings.first())
            .map(|it| &*it.trace),
        remedies: result.map_or(&[], |it| &it.remedies),
    }
}
