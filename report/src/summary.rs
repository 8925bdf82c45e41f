//! A result in words: its verdict, what that covers, and its remedies.

use itertools::Itertools;

use super::{
    Assumption, Cause, Change, CheckResult, Counts, Engine, Fault, Finding, Limit, OnRuntime,
    PinReason, Profile, Remedy, Unchecked, Verdict,
    story::phrase::{carriers, count, list},
};

const ONLY_FOLLOWED: &str = "the runtime takes the steps; only the model shows that the hang lasts";

/// "deadlock (lock-cycle)"
pub fn label(verdict: Verdict, cause: Option<Cause>) -> String {
    match cause {
        Some(cause) => format!("{verdict} ({cause})"),
        None => verdict.to_string(),
    }
}

/// A phrase for a value.
pub trait InWords {
    /// The phrase.
    fn in_words(&self) -> String;
}

/// What to say of a result.
pub trait Summary {
    /// The size that was checked: "2 carriers, N = 3".
    fn size_in_words(&self) -> String;
    /// Exactly what the verdict covers: "every schedule, 1,204 states".
    fn coverage_in_words(&self) -> String;
    /// What the verdict covers, its caveats and, if its traces are shown, what the runtime made
    /// of them.
    fn notes(&self, shows_traces: bool) -> Vec<String>;
    /// What else the reader of the verdict must know.
    fn caveats(&self) -> impl Iterator<Item = String>;
}

impl Summary for CheckResult {
    fn size_in_words(&self) -> String {
        let set = self
            .set
            .iter()
            .map(|(name, value)| format!("{name} = {value}"));
        let timeouts = self.no_timeouts.then(|| "no timeouts".to_owned());
        let is_open = self.coverage.counts.is_some() && self.findings.is_empty();
        [carriers(self.carriers, self.max_pool)]
            .into_iter()
            .chain(is_open.then(|| "any number of threads".to_owned()))
            .chain(set)
            .chain(timeouts)
            .join(", ")
    }

    fn coverage_in_words(&self) -> String {
        let coverage = &self.coverage;
        let seen = count(coverage.explored, unit(self.engine));
        let bound = coverage.preemption_bound.map(|it| count(it, "preemption"));
        let mut words = match (self.engine, coverage.complete, bound) {
            _ if self.replayed => replay_in_words(self),
            _ if coverage.is_counted => "every schedule, by counting threads".to_owned(),
            (_, true, _) if self.verdict.is_violation() => {
                format!("found in a full search, {seen}")
            }
            (Engine::States, true, _) => format!("every schedule, {seen}"),
            (Engine::Loom, true, None) => format!("all that loom tries, with no bound, {seen}"),
            (Engine::Loom, true, Some(bound)) => {
                format!("all that loom tries with up to {bound}, {seen}")
            }
            _ if self.verdict.is_violation() => format!("found in {seen}"),
            (Engine::Loom, false, Some(bound)) => {
                format!("{seen}, some of those with up to {bound}")
            }
            (Engine::Shuttle, ..) => format!("a random sample, {seen}"),
            _ => seen,
        };
        if let Some(Counts::UpTo(proved @ 1..)) = coverage.counts {
            words += &format!("; proved up to many = {proved}");
        }
        if coverage.cut_off > 0 {
            words += &format!(
                "; {} cut off unfinished",
                count(coverage.cut_off, "schedule")
            );
        }
        if let Some(limit) = &coverage.limit {
            words += &format!("; {}", limit.in_words());
        }
        if let Some(engine) = coverage.try_instead {
            words += &format!("; try --engine {engine}");
        }
        words
    }

    fn notes(&self, shows_traces: bool) -> Vec<String> {
        let witnessed = [
            on_runtime(self, OnRuntime::Confirmed, "confirmed on the runtime"),
            on_runtime(self, OnRuntime::Followed, ONLY_FOLLOWED),
        ];
        [self.coverage_in_words()]
            .into_iter()
            .chain(self.caveats())
            .chain(witnessed.into_iter().flatten().filter(|_| shows_traces))
            .collect()
    }

    fn caveats(&self) -> impl Iterator<Item = String> {
        let expected = self
            .expected
            .map(|expected| match self.verdict.meets(expected) {
                true => "as expected".to_owned(),
                false => format!("NOT AS EXPECTED: the scenario expects {expected}"),
            });
        self.assumes
            .iter()
            .map(|it| doubt(*it, &self.unchecked).unwrap_or_else(|| it.in_words()))
            .chain(expected)
            .chain(on_runtime(
                self,
                OnRuntime::Differs,
                "THE RUNTIME DOES OTHERWISE, which is a fault in pinproof: please report it",
            ))
    }
}

