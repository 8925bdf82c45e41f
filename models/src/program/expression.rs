//! Expressions, and the one evaluator that the checker and every engine use.

use std::fmt;

use pinproof_core::Fault;

use super::{Ref, Slot};

/// An expression of Java's `int`, in which 0 is false.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Expr<V = Variable> {
    /// A literal, a constant or `carriers`.
    Number(i32),
    /// A value that is looked up.
    Variable(V),
    /// An operator and its operand.
    Unary(UnaryOp, Box<Self>),
    /// An operator and its two operands.
    Binary(BinaryOp, Box<Self>, Box<Self>),
}

/// What an expression of a program can look up.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Variable {
    /// The running thread's index in its array.
    Id,
    /// A parameter or a local.
    Local(Slot),
    /// A shared int.
    Int(Ref),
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

impl<V> Expr<V> {
    /// Its value. `look_up` is called only for the variables that `&&` and `||` do not skip.
    pub fn evaluate(
        &self,
        look_up: &mut impl FnMut(&V) -> Result<i32, Fault>,
    ) -> Result<i32, Fault> {
        Ok(match self {
            Self::Number(value) => *value,
            Self::Variable(variable) => look_up(variable)?,
            Self::Unary(UnaryOp::Negate, operand) => operand.evaluate(look_up)?.wrapping_neg(),
            Self::Unary(UnaryOp::Not, operand) => (operand.evaluate(look_up)? == 0).into(),
            Self::Binary(op, left, right) => match (op, left.evaluate(look_up)?) {
                (BinaryOp::And, 0) => 0,
                (BinaryOp::Or, left) if left != 0 => 1,
                (_, left) => op.apply(left, right.evaluate(look_up)?)?,
            },
        })
    }

    /// Its variables, from the left, without those inside an index.
    pub fn variables(&self) -> impl Iterator<Item = &V> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            loop {
                match pending.pop()? {
                    Self::Number(_) => {}
                    Self::Variable(variable) => return Some(variable),
                    Self::Unary(_, operand) => pending.push(operand),
                    Self::Binary(_, left, right) => pending.extend([&**right, &**left]),
                }
            }
        })
    }

    /// The same expression with each variable replaced.
    pub fn substitute<W>(&self, replace: &mut impl FnMut(&V) -> Expr<W>) -> Expr<W> {
        match self {
            Self::Number(value) => Expr::Number(*value),
            Self::Variable(variable) => replace(variable),
            Self::Unary(op, operand) => Expr::Unary(*op, operand.substitute(replace).into()),
            Self::Binary(op, left, right) => {
                (left.substitute(replace)).with(*op, right.substitute(replace))
            }
        }
    }

    /// `self op right`
    #[must_use]
    pub fn with(self, op: BinaryOp, right: Self) -> Self {
        Self::Binary(op, self.into(), right.into())
    }

    /// `!self`
    #[must_use]
    pub fn negated(self) -> Self {
        Self::Unary(UnaryOp::Not, self.into())
    }

    /// Whether its outermost operator gives only 0 or 1.
    pub fn is_boolean(&self) -> bool {
        use BinaryOp::{Add, Divide, Multiply, Remainder, Subtract};
        match self {
            Self::Unary(op, _) => *op == UnaryOp::Not,
            Self::Binary(op, ..) => !matches!(op, Add | Subtract | Multiply | Divide | Remainder),
            Self::Number(_) | Self::Variable(_) => false,
        }
    }
}

impl Expr {
    /// `id`
    pub const ID: Self = Self::Variable(Variable::Id);

    /// The value of a local.
    pub const fn local(slot: Slot) -> Self {
        Self::Variable(Variable::Local(slot))
    }

    /// The value of a shared int.
    pub const fn int(int: Ref) -> Self {
        Self::Variable(Variable::Int(int))
    }

    /// The shared ints that it names.
    pub fn ints(&self) -> impl Iterator<Item = &Ref> {
        self.variables().filter_map(|variable| match variable {
            Variable::Int(int) => Some(int),
            Variable::Id | Variable::Local(_) => None,
        })
    }

    /// Whether it names a shared int.
    pub fn reads_ints(&self) -> bool {
        self.ints().next().is_some()
    }

    /// Its value for the thread with this `id`, if it looks up nothing else and cannot fail.
    pub fn fixed(&self, id: usize) -> Option<i32> {
        let is_fixed = self.variables().all(|it| *it == Variable::Id);
        // The limit on threads is far below `i32::MAX`.
        is_fixed.then(|| self.evaluate(&mut |_| Ok(id as i32)).ok())?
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

impl fmt::Display for BinaryOp {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::Remainder => "%",
            Self::Less => "<",
            Self::LessOrEqual => "<=",
            Self::Greater => ">",
            Self::GreaterOrEqual => ">=",
            Self::Equal => "==",
            Self::NotEqual => "!=",
            Self::And => "&&",
            Self::Or => "||",
        })
    }
}
