//! What the results of a sweep come to.

use itertools::Itertools;

use crate::{CheckResult, Report, Summary, label};

impl Report {
    pub(crate) fn by_profile(&self) -> Vec<Vec<&CheckResult>> {
        let under = |profile| {
            self.results
                .iter()
                .filter(|it| it.profile == profile)
                .collect()
        };
        self.results
            .iter()
            .map(|it| it.profile)
            .unique()
            .map(under)
            .collect()
    }

    /// The smallest of `results` that fails, and what the others leave open.
    pub(crate) fn conclusion(&self, results: &[&CheckResult]) -> String {
        let size = |result: &CheckResult| {
            self.sweep
                .iter()
                .map(|name| format!("{name} = {}", result.size(name)))
                .join(", ")
        };
        let worst = results.iter().map(|it| it.verdict).min();
        let failing = self.smallest_failure(results.iter().copied());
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
}