fn replay_in_words(result: &CheckResult) -> String {
    match result.engine {
        Engine::States => "replayed on the model",
        _ if !result.findings.iter().all(Finding::shows_on_runtime) => ONLY_FOLLOWED,
        _ => "replayed on the runtime",
    }
    .into()
}

/// `words`, and which of the findings they are about, if the runtime made `outcome` of any.
fn on_runtime(result: &CheckResult, outcome: OnRuntime, words: &str) -> Option<String> {
    let numbered = result.findings.iter().zip(1..);
    let those = numbered.filter(|(it, _)| it.runtime == Some(outcome));
    let numbers = those.map(|(_, number)| number.to_string()).collect_vec();
    Some(match numbers.len() {
        0 => return None,
        all if all == result.findings.len() => words.to_owned(),
        1 => format!("{words} (trace {})", numbers[0]),
        _ => format!("{words} (traces {})", list(&numbers)),
    })
}

/// What it counts.
fn unit(engine: Engine) -> &'static str {
    match engine {
        Engine::States => "state",
        Engine::Loom => "execution",
        Engine::Shuttle => "schedule",
    }
}

impl InWords for Profile {
    /// What it stands for.
    fn in_words(&self) -> String {
        match self.jdk().map(|it| it.versions.into_inner()) {
            Some((first, last)) if first == last => format!("JDK {last}"),
            Some((first, last)) => format!("JDK {first} or {last}"),
            None => "no real JDK".into(),
        }
    }
}

impl InWords for Assumption {
    fn in_words(&self) -> String {
        match self {
            Self::Timeouts => "assumes timeouts: it hangs if timed waits never expire",
            Self::ShortWaits => {
                "assumes short-waits: it needs a spare carrier, which retires after 30 s of quiet"
            }
        }
        .into()
    }
}

impl InWords for Limit {
    /// What cut the search short, as a phrase.
    fn in_words(&self) -> String {
        match self {
            Self::Time => "stopped at the time limit".into(),
            Self::Memory { bytes } => format!("stopped at the memory limit of {} MiB", bytes >> 20),
            Self::Interrupted => "interrupted".into(),
            Self::Budget => "stopped at its budget".into(),
            Self::Steps { max } => format!("a schedule took more than {}", count(*max, "step")),
            Self::Threads { needs, max } => {
                format!(
                    "it needs {}, and the engine allows {}",
                    count(*needs, "thread"),
                    count(*max, "thread")
                )
            }
            Self::NotDeterministic { after } => format!(
                "the code is not deterministic: {}it did something else than before under the same \
                 schedule. Take random numbers from `primitives::random` and the time from `P::now`, \
                 and keep nothing in a static",
                after
                    .as_ref()
                    .map_or_else(String::new, |place| format!("after {place} "))
            ),
            Self::Range { object, line } => {
                format!("on line {line}, {object} leaves the range that the checker stores")
            }
        }
    }
}

impl InWords for PinReason {
    /// To follow "pinned".
    fn in_words(&self) -> String {
        match self {
            Self::Monitor => "in a monitor",
            Self::Native => "above a native frame",
            Self::Initialiser => "in a class initialiser",
            Self::ClassWait => "waiting for a class",
            Self::FileIo => "in file I/O",
            Self::PoolFull => "with the pool at max_pool",
            Self::Unwinding => "while it unwinds",
        }
        .into()
    }
}

impl InWords for Fault {
    /// To follow the name of the thread.
    fn in_words(&self) -> String {
        match self {
            Self::TwoInside { object, other } => format!("enters {object} while {other} is inside"),
            Self::NotOwner { object } => format!("does not hold {object}"),
            Self::WrongCarrier { object } => {
                format!("is refused by {object}, which it entered on another carrier")
            }
            Self::SecondStart { object } => format!("starts {object} a second time"),
            Self::DivisionByZero => "divides by zero".into(),
            Self::IndexOutOfBounds { object, index, .. } => {
                format!("uses {object}[{index}], which does not exist")
            }
            Self::BadTime { millis } => format!("asks to wait {millis} ms"),
            Self::AssertionFailed => "fails its assertion".into(),
            Self::Panic { message } => format!("panics: {message}"),
            Self::DataRace { object, .. } => format!("is in a data race on {object}"),
            Self::FrozenStack { other } => format!("uses the stack of {other}, which is unmounted"),
            Self::UseAfterFree { object, .. } => format!("uses {object} after it is freed"),
        }
    }
}

