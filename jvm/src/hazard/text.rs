//! A survey for the terminal.

use std::collections::HashSet;

use anstyle::Style;
use itertools::Itertools;
use pinproof_core::Site;
use pinproof_report::{
    Report, Source,
    phrase::count,
    text::{
        self, Options, printable,
        sheet::{BAD, BOLD, DIM, Fit, GOOD, NAME, PLAIN, Sheet, UNSURE},
    },
};

use super::{Finding, Hang, Survey, Verdict};

// The most that is shown. JSON has the rest.
const FINDINGS: usize = 10;
const SITES: usize = 3;
const FRAMES: usize = 8;
const TRACES: usize = 2;

impl Survey {
    /// The first findings of each profile, and then every verdict with what it covers.
    pub fn text(&self, options: Options) -> String {
        let mut parts = Vec::new();
        let (mut told, mut traces) = (HashSet::new(), 0);
        for outcome in self.results.iter().filter(|it| !it.findings.is_empty()) {
            for (finding, number) in outcome.findings.iter().take(FINDINGS).zip(1..) {
                let mut sheet = Sheet::new(options);
                let subject = format!(
                    "{}, {number} of {}:",
                    outcome.profile,
                    outcome.findings.len()
                );
                sheet.title(&subject, &paint(&sheet, finding.verdict));
                sheet.paragraph("", "", &sheet.paint(PLAIN, &finding.message));
                let is_new = told.insert((finding.verdict, &finding.message, &finding.sites));
                if is_new {
                    details(&mut sheet, finding);
                }
                parts.push(sheet.finish());
                if let Some(hang) = finding.hang.as_ref().filter(|_| is_new && traces < TRACES) {
                    parts.push(trace(hang, options));
                    traces += 1;
                }
            }
        }
        parts.push(self.verdicts(options));
        parts.join("\n")
    }

    fn verdicts(&self, options: Options) -> String {
        let mut sheet = Sheet::new(options);
        let rows = self.results.iter().map(|outcome| {
            let all = outcome.findings.len();
            let hangs = (outcome.findings.iter().filter(|it| it.verdict.is_hang())).count();
            let counts = [
                (hangs > 0).then(|| count(hangs, "hang")),
                (all > hangs).then(|| count(all - hangs, "pin")),
                (all > FINDINGS).then(|| format!("--format json has the other {}", all - FINDINGS)),
            ];
            vec![
                sheet.paint(BOLD, outcome.profile.name()),
                paint(&sheet, self.verdict(outcome)),
                counts.into_iter().flatten().join(", "),
            ]
        });
        sheet.table("", &[Fit::Left, Fit::Left, Fit::Wrap], &rows.collect_vec());
        sheet.gap();
        if let Some(doubt) = &self.doubt {
            sheet.paragraph("", "  ", &sheet.paint(UNSURE, doubt));
        }
        for note in &self.notes {
            sheet.paragraph("", "  ", &sheet.paint(PLAIN, note));
        }
        sheet.finish()
    }
}

fn paint(sheet: &Sheet, verdict: Verdict) -> String {
    let style: Style = match verdict {
        Verdict::NothingFound => GOOD,
        Verdict::Pins | Verdict::Inconclusive => UNSURE,
        _ => BAD,
    };
    sheet.paint(style, verdict.name())
}

fn details(sheet: &mut Sheet, finding: &Finding) {
    sites(sheet, "  at ", NAME, &finding.sites, SITES);
    let paths = if finding.verdict.is_hang() { SITES } else { 1 };
    for path in finding.paths.iter().take(paths) {
        sheet.paragraph("  ", "  ", &sheet.paint(PLAIN, &format!("{}:", path.title)));
        frames(sheet, &path.frames);
    }
    for assumption in &finding.assumes {
        sheet.paragraph("  ", "    ", &sheet.paint(PLAIN, assumption));
    }
}

fn sites(sheet: &mut Sheet, indent: &str, style: Style, sites: &[Site], most: usize) {
    let shown = sites.iter().take(most).map(Site::to_string);
    let rest = (sites.len() > most).then(|| format!("and {} more", sites.len() - most));
    let rows = shown.chain(rest).map(|it| vec![sheet.paint(style, &it)]);
    sheet.table(indent, &[Fit::Left], &rows.collect_vec());
}

/// Both ends of a long path matter, so its middle is left out.
fn frames(sheet: &mut Sheet, frames: &[Site]) {
    let mut lines = frames.iter().map(Site::to_string).collect_vec();
    if lines.len() > FRAMES + 1 {
        let middle = FRAMES / 2..lines.len() - FRAMES / 2;
        lines.splice(middle.clone(), [format!("... {} more", middle.len())]);
    }
    let rows = lines.iter().map(|it| vec![sheet.paint(DIM, it)]);
    sheet.table("    ", &[Fit::Left], &rows.collect_vec());
}

/// The trace and the remedies. Each step shows its place in Java where `check` shows a statement.
fn trace(hang: &Hang, options: Options) -> String {
    let place = |site: &Option<Site>| match site {
        Some(Site {
            file: Some(file),
            line: Some(line),
            ..
        }) => printable(&format!("{file}:{line}")),
        Some(site) => printable(&site.method),
        None => String::new(),
    };
    let source = Source {
        name: "Its scenario".into(),
        text: hang.sites.iter().map(place).join("\n"),
    };
    // A place with no length is shown with its whole line.
    let mut result = hang.result.clone();
    for finding in &mut result.findings {
        let steps = finding.trace.iter_mut().flat_map(|it| &mut it.place);
        let stuck = finding.stuck.iter_mut().flat_map(|it| &mut it.place);
        steps.chain(stuck).for_each(|place| place.length = 0);
    }
    text::render(&Report::new(Some(source), vec![result]), options)
}
