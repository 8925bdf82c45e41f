//! The `states` engine: it visits every state of the abstract machine.
//!
//! `docs/explorer.md` says how, and why each reduction is sound.

mod checker;
mod counting;
mod expansion;
mod findings;
mod growth;
mod judge;
mod many;
mod notes;
mod options;
mod probe;
mod replay;
mod search;
mod shape;
mod shorten;
mod simulation;
mod space;
mod store;
mod witness;

use std::num::NonZeroUsize;
use std::thread;

use pinproof_core::policy::{Blocking, Policy};

pub use self::growth::with_more_threads;
pub use self::options::{Options, Progress, Reductions};
pub use self::replay::{minimise, replay};
pub use self::simulation::{Mismatch, Simulation};
pub use crate::machine::MAX_THREADS;

use self::checker::{Checker, Goal};
use self::options::Budget;
use self::search::Search;
use self::space::{Space, Stride};
use crate::Program;
use crate::machine::{Judgement, Machine};
use crate::program::MANY;
use crate::report::{
    Assumption, CheckResult, Coverage, Engine, Finding, Limit, Note, Profile, Unchecked, Verdict,
};

/// Checks `program` under `profile`: for every count, if it has `[many]` arrays. A failure of
/// such a program is one of [`Program::sized_for`] the result.
pub fn check(program: &Program, profile: Profile, options: &Options<'_>) -> CheckResult {
    let Exploration {
        coverage,
        findings,
        assumes,
        unchecked,
        mut notes,
        count,
    } = explore(program, profile.policy(), options);
    if coverage.complete && findings.is_empty() && !options.verdict_only {
        notes.splice(
            0..0,
            later_jdks(program, profile, coverage.explored, options),
        );
    }
    CheckResult {
        set: FromIterator::from_iter(count.map(|it| (MANY.to_owned(), it as i32))),
        notes,
        no_timeouts: options.no_timeouts,
        max_pool: program.max_pool,
        assumes,
        unchecked,
        ..CheckResult::new(
            profile,
            program.carriers,
            Engine::States,
            coverage,
            findings,
        )
    }
}

/// The JDKs between `profile` and the next of [`Profile::USUAL`] that are not safe as it is. Only
/// one that runs the program by other rules is searched, for a few times as many `states`.
fn later_jdks(
    program: &Program,
    profile: Profile,
    states: u64,
    options: &Options<'_>,
) -> Vec<Note> {
    let most = (states * 4).max(100_000);
    let options = Options {
        all: false,
        verdict_only: true,
        max_states: Some(options.max_states.map_or(most, |max| max.min(most))),
        ..*options
    };
    let compile = |it: Profile| Machine::new(program, it.policy(), options.no_timeouts).ok();
    let later = Profile::real().filter(|&it| it > profile);
    let (mut before, mut outcome, mut notes) =
        (compile(profile), (Verdict::Safe, None), Vec::new());
    for profile in later.take_while(|it| !Profile::USUAL.contains(it)) {
        let machine = compile(profile);
        if !(machine.iter().zip(&before)).all(|(now, then)| now.acts_as(then)) {
            let result = check(program, profile, &options);
            outcome = (result.verdict, result.cause);
        }
        let (verdict, cause) = outcome;
        notes.extend((verdict != Verdict::Safe).then_some(Note::FailsOn {
            profile,
            verdict,
            cause,
        }));
        before = machine;
    }
    notes
}

/// What a search found.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Exploration {
    /// What it covered. The program is safe if that is complete and there is no finding.
    pub coverage: Coverage,
    /// The counterexamples, by verdict and cause, and then from the shortest.
    pub findings: Vec<Finding>,
    /// What the program's safety rests on, if it is safe.
    pub assumes: Vec<Assumption>,
    /// Those of `assumes` that a limit kept from being ruled out.
    pub unchecked: Vec<Unchecked>,
    /// What else there is to know, if it is safe.
    pub notes: Vec<Note>,
    /// The size of the `[many]` arrays in the findings, if there are both.
    pub count: Option<usize>,
}

impl Exploration {
    fn cut_short(limit: Limit) -> Self {
        let mut exploration = Self::default();
        exploration.coverage.limit = Some(limit);
        exploration
    }

    /// Whether every schedule was covered, and none fails.
    pub fn is_safe(&self) -> bool {
        self.coverage.complete && self.findings.is_empty()
    }

    /// Lists `assumption`, unless a look without it met neither a failure nor a limit.
    fn weigh(&mut self, assumption: Assumption, fails: bool, limit: Option<Limit>) {
        if fails || limit.is_some() {
            self.assumes.push(assumption);
            self.assumes.sort();
        }
        let limit = limit.filter(|_| !fails);
        self.unchecked
            .extend(limit.map(|limit| Unchecked { assumption, limit }));
    }
}

/// Does as [`check`] for any policy, also one that no profile names.
pub fn explore(program: &Program, policy: Policy, options: &Options<'_>) -> Exploration {
    let mut exploration = match program.many() {
        Some(_) => many::explore(program, policy, options),
        None => explore_size(program, policy, options),
    };
    let has_timeouts = || {
        let sized = program.with_count(1);
        let machine = Machine::new(&sized, policy, options.no_timeouts);
        machine.is_ok_and(|it| it.code.iter().any(|at| at.op.is_timed()))
    };
    if exploration.is_safe() && !options.verdict_only && has_timeouts() {
        let options = Options {
            all: false,
            no_timeouts: true,
            verdict_only: true,
            ..*options
        };
        let untimed = explore(program, policy, &options);
        let limit = (!untimed.is_safe()).then(|| untimed.coverage.limit.unwrap_or(Limit::Budget));
        exploration.weigh(Assumption::Timeouts, !untimed.findings.is_empty(), limit);
    }
    exploration
}

