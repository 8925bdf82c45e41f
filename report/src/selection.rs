//! Which of a report's results matter most.

use super::{CheckResult, Report};

impl Report {
    /// The results that decide whether the check succeeds. `naive` is only a lesson, so it
    /// counts only if no real JDK was checked or the scenario expects something of it.
    pub fn judged(&self) -> impl Iterator<Item = &CheckResult> {
        let has_real = self.results.iter().any(|it| it.profile.is_real());
        let counts =
            move |it: &&CheckResult| it.profile.is_real() || !has_real || it.expected.is_some();
        self.results.iter().filter(counts)
    }

    /// The judged results whose traces are worth reading, without one that only repeats
    /// the verdict and cause of an earlier one. For a sweep, the smallest that fails.
    pub fn featured(&self) -> Vec<&CheckResult> {
        if !self.sweep.is_empty() {
            return self.smallest_failure(self.judged()).into_iter().collect();
        }
        let mut featured: Vec<&CheckResult> = Vec::new();
        for result in self.judged().filter(|it| !it.findings.is_empty()) {
            let alike =
                |it: &&CheckResult| (it.verdict, it.cause) == (result.verdict, result.cause);
            if result.findings.len() > 1 || !featured.iter().any(alike) {
                featured.push(result);
            }
        }
        featured
    }

    /// The violation with the least sum of swept values, and of those the first.
    pub(super) fn smallest_failure<'a>(
        &self,
        results: impl Iterator<Item = &'a CheckResult>,
    ) -> Option<&'a CheckResult> {
        let size = |it: &&CheckResult| self.sweep.iter().map(|name| it.size(name)).sum::<i64>();
        results
            .filter(|it| it.verdict.is_violation())
            .min_by_key(size)
    }
}
