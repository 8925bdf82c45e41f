//! The verdict at each size of a sweep, and the smallest size that fails.

use itertools::Itertools;

use super::{
    sheet::{BOLD, Fit, PLAIN, Sheet},
    style_of,
};
use crate::{CheckResult, Report};

impl Sheet {
    pub(super) fn sweep(&mut self, report: &Report) {
        let profiles = report.by_profile();
        match &report.sweep[..] {
            [down, across] => {
                for results in &profiles {
                    self.heading(results[0].profile.name());
                    let title = |it: &CheckResult| format!("{across} = {}", it.size(across));
                    self.grid(results, down, title);
                }
            }
            [down, ..] => {
                self.gap();
                self.grid(&report.results.iter().collect_vec(), down, |it| {
                    it.profile.to_string()
                });
            }
            [] => {}
        }

        self.gap();
        let rows = profiles.iter().map(|results| {
            let conclusion = report.conclusion(results);
            vec![
                self.paint(BOLD, results[0].profile.name()),
                self.paint(PLAIN, &conclusion),
            ]
        });
        self.table("", &[Fit::Left, Fit::Wrap], &rows.collect_vec());
    }

    /// A row for each value of `down`, and a column for each `title`.
    fn grid(
        &mut self,
        results: &[&CheckResult],
        down: &str,
        title: impl Fn(&CheckResult) -> String,
    ) {
        let titles = results.iter().map(|it| title(it)).unique().collect_vec();
        let header = [down].into_iter().chain(titles.iter().map(String::as_str));
        let mut rows = vec![header.map(|it| self.paint(BOLD, it)).collect_vec()];
        let by_size = results.iter().into_group_map_by(|it| it.size(down));
        for (size, row) in by_size.into_iter().sorted_by_key(|(size, _)| *size) {
            let cell = |column: &String| match row.iter().find(|it| title(it) == *column) {
                Some(result) => {
                    let mark = if result.assumes.is_empty() { "" } else { "*" };
                    self.paint(style_of(result.verdict), result.verdict.name()) + mark
                }
                None => String::new(),
            };
            rows.push(
                [size.to_string()]
                    .into_iter()
                    .chain(titles.iter().map(cell))
                    .collect(),
            );
        }
        let fits = [Fit::Right]
            .into_iter()
            .chain(titles.iter().map(|_| Fit::Left));
        self.table("  ", &fits.collect_vec(), &rows);
    }
}
