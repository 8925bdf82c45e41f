//! Locals that count the laps of a loop whose end is known only as the thread runs.
//!
//! Such a loop has a new set of locals for each lap, and would be unrolled for ever. It shows in laps
//! that start from different values and yet decide their tests alike. Those values are stored instead.

use std::collections::{BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};

use super::Compiler;
use super::locals::{Local, Locals};
use crate::machine::{Op, Term};
use crate::program::{Expr, Variable};

/// Fewer alike laps than this may be a short cycle of values, which is cheaper unrolled.
const LAPS: usize = 8;

/// A sum that changes with the values that have decided tests. A clash only stores a local early.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Decisions(u64);

impl Decisions {
    pub fn since(self, earlier: Self) -> Self {
        Self(self.0.wrapping_sub(earlier.0))
    }
}

/// Those of one loop.
#[derive(Default)]
pub(super) struct Counters {
    /// For the decisions of a lap: the locals of the first lap that made them, and the numbers of
    /// those that have.
    laps: HashMap<Decisions, (Locals, BTreeSet<usize>)>,
    positions: BTreeSet<usize>,
}

impl Counters {
    /// Notes one way through the lap of this `number`, which started from `locals`.
    pub fn note(&mut self, number: usize, locals: Locals, decisions: Decisions) {
        let (first, numbers) =
            (self.laps.entry(decisions)).or_insert_with(|| (locals.clone(), BTreeSet::new()));
        numbers.insert(number);
        if numbers.len() >= LAPS {
            let differs = |&at: &usize| locals.get(at) != first.get(at);
            self.positions.extend((0..locals.len()).filter(differs));
        }
    }
}

impl Compiler<'_, '_> {
    /// Notes that the known locals of `test` have decided it.
    pub(super) fn note_decision(&mut self, test: &Expr) {
        let mut hasher = DefaultHasher::new();
        for variable in test.variables() {
            if let Variable::Local(slot) = variable {
                (self.locals.get(self.activation.base + slot)).hash(&mut hasher);
            }
        }
        self.decisions.0 = self.decisions.0.wrapping_add(hasher.finish());
    }

    pub(super) fn store_counters(&mut self, counters: &Counters) {
        for &position in &counters.positions {
            if let Some(&Local::Known(value)) = self.locals.get(position)
                && i8::try_from(value).is_ok()
            {
                let cell = self.store(position);
                self.emit(Op::Set(Term::Number(value).into()), &[cell]);
            }
        }
    }
}
