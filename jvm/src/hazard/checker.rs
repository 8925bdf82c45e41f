//! Explores sketches, each structure once.

use std::{collections::HashMap, num::NonZeroUsize};

use pinproof_core::{Cause, CheckResult, Finding, Profile, Site};
use pinproof_models::{
    Overrides, Program,
    explorer::{self, Options},
    remedy,
};

use super::{Sketch, Verdict, script};

/// The most states of one search. Sketches are small, and take hundreds.
const MAX_STATES: u64 = 50_000;

/// Checks sketches, and remembers the answers.
#[derive(Default)]
pub struct Checker {
    known: HashMap<(String, Cause, Profile), Option<Cause>>,
    /// How many searches ended at their limit, with no answer.
    pub cut_short: usize,
}

/// A scenario that hangs.
#[derive(Clone, Debug)]
pub struct Hang {
    /// Its text, which `pinproof check` reads.
    pub scenario: String,
    /// The hang's trace, and the remedies that were tried.
    pub result: CheckResult,
    /// What each line of the scenario stands for.
    pub(super) sites: Vec<Option<Site>>,
}

impl Checker {
    /// The cause that `sketch` suspects, if it hangs in that way. [`Cause::WakeUpLost`] if only
    /// that defect of JDK 21 can hang it.
    pub fn cause(&mut self, sketch: &Sketch, profile: Profile) -> Option<Cause> {
        let program = script::structure(sketch);
        let key = (program.to_string(), sketch.suspects, profile);
        if let Some(&known) = self.known.get(&key) {
            return known;
        }
        let options = Options {
            verdict_only: true,
            ..options()
        };
        let result = search(sketch, &program, profile, options);
        self.cut_short += usize::from(result.cause.is_none() && result.coverage.limit.is_some());
        self.known.insert(key, result.cause);
        result.cause
    }

    /// The hang that `sketch` suspects, if there is one, with its trace and checked remedies.
    pub fn hang(&mut self, sketch: &Sketch, profile: Profile) -> Option<Hang> {
        self.cause(sketch, profile)
            .filter(|&it| it == sketch.suspects)?;
        let (text, sites) = script::annotated(sketch);
        let (scenario, program) = script::parse(&text);
        let mut result = search(sketch, &program, profile, options());
        let check = |program: &Program, profile| explorer::check(program, profile, &options());
        result.remedies = remedy::remedies(&scenario, &Overrides::default(), &result, check);
        Some(Hang {
            scenario: text,
            result,
            sites,
        })
    }

    /// How many different scenarios were checked, each profile counting as one.
    pub fn checked(&self) -> usize {
        self.known.len()
    }
}

impl Hang {
    /// `deadlock`, `livelock` or `stall`.
    pub fn verdict(&self) -> Verdict {
        match self.result.verdict {
            pinproof_core::Verdict::Livelock => Verdict::Livelock,
            pinproof_core::Verdict::Stall => Verdict::Stall,
            _ => Verdict::Deadlock,
        }
    }
}

fn options() -> Options<'static> {
    Options {
        max_states: Some(MAX_STATES),
        workers: NonZeroUsize::new(1),
        ..Options::default()
    }
}

/// A result that has no finding but the one suspected, or else a lost wake-up.
fn search(sketch: &Sketch, program: &Program, profile: Profile, options: Options) -> CheckResult {
    let is_wanted = |cause| cause == Some(sketch.suspects) || cause == Some(Cause::WakeUpLost);
    let first = explorer::check(program, profile, &options);
    let is_about_carriers = sketch.suspects == Cause::CarriersExhausted;
    if first.findings.is_empty() || is_wanted(first.cause) && !is_about_carriers {
        return first;
    }
    let mut all = explorer::check(
        program,
        profile,
        &Options {
            all: true,
            ..options
        },
    );
    // Threads that wait for each other's signals whatever the carriers do were put together wrongly.
    let is_unsound = |it: &Finding| is_about_carriers && it.cause == Some(Cause::NeverSignalled);
    if all.findings.iter().any(is_unsound) {
        all.findings.clear();
    } else if is_wanted(first.cause) {
        return first;
    }
    all.findings.retain(|it| is_wanted(it.cause));
    all.findings.truncate(1);
    let found = all.findings.first();
    all.cause = found.and_then(|it| it.cause);
    all.verdict = found.map_or(all.verdict, |it| it.verdict);
    all
}
