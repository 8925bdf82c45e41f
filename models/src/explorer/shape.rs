//! What makes two failures the same failure.

use std::collections::BTreeSet;

use crate::machine::{Judgement, Machine, Motion, Pc, State, ThreadId};
use crate::report::{Cause, Stuck, Verdict, Wait, cause_of};

/// A verdict, its cause, and the set of (thread declaration, line, reason for waiting) at its end.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Shape {
    pub verdict: Verdict,
    pub cause: Option<Cause>,
    ends: BTreeSet<(usize, u32, Wait)>,
}

impl Shape {
    /// That of a step of `thread` that fails at `pc`.
    pub fn of_fault(machine: &Machine, thread: ThreadId, pc: Pc, verdict: Verdict) -> Self {
        let (declaration, line) = (
            machine.threads[thread].declaration,
            machine.code[pc as usize].span.line,
        );
        Self {
            verdict,
            cause: None,
            ends: BTreeSet::from([(declaration, line, Wait::Nothing)]),
        }
    }

    /// That of a stuck set, from any of its states and what each thread does in it.
    pub fn of_hang(
        machine: &Machine,
        state: &State,
        moving: &[Motion],
        judgement: Judgement,
    ) -> Self {
        let stuck = machine.stuck(state, moving, judgement);
        let (verdict, cause) = verdict_of(&stuck, judgement);
        let alive = (0..moving.len()).filter(|&id| state.threads[id].is_alive());
        let ends = alive.zip(stuck).map(|(id, stuck)| {
            let place = stuck.place.filter(|_| moving[id] == Motion::Still);
            (
                machine.threads[id].declaration,
                place.map_or(0, |it| it.line),
                without_index(stuck.wait),
            )
        });
        Self {
            verdict,
            cause: Some(cause),
            ends: ends.collect(),
        }
    }

    /// The rule under which it is a failure.
    pub fn judgement(&self) -> Judgement {
        judgement_for(self.verdict, self.cause)
    }

    pub fn has_same_cause(&self, other: &Self) -> bool {
        (self.verdict, self.cause) == (other.verdict, other.cause)
    }
}

/// What a stuck set is called that shows under `judgement`.
pub(super) fn verdict_of(stuck: &[Stuck], judgement: Judgement) -> (Verdict, Cause) {
    let verdict = match stuck.iter().any(|it| it.spins) {
        true => Verdict::Livelock,
        false => Verdict::Deadlock,
    };
    match judgement {
        Judgement::LongWaits => (Verdict::Stall, Cause::CarriersExhausted),
        Judgement::WakeUpLost => (verdict, Cause::WakeUpLost),
        Judgement::Plain | Judgement::SparesRetire => (verdict, cause_of(stuck)),
    }
}

pub(super) fn judgement_for(verdict: Verdict, cause: Option<Cause>) -> Judgement {
    match (verdict, cause) {
        (Verdict::Stall, _) => Judgement::LongWaits,
        (_, Some(Cause::WakeUpLost)) => Judgement::WakeUpLost,
        _ => Judgement::Plain,
    }
}

/// To wait for `span[0]` or for `span[1]` is one reason.
fn without_index(mut wait: Wait) -> Wait {
    use Wait::*;
    if let Monitor { object }
    | Lock { object }
    | Join { object }
    | Notify { object }
    | Signal { object }
    | Permit { object }
    | Latch { object } = &mut wait
    {
        *object = object.without_index();
    }
    wait
}
