//! What makes two failures the same failure.

use std::collections::BTreeSet;

use crate::machine::{Judgement, Machine, Pc, State, ThreadId};
use crate::report::{Cause, Verdict, Wait, cause_of};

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
            machine.code[pc as usize].line,
        );
        Self {
            verdict,
            cause: None,
            ends: BTreeSet::from([(declaration, line, Wait::Nothing)]),
        }
    }

    /// That of a stuck set, from any of its states and the threads that take sure steps in it.
    pub fn of_hang(
        machine: &Machine,
        state: &State,
        moving: &[bool],
        judgement: Judgement,
    ) -> Self {
        let stuck = machine.stuck(state, moving);
        let spins = machine
            .threads
            .iter()
            .zip(moving)
            .any(|(it, &moves)| moves && !it.daemon);
        let cause = match judgement {
            Judgement::WakeUpLost => Cause::WakeUpLost,
            Judgement::Plain | Judgement::SparesRetire => cause_of(&stuck),
        };
        let alive = (0..moving.len()).filter(|&id| state.threads[id].is_alive());
        let ends = alive.zip(stuck).map(|(id, stuck)| {
            let place = stuck.place.filter(|_| !moving[id]);
            (
                machine.threads[id].declaration,
                place.map_or(0, |it| it.line),
                without_index(stuck.wait),
            )
        });
        Self {
            verdict: if spins {
                Verdict::Livelock
            } else {
                Verdict::Deadlock
            },
            cause: Some(cause),
            ends: ends.collect(),
        }
    }

    /// The rule under which it is a failure.
    pub fn judgement(&self) -> Judgement {
        judgement_for(self.cause)
    }

    pub fn has_same_cause(&self, other: &Self) -> bool {
        (self.verdict, self.cause) == (other.verdict, other.cause)
    }
}

pub(super) fn judgement_for(cause: Option<Cause>) -> Judgement {
    match cause {
        Some(Cause::WakeUpLost) => Judgement::WakeUpLost,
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
        && let (Some(open), Some(close)) = (object.find('['), object.find(']'))
    {
        object.replace_range(open..=close, "");
    }
    wait
}
