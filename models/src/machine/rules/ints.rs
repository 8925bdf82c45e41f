//! Shared ints and locals.

use super::{Stepped, Stepper};
use crate::machine::Term;
use crate::report::Fault;

impl Stepper<'_> {
    fn evaluate(&self, value: &Term) -> Stepped<i32> {
        Ok(value.with_cells(|object| self.state.cells[object].value)?)
    }

    pub(super) fn read(&mut self, value: &Term) -> Stepped {
        let target = self.machine.code[self.at.next as usize].object();
        let value = self.within_range(target, self.evaluate(value)?)?;
        self.go_on();
        self.me().saved = value as i8;
        Ok(None)
    }

    /// Stores `value` in an int or a local.
    pub(super) fn write(&mut self, value: Option<&Term>) -> Stepped {
        let value = match value {
            Some(value) => self.evaluate(value)?,
            None => self.me().saved.into(),
        };
        self.cell().value = self.within_range(self.at.object(), value)?;
        Ok(self.go_on())
    }

    pub(super) fn add(&mut self, amount: &Term) -> Stepped {
        self.add_to(self.at.object(), self.evaluate(amount)?)?;
        if self.at.objects[1].is_some() {
            self.state.cells[self.at.second()].value = self.cell().value;
        }
        Ok(self.go_on())
    }

    pub(super) fn fail(&self, fault: &Fault, culprit: Option<&Term>) -> Stepped {
        let mut fault = fault.clone();
        if let (
            Some(culprit),
            Fault::IndexOutOfBounds { index: it, .. } | Fault::BadTime { millis: it },
        ) = (culprit, &mut fault)
        {
            *it = self.evaluate(culprit)?.into();
        }
        Err(fault.into())
    }

    pub(super) fn compare_and_set(&mut self, expected: &Term, new: &Term) -> Stepped {
        let (expected, new) = (self.evaluate(expected)?, self.evaluate(new)?);
        let matches = self.cell().value == expected;
        if matches {
            self.cell().value = self.within_range(self.at.object(), new)?;
        }
        Ok(self.branch(matches))
    }

    pub(super) fn test(&mut self, test: &Term) -> Stepped {
        Ok(self.branch(self.evaluate(test)? != 0))
    }

    pub(super) fn assert(&mut self, test: &Term) -> Stepped {
        match self.evaluate(test)? {
            0 => Err(Fault::AssertionFailed.into()),
            _ => Ok(self.branch(true)),
        }
    }
}
