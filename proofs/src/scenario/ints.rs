//! The statements that read and write shared ints.

use pinproof_core::Name;
use pinproof_models::{
    program::{Expr, Ref},
    report::{Action, Fault, Outcome, Reading},
};
use pinproof_runtime::platform::Mutex;

use super::{interpreter::Interpreter, stage::Stage};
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

impl<S: Stage> Interpreter<'_, S> {
    /// One step, in which nobody else touches any int.
    fn step<R>(&self, step: impl FnOnce(&mut [i32]) -> Result<R, Fault>) -> R {
        self.world.stage.approach();
        self.or_fail(self.world.ints.with(|ints| step(ints)))
    }

    fn name(&self, int: usize) -> Name {
        self.world.program.objects.name(int)
    }

    /// The ints that `expression` reads, each once.
    fn readings(&self, expression: &Expr, ints: &[i32]) -> Vec<Reading> {
        let mut reads = Vec::new();
        let _ = self.evaluate(expression, &mut |int| {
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
            return self.or_fail(self.private(expression));
        }
        self.step(|ints| {
            let value = self.evaluate(expression, &mut |int| ints[int])?;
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
    fn write<T: FnOnce(Name) -> Told>(
        &mut self,
        int: usize,
        change: impl FnOnce(&Self, &[i32]) -> Result<(i32, T), Fault>,
    ) -> i32 {
        let written = self.step(|ints| {
            let (value, tell) = change(self, ints)?;
            if S::LIMITS_INTS && i8::try_from(value).is_err() {
                return Ok(None);
            }
            self.world
                .stage
                .tell(|| leaving(tell(self.name(int)), value));
            Ok(Some((std::mem::replace(&mut ints[int], value), value)))
        });
        let (old, new) = written.unwrap_or_else(|| {
            self.world
                .stage
                .out_of_range(self.name(int).into(), self.span.line)
        });
        if old != new {
            self.changed();
        }
        new
    }

    pub fn load(&self, value: &Expr) -> i32 {
        self.read(value, |reads, _| Action::Read { reads }.into())
    }

    pub fn assign(&mut self, int: &Ref, value: &Expr) {
        let (int, value) = (self.resolve(int), self.load(value));
        self.write(int, |_, _| {
            Ok((value, |object| Action::Write { object }.into()))
        });
    }

    pub fn add(&mut self, int: &Ref, amount: &Expr) -> i32 {
        let int = self.resolve(int);
        self.write(int, |me, ints| {
            let amount = me.evaluate(amount, &mut |it| ints[it])?;
            let tell = move |object| {
                Action::Add {
                    object,
                    amount: amount.into(),
                }
                .into()
            };
            Ok((ints[int].wrapping_add(amount), tell))
        })
    }

    pub fn compare_and_set(&mut self, int: &Ref, expected: &Expr, new: &Expr) -> bool {
        let (int, mut succeeded) = (self.resolve(int), false);
        self.write(int, |me, ints| {
            let expected = me.evaluate(expected, &mut |it| ints[it])?;
            let (new, old) = (me.evaluate(new, &mut |it| ints[it])?, ints[int]);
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