/// What a verdict that has no trace does and does not say.
pub(super) fn meaning(result: &CheckResult) -> Option<&'static str> {
    Some(match result.verdict {
        Verdict::Safe if result.coverage.counts.is_some() => {
            "safe: at no count does a schedule hang, stall, throw, fail an assertion or break exclusion."
        }
        Verdict::Safe => {
            "safe: at this size, no schedule hangs, stalls, throws, fails an assertion or breaks exclusion."
        }
        Verdict::Passed => {
            "passed: none of the schedules tried fails. That is evidence, and not proof."
        }
        Verdict::Inconclusive => {
            "inconclusive: nothing was found before a limit cut the search short. It may still fail."
        }
        _ => return None,
    })
}

/// What to say of it if it is among the `unchecked`.
fn doubt(assumption: Assumption, unchecked: &[Unchecked]) -> Option<String> {
    let limit = &unchecked
        .iter()
        .find(|it| it.assumption == assumption)?
        .limit;
    Some(format!(
        "may assume {assumption}: that was not checked ({})",
        limit.in_words()
    ))
}

/// Whether it was seen to fail, or may fail, once the scenario grows.
pub(super) fn is_fragile(remedy: &Remedy) -> bool {
    remedy.relapse.is_some() || remedy.recomputed.is_some()
}

/// The change, as advice.
pub(super) fn advice(remedy: &Remedy) -> String {
    match &remedy.change {
        Change::Locks { monitors } if monitors.len() == 1 => {
            format!("make {} a ReentrantLock", list(monitors))
        }
        Change::Locks { monitors } => format!("make {} ReentrantLocks", list(monitors)),
        Change::OutsideMonitor { monitors } => format!("block outside {}", list(monitors)),
        Change::InitialiseFirst { classes } => format!("initialise {} at start-up", list(classes)),
        Change::PlatformThreads { thread } => format!("run {thread} on a platform thread"),
        Change::Timeout { lines } => {
            let lines = Vec::from_iter(lines.iter().map(|it| format!("line {it}")));
            format!("give up within 1 s on {}", list(&lines))
        }
        Change::Semaphore { threads, permits } => {
            format!("bound {} with a Semaphore({permits})", list(threads))
        }
        Change::Carriers { carriers, max_pool } => {
            let pool = max_pool.map(|it| format!(", with max_pool {it}"));
            format!(
                "use {}{}",
                count(*carriers, "carrier"),
                pool.unwrap_or_default()
            )
        }
        Change::MaxPool { max_pool } => format!("raise max_pool to {max_pool}"),
        Change::PlatformPollers => "run with -Djdk.pollerMode=1".into(),
        Change::Profile { profile } => format!("move to {}", profile.in_words()),
    }
}

/// A change that is safe, with what that rests on.
pub(super) fn briefly(remedy: &Remedy) -> String {
    let assumes = remedy.assumes.iter().map(|it| format!(" (assumes {it})"));
    advice(remedy) + &assumes.collect::<String>()
}

/// The verdict on it in a word or two, and the rest of what the check found.
pub(super) fn outcome(remedy: &Remedy) -> (&'static str, String) {
    let states = match remedy.is_counted {
        true => "by counting threads".to_owned(),
        false => count(remedy.explored, "state"),
    };
    let assumes = remedy
        .assumes
        .iter()
        .map(|it| doubt(*it, &remedy.unchecked).unwrap_or_else(|| format!("assumes {it}")))
        .map(|it| format!("; {it}"))
        .join("");
    let relapse = remedy
        .relapse
        .as_ref()
        .map(|it| format!("{} {} threads", it.count, it.thread));
    if let Some(verdict) = remedy.recomputed {
        let otherwise = match verdict.is_violation() {
            true => verdict.name(),
            false => "unknown",
        };
        let proviso = "only if all that is computed from `carriers` keeps its value";
        return ("safe", format!("{proviso}; otherwise {otherwise}{assumes}"));
    }
    match (remedy.verdict, relapse) {
        (verdict, _) if verdict.is_violation() => ("no fix", label(verdict, remedy.cause)),
        (Verdict::Safe, Some(load)) => (
            "safe",
            format!("but only moves the threshold: {load} hang again{assumes}"),
        ),
        (Verdict::Safe, None)
            if matches!(
                remedy.change,
                Change::Carriers { .. } | Change::MaxPool { .. }
            ) =>
        {
            (
                "safe",
                format!("for this many threads: every schedule, {states}{assumes}"),
            )
        }
        (Verdict::Safe, None) => ("safe", format!("every schedule, {states}{assumes}")),
        (_, Some(load)) => (
            "unknown",
            format!("at best moves the threshold: {load} hang again"),
        ),
        (_, None) => (
            "unknown",
            format!("no failure in {states}, but the check was cut short"),
        ),
    }
}
