//! SARIF 2.1.0, which code scanning on GitHub and many editors read.

use std::collections::HashMap;

use itertools::Itertools;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{Alert, Case, Level, Location, Path, Review, baseline::Identity};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');

impl Review {
    /// One run, with a result for each alert and a notification for all that was not checked.
    pub fn to_sarif(&self) -> String {
        let rules = self.alerts().map(|(_, it)| it.verdict).unique().map(|id| {
            json!({ "id": id, "shortDescription": message(&format!("pinproof {}: {id}", self.command)) })
        });
        let mut seen = HashMap::new();
        let results = self.alerts().map(|(case, alert)| {
            let identity = Identity::of(self, case, alert).in_one_line();
            let count = seen
                .entry(identity.clone())
                .and_modify(|it| *it += 1)
                .or_insert(1);
            self.result(case, alert, &format!("{identity}:{count}"))
        });
        let notification = |level, text: &str| json!({ "level": level, "message": message(text) });
        let doubts = self.cases.iter().filter(|it| it.is_cut_short);
        let doubts = doubts.map(|it| notification("warning", &it.doubt()));
        let errors = self
            .errors
            .iter()
            .map(|it| notification("error", &it.message));
        let run = json!({
            "tool": { "driver": { "name": "pinproof", "version": env!("CARGO_PKG_VERSION"), "rules": rules.collect_vec() } },
            "automationDetails": { "id": format!("pinproof-{}/", self.command) },
            "invocations": [{
                "executionSuccessful": self.errors.is_empty(),
                "toolExecutionNotifications": doubts.chain(errors).collect_vec(),
            }],
            "results": results.collect_vec(),
        });
        let schema = "https://json.schemastore.org/sarif-2.1.0.json";
        format!(
            "{:#}\n",
            json!({ "$schema": schema, "version": "2.1.0", "runs": [run] })
        )
    }

    fn result(&self, case: &Case, alert: &Alert, fingerprint: &str) -> Value {
        let level = if alert.level == Level::Failure || self.fails(alert) {
            "error"
        } else {
            "warning"
        };
        let text = format!("On {}: {}", case.profile, alert.message);
        let related = alert.sites.iter().zip(0..).skip(1).map(|(site, id)| {
            let mut site = location(site);
            site["id"] = json!(id);
            site
        });
        let flow = |path: &Path| {
            let frames = path
                .frames
                .iter()
                .map(|it| json!({ "location": location(it) }));
            json!({ "message": message(&path.title), "threadFlows": [{ "locations": frames.collect_vec() }] })
        };
        let accepted = json!({ "kind": "external", "justification": "accepted in the baseline" });
        json!({
            "ruleId": alert.verdict,
            "level": level,
            "message": message(&[&text].into_iter().chain(&alert.advice).join("\n")),
            "locations": alert.sites.iter().take(1).map(location).collect_vec(),
            "relatedLocations": related.collect_vec(),
            "codeFlows": alert.paths.iter().filter(|it| !it.frames.is_empty()).map(flow).collect_vec(),
            "partialFingerprints": { "pinproof/v1": fingerprint },
            "suppressions": Vec::from_iter(alert.is_accepted.then_some(accepted)),
            "properties": { "profile": case.profile },
        })
    }
}

fn location(place: &Location) -> Value {
    let mut location = json!({ "message": message(&place.name), "logicalLocations": [{ "fullyQualifiedName": place.name }] });
    if let Some(file) = &place.file {
        let scheme = match std::path::Path::new(file).is_absolute() {
            true if file.starts_with('/') => "file://",
            true => "file:///",
            false => "",
        };
        let uri = format!("{scheme}{}", utf8_percent_encode(file, ESCAPED));
        location["physicalLocation"] = json!({ "artifactLocation": { "uri": uri } });
        if let Some(line @ 1..) = place.line {
            location["physicalLocation"]["region"] = json!({ "startLine": line });
        }
    }
    location
}

/// SARIF reads `[text](target)` as a link, and braces as a placeholder.
fn message(text: &str) -> Value {
    let text = text
        .replace("](", "\\](")
        .replace('{', "{{")
        .replace('}', "}}");
    json!({ "text": text })
}
