//! What a review means for the build, in a few lines.

use itertools::Itertools;

use super::{Level, Review};
use crate::{
    phrase::count,
    text::{
        Options,
        sheet::{BAD, BOLD, Fit, GOOD, PLAIN, Sheet, UNSURE},
    },
};

impl Review {
    /// A row for each subject with its verdict under each profile, and how many fail.
    pub fn summary(&self, options: Options) -> String {
        let mut sheet = Sheet::new(options);
        let profiles = self
            .cases
            .iter()
            .map(|it| it.profile)
            .sorted()
            .dedup()
            .collect_vec();
        let titles = profiles.iter().map(|it| sheet.paint(BOLD, it.name()));
        let mut rows = vec![[String::new()].into_iter().chain(titles).collect_vec()];
        let mut levels = Vec::new();
        for cases in self.cases.chunk_by(|a, b| a.subject == b.subject) {
            let cell = |&profile| {
                let case = cases.iter().find(|it| it.profile == profile);
                let style = |it| match self.level_of(it) {
                    Level::Clean => GOOD,
                    Level::Warning | Level::Inconclusive => UNSURE,
                    Level::Failure => BAD,
                };
                case.map_or(String::new(), |it| sheet.paint(style(it), it.verdict))
            };
            let level = cases.iter().map(|it| self.level_of(it)).max();
            let remark = sheet.paint(
                BAD,
                if level == Some(Level::Failure) {
                    "FAILS"
                } else {
                    ""
                },
            );
            let subject = sheet.paint(PLAIN, &cases[0].subject);
            rows.push(
                [subject]
                    .into_iter()
                    .chain(profiles.iter().map(cell))
                    .chain([remark])
                    .collect(),
            );
            levels.extend(level);
        }
        let refused = sheet.paint(BAD, "bad input");
        rows.extend(
            self.errors
                .iter()
                .map(|it| vec![sheet.paint(PLAIN, &it.file), refused.clone()]),
        );
        let mut fits = vec![Fit::Left; profiles.len() + 2];
        fits[0] = Fit::Wrap;
        sheet.heading("Summary");
        sheet.table("  ", &fits, &rows);

        let at = |wanted: &[Level]| levels.iter().filter(|it| wanted.contains(it)).count();
        let counts = [
            (at(&[Level::Failure]), "failed"),
            (at(&[Level::Inconclusive]), "inconclusive"),
            (self.errors.len(), "could not be checked"),
            (at(&[Level::Clean, Level::Warning]), "passed"),
        ];
        let mut counts = counts
            .iter()
            .filter(|it| it.0 > 0)
            .map(|(count, how)| format!("{count} {how}"));
        sheet.paragraph("", "", &counts.join(", "));
        sheet.finish()
    }

    /// Which alerts fail in spite of a baseline, of which `unused` entries accepted nothing.
    pub fn against_baseline(&self, unused: usize, options: Options) -> String {
        let mut sheet = Sheet::new(options);
        let accepted = self.alerts().filter(|(_, it)| it.is_accepted).count();
        let new = self.alerts().filter(|(_, it)| self.fails(it)).collect_vec();
        let stale = if unused > 0 {
            format!(", {unused} no longer found")
        } else {
            String::new()
        };
        sheet.heading(&format!(
            "Baseline: {}, {accepted} accepted{stale}",
            count(new.len(), "new failure")
        ));
        let rows = new.iter().map(|(case, alert)| {
            let site = alert.sites.first().map(|it| format!(" At {it}."));
            vec![
                sheet.paint(BOLD, case.profile.name()),
                sheet.paint(BAD, alert.verdict),
                sheet.paint(PLAIN, &(alert.message.clone() + &site.unwrap_or_default())),
            ]
        });
        sheet.table(
            "  ",
            &[Fit::Left, Fit::Left, Fit::Wrap],
            &rows.collect_vec(),
        );
        sheet.finish()
    }
}
