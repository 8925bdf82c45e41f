//! What the Java calls each object of a program, and its expressions in those names.

use pinproof_models::program::{BinaryOp, Body, Expr, Program, Ref, Slot, UnaryOp, Variable};

use super::names::Names;

/// Each list is in the order of the program's.
pub(super) struct Symbols {
    pub objects: Vec<String>,
    pub library: Vec<String>,
    pub threads: Vec<String>,
    pub functions: Vec<String>,
    pub classes: Vec<String>,
    /// The locals of each of [`Program::bodies`].
    pub locals: Vec<Vec<String>>,
}

impl Symbols {
    pub fn new(program: &Program) -> Self {
        let mut names = Names::new();
        let mut fresh = |written: &mut dyn Iterator<Item = &String>| {
            Vec::from_iter(written.map(|it| names.fresh(it)))
        };
        Self {
            objects: fresh(&mut program.objects.declarations().iter().map(|it| &it.name)),
            library: fresh(&mut program.library.objects.iter().map(|it| &it.name)),
            threads: fresh(&mut program.threads.declarations().iter().map(|it| &it.name)),
            functions: fresh(&mut program.functions.iter().map(|it| &it.name)),
            classes: fresh(&mut program.classes.iter().map(|it| &it.name)),
            locals: program
                .bodies()
                .map(|it: &Body| fresh(&mut it.locals.iter()))
                .collect(),
        }
    }
}

/// The names that one body sees.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    pub symbols: &'a Symbols,
    pub locals: &'a [String],
    /// Each local is an array of one, since a lambda in the body may set it.
    pub is_boxed: bool,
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

impl Scope<'_> {
    pub fn object(self, object: &Ref) -> String {
        self.element(&self.symbols.objects, object)
    }

    pub fn element(self, fields: &[String], named: &Ref) -> String {
        let field = &fields[named.declaration];
        match &named.index {
            Some(index) => format!("{field}[{}]", self.int(index)),
            None => field.clone(),
        }
    }

    pub fn local(self, slot: Slot) -> String {
        format!(
            "{}{}",
            self.locals[slot],
            if self.is_boxed { "[0]" } else { "" }
        )
    }

    /// As an `int`.
    pub fn int(self, value: &Expr) -> String {
        self.int_term(value).0
    }

    /// As a `boolean` that can stand after `&&`.
    pub fn test(self, value: &Expr) -> String {
        self.boolean_term(value).binding(BinaryOp::And.precedence())
    }

    fn int_term(self, value: &Expr) -> Term {
        match value {
            _ if value.is_boolean() => Term(
                format!("{} ? 1 : 0", self.boolean_term(value).0),
                CONDITIONAL,
            ),
            Expr::Number(number) => {
                Term(number.to_string(), if *number < 0 { UNARY } else { ATOM })
            }
            Expr::Variable(Variable::Id) => Term("id".to_owned(), ATOM),
            Expr::Variable(Variable::Local(slot)) => Term(self.local(*slot), ATOM),
            Expr::Variable(Variable::Int(int)) => Term(format!("{}.get()", self.object(int)), ATOM),
            Expr::Unary(_, operand) => {
                Term(format!("-{}", self.int_term(operand).binding(ATOM)), UNARY)
            }
            Expr::Binary(op, left, right) => binary(*op, self.int_term(left), self.int_term(right)),
        }
    }

    fn boolean_term(self, value: &Expr) -> Term {
        match value {
            Expr::Number(number) => Term((*number != 0).to_string(), ATOM),
            Expr::Unary(UnaryOp::Not, operand) => Term(
                format!("!{}", self.boolean_term(operand).binding(UNARY)),
                UNARY,
            ),
            Expr::Binary(op @ (BinaryOp::And | BinaryOp::Or), left, right) => {
                binary(*op, self.boolean_term(left), self.boolean_term(right))
            }
            Expr::Binary(op, left, right) if value.is_boolean() => {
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
