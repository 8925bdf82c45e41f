//! The results of `check`, as cases.

use itertools::Itertools;

use super::{Alert, Case, Level, Location, Path};
use crate::{
    CheckResult, Finding, InWords, Note, Place, Report, Summary, Verdict, story::Story, summary,
};

impl From<Verdict> for Level {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Inconclusive => Self::Inconclusive,
            verdict if verdict.is_violation() => Self::Failure,
            _ => Self::Clean,
        }
    }
}

impl Level {
    /// That of a result's verdict, which an `expect` line overrules.
    pub fn of(result: &CheckResult) -> Self {
        match result.expected {
            Some(expected) if result.verdict.meets(expected) => Self::Clean,
            Some(_) => Self::Failure,
            None => result.verdict.into(),
        }
    }
}

impl Report {
    /// One for each [judged](Self::judged) result.
    pub fn cases(&self) -> Vec<Case> {
        self.judged().map(|it| self.case(it)).collect()
    }

    fn case(&self, result: &CheckResult) -> Case {
        let level = Level::of(result);
        let findings = result.findings.iter().filter(|_| level == Level::Failure);
        let mut alerts = findings.map(|it| self.alert(result, it)).collect_vec();
        if let (Level::Failure, [], Some(expected)) = (level, &alerts[..], result.expected) {
            alerts.push(Alert {
                verdict: "not-as-expected",
                message: format!(
                    "The scenario expects {expected}, and the verdict is {}.",
                    result.verdict
                ),
                sites: vec![self.location(format!("expect {expected}"), Some(&Place::line(1)))],
                scenario: Some(self.path()),
                ..Alert::default()
            });
        }
        alerts.extend(result.notes.iter().flat_map(|it| self.pins(it)));
        Case {
            subject: match self.sweep.is_empty() {
                true => self.path(),
                false => format!("{} with {}", self.path(), result.size_in_words()),
            },
            profile: result.profile,
            verdict: result.verdict.name(),
            is_cut_short: level == Level::Inconclusive
                || level == Level::Failure && result.coverage.limit.is_some(),
            notes: result.notes(true),
            alerts,
        }
    }

    fn alert(&self, result: &CheckResult, finding: &Finding) -> Alert {
        let story = Story::new(result, finding);
        let stuck = story
            .stuck_in_order()
            .map(|it| (&it.thread, it.place.as_ref()));
        let faulty = finding.trace.last().filter(|_| finding.fault.is_some());
        let places = stuck.chain(faulty.map(|it| (&it.thread, it.place.as_ref())));
        let sites = places
            .map(|(thread, place)| (thread.family(), place))
            .unique()
            .map(|(thread, place)| self.site(thread, place));
        let rows = story.folded().into_iter().flat_map(|it| it.rows);
        let steps = rows.map(|it| self.location(format!("{} {}", it.who, it.sentence), it.place));
        let remedies = result.remedies.iter().map(|it| {
            let (answer, detail) = summary::outcome(it);
            format!("Checked: {}: {answer}, {detail}.", summary::advice(it))
        });
        Alert {
            verdict: finding.verdict.name(),
            message: story.headline(),
            sites: sites.collect(),
            paths: vec![Path {
                title: format!("The steps, with {}", result.size_in_words()),
                frames: steps.collect(),
            }],
            advice: remedies.collect(),
            scenario: Some(self.path()),
            ..Alert::default()
        }
    }

    /// A warning for each line on which a `safe` scenario still pins.
    fn pins(&self, note: &Note) -> Vec<Alert> {
        let Note::Pins { reason, lines } = note else {
            return Vec::new();
        };
        let alert = |&line: &u32| Alert {
            verdict: "pins",
            level: Level::Warning,
            message: format!(
                "Threads are pinned {} here, though no schedule hangs at this size.",
                reason.in_words()
            ),
            sites: vec![self.site("a thread", Some(&Place::line(line)))],
            scenario: Some(self.path()),
            ..Alert::default()
        };
        lines.iter().map(alert).collect()
    }

    fn site(&self, thread: &str, place: Option<&Place>) -> Location {
        let statement = place.and_then(|it| self.statement_at(it));
        let at = statement.map(|it| format!(" at `{}`", it.split_whitespace().join(" ")));
        self.location(format!("{thread}{}", at.unwrap_or_default()), place)
    }

    fn location(&self, name: String, place: Option<&Place>) -> Location {
        let file = place.and_then(|it| it.file.clone());
        Location {
            name,
            file: Some(file.unwrap_or_else(|| self.path())),
            line: place.map(|it| it.line),
        }
    }

    /// The scenario's path, spelled the same on every system.
    fn path(&self) -> String {
        let name = self.scenario.as_ref().map_or("", |it| &it.name);
        let path = name.replace(std::path::MAIN_SEPARATOR, "/");
        path.trim_start_matches("./").to_owned()
    }
}
