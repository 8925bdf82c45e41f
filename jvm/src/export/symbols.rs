//! What the Java calls each object of a program, and its expressions in those names.

use std::ops::Range;

use super::names::Names;
use pinproof_models::program::{BinaryOp, Expr, Program, Ref, Routine, Table, UnaryOp};

/// The field of each declaration in a [`Table`].
pub(super) struct Fields(Vec<(Range<usize>, String)>);

impl Fields {
    fn new<T>(table: &Table<T>, names: &mut Names) -> Self {
        let declarations = table.declarations().iter();
        let fields = declarations.map(|it| (it.numbers.clone(), names.fresh(&it.name)));
        Self(fields.collect())
    }

    /// In the order of the table.
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(_, field)| &**field)
    }

    /// Empty arrays can share their numbers, and then any of them will do.
    pub fn of(&self, numbers: &Range<usize>) -> &str {
        let before = |it: &Range<usize>| (it.start, it.end) < (numbers.start, numbers.end);
        &self.0[self.0.partition_point(|it| before(&it.0))].1
    }
}

pub(super) struct Symbols {
    pub ints: Fields,
    pub monitors: Fields,
    pub locks: Fields,
    pub conditions: Fields,
    pub rwlocks: Fields,
    pub semaphores: Fields,
    pub latches: Fields,
    pub queues: Fields,
    pub threads: Fields,
    pub functions: Vec<String>,
    pub classes: Vec<String>,
}

/// Java text, and how tightly its outermost operator binds.
struct Term(String, u8);

const CONDITIONAL: u8 = 0;
const EQUALITY: u8 = BinaryOp::Equal.precedence();
const UNARY: u8 = 7;
const ATOM: u8 = 8;

impl Term {
    fn binding(self, least: u8) -> String {
        match self.1 >= least {
            true => self.0,
            false => format!("({})", self.0),
        }
    }
}

impl Symbols {
    pub fn new(program: &Program) -> Self {
        fn routines(routines: &[Routine], names: &mut Names) -> Vec<String> {
            routines.iter().map(|it| names.fresh(&it.name)).collect()
        }
        let names = &mut Names::new();
        Self {
            ints: Fields::new(&program.ints, names),
            monitors: Fields::new(&program.monitors, names),
            locks: Fields::new(&program.locks, names),
            conditions: Fields::new(&program.conditions, names),
            rwlocks: Fields::new(&program.rwlocks, names),
            semaphores: Fields::new(&program.semaphores, names),
            latches: Fields::new(&program.latches, names),
            queues: Fields::new(&program.queues, names),
            threads: Fields::new(&program.threads, names),
            functions: routines(&program.functions, names),
            classes: routines(&program.classes, names),
        }
    }

    pub fn object(&self, fields: &Fields, object: &Ref) -> String {
        let field = fields.of(&object.numbers);
        match &object.index {
            Some(index) => format!("{field}[{}]", self.int(index)),
            None => field.to_owned(),
        }
    }

    /// As an `int`, in which Java reads the shared ints one by one.
    pub fn int(&self, value: &Expr) -> String {
        self.int_term(value).0
    }

    /// As an `int` that is worked out in one step.
    pub fn snapshot(&self, value: &Expr) -> String {
        match reads(value) {
            0 | 1 => self.int(value),
            _ => format!("inOneStep(() -> {})", self.int(value)),
        }
    }

    /// As a `boolean` that is worked out in one step, and can stand after `&&`.
    pub fn test(&self, value: &Expr) -> String {
        match reads(value) {
            0 | 1 => self.boolean_term(value).binding(BinaryOp::And.precedence()),
            _ => format!("testInOneStep(() -> {})", self.boolean_term(value).0),
        }
    }

    fn int_term(&self, value: &Expr) -> Term {
        match value {
            _ if is_boolean(value) => Term(
                format!("{} ? 1 : 0", self.boolean_term(value).0),
                CONDITIONAL,
            ),
            Expr::Number(number) => {
                Term(number.to_string(), if *number < 0 { UNARY } else { ATOM })
            }
            Expr::Id => Term("id".to_owned(), ATOM),
            Expr::Int(int) => Term(format!("{}.get()", self.object(&self.ints, int)), ATOM),
            Expr::Unary(_, operand) => {
                Term(format!("-{}", self.int_term(operand).binding(ATOM)), UNARY)
            }
            Expr::Binary(op, left, right) => binary(*op, self.int_term(left), self.int_term(right)),
        }
    }

    fn boolean_term(&self, value: &Expr) -> Term {
        match value {
            Expr::Number(number) => Term((*number != 0).to_string(), ATOM),
            Expr::Unary(UnaryOp::Not, operand) => Term(
                format!("!{}", self.boolean_term(operand).binding(UNARY)),
                UNARY,
            ),
            Expr::Binary(op @ (BinaryOp::And | BinaryOp::Or), left, right) => {
                binary(*op, self.boolean_term(left), self.boolean_term(right))
            }
            Expr::Binary(op, left, right) if is_boolean(value) => {
                binary(*op, self.int_term(left), self.int_term(right))
            }
            _ => Term(format!("{} != 0", self.int(value)), EQUALITY),
        }
    }
}

fn binary(op: BinaryOp, left: Term, right: Term) -> Term {
    let level = op.precedence();
    let (left, right) = (left.binding(level), right.binding(level + 1));
    Term(format!("{left} {op} {right}"), level)
}

fn is_boolean(value: &Expr) -> bool {
    use BinaryOp::{Add, Divide, Multiply, Remainder, Subtract};
    match value {
        Expr::Unary(op, _) => *op == UnaryOp::Not,
        Expr::Binary(op, ..) => !matches!(op, Add | Subtract | Multiply | Divide | Remainder),
        Expr::Number(_) | Expr::Id | Expr::Int(_) => false,
    }
}

fn reads(value: &Expr) -> usize {
    match value {
        Expr::Number(_) | Expr::Id => 0,
        Expr::Int(_) => 1,
        Expr::Unary(_, operand) => reads(operand),
        Expr::Binary(_, left, right) => reads(left) + reads(right),
    }
}
