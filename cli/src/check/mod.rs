//! The pipeline of `pinproof check`: each size under each profile, the traces driven on the
//! runtime, and then the remedies.

mod search;
mod sweep;

use pinproof_models::{
    Overrides, Program, Scenario, remedy,
    report::{CheckResult, Engine, Profile, Report},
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
        let sizes = sweep::sizes(&self.size, &self.sweeps).map_err(Error::Refused)?;
        // A size that is refused is refused before any time goes into the others.
        let programs = sizes.iter().map(|size| scenario.program(size));
        let programs = programs.collect::<Result<Vec<_>, _>>()?;

        let search = Search::new(self.options.clone());
        let mut results = Vec::new();
        for (size, program) in sizes.iter().zip(&programs) {
            results.extend(self.each_profile(&search, size, program));
        }
        for result in results.iter_mut().filter(|_| self.sweeps.is_empty()) {
            let check = |program: &Program, profile| search.check_remedy(program, profile);
            result.remedies = remedy::remedies(scenario, &self.size, result, check);
        }
        Ok(Report {
            sweep: self.sweeps.iter().map(|it| it.name.clone()).collect(),
            ..Report::new(Some(crate::source(scenario)), results)
        })
    }

    fn each_profile(
        &self,
        search: &Search,
        size: &Overrides,
        program: &Program,
    ) -> Vec<CheckResult> {
        let is_wanted = |&profile: &Profile| match self.profile {
            Some(named) => profile == named,
            None => Profile::USUAL.contains(&profile) || program.expected(profile).is_some(),
        };
        let profiles = Vec::from_iter(Profile::ALL.iter().copied().filter(is_wanted));
        let engine = self.engine.unwrap_or(Engine::States);
        let check = |(index, &profile): (usize, &Profile)| {
            let is_expected = size.is_empty() && program.expected(profile).is_some();
            let budget = match profile.is_real() || self.profile.is_some() || is_expected {
                true => Budget::Full {
                    checks_to_come: profiles.len() - 1 - index,
                },
                false => Budget::Lesson,
            };
            let mut result = search.check(engine, program, size, profile, budget);
            search.confirm(program, &mut result);
            result
        };
        profiles.iter().enumerate().map(check).collect()
    }
}