/// Whether counting threads proves `program` safe by itself, with no search of its states. False
/// says nothing. It works about as long as a search of [`Options::max_states`] would.
pub fn prove_by_counting(program: &Program, policy: Policy, options: &Options<'_>) -> bool {
    let work = (options.max_states).map_or(u64::MAX, |it| it.saturating_mul(64));
    if program.many().is_some() {
        return many::prove(program, policy, options, work).is_ok();
    }
    Machine::new(program, policy, options.no_timeouts).is_ok_and(|machine| {
        let spaces = Spaces::new(machine, options.reductions);
        let space = spaces.outline.as_ref().unwrap_or(&spaces.exact);
        counting::prove(space, &[], work, Budget::of(options)).is_ok()
    })
}

/// Explores `program` at the size that it has.
fn explore_size(program: &Program, policy: Policy, options: &Options<'_>) -> Exploration {
    let compile = |program: &Program| {
        Budget::of(options).check_time()?;
        Machine::new(program, policy, options.no_timeouts)
    };
    if options.reductions.outline
        && let Some(unordered) = program.unordered()
        && let Ok(machine) = compile(&unordered)
    {
        let first = Options {
            all: false,
            ..*options
        };
        // Each task is still handed a ticket, which would tell it from the others.
        let machine = space::without_unread_ints(machine);
        let exploration = explore_machine(&unordered, machine, &first);
        if exploration.is_safe() {
            return exploration;
        }
    }
    compile(program).map_or_else(Exploration::cut_short, |it| {
        explore_machine(program, it, options)
    })
}

fn explore_machine(program: &Program, machine: Machine, options: &Options<'_>) -> Exploration {
    let policy = machine.policy;
    let spaces = Spaces::new(machine, options.reductions);
    let mut exploration = spaces
        .prove_outline(program, options)
        .unwrap_or_else(|| spaces.search(program, options));
    if exploration.is_safe() && !options.verdict_only {
        let defect =
            Profile::of(policy).and_then(|it| notes::lost_unpark(&spaces.exact.machine, it));
        exploration.notes.extend(defect);
    }
    exploration
}

struct Spaces {
    exact: Space,
    /// Only where it has fewer kinds of thread.
    outline: Option<Space>,
}

impl Spaces {
    fn new(machine: Machine, reductions: Reductions) -> Self {
        let outline =
            (reductions.outline).then(|| Space::new(space::outline(&machine), reductions));
        let exact = Space::new(machine, reductions);
        let outline = outline.filter(|it| it.kinds_of_thread() < exact.kinds_of_thread());
        Self { exact, outline }
    }

    /// The result, unless the outline can fail: only the exact space can say how.
    fn prove_outline(&self, program: &Program, options: &Options<'_>) -> Option<Exploration> {
        let mut checker = run_checker(self.outline.as_ref()?, Goal::First, options);
        let is_cut = matches!(
            checker.limit,
            Some(Limit::Range { .. } | Limit::Steps { .. })
        );
        (!checker.has_found() && !is_cut).then(|| self.conclude(program, &mut checker, options))
    }

    fn search(&self, program: &Program, options: &Options<'_>) -> Exploration {
        let goal = if options.all {
            Goal::Every
        } else {
            Goal::First
        };
        self.conclude(
            program,
            &mut run_checker(&self.exact, goal, options),
            options,
        )
    }

    fn conclude(
        &self,
        program: &Program,
        checker: &mut Checker<'_>,
        options: &Options<'_>,
    ) -> Exploration {
        let mut exploration = conclude(checker, options);
        if exploration.is_safe() && !options.verdict_only {
            exploration.notes = notes::on_safe(program, &self.exact.machine, checker);
        }
        exploration
    }
}

/// Searches `space` and, if it would be safe, judges it again for a lost wake-up and for a stall.
fn run_checker<'a>(space: &'a Space, goal: Goal<'a>, options: &Options<'a>) -> Checker<'a> {
    let workers = options.workers.or(thread::available_parallelism().ok());
    let search = Search::new(
        space,
        Stride::Fused,
        Budget::of(options),
        workers.map_or(1, NonZeroUsize::get),
    );
    let mut checker = Checker::new(search, goal);
    checker.may_count = options.reductions.counting;
    let mut checker = checker.run(options.progress);
    if checker.is_counted {
        return checker;
    }
    if !checker.has_found() && checker.is_complete() && space.machine.can_lose_wake_up() {
        checker.limit = checker.judge_again(Judgement::WakeUpLost, goal).err();
    }
    if space.machine.can_stall() && !(checker.has_found() && checker.wants_one()) {
        let limit = checker.judge_again(Judgement::LongWaits, goal).err();
        checker.limit = checker.limit.take().or(limit);
    }
    checker
}

fn conclude(checker: &mut Checker<'_>, options: &Options<'_>) -> Exploration {
    let findings = match options.verdict_only {
        true => findings::as_found(checker),
        false => findings::minimal(checker),
    };
    let coverage = Coverage {
        complete: checker.is_complete(),
        explored: checker.search.store.len() as u64,
        limit: checker.limit.clone(),
        is_counted: checker.is_counted,
        ..Coverage::default()
    };
    let mut exploration = Exploration {
        coverage,
        findings,
        ..Exploration::default()
    };
    let has_spares = checker
        .search
        .space
        .machine
        .code
        .iter()
        .any(|at| at.blocking == Blocking::Spare);
    if exploration.is_safe() && has_spares && !checker.is_counted && !options.verdict_only {
        let judged = checker.judge_again(Judgement::SparesRetire, Goal::First);
        exploration.weigh(Assumption::ShortWaits, checker.has_found(), judged.err());
    }
    exploration
}
