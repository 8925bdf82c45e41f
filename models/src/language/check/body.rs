//! Resolves the names in statements and expressions.

use super::names::{Kind, Symbol};
use super::{Checked, Checker};
use crate::language::Problem;
use crate::language::lexer::{self, Token};
use crate::language::source::Span;
use crate::language::syntax::{self, ExprKind, Place, StatementKind};
use crate::program::{Action, Block, Condition, Expr, Ref, Statement, UnaryOp};

/// What an expression may use. Each allows those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Uses {
    Constants,
    Id,
    Ints,
}

impl Checker<'_> {
    pub(super) fn block(&self, block: &syntax::Block, in_loop: bool) -> Checked<Block> {
        let statements = block.statements.iter().map(|statement| {
            Ok(Statement {
                line: self.source.line(statement.head),
                text: self.one_line(statement.head),
                action: self.action(statement, in_loop)?,
            })
        });
        Ok(Block {
            statements: statements.collect::<Checked<_>>()?,
            end_line: self.source.line(block.close),
        })
    }

    /// The text of `span`, with one space for each run of blanks and comments.
    fn one_line(&self, span: Span) -> String {
        let text = self.text(span);
        let (mut line, mut end) = (String::new(), 0);
        for (token, span) in lexer::tokens(text) {
            if token != Token::End && span.start > end {
                line.push(' ');
            }
            line.push_str(span.of(text));
            end = span.end;
        }
        line
    }

    fn action(&self, statement: &syntax::Statement, in_loop: bool) -> Checked<Action> {
        let int = |place| self.object_of_kind(place, Kind::Int);
        let value = |value| self.expression(value, Uses::Ints);
        let inner = |block| self.block(block, in_loop);
        Ok(match &statement.kind {
            StatementKind::Synchronized(monitor, body) => {
                Action::Synchronized(self.object_of_kind(monitor, Kind::Monitor)?, inner(body)?)
            }
            StatementKind::Native(body) => Action::Native(inner(body)?),
            StatementKind::Call(call) => {
                self.call_statement(call, &self.one_line(statement.head))?
            }
            StatementKind::Assign(place, new) => Action::Assign(int(place)?, value(new)?),
            StatementKind::Add(place, more) => Action::Add(int(place)?, value(more)?),
            StatementKind::If(test, then, otherwise) => Action::If(
                self.condition(test)?,
                inner(then)?,
                otherwise.as_ref().map(inner).transpose()?,
            ),
            StatementKind::While(test, body) => {
                Action::While(self.condition(test)?, self.block(body, true)?)
            }
            StatementKind::Repeat(count, body) => {
                Action::Repeat(self.expression(count, Uses::Id)?, self.block(body, true)?)
            }
            StatementKind::Break if in_loop => Action::Break,
            StatementKind::Break => {
                let problem = Problem::new(statement.head, "`break` is not inside a loop");
                return Err(problem.help("to leave a method or a thread, write `return`"));
            }
            StatementKind::Return => Action::Return,
            StatementKind::Assert(test) => Action::Assert(value(test)?),
        })
    }

    fn condition(&self, test: &syntax::Expr) -> Checked<Condition> {
        let (mut inner, mut negated) = (test, false);
        while let ExprKind::Unary(UnaryOp::Not, operand) = &inner.kind {
            (inner, negated) = (operand, !negated);
        }
        Ok(match &inner.kind {
            ExprKind::Call(call) => Condition::Attempt {
                attempt: self.call_condition(call)?,
                negated,
            },
            _ => Condition::Value(self.expression(test, Uses::Ints)?),
        })
    }

    pub(super) fn expression(&self, value: &syntax::Expr, uses: Uses) -> Checked<Expr> {
        let operand = |operand| self.expression(operand, uses).map(Box::new);
        Ok(match &value.kind {
            ExprKind::Number(number) => Expr::Number(*number),
            ExprKind::Place(place) => self.named_value(place, uses)?,
            ExprKind::Unary(op, inner) => Expr::Unary(*op, operand(inner)?),
            ExprKind::Binary(op, left, right) => Expr::Binary(*op, operand(left)?, operand(right)?),
            ExprKind::Call(call) => {
                if uses == Uses::Ints {
                    self.call_condition(call)?;
                }
                let message = "a call can only be the whole condition of an `if` or a `while`";
                let help = "it may have a `!` before it; for `&&`, put one `if` inside another";
                return Err(Problem::new(value.span, message).help(help));
            }
        })
    }

    fn named_value(&self, place: &Place, uses: Uses) -> Checked<Expr> {
        let name = self.text(place.name);
        let refuse = |why: &str| Err(Problem::new(place.name, format!("`{name}` {why}")));
        let value = match name {
            "id" if uses == Uses::Constants => return refuse("has a value only inside a body"),
            "id" => Expr::Id,
            _ => match *self.names.symbol(place.name)? {
                Symbol::Constant(value) => Expr::Number(value),
                Symbol::Object {
                    kind: Kind::Int, ..
                } if uses == Uses::Ints => {
                    return self.object_of_kind(place, Kind::Int).map(Expr::Int);
                }
                Symbol::Object {
                    kind: Kind::Int, ..
                }
                | Symbol::Pending(Some(Kind::Int)) => {
                    let help = "sizes, indices, counts and times are fixed before the threads run";
                    return refuse("is a shared int, which cannot be used here")
                        .map_err(|problem| problem.help(help));
                }
                Symbol::Object { kind, .. } | Symbol::Pending(Some(kind)) => {
                    return refuse(&format!("is {kind}, not a number"));
                }
                Symbol::Pending(None) => unreachable!("constants are worked out in order of use"),
            },
        };
        match place.index {
            Some(_) => refuse("is not an array"),
            None => Ok(value),
        }
    }

    pub(super) fn object_of_kind(&self, place: &Place, wanted: Kind) -> Checked<Ref> {
        let (kind, object) = self.any_object(place, false)?;
        if kind == wanted {
            return Ok(object);
        }
        let name = self.text(place.name);
        let help = format!("write `{name}.lock()` and `{name}.unlock()`, or declare a monitor");
        Err(
            Problem::new(place.name, format!("`{name}` is {kind}, not {wanted}"))
                .or_help(((kind, wanted) == (Kind::Lock, Kind::Monitor)).then_some(help)),
        )
    }

    /// The object that `place` names, or a whole array of threads if `whole_threads`.
    pub(super) fn any_object(&self, place: &Place, whole_threads: bool) -> Checked<(Kind, Ref)> {
        let name = self.text(place.name);
        let problem = |why: &str| Problem::new(place.name, format!("`{name}` {why}"));
        let symbol = match name {
            "id" => &Symbol::Constant(0),
            _ => self.names.symbol(place.name)?,
        };
        let (kind, numbers, is_array) = match *symbol {
            Symbol::Object {
                kind,
                ref numbers,
                is_array,
            } => (kind, numbers.clone(), is_array),
            Symbol::Pending(Some(kind)) => (kind, 0..0, place.index.is_some()),
            _ => return Err(problem("is a constant").help("for a variable, declare an `int`")),
        };
        let index = match &place.index {
            Some(_) if !is_array => return Err(problem("is not an array")),
            Some(index) => Some(self.expression(index, Uses::Id)?.into()),
            None if is_array && !(whole_threads && kind == Kind::Thread) => {
                let help = format!("say which one, as in `{name}[0]` or `{name}[id]`");
                return Err(problem(&format!("is an array of {}", kind.plural())).help(help));
            }
            None => None,
        };
        Ok((kind, Ref { numbers, index }))
    }
}
