//! The verdict at each size of a sweep, and the smallest size that fails.

use itertools::Itertools;

use super::{
    sheet::{BOLD, Fit, PLAIN, Sheet},
    style_of,
};
use crate::{CheckResult, Report, Summary, summary::label};

impl Sheet {
    pub(super) fn sweep(&mut self, report: &Report) {
        let profiles = report
            .results
            .iter()
            .map(|it| it.profile)
            .unique()
            .collect_vec();
        let under = |profile| {
            report
                .results
                .iter()
                .filter(move |it| it.profile == profile)
        };
        match &report.sweep[..] {
            [down, across] => {
                for &profile in &profiles {
                    self.heading(profile.name());
                    let title = |it: &CheckResult| format!("{across} = {}", it.size(across));
                    self.grid(&under(profile).collect_vec(), down, title);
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
        let rows = profiles.iter().map(|&profile| {
            let conclusion = conclusion(report, &under(profile).collect_vec());
            vec![
                self.paint(BOLD, profile.name()),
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

fn conclusion(report: &Report, results: &[&CheckResult]) -> String {
    let size = |result: &CheckResult| {
        report
            .sweep
            .iter()
            .map(|name| format!("{name} = {}", result.size(name)))
            .join(", ")
    };
    let worst = results.iter().map(|it| it.verdict).min();
    let failing = report.smallest_failure(results.iter().copied());
    let mut parts = vec![match (failing, worst) {
        (Some(it), _) => format!(
            "smallest that fails: {}, {}",
            size(it),
            label(it.verdict, it.cause)
        ),
        (None, Some(worst)) if results.iter().all(|it| it.verdict == worst) => {
            format!("{worst} at every size")
        }
        (None, _) => "no failure found".into(),
    }];
    let cut_short = results
        .iter()
        .find(|it| it.coverage.limit.is_some() && !it.verdict.is_violation());
    parts.extend(cut_short.map(|it| {
        format!(
            "first inconclusive at {}: {}",
            size(it),
            it.coverage_in_words()
        )
    }));
    parts.extend(
        results
            .iter()
            .flat_map(|it| it.caveats())
            .unique()
            .map(|it| format!("* {it}")),
    );
    parts.join("; ")
}
