//! The report for programs.

use serde_json::{Value, json};

use super::{pins, summary, words};
use crate::diagnose::{
    Diagnosis,
    dump::{Dump, Form, MADE_UP},
    frame::{self, Frame},
    judge::{Analysis, Finding},
    pins::PinSite,
    snapshot::{Group, total},
};

/// How many groups, and how many sites of pins, are listed.
const LISTED: usize = 1000;

impl Diagnosis<'_> {
    /// The report as one JSON object.
    pub fn json(&self, with_scenario: bool) -> String {
        let mut report = json!({
            "version": 1,
            "verdict": self.verdict().name(),
            "cause": self.decisive().and_then(|it| it.finding.cause()),
            "confidence": self.confidence().name(),
            "summary": self.summary(),
            "settle": self.settle(),
            "advice": self.advice(),
            "warnings": self.warnings(),
            "dumps": Value::from_iter(self.evidence.dumps.iter().map(dump)),
            "pins": Value::from_iter(self.pin_sites.iter().take(LISTED).map(pin_site)),
            "jdk": null, "carriers": null, "also": [], "threads": [], "threads_omitted": 0, "waits": [],
        });
        for (key, value) in self.analysis.iter().flat_map(Analysis::fields) {
            report[key] = value;
        }
        if with_scenario {
            let scenario = self.scenario();
            report["scenario"] = json!(scenario.as_ref().ok());
            report["no_scenario"] = json!(scenario.err().map(|it| it.to_string()));
        }
        escape_controls(&format!("{report:#}\n"))
    }
}

impl<'a> Analysis<'a> {
    fn fields(&self) -> [(&'static str, Value); 6] {
        let (work, background) = self.ranked();
        let (snapshot, ranked) = (&self.snapshot, [work, background].concat());
        let (shown, rest) = ranked.split_at(ranked.len().min(LISTED));
        let waits = self.waits(shown).into_iter().map(|it| {
            let (holder, confidence) = it.holder.map(|(who, how)| (who, how.name())).unzip();
            json!({"waiter": it.waiter, "wants": it.wants, "holder": holder, "confidence": confidence})
        });
        let carriers = json!({"held": snapshot.busy_carriers, "idle": snapshot.idle_carriers, "spare": snapshot.spare_carriers});
        [
            ("jdk", json!(snapshot.dump.jdk.map(|it| it.feature))),
            (
                "also",
                self.others.iter().map(|it| self.lesser(it)).collect(),
            ),
            ("carriers", carriers),
            ("threads", shown.iter().map(|it| self.group(it)).collect()),
            ("threads_omitted", json!(total(rest.iter().copied()))),
            ("waits", waits.collect()),
        ]
    }

    fn lesser(&self, finding: &Finding<'a>) -> Value {
        json!({
            "verdict": finding.verdict().name(),
            "cause": finding.cause(),
            "confidence": finding.confidence.name(),
            "summary": summary::sentence(&self.snapshot, finding),
            "settle": self.settle(finding),
        })
    }

    fn group(&self, group: &Group<'a>) -> Value {
        let snapshot = &self.snapshot;
        json!({
            "count": group.count,
            "ids": Value::from_iter(group.sample.iter().map(|it| (it.id < MADE_UP).then_some(it.id))),
            "names": Value::from_iter(group.sample.iter().map(|&it| snapshot.dump.name(it))),
            "virtual": group.stack.is_virtual,
            "seat": group.placement.name(),
            "idle": group.is_idle(),
            "unmoved": self.history.previous().map(|_| self.tallies[group.id].stayed),
            "doing": words::doing(snapshot, group),
            "pinned": words::why_pinned(snapshot, group),
            "frame": group.site().map(Frame::text),
            "stack": Value::from_iter(group.frames.iter().map(|it| it.text())),
        })
    }
}

fn dump(dump: &Dump) -> Value {
    let form = match dump.form {
        _ if dump.is_excerpt => "excerpt",
        Form::Json => "json",
        Form::Plain => "plain",
        Form::Print => "print",
        Form::Management => "management",
    };
    json!({"file": dump.source, "form": form, "pid": dump.pid, "threads": dump.threads.len(), "truncated_at_line": dump.truncated})
}

fn pin_site(site: &PinSite<'_>) -> Value {
    let time = |seconds: f64| (seconds > 0.0).then_some(seconds);
    json!({
        "events": site.held.events,
        "seconds": time(site.held.total),
        "longest_seconds": time(site.held.longest),
        "pinned": pins::why(site),
        "pinning_frame": site.frame.map(Frame::text),
        "frame": frame::site(site.frames.iter().copied()).map(Frame::text),
        "fix": pins::fix(site),
        "stack": Value::from_iter(site.frames.iter().map(|it| it.text())),
    })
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
