//! Tries the known cures for a hang that a lack of carriers causes, and checks each.

mod carriers;
mod locks;

use itertools::Itertools;
use pinproof_core::policy::PoolSize;

use pinproof_core::analysis::Culprits;

use crate::{
    Overrides, Scenario,
    program::Program,
    report::{Cause, Change, CheckResult, Profile, Remedy, Verdict, Wait},
};

/// The most monitors that are tried one by one before all are changed together.
const SINGLE_MONITORS: usize = 3;

/// What `check` says of each change that might cure the first hang of `result` that carriers
/// are to blame for. `result` is that of `scenario` under `overrides`.
///
/// `check` is called about twenty times at most, so give it a small budget.
pub fn remedies(
    scenario: &Scenario,
    overrides: &Overrides,
    result: &CheckResult,
    check: impl FnMut(&Program, Profile) -> CheckResult,
) -> Vec<Remedy> {
    let lacks_carriers =
        |cause| matches!(cause, Some(Cause::CarriersExhausted | Cause::WakeUpLost));
    let finding = result.findings.iter().find(|it| lacks_carriers(it.cause));
    let (Some(finding), Ok(program), true) = (
        finding,
        scenario.program(overrides),
        result.profile.is_real(),
    ) else {
        return Vec::new();
    };
    let culprits = Culprits::of(finding);
    let mut trial = Trial {
        scenario,
        overrides,
        program,
        profile: result.profile,
        check,
    };

    let mut remedies = trial.locks(&culprits.monitors);
    if result.profile.policy().monitors_pin {
        let found = (trial.check)(&trial.program, Profile::Jdk25);
        remedies.push(remedy(
            Change::Profile {
                profile: Profile::Jdk25,
            },
            found,
        ));
    }
    if finding.stuck.iter().any(|it| it.wait == Wait::Poller) {
        let changed = Program {
            platform_pollers: true,
            ..trial.program.clone()
        };
        remedies.push(remedy(
            Change::PlatformPollers,
            (trial.check)(&changed, result.profile),
        ));
    }
    let larger_pool = trial.larger_pool();
    let is_enough = larger_pool
        .as_ref()
        .is_some_and(|it| !it.verdict.is_violation());
    remedies.extend(larger_pool);
    if !is_enough {
        remedies.extend(trial.more_carriers(culprits.threads.first()));
    }
    remedies
}

struct Trial<'a, Check> {
    scenario: &'a Scenario,
    overrides: &'a Overrides,
    program: Program,
    profile: Profile,
    check: Check,
}

impl<Check: FnMut(&Program, Profile) -> CheckResult> Trial<'_, Check> {
    /// Each monitor that is enough by itself, or else all of them.
    fn locks(&mut self, monitors: &[String]) -> Vec<Remedy> {
        // A platform thread's own monitor, which `join` uses, is not the scenario's to change.
        let objects = self.program.objects.declarations();
        let declared = |name: &&String| objects.iter().any(|it| it.name == **name);
        let monitors = monitors.iter().filter(declared).cloned().collect_vec();
        let mut attempt = |monitors: Vec<String>| {
            let found = (self.check)(&locks::with_locks(&self.program, &monitors)?, self.profile);
            Some(remedy(Change::Locks { monitors }, found))
        };
        let singles = monitors
            .iter()
            .take(SINGLE_MONITORS)
            .filter_map(|it| attempt(vec![it.clone()]));
        let mut singles = singles.collect_vec();
        if monitors.len() > 1 {
            singles.retain(|it| it.verdict == Verdict::Safe);
            if singles.is_empty() {
                singles.extend(attempt(monitors));
            }
        }
        singles
    }

    /// The JDK's own limit in place of a lower `max_pool`, unless that is no cure and more
    /// carriers would be allowed.
    fn larger_pool(&mut self) -> Option<Remedy> {
        let max_pool = PoolSize::new(self.program.carriers, None).max_pool();
        let limit = self.program.max_pool.filter(|&limit| limit < max_pool)?;
        let found = (self.check)(
            &Program {
                max_pool: None,
                ..self.program.clone()
            },
            self.profile,
        );
        let is_the_answer = !found.verdict.is_violation() || limit <= self.program.carriers;
        is_the_answer.then(|| remedy(Change::MaxPool { max_pool }, found))
    }
}

fn remedy(change: Change, found: CheckResult) -> Remedy {
    Remedy {
        change,
        verdict: found.verdict,
        cause: found.cause,
        explored: found.coverage.explored,
        limit: found.coverage.limit,
        assumes: found.assumes,
        unchecked: found.unchecked,
        relapse: None,
        recomputed: None,
    }
}
