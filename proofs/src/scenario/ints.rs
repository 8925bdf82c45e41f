//! The statements that read and write shared ints.

use pinproof_models::{
    program::{self, Expr, Ref},
    report::{Action, Fault, Outcome, Reading},
};
use pinproof_runtime::platform::Mutex;

use super::{
    interpreter::{Interpreter, array_name},
    stage::Stage,
};
use crate::trace::Told;

/// A step that tested something.
pub fn verdict(action: Action, held: bool) -> Told {
    Told {
        outcome: Some(if held {
            Outcome::Succeeded
        } else {
            Outcome::Refused
        }),
        ..action.into()
    }
}

fn leaving(told: impl Into<Told>, value: i32) -> Told {
    Told {
        value: Some(value.into()),
        ..told.into()
    }
}

/// Why a step on the ints did not happen.
enum Refusal<'a> {
    Fault(program::Fault, &'a Expr),
    /// The int with this number cannot store the value under a checker.
    Range(usize),
}

impl<S: Stage> Interpreter<'_, S> {
    /// One step, in which nobody else touches any int.
    fn step<'e, R>(&self, step: impl FnOnce(&mut [i32]) -> Result<R, Refusal<'e>>) -> R {
        self.world.stage.approach();
        match self.world.ints.with(|ints| step(ints)) {
            Ok(result) => result,
            Err(Refusal::Fault(fault, expression)) => {
                self.meet(fault, self.array_in(expression, fault).unwrap_or(""))
            }
            Err(Refusal::Range(int)) => self.world.stage.out_of_range(self.name(int), self.line),
        }
    }

    fn evaluate<'e>(&self, expression: &'e Expr, ints: &[i32]) -> Result<i32, Refusal<'e>> {
        let value = expression.evaluate(self.id, &mut |int| ints[int]);
        value.map_err(|fault| Refusal::Fault(fault, expression))
    }

    /// The array whose index gives `fault`.
    fn array_in(&self, expression: &Expr, fault: program::Fault) -> Option<&str> {
        match expression {
            Expr::Number(_) | Expr::Id => None,
            Expr::Int(int) => (int.resolve(self.id) == Err(fault))
                .then(|| array_name(&self.world.program.ints, int)),
            Expr::Unary(_, operand) => self.array_in(operand, fault),
            Expr::Binary(_, left, right) => {
                (self.array_in(left, fault)).or_else(|| self.array_in(right, fault))
            }
        }
    }

    fn name(&self, int: usize) -> String {
        self.world.program.ints.name(int)
    }

    /// The ints that `expression` reads, each once.
    fn readings(&self, expression: &Expr, ints: &[i32]) -> Vec<Reading> {
        let mut reads = Vec::new();
        let _ = expression.evaluate(self.id, &mut |int| {
            let (object, value) = (self.name(int), ints[int].into());
            if reads.iter().all(|it: &Reading| it.object != object) {
                reads.push(Reading { object, value });
            }
            ints[int]
        });
        reads
    }

    /// Evaluates `expression`, in a step that `tell` describes if it reads an int.
    fn read(&self, expression: &Expr, tell: impl FnOnce(Vec<Reading>, i32) -> Told) -> i32 {
        if !expression.reads_ints() {
            return expression
                .evaluate_fixed(self.id)
                .unwrap_or_else(|fault| self.meet(fault, ""));
        }
        self.step(|ints| {
            let value = self.evaluate(expression, ints)?;
            self.world
                .stage
                .tell(|| tell(self.readings(expression, ints), value));
            Ok(value)
        })
    }

    pub fn holds_true(&self, test: &Expr) -> bool {
        self.read(test, |reads, value| {
            verdict(Action::Read { reads }, value != 0)
        }) != 0
    }

    pub fn assert(&self, test: &Expr) {
        let tell = |reads, value| verdict(Action::Assert { reads }, value != 0);
        let value = self.read(test, tell);
        if !test.reads_ints() {
            self.world.stage.tell(|| tell(Vec::new(), value));
        }
        if value == 0 {
            self.fail(Fault::AssertionFailed);
        }
    }

    /// One step that gives an int the value that `change` returns, and is told as it says.
    fn write<'e, T: FnOnce(String) -> Told>(
        &mut self,
        int: &Ref,
        change: impl FnOnce(&Self, &[i32], i32) -> Result<(i32, T), Refusal<'e>>,
    ) {
        let int = self.resolve(&self.world.program.ints, int);
        let changed = self.step(|ints| {
            let (value, tell) = change(self, ints, ints[int])?;
            if S::LIMITS_INTS && i8::try_from(value).is_err() {
                return Err(Refusal::Range(int));
            }
            self.world
                .stage
                .tell(|| leaving(tell(self.name(int)), value));
            Ok(std::mem::replace(&mut ints[int], value) != value)
        });
        if changed {
            self.changed();
        }
    }

    pub fn assign(&mut self, int: &Ref, value: &Expr) {
        let value = self.read(value, |reads, _| Action::Read { reads }.into());
        self.write(int, |_, _, _| {
            Ok((value, |object| Action::Write { object }.into()))
        });
    }

    pub fn add(&mut self, int: &Ref, amount: &Expr) {
        self.write(int, |me, ints, old| {
            let amount = me.evaluate(amount, ints)?;
            let tell = move |object| {
                Action::Add {
                    object,
                    amount: amount.into(),
                }
                .into()
            };
            Ok((old.wrapping_add(amount), tell))
        });
    }

    pub fn compare_and_set(&mut self, int: &Ref, expected: &Expr, new: &Expr) -> bool {
        let mut succeeded = false;
        self.write(int, |me, ints, old| {
            let (expected, new) = (me.evaluate(expected, ints)?, me.evaluate(new, ints)?);
            succeeded = old == expected;
            let tell = move |object| {
                let action = Action::CompareAndSet {
                    object,
                    expected: expected.into(),
                    new: new.into(),
                };
                verdict(action, old == expected)
            };
            Ok((if succeeded { new } else { old }, tell))
        });
        succeeded
    }
}
