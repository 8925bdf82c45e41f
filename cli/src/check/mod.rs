//! The pipeline of `pinproof check`: each size under each profile, the traces driven on the
//! runtime, and then the remedies.

mod search;
mod sweep;

use pinproof_models::{
    Overrides, Program, Scenario,
    program::MANY,
    remedy,
    report::{CheckResult, Engine, Limit, Note, Profile, Report, Verdict},
};
pub use search::{Budget, Options, Progress, Search};
pub use sweep::{CARRIERS, Sweep, integer};

use crate::Error;

/// What to check a scenario for. The default is what `pinproof check FILE` does.
#[derive(Clone, Default)]
pub struct Check {
    /// Values in place of the scenario's.
    pub size: Overrides,
    /// One for a list of sizes, or two for a grid.
    pub sweeps: Vec<Sweep>,
    /// The one profile to check, in place of the usual ones and those that the scenario expects.
    pub profile: Option<Profile>,
    /// What searches; [`Engine::States`] unless it is given.
    pub engine: Option<Engine>,
    /// How far it goes.
    pub options: Options,
}

impl Check {
    /// Checks `scenario`.
    pub fn run(&self, scenario: &Scenario) -> Result<Report, Error> {
        self.run_and_tell(scenario, |_| {})
    }

    /// The same, and `tell` hears of the failures so far each time that there is more to show.
    /// A sweep tells nothing.
    pub fn run_and_tell(
        &self,
        scenario: &Scenario,
        mut tell: impl FnMut(&Report),
    ) -> Result<Report, Error> {
        Error::unless_available(self.engine.unwrap_or(Engine::States))?;
        let sizes = sweep::sizes(&self.size, &self.sweeps).map_err(Error::Refused)?;
        // A size that is refused is refused before any time goes into the others.
        let programs = sizes.iter().map(|size| scenario.program(size));
        let programs = programs.collect::<Result<Vec<_>, _>>()?;

        let search = Search::new(self.options.clone());
        let mut report = Report::new(Some(crate::source(scenario)), Vec::new());
        report.sweep = self.sweeps.iter().map(|it| it.name.clone()).collect();
        for (size, program) in sizes.iter().zip(&programs) {
            let first = report.results.len();
            self.each_profile(&search, size, program, |result, is_judged| {
                let shows = is_judged && self.sweeps.is_empty() && !result.findings.is_empty();
                report.results.push(result);
                if shows {
                    tell(&report);
                    let result = report.results.last_mut().expect("it was pushed");
                    let check = |program: &Program, profile| search.check_remedy(program, profile);
                    let size = match result.set.get(MANY) {
                        Some(&count) => &size.clone().set(MANY, count),
                        None => size,
                    };
                    result.remedies = remedy::remedies(scenario, size, result, check);
                    tell(&report);
                }
            });
            report.results[first..].sort_by_key(|it| it.profile);
        }
        Ok(report)
    }

    /// Looks briefly under every profile before it searches long under any, so that a failure
    /// which is quick to find is never held up. `conclude` also hears if a verdict counts.
    fn each_profile(
        &self,
        search: &Search,
        size: &Overrides,
        program: &Program,
        mut conclude: impl FnMut(CheckResult, bool),
    ) {
        let is_wanted = |&profile: &Profile| match self.profile {
            Some(named) => profile == named,
            None => Profile::USUAL.contains(&profile) || program.expected(profile).is_some(),
        };
        let is_expected = |profile| size.is_empty() && program.expected(profile).is_some();
        let is_judged = |it: Profile| it.is_real() || self.profile.is_some() || is_expected(it);
        let engine = self.engine.unwrap_or(Engine::States);
        let profiles = Vec::from_iter(Profile::ALL.iter().copied().filter(is_wanted));
        let looks_first = engine == Engine::States && profiles.len() > 1 && !self.options.all;
        let mut has_failure = false;
        let mut finish = |mut result: CheckResult, has_failure: &mut bool| {
            #[cfg(unix)]
            search.confirm(program, &mut result);
            let counts = is_judged(result.profile);
            if counts && self.sweeps.is_empty() {
                search.look_past(program, &mut result);
            }
            *has_failure |= counts && result.verdict.is_violation() && result.expected.is_none();
            conclude(result, counts);
        };
        let mut unsettled = Vec::new();
        for profile in profiles {
            let look = || search.check(engine, program, size, profile, Budget::FirstLook);
            match (looks_first && is_judged(profile))
                .then(look)
                .filter(is_settled)
            {
                Some(result) => finish(result, &mut has_failure),
                None => unsettled.push(profile),
            }
        }
        for (index, &profile) in unsettled.iter().enumerate() {
            let decides =
                !has_failure || is_expected(profile) || search.is_limited_by_user() || !looks_first;
            let budget = match is_judged(profile) && decides {
                true => Budget::Full {
                    checks_to_come: unsettled.len() - 1 - index,
                },
                false => Budget::Lesson,
            };
            finish(
                search.check(engine, program, size, profile, budget),
                &mut has_failure,
            );
        }
    }
}

/// Whether a larger budget would say nothing more.
fn is_settled(result: &CheckResult) -> bool {
    let is_open = |note: &Note| {
        matches!(
            note,
            Note::FailsOn {
                verdict: Verdict::Inconclusive,
                ..
            }
        )
    };
    let mut limits = result
        .unchecked
        .iter()
        .map(|it| &it.limit)
        .chain(&result.coverage.limit);
    result.verdict.is_violation()
        || !(limits.any(|it| *it == Limit::Budget) || result.notes.iter().any(is_open))
}
