//! Tries the known cures for a hang that a lack of carriers causes, and checks each.

mod carriers;
mod locks;
mod reach;
mod rewrites;

use itertools::Itertools;
use pinproof_core::policy::PoolSize;

use pinproof_core::analysis::Culprits;

use crate::{
    Overrides, Scenario,
    program::Program,
    report::{Action, Cause, Change, CheckResult, Finding, Profile, Remedy, Verdict, Wait},
};

/// The most monitors that are tried one by one before all are changed together.
const SINGLE_MONITORS: usize = 3;

/// The most declarations of threads with no carrier that are tried as platform threads.
const STARVED_THREADS: usize = 2;

/// What `check` says of each change that might cure the first hang of `result` that carriers
/// are to blame for. `result` is that of `scenario` under `overrides`.
///
/// `check` is called about thirty times at most, so give it a small budget.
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
    remedies.extend(trial.rewrites(finding, &culprits));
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
    /// Those of `monitors` that the scenario can change.
    fn own(&self, monitors: &[String]) -> Vec<String> {
        // A platform thread's own monitor, which `join` uses, is not the scenario's to change.
        let objects = self.program.objects.declarations();
        // Nor is one inside a class of the JDK.
        let declared = |name: &&String| {
            let position = objects.iter().position(|it| it.name == **name);
            position.is_some_and(|it| self.program.library.owner(it).is_none())
        };
        monitors.iter().filter(declared).cloned().collect()
    }

    /// The first of these changes that is proved safe.
    fn first_cure(
        &mut self,
        changes: impl IntoIterator<Item = (Change, Option<Program>)>,
    ) -> Option<Remedy> {
        changes.into_iter().find_map(|(change, program)| {
            let found = (self.check)(&program.filter(|it| it.validate().is_ok())?, self.profile);
            (found.verdict == Verdict::Safe).then(|| remedy(change, found))
        })
    }

    /// The changes to the code that cure it, one of each kind.
    fn rewrites(&mut self, finding: &Finding, culprits: &Culprits) -> Vec<Remedy> {
        let (program, monitors) = (self.program.clone(), self.own(&culprits.monitors));
        let moved = rewrites::outside_monitors(&program, &monitors);
        let can_time_out = |line: &u32| rewrites::with_timeouts(&program, &[*line]).is_some();
        let lines = Vec::from_iter(culprits.lines.iter().copied().filter(can_time_out));
        let timed = rewrites::with_timeouts(&program, &lines);
        // To move the thread that others wait for keeps the crowd virtual.
        let starved = (culprits.starved.iter()).sorted_by_key(|it| culprits.threads.contains(it));
        let on_platform = (starved.take(STARVED_THREADS))
            .chain(culprits.threads.first())
            .unique()
            .map(|thread| {
                let changed = rewrites::on_platform(&program, thread);
                let thread = thread.clone();
                (Change::PlatformThreads { thread }, changed)
            });
        let has_class = finding
            .trace
            .iter()
            .any(|it| matches!(it.action, Action::Init { .. }));
        let classes = program.classes.iter().map(|it| it.name.clone()).collect();
        let initialised = rewrites::with_classes_first(&program).filter(|_| has_class);
        // JDK 21 can lose the wake-up of its last free carrier.
        let counts = [1, 2].map(|spare| program.pool().parallelism().saturating_sub(spare));
        let bounded = counts.into_iter().filter(|&it| it > 0).map(|permits| {
            let changed = rewrites::with_semaphore(&program, &culprits.threads, permits);
            let threads = culprits.threads.clone();
            (Change::Semaphore { threads, permits }, changed)
        });
        let cures = [
            self.first_cure([(Change::OutsideMonitor { monitors }, moved)]),
            self.first_cure([(Change::InitialiseFirst { classes }, initialised)]),
            self.first_cure(on_platform),
            self.first_cure([(Change::Timeout { lines }, timed)]),
            self.first_cure(bounded),
        ];
        cures.into_iter().flatten().collect()
    }

    /// Each monitor that is enough by itself, or else all of them.
    fn locks(&mut self, monitors: &[String]) -> Vec<Remedy> {
        let monitors = self.own(monitors);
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
        is_counted: found.coverage.is_counted,
        limit: found.coverage.limit,
        assumes: found.assumes,
        unchecked: found.unchecked,
        relapse: None,
        recomputed: None,
    }
}
