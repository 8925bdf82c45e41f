//! Tries the known cures for a hang that a lack of carriers causes, and checks each.

mod locks;

use itertools::Itertools;
use pinproof_runtime::policy::PoolSize;

use crate::{
    Overrides, Scenario,
    program::{Program, Table},
    report::{Cause, Change, CheckResult, Culprits, Load, Profile, Remedy, Verdict},
};

/// The most monitors that are tried one by one before all are changed together.
const SINGLE_MONITORS: usize = 3;

/// What `check` says of each change that might cure the first hang of `result` that carriers
/// are to blame for. `result` is that of `scenario` under `overrides`.
///
/// `check` is called about a dozen times at most, so give it a small budget.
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
    let culprits = Culprits::of(result, finding);
    let mut trial = Trial {
        scenario,
        overrides,
        program,
        profile: result.profile,
        check,
    };

    let mut remedies = trial.locks(&culprits.monitors);
    if result.profile == Profile::Jdk21 {
        let found = (trial.check)(&trial.program, Profile::Jdk25);
        remedies.push(remedy(
            Change::Profile {
                profile: Profile::Jdk25,
            },
            found,
        ));
    }
    remedies.extend(
        trial
            .larger_pool()
            .or_else(|| trial.more_carriers(culprits.threads.first())),
    );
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
        let declared = |name: &&String| {
            self.program
                .monitors
                .declarations()
                .iter()
                .any(|it| it.name == **name)
        };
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

    /// One more, two more (JDK 21 can lose its last), and then more than there are threads.
    fn more_carriers(&mut self, culprit: Option<&String>) -> Option<Remedy> {
        let now = self.program.carriers;

        let most = self.program.max_pool.unwrap_or(usize::MAX);
        let mut last = None;
        for carriers in [now + 1, now + 2, (now + 2).max(plenty_for(&self.program))]
            .map(|it| it.min(most))
            .into_iter()
            .dedup()
        {
            let found = (self.check)(
                &Program {
                    carriers,
                    ..self.program.clone()
                },
                self.profile,
            );
            let mut tried = remedy(Change::Carriers { carriers }, found);
            if !tried.verdict.is_violation() {
                tried.relapse = culprit.and_then(|thread| self.relapse(thread, carriers));
                return Some(tried);
            }
            last = Some(tried);
        }
        last
    }

    /// Looks for a number of `thread`s that uses up `carriers` too.
    fn relapse(&mut self, thread: &str, carriers: usize) -> Option<Load> {
        let program = &self.program;
        let declared = program
            .threads
            .declarations()
            .iter()
            .find(|it| it.name == thread)?;
        let size = declared.numbers.len();
        // Arrays as long as the threads' own are taken to be indexed by `id`, and grow with it.
        let mut names = vec![thread];
        if declared.is_array {
            names.extend(arrays(&program.monitors, size, |_| true));
            names.extend(arrays(&program.locks, size, |_| true));
            names.extend(arrays(&program.semaphores, size, |_| true));
            names.extend(arrays(&program.latches, size, |_| true));
            names.extend(arrays(&program.queues, size, |_| true));
            names.extend(arrays(&program.ints, size, |_| true));
            names.extend(arrays(&program.threads, size, |it| it.unstarted));
        }
        let least = size + carriers - program.carriers;
        (least..=least + 1).find_map(|count| {
            let grown = self
                .scenario
                .resized(&names, count.try_into().ok()?)
                .program(self.overrides)
                .ok()?;
            let mut check = |carriers| {
                (self.check)(
                    &Program {
                        carriers,
                        ..grown.clone()
                    },
                    self.profile,
                )
            };
            // Added threads may hang for a reason of their own, such as too few permits to go round.
            let carriers_are_to_blame = check(carriers).cause == Some(Cause::CarriersExhausted)
                && !check(plenty_for(&grown)).verdict.is_violation();
            carriers_are_to_blame.then(|| Load {
                thread: thread.to_owned(),
                count,
            })
        })
    }
}

/// So many carriers that no thread ever waits for one, nor for the last.
fn plenty_for(program: &Program) -> usize {
    let threads = program.threads.iter();
    threads.filter(|(it, _)| it.spec.is_virtual).count() + 1
}

/// The names of the `wanted` arrays of this `size`.
fn arrays<T>(table: &Table<T>, size: usize, wanted: fn(&T) -> bool) -> impl Iterator<Item = &str> {
    let arrays = table
        .declarations()
        .iter()
        .filter(move |it| it.is_array && it.numbers.len() == size);
    arrays
        .filter(move |it| wanted(&it.spec))
        .map(|it| &*it.name)
}

fn remedy(change: Change, found: CheckResult) -> Remedy {
    Remedy {
        change,
        verdict: found.verdict,
        cause: found.cause,
        explored: found.coverage.explored,
        limit: found.coverage.limit,
        assumes: found.assumes,
        relapse: None,
    }
}
