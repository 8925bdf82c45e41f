//! A report for the terminal, or for the output of a failing test.

mod carriers;
pub mod sheet;
mod sweep;
mod trace;

use std::fmt;

use anstyle::Style;
use indexmap::IndexMap;
use itertools::Itertools;
use sheet::{BAD, BOLD, DIM, Fit, GOOD, PLAIN, Sheet, UNSURE};

use super::{
    CheckResult, Note, Report, Summary, Verdict,
    story::{Story, phrase::list},
    summary::label,
};

/// How to lay a report out.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// In columns.
    pub width: usize,
    /// Whether to use ANSI styles. Nothing depends on them.
    pub color: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            width: 100,
            color: false,
        }
    }
}

/// The traces of [`Report::featured`] results, and then every verdict with what it covers.
pub fn render(report: &Report, options: Options) -> String {
    let mut sheet = Sheet::new(options);
    if !report.sweep.is_empty() {
        sheet.heading(&format!("{}, by {}", name(report), list(&report.sweep)));
        sheet.sweep(report);
        return sheet.finish();
    }
    let featured = sheet.failures(report);
    if featured.is_empty() {
        sheet.no_findings(report, name(report));
    }
    sheet.verdicts(report, &featured);
    sheet.notes(report);
    sheet.finish()
}

/// The first part of [`render`]: the traces and their remedies. What it gives for a report is the
/// start of what it gives once that has more results or remedies, so it can be shown early.
pub fn render_failures(report: &Report, options: Options) -> String {
    let mut sheet = Sheet::new(options);
    sheet.failures(report);
    sheet.finish()
}

fn name(report: &Report) -> &str {
    report.scenario.as_ref().map_or("This code", |it| &it.name)
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&render(self, Options::default()))
    }
}

/// `text` with every character that could steer a terminal spelled out.
pub fn printable(text: &str) -> String {
    let steers = |it: char| {
        it.is_control() || matches!(it, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    let mut printed = String::with_capacity(text.len());
    for letter in text.chars() {
        match steers(letter) {
            true => printed.extend(letter.escape_default()),
            false => printed.push(letter),
        }
    }
    printed
}

const fn style_of(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Safe | Verdict::Passed => GOOD,
        Verdict::Inconclusive => UNSURE,
        _ => BAD,
    }
}

impl Sheet {
    fn failures<'a>(&mut self, report: &'a Report) -> Vec<&'a CheckResult> {
        let featured = report.featured();
        for result in &featured {
            self.findings(report, name(report), result);
            self.remedies(result);
        }
        featured
    }

    /// Each note once, after the profiles that it is about.
    fn notes(&mut self, report: &Report) {
        let mut notes = IndexMap::<String, Vec<_>>::new();
        for result in report.judged() {
            for note in report.notes_on(result) {
                notes.entry(note).or_default().push(result.profile.name());
            }
        }
        let row = |(note, profiles): (String, Vec<&str>)| {
            vec![
                self.paint(BOLD, &profiles.join(", ")),
                self.paint(PLAIN, &note),
            ]
        };
        let rows = notes.into_iter().map(row).collect_vec();
        if !rows.is_empty() {
            self.gap();
            self.table("", &[Fit::Left, Fit::Wrap], &rows);
        }
    }

    fn findings(&mut self, report: &Report, name: &str, result: &CheckResult) {
        for (finding, number) in result.findings.iter().zip(1..) {
            let subject = format!(
                "{name} on {} with {}:",
                result.profile,
                result.size_in_words()
            );
            let of = match result.findings.len() {
                1 => String::new(),
                all => format!(", {number} of {all}"),
            };
            let verdict = self.paint(BAD, &label(finding.verdict, finding.cause));
            self.gap();
            self.title(&subject, &format!("{verdict}{of}"));
            self.story(report, &Story::new(result, finding));
        }
    }

    fn no_findings(&mut self, report: &Report, name: &str) {
        let judged = report.judged().collect_vec();
        let Some(first) = judged.first() else { return };
        let verdicts = judged.iter().map(|it| it.verdict).unique().collect_vec();
        let answers = verdicts.iter().map(|&verdict| {
            let profiles = judged
                .iter()
                .filter(|it| it.verdict == verdict)
                .map(|it| it.profile.name());
            format!(
                "{} on {}",
                self.paint(style_of(verdict), verdict.name()),
                list(profiles.unique())
            )
        });
        let mut answers = answers.collect_vec().join(", ");
        let outgrown = judged
            .iter()
            .filter(|it| (it.notes.iter()).any(|note| matches!(note, Note::FailsWithMore { .. })));
        let outgrown = list(outgrown.map(|it| it.profile.name()));
        if !outgrown.is_empty() {
            let fails = self.paint(BAD, "fails with more threads");
            answers += &format!(", but {fails} on {outgrown}");
        }
        self.title(&format!("{name} with {}:", first.size_in_words()), &answers);
        for meaning in judged
            .into_iter()
            .filter_map(crate::summary::meaning)
            .unique()
        {
            self.paragraph("", "  ", meaning);
        }
    }

    fn remedies(&mut self, result: &CheckResult) {
        if result.remedies.is_empty() {
            return;
        }
        self.heading("Remedies, each checked");
        let (rewrites, usual): (Vec<_>, Vec<_>) =
            (result.remedies.iter()).partition(|it| it.change.is_rewrite());
        let rows = usual.into_iter().map(|remedy| {
            let (answer, detail) = crate::summary::outcome(remedy);
            let style = if crate::summary::is_fragile(remedy) {
                UNSURE
            } else {
                style_of(remedy.verdict)
            };
            vec![
                self.paint(PLAIN, &crate::summary::advice(remedy)),
                self.paint(style, answer),
                self.paint(PLAIN, &detail),
            ]
        });
        self.table(
            "  ",
            &[Fit::Left, Fit::Left, Fit::Wrap],
            &rows.collect_vec(),
        );
        let rewrites = rewrites.into_iter().map(crate::summary::briefly).join("; ");
        if !rewrites.is_empty() {
            self.paragraph("  ", "    ", &format!("Also safe: {rewrites}."));
        }
    }

    fn verdicts(&mut self, report: &Report, featured: &[&CheckResult]) {
        let one_size = report
            .results
            .iter()
            .map(CheckResult::size_in_words)
            .all_equal();
        let rows = report.results.iter().map(|result| {
            let is_shown =
                result.findings.is_empty() || featured.iter().any(|it| std::ptr::eq(*it, result));
            let mut notes = result.notes(is_shown);
            notes.extend((!is_shown).then(|| format!("see --profile {}", result.profile)));
            vec![
                self.paint(BOLD, result.profile.name()),
                self.paint(
                    DIM,
                    if result.profile.is_real() {
                        ""
                    } else {
                        "(not a JDK)"
                    },
                ),
                self.paint(
                    PLAIN,
                    &if one_size {
                        String::new()
                    } else {
                        result.size_in_words()
                    },
                ),
                self.paint(
                    style_of(result.verdict),
                    &label(result.verdict, result.cause),
                ),
                self.paint(PLAIN, &notes.join("; ")),
            ]
        });
        let rows = rows.collect_vec();
        self.gap();
        self.table(
            "",
            &[Fit::Left, Fit::Left, Fit::Left, Fit::Left, Fit::Wrap],
            &rows,
        );
    }
}
