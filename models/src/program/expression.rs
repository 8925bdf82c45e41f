//! Expressions, and the one evaluator that the checker and every engine use.

use std::fmt;

use super::Ref;

/// An expression of Java's `int`, in which 0 is false.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Expr {
    /// A literal, a constant or `carriers`.
    Number(i32),
    /// The running thread's index in its array.
    Id,
    /// A shared int.
    Int(Ref),
    /// An operator and its operand.
    Unary(UnaryOp, Box<Expr>),
    /// An operator and its two operands.
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
}

/// An operator of one operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    /// `-`
    Negate,
    /// `!`
    Not,
}

/// An operator of two operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "each is Java's operator of that name")]
pub enum BinaryOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Equal,
    NotEqual,
    And,
    Or,
}

/// What Java would throw for. A thread that meets one ends its schedule with `misuse`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// `/` or `%` by zero.
    DivisionByZero,
    /// An index outside its array.
    IndexOutOfBounds {
        /// The index asked for.
        index: i32,
        /// The size of the array.
        length: usize,
    },
    /// A time that is negative, or 0 where that is not allowed.
    BadTime(i32),
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::DivisionByZero => write!(f, "division by zero"),
            Self::IndexOutOfBounds { index, length } => {
                write!(f, "index {index} is out of bounds for length {length}")
            }
            Self::BadTime(millis) => write!(f, "a time of {millis} ms is too short"),
        }
    }
}

impl std::error::Error for Fault {}

impl Expr {
    /// The value for the thread with this `id`. `read` gives a shared int by its number, and is
    /// called only for those that `&&` and `||` do not skip.
    pub fn evaluate(&self, id: usize, read: &mut impl FnMut(usize) -> i32) -> Result<i32, Fault> {
        Ok(match self {
            Self::Number(value) => *value,
            // The limit on threads is far below `i32::MAX`.
            Self::Id => id as i32,
            Self::Int(int) => read(int.resolve(id)?),
            Self::Unary(UnaryOp::Negate, operand) => operand.evaluate(id, read)?.wrapping_neg(),
            Self::Unary(UnaryOp::Not, operand) => (operand.evaluate(id, read)? == 0).into(),
            Self::Binary(op, left, right) => match (op, left.evaluate(id, read)?) {
                (BinaryOp::And, 0) => 0,
                (BinaryOp::Or, left) if left != 0 => 1,
                (_, left) => op.apply(left, right.evaluate(id, read)?)?,
            },
        })
    }

    /// The value of an expression that reads no shared int: an index, a count or a time.
    ///
    /// # Panics
    ///
    /// If it reads one.
    pub fn evaluate_fixed(&self, id: usize) -> Result<i32, Fault> {
        fn no_ints(_: usize) -> i32 {
            unreachable!("the checker allows no shared int here")
        }
        self.evaluate(id, &mut no_ints)
    }

    /// Whether it names a shared int.
    pub fn reads_ints(&self) -> bool {
        match self {
            Self::Number(_) | Self::Id => false,
            Self::Int(_) => true,
            Self::Unary(_, operand) => operand.reads_ints(),
            Self::Binary(_, left, right) => left.reads_ints() || right.reads_ints(),
        }
    }
}

impl BinaryOp {
    /// How tightly it binds, from 1, in a scenario and in Java.
    pub const fn precedence(self) -> u8 {
        match self {
            Self::Or => 1,
            Self::And => 2,
            Self::Equal | Self::NotEqual => 3,
            Self::Less | Self::LessOrEqual | Self::Greater | Self::GreaterOrEqual => 4,
            Self::Add | Self::Subtract => 5,
            Self::Multiply | Self::Divide | Self::Remainder => 6,
        }
    }

    fn apply(self, left: i32, right: i32) -> Result<i32, Fault> {
        Ok(match self {
            Self::Divide | Self::Remainder if right == 0 => return Err(Fault::DivisionByZero),
            Self::Add => left.wrapping_add(right),
            Self::Subtract => left.wrapping_sub(right),
            Self::Multiply => left.wrapping_mul(right),
            Self::Divide => left.wrapping_div(right),
            Self::Remainder => left.wrapping_rem(right),
            Self::Less => (left < right).into(),
            Self::LessOrEqual => (left <= right).into(),
            Self::Greater => (left > right).into(),
            Self::GreaterOrEqual => (left >= right).into(),
            Self::Equal => (left == right).into(),
            Self::NotEqual => (left != right).into(),
            Self::And => (left != 0 && right != 0).into(),
            Self::Or => (left != 0 || right != 0).into(),
        })
    }
}
