//! What is kept of a method: the steps that move objects, call or lock, in the order of its code.

use std::num::NonZeroU8;

use super::{MemberId, Name};

/// A parameter, or else the result of a step: they are numbered in one row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(pub u32);

impl Value {
    /// A primitive, `null`, or an object that cannot matter, such as a string.
    pub const NONE: Self = Self(u32::MAX);
    const FIRST_LITERAL: u32 = u32::MAX - 256;
    const FIRST_PASSED: u32 = Self::FIRST_LITERAL - 256;

    pub fn is_object(self) -> bool {
        self.0 < Self::FIRST_PASSED
    }

    pub fn of_number(number: Number) -> Self {
        Self(match number {
            Number::Literal(value) => Self::FIRST_LITERAL + value.map_or(0, |it| it.get().into()),
            Number::Passed(parameter) => Self::FIRST_PASSED + u32::from(parameter),
        })
    }

    pub fn number(self) -> Option<Number> {
        let after = |first| u8::try_from(self.0.checked_sub(first)?).ok();
        let literal = after(Self::FIRST_LITERAL).map(|it| Number::Literal(NonZeroU8::new(it)));
        literal.or(after(Self::FIRST_PASSED).map(Number::Passed))
    }

    /// Whether it is `true`, or a timeout that does expire.
    pub fn is_literal(self) -> bool {
        matches!(self.number(), Some(Number::Literal(_)))
    }
}

/// A primitive whose origin is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Number {
    /// A literal other than zero, with its value if that is small.
    Literal(Option<NonZeroU8>),
    /// The parameter with this number.
    Passed(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dispatch {
    Static,
    /// A constructor, or a call through `super`.
    Exact,
    Virtual,
}

/// What a step does. Its operands are in brackets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    New(Name),
    NewArray,
    /// The `Class` object of a class.
    ClassLiteral(Name),
    /// Initialises a superclass.
    Initialise(Name),
    /// (object)
    Get(MemberId),
    /// (object, value)
    Put(MemberId),
    GetStatic(MemberId),
    /// (value)
    PutStatic(MemberId),
    /// (array)
    GetElement,
    /// (array, value)
    PutElement,
    /// (value)
    Cast(Name),
    /// (each value that reaches a place where branches meet)
    Merge,
    /// (the receiver if there is one, then each argument)
    Call(Dispatch, MemberId),
    /// (value)
    Return,
    /// Enters a monitor: (object)
    Enter,
}

/// Where a step lies in its method.
#[derive(Clone, Copy, Debug, Default)]
pub struct Position {
    /// Its source line, or 0.
    pub line: u16,
    /// The [`Op::Enter`] of the innermost monitor that this method holds here.
    pub monitor: Option<u16>,
    /// A number for the innermost loop round it, or 0.
    pub in_loop: u16,
    /// It handles an exception, or is about to throw one.
    pub failing: bool,
    /// It is a call that a loop tries again whenever it fails or times out.
    pub is_retried: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub op: Op,
    pub at: Position,
    /// Where its operands end among the body's.
    operands_end: u32,
}

#[derive(Debug, Default)]
pub struct Body {
    /// How many parameters it has, `this` included.
    pub parameters: u32,
    pub steps: Vec<Step>,
    pub(super) operands: Vec<Value>,
    /// It puts two things in order, as code does that takes two locks without deadlock.
    pub orders: bool,
}

impl Body {
    pub(super) fn push(
        &mut self,
        op: Op,
        operands: impl IntoIterator<Item = Value>,
        at: Position,
    ) -> Value {
        self.operands.extend(operands);
        self.steps.push(Step {
            op,
            at,
            operands_end: self.operands.len() as u32,
        });
        self.result(self.steps.len() as u32 - 1)
    }

    pub fn operands(&self, step: u32) -> &[Value] {
        let end = |step: u32| self.steps[step as usize].operands_end as usize;
        &self.operands[step.checked_sub(1).map_or(0, end)..end(step)]
    }

    pub fn all_operands(&self) -> &[Value] {
        &self.operands
    }

    pub fn result(&self, step: u32) -> Value {
        Value(self.parameters + step)
    }

    /// The step that makes `value`, unless it is a parameter or no object.
    pub fn maker(&self, value: Value) -> Option<u32> {
        value
            .0
            .checked_sub(self.parameters)
            .filter(|_| value.is_object())
    }

    /// The steps that entered the monitors held at `step`, innermost first.
    pub fn monitors(&self, step: u32) -> impl Iterator<Item = u32> {
        // Compilers enter a monitor before its code. Damaged code that does not could make a ring.
        let outer = |&step: &u32| {
            self.steps[step as usize]
                .at
                .monitor
                .map(u32::from)
                .filter(|&it| it < step)
        };
        std::iter::successors(outer(&step), outer)
    }
}
