//! The report for programs.

use serde_json::{Value, json};

use super::{summary, words};
use crate::diagnose::{
    Diagnosis,
    dump::Form,
    judge::Finding,
    snapshot::{Group, total},
};

/// How many groups are listed.
const GROUPS: usize = 1000;

impl<'a> Diagnosis<'a> {
    pub fn json(&self, with_scenario: bool) -> String {
        let (snapshot, ranked) = (&self.snapshot, self.ranked());
        let (shown, rest) = ranked.split_at(ranked.len().min(GROUPS));
        let waits = self.waits(shown).into_iter().map(|it| {
            let (holder, confidence) = it.holder.map(|(who, how)| (who, how.name())).unzip();
            json!({"waiter": it.waiter, "wants": it.wants, "holder": holder, "confidence": confidence})
        });
        let dumps = self.dumps.iter().map(|it| {
            let form = match it.form {
                Form::Json => "json",
                Form::Plain => "plain",
                Form::Print => "print",
            };
            json!({"file": it.source, "form": form, "pid": it.pid, "threads": it.threads.len(), "truncated_at_line": it.truncated})
        });
        let mut report = self.conclusion(&self.finding);
        let fields = [
            ("version", json!(1)),
            ("jdk", json!(snapshot.dump.jdk)),
            ("dumps", dumps.collect()),
            ("warnings", json!(self.warnings())),
            (
                "also",
                self.others.iter().map(|it| self.conclusion(it)).collect(),
            ),
            (
                "carriers",
                json!({"held": snapshot.busy_carriers, "idle": snapshot.idle_carriers, "spare": snapshot.spare_carriers}),
            ),
            ("threads", shown.iter().map(|it| self.group(it)).collect()),
            ("threads_omitted", json!(total(rest.iter().copied()))),
            ("waits", waits.collect()),
            ("advice", json!(self.advice())),
        ];
        for (key, value) in fields
            .into_iter()
            .chain(with_scenario.then(|| ("scenario", json!(self.scenario()))))
        {
            report[key] = value;
        }
        escape_controls(&format!("{report:#}\n"))
    }

    fn conclusion(&self, finding: &Finding<'a>) -> Value {
        json!({
            "verdict": finding.verdict().name(),
            "cause": finding.cause(),
            "confidence": finding.confidence.name(),
            "summary": summary::sentence(&self.snapshot, finding),
            "settle": summary::settle(&self.snapshot, finding),
        })
    }

    fn group(&self, group: &Group<'a>) -> Value {
        let snapshot = &self.snapshot;
        json!({
            "count": group.count,
            "ids": Value::from_iter(group.sample.iter().map(|it| it.id)),
            "names": Value::from_iter(group.sample.iter().map(|&it| snapshot.dump.name(it))),
            "virtual": group.stack.is_virtual,
            "seat": group.placement.name(),
            "doing": words::doing(snapshot, group),
            "pinned": words::why_pinned(snapshot, group),
            "frame": group.site().map(|it| it.text()),
            "stack": Value::from_iter(group.frames.iter().map(|it| it.text())),
        })
    }
}

/// JSON is read in terminals too, and `serde_json` escapes only the controls below U+0020.
fn escape_controls(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for letter in json.chars() {
        match letter > '~'
            && pinproof_report::text::printable(letter.encode_utf8(&mut [0; 4])).is_ascii()
        {
            true => escaped += &format!("\\u{:04x}", u32::from(letter)),
            false => escaped.push(letter),
        }
    }
    escaped
}
