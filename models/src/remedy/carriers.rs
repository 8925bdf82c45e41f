//! More carriers as a cure, and how far it goes.

use itertools::Itertools;

use super::{Trial, remedy};
use crate::{
    Scenario,
    program::{Program, Table},
    report::{Cause, Change, CheckResult, Load, Profile, Remedy, Verdict},
};

/// A scenario on more carriers, with the threads that it had.
struct Widened {
    program: Program,
    /// Its `max_pool` would not have let them in, and is now the JDK's.
    lifts_max_pool: bool,
    /// What it computes from `carriers` keeps its old value, since that would add threads.
    is_frozen: bool,
}

impl Widened {
    fn new(mut program: Program, is_frozen: bool) -> Self {
        let too_low = program.max_pool.take_if(|it| *it < program.carriers);
        Self {
            program,
            lifts_max_pool: too_low.is_some(),
            is_frozen,
        }
    }
}

impl<Check: FnMut(&Program, Profile) -> CheckResult> Trial<'_, Check> {
    /// One more, two more (JDK 21 can lose its last), and then more than there are threads.
    /// The first that is safe, or else the first that may be, or else the last.
    pub(super) fn more_carriers(&mut self, culprit: Option<&String>) -> Option<Remedy> {
        let now = self.program.carriers;
        let counts = [now + 1, now + 2, (now + 2).max(plenty_for(&self.program))];
        let mut best: Option<(Remedy, Widened)> = None;
        for carriers in counts.into_iter().dedup() {
            let widened = self.widened(self.scenario, &self.program, carriers);
            let max_pool = widened
                .lifts_max_pool
                .then(|| widened.program.pool().max_pool());
            let found = (self.check)(&widened.program, self.profile);
            let tried = remedy(Change::Carriers { carriers, max_pool }, found);
            let is_safe = tried.verdict == Verdict::Safe;
            if is_safe
                || best
                    .as_ref()
                    .is_none_or(|(it, _)| it.verdict.is_violation())
            {
                best = Some((tried, widened));
            }
            if is_safe {
                break;
            }
        }
        let (mut remedy, widened) = best?;
        if !remedy.verdict.is_violation() {
            let carriers = widened.program.carriers;
            remedy.relapse = culprit.and_then(|thread| self.relapse(thread, carriers));
            let is_told = remedy.relapse.is_some() && self.only_arrays_grow(carriers);
            if remedy.verdict == Verdict::Safe && widened.is_frozen && !is_told {
                remedy.recomputed =
                    Some(self.recomputed(carriers)).filter(|&it| it != Verdict::Safe);
            }
        }
        Some(remedy)
    }

    /// `scenario` as `--carriers` would make it.
    fn rebuilt(&self, scenario: &Scenario, carriers: usize) -> Option<Program> {
        let overrides = self
            .overrides
            .clone()
            .set("carriers", carriers.try_into().ok()?);
        scenario.program(&overrides).ok()
    }

    /// `program` is what `scenario` is now.
    fn widened(&self, scenario: &Scenario, program: &Program, carriers: usize) -> Widened {
        match self.rebuilt(scenario, carriers) {
            Some(it) if lengths(&it.threads).eq(lengths(&program.threads)) => {
                Widened::new(it, false)
            }
            _ => Widened::new(
                Program {
                    carriers,
                    ..program.clone()
                },
                true,
            ),
        }
    }

    /// The verdict once everything follows `carriers`, threads too.
    fn recomputed(&mut self, carriers: usize) -> Verdict {
        match self.rebuilt(self.scenario, carriers) {
            Some(it) => (self.check)(&Widened::new(it, false).program, self.profile).verdict,
            None => Verdict::Inconclusive,
        }
    }

    /// Whether the scenario uses `carriers` for nothing but the lengths of arrays.
    fn only_arrays_grow(&self, carriers: usize) -> bool {
        let Some(rebuilt) = self.rebuilt(self.scenario, carriers) else {
            return false;
        };
        let changed = all_lengths(&self.program).zip(all_lengths(&rebuilt));
        let changed = changed.filter(|(old, new)| old != new);
        let fixed = changed.fold(self.scenario.clone(), |scenario, ((name, length), _)| {
            scenario.resized(&[name], length as i32)
        });
        self.rebuilt(&fixed, carriers).is_some_and(|it| {
            let (carriers, constants) = (self.program.carriers, self.program.constants.clone());
            self.program
                == Program {
                    carriers,
                    constants,
                    ..it
                }
        })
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
            names.extend(arrays(&program.objects, size, |_| true));
            names.extend(arrays(&program.threads, size, |it| it.unstarted));
        }
        let least = size + carriers - program.carriers;
        for count in least..=least + 1 {
            let scenario = self.scenario.resized(&names, count.try_into().ok()?);
            let Ok(grown) = scenario.program(self.overrides) else {
                continue;
            };
            let [tight, roomy] = [carriers, plenty_for(&grown)]
                .map(|it| self.widened(&scenario, &grown, it).program);
            // Added threads may hang for a reason of their own, such as too few permits to go round.
            if (self.check)(&tight, self.profile).cause == Some(Cause::CarriersExhausted)
                && !(self.check)(&roomy, self.profile).verdict.is_violation()
            {
                let thread = thread.to_owned();
                return Some(Load { thread, count });
            }
        }
        None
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

fn lengths<T>(table: &Table<T>) -> impl Iterator<Item = (&str, usize)> {
    let declarations = table.declarations().iter();
    declarations.map(|it| (&*it.name, it.numbers.len()))
}

fn all_lengths(program: &Program) -> impl Iterator<Item = (&str, usize)> {
    lengths(&program.threads).chain(lengths(&program.objects))
}
