//! A survey for programs to read.

use serde_json::{Value, json};

use super::{Finding, Outcome, Survey};

impl Survey {
    /// Everything that was found, as JSON.
    pub fn json(&self) -> String {
        let result = |outcome: &Outcome| {
            json!({
                "profile": outcome.profile,
                "verdict": self.verdict(outcome).name(),
                "findings": Value::from_iter(outcome.findings.iter().map(finding)),
            })
        };
        let survey = json!({
            "version": 1,
            "command": self.command,
            "subject": self.subject,
            "results": Value::from_iter(self.results.iter().map(result)),
            "doubt": self.doubt,
            "notes": self.notes,
            "coverage": self.coverage,
        });
        format!("{survey:#}\n")
    }
}

fn finding(finding: &Finding) -> Value {
    let result = finding.hang.as_ref().map(|it| &it.result);
    json!({
        "verdict": finding.verdict.name(),
        "cause": result.and_then(|it| it.cause),
        "message": finding.message,
        "resource": finding.resource,
        "sites": finding.sites,
        "paths": finding.paths,
        "assumes": finding.assumes,
        "scenario": finding.hang.as_ref().map(|it| &it.scenario),
        "trace": result.and_then(|it| it.findings.first()).map(|it| &it.trace),
        "remedies": result.map_or(&[][..], |it| &it.remedies),
    })
}
