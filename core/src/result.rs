//! The result of one check.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Assumption, Cause, Engine, Finding, Note, Profile, Remedy, Verdict, is_default};

/// What one engine found under one profile, at one size.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckResult {
    /// The rules that it ran under.
    pub profile: Profile,
    /// The number of carriers asked for.
    pub carriers: usize,
    /// The scenario's limit on carriers, if it sets one. It may be less than `carriers`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub max_pool: Option<usize>,
    /// The constants that were overridden.
    #[serde(default, skip_serializing_if = "is_default")]
    pub set: BTreeMap<String, i32>,
    /// Timed waits never expired.
    #[serde(default, skip_serializing_if = "is_default")]
    pub no_timeouts: bool,
    /// What searched.
    pub engine: Engine,
    /// That of the first finding, if there is one.
    pub verdict: Verdict,
    /// That of the first finding, if it has one.
    pub cause: Option<Cause>,
    /// What the search covered.
    #[serde(flatten)]
    pub coverage: Coverage,
    /// What a `safe` rests on.
    pub assumes: Vec<Assumption>,
    /// Those of `assumes` that are listed only because a limit kept them from being ruled out.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unchecked: Vec<Unchecked>,
    /// What else the reader of a `safe` needs to know.
    #[serde(default, skip_serializing_if = "is_default")]
    pub notes: Vec<Note>,
    /// The verdict that the scenario's `expect` line asks for, if that applies.
    #[serde(default, skip_serializing_if = "is_default")]
    pub expected: Option<Verdict>,
    /// Nothing was searched: the findings are saved ones, taken again step for step.
    #[serde(default, skip_serializing_if = "is_default")]
    pub replayed: bool,
    /// The changes that were tried against a hang by pinning.
    #[serde(default, skip_serializing_if = "is_default")]
    pub remedies: Vec<Remedy>,
    /// The counterexamples, in the order of their verdicts and causes.
    pub findings: Vec<Finding>,
}

impl CheckResult {
    /// Orders the findings and draws the verdict. With no finding that is `inconclusive` if the
    /// coverage names a limit, `safe` if the `states` engine was complete, and else `passed`.
    pub fn new(
        profile: Profile,
        carriers: usize,
        engine: Engine,
        coverage: Coverage,
        mut findings: Vec<Finding>,
    ) -> Self {
        findings.sort_by_key(|finding| (finding.verdict, finding.cause));
        let verdict = match (findings.first(), engine) {
            (Some(first), _) => first.verdict,
            _ if coverage.limit.is_some() => Verdict::Inconclusive,
            (None, Engine::States) if coverage.complete => Verdict::Safe,
            (None, Engine::States) => Verdict::Inconclusive,
            (None, Engine::Loom | Engine::Shuttle) => Verdict::Passed,
        };
        Self {
            profile,
            carriers,
            max_pool: None,
            set: BTreeMap::new(),
            no_timeouts: false,
            engine,
            verdict,
            cause: findings.first().and_then(|first| first.cause),
            coverage,
            assumes: Vec::new(),
            unchecked: Vec::new(),
            notes: Vec::new(),
            expected: None,
            replayed: false,
            remedies: Vec::new(),
            findings,
        }
    }

    /// The value of a swept name: `carriers`, or a constant.
    pub fn size(&self, name: &str) -> i64 {
        let carriers = || i64::try_from(self.carriers).unwrap_or(i64::MAX);
        self.set
            .get(name)
            .map_or_else(carriers, |&value| value.into())
    }
}

/// An assumption that a `safe` may or may not rest on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unchecked {
    /// Which.
    pub assumption: Assumption,
    /// What cut short the search that would have told.
    pub limit: Limit,
}

/// How much a search saw.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Coverage {
    /// It saw every state or, under loom, every execution within the preemption bound.
    pub complete: bool,
    /// How many states, loom executions or shuttle schedules.
    pub explored: u64,
    /// The most preemptions in one loom execution. None means that there was no bound.
    #[serde(default, skip_serializing_if = "is_default")]
    pub preemption_bound: Option<usize>,
    /// How many of the schedules did not end, and were cut off.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cut_off: u64,
    /// What cut the search short.
    #[serde(default, skip_serializing_if = "is_default")]
    pub limit: Option<Limit>,
    /// An engine that this limit would not stop.
    #[serde(default, skip_serializing_if = "is_default")]
    pub try_instead: Option<Engine>,
    /// It is complete by a proof that counts threads, and did not visit every state.
    #[serde(default, skip_serializing_if = "is_default", rename = "counted")]
    pub is_counted: bool,
    /// For a scenario with `[many]` arrays, the counts at which nothing fails.
    #[serde(default, skip_serializing_if = "is_default")]
    pub counts: Option<Counts>,
}

/// The values of `many` that are proved safe.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Counts {
    /// All of them.
    Every,
    /// Those from 1 to this, which may be 0.
    UpTo(usize),
}

/// What cut a search short.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
#[expect(missing_docs, reason = "each variant describes its fields")]
pub enum Limit {
    /// The time allowed ran out.
    Time,
    /// It would have needed more than `bytes` of memory.
    Memory { bytes: u64 },
    /// The user stopped it.
    Interrupted,
    /// It reached its budget of states, executions or schedules.
    Budget,
    /// A schedule took more than `max` steps.
    Steps { max: u64 },
    /// The program `needs` more threads than the engine's `max`.
    Threads { needs: usize, max: usize },
    /// On `line`, the value, permits or holds of `object` left the range that the checker stores.
    Range { object: String, line: u32 },
    /// Rust code did something else, `after` this place, than it had done under the same schedule.
    NotDeterministic { after: Option<super::Place> },
}
