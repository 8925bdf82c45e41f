//! Shared ints.

use super::{Stepped, Turn};
use crate::machine::code::Value;
use crate::machine::{ObjectId, State};
use crate::program;
use crate::report::Fault;

impl Value {
    /// Its value in `state`. `seen` hears of each int that is read.
    pub(in crate::machine) fn evaluate(
        &self,
        state: &State,
        mut seen: impl FnMut(ObjectId),
    ) -> Result<i32, Fault> {
        let mut read = |int: ObjectId| {
            seen(int);
            state.cells[int].value
        };
        self.expr.evaluate(0, &mut read).map_err(|fault| {
            let program::Fault::IndexOutOfBounds { index, length } = fault else {
                return Fault::DivisionByZero;
            };
            let is_it = |bad: &&Fault| {
                matches!(**bad, Fault::IndexOutOfBounds { index: i, length: l, .. } if (i, l) == (index.into(), length))
            };
            self.bad_indices.iter().find(is_it).expect("compiling lists each bad index").clone()
        })
    }
}

impl Turn<'_> {
    fn evaluate(&self, value: &Value) -> Stepped<i32> {
        Ok(value.evaluate(self.state, |_| {})?)
    }

    pub(super) fn read(&mut self, value: &Value) -> Stepped {
        let target = self.machine.code[self.at.next as usize].object();
        let value = self.within_range(target, self.evaluate(value)?)?;
        self.go_on();
        self.me().saved = value as i8;
        Ok(None)
    }

    pub(super) fn write(&mut self, constant: Option<i32>) -> Stepped {
        let value = constant.unwrap_or(self.me().saved.into());
        self.cell().value = self.within_range(self.at.object(), value)?;
        Ok(self.go_on())
    }

    pub(super) fn add(&mut self, amount: &Value) -> Stepped {
        self.add_to(self.at.object(), self.evaluate(amount)?)?;
        Ok(self.go_on())
    }

    pub(super) fn compare_and_set(&mut self, expected: &Value, new: &Value) -> Stepped {
        let (expected, new) = (self.evaluate(expected)?, self.evaluate(new)?);
        let matches = self.cell().value == expected;
        if matches {
            self.cell().value = self.within_range(self.at.object(), new)?;
        }
        Ok(self.branch(matches))
    }

    pub(super) fn test(&mut self, test: &Value) -> Stepped {
        Ok(self.branch(self.evaluate(test)? != 0))
    }

    pub(super) fn assert(&mut self, test: &Value) -> Stepped {
        match self.evaluate(test)? {
            0 => Err(Fault::AssertionFailed.into()),
            _ => Ok(self.branch(true)),
        }
    }
}
