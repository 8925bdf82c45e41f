//! Expressions, with Java's precedence.

use super::{Parsed, Parser};
use crate::language::lexer::Token;
use crate::language::source::Span;
use crate::language::syntax::{Call, Expr, ExprKind, Place, STARTS};
use crate::language::{Problem, habits, limits};
use crate::program::{BinaryOp, UnaryOp};

fn too_deep(span: Span) -> Problem {
    let limit = limits::EXPRESSION_DEPTH;
    Problem::new(span, format!("this expression is more than {limit} deep"))
}

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> Parsed<Expr> {
        self.binding_tighter_than(0)
    }

    fn binding_tighter_than(&mut self, floor: u8) -> Parsed<Expr> {
        let mut left = self.operand()?;
        while let Token::Operator(op) = self.peek()
            && op.precedence() > floor
        {
            self.advance();
            let start = left.span;
            let right = self.binding_tighter_than(op.precedence())?;
            left = self.node(start, ExprKind::Binary(op, left.into(), right.into()))?;
        }
        Ok(left)
    }

    /// The expression that runs from `start` to here.
    fn node(&self, start: Span, kind: ExprKind) -> Parsed<Expr> {
        let span = self.since(start);
        let heights = kind.operands().into_iter().map(|inner| inner.height + 1);
        let height = heights.max().unwrap_or(0);
        if height > limits::EXPRESSION_DEPTH {
            return Err(too_deep(span));
        }
        Ok(Expr { span, height, kind })
    }

    fn operand(&mut self) -> Parsed<Expr> {
        if self.open_operands > limits::EXPRESSION_DEPTH {
            return Err(too_deep(self.span()));
        }
        self.open_operands += 1;
        let operand = self.unlimited_operand();
        self.open_operands -= 1;
        operand
    }

    fn unlimited_operand(&mut self) -> Parsed<Expr> {
        let start = self.span();
        let kind = if self.eat(Token::OpenParen) {
            if self.peek() == Token::CloseParen {
                return Err(self.unexpected("a value").or_help(habits::symbol("->")));
            }
            let inner = self.expression()?;
            let span = start.to(self.expect(Token::CloseParen, "`)`")?);
            return Ok(Expr { span, ..inner });
        } else if self.eat(Token::Operator(BinaryOp::Add)) {
            return self.operand();
        } else if self.eat(Token::Not) {
            ExprKind::Unary(UnaryOp::Not, self.operand()?.into())
        } else if self.eat(Token::Operator(BinaryOp::Subtract)) {
            match self.peek() {
                Token::Number => self.number("-")?,
                _ => ExprKind::Unary(UnaryOp::Negate, self.operand()?.into()),
            }
        } else if self.peek() == Token::Number {
            self.number("")?
        } else if self.eat_word("true") {
            ExprKind::Number(1)
        } else if self.eat_word("false") {
            ExprKind::Number(0)
        } else if self.written() == "new" {
            return Err(self.unexpected("a value"));
        } else {
            let place = self.place("a value")?;
            match self.is_at_call(&place) {
                true => ExprKind::Call(self.call(place)?),
                false => ExprKind::Place(place),
            }
        };
        self.node(start, kind)
    }

    fn number(&mut self, sign: &str) -> Parsed<ExprKind> {
        let span = self.advance();
        let written = span.of(self.text);
        let digits = written.replace('_', "");
        if !digits.bytes().all(|byte| byte.is_ascii_digit()) {
            let help = "write decimal digits with no suffix; times are in milliseconds";
            return Err(Problem::new(span, format!("`{written}` is not an integer")).help(help));
        }
        if digits.len() > 1 && digits.starts_with('0') {
            let problem = Problem::new(span, "Java would read this number as octal");
            return Err(problem.help("leave out the leading zero"));
        }
        let value = format!("{sign}{digits}").parse();
        let too_large = |_| Problem::new(span, "this number does not fit Java's `int`");
        value.map(ExprKind::Number).map_err(too_large)
    }

    pub(super) fn place(&mut self, wanted: &str) -> Parsed<Place> {
        let name = self.name(wanted)?;
        let mut index = None;
        if self.eat(Token::OpenBracket) {
            index = Some(self.expression()?.into());
            self.expect(Token::CloseBracket, "`]`")?;
        }
        Ok(Place { name, index })
    }

    /// Whether a call goes on after `place`.
    pub(super) fn is_at_call(&self, place: &Place) -> bool {
        matches!(self.peek(), Token::Dot | Token::OpenParen) || self.is_at_start(place)
    }

    fn is_at_start(&self, place: &Place) -> bool {
        self.peek() == Token::OpenBrace
            && place.index.is_none()
            && STARTS.contains(&place.name.of(self.text))
    }

    /// The rest of `place(...)` or `place.name(...)`, with its block if it has one.
    pub(super) fn call(&mut self, place: Place) -> Parsed<Call> {
        let habit = habits::word(place.name.of(self.text));
        let starts = self.is_at_start(&place);
        let (name, receiver) = if starts || place.index.is_none() && self.peek() == Token::OpenParen
        {
            (place.name, None)
        } else {
            self.expect(Token::Dot, "`.` and a method")?;
            (self.name("a method")?, Some(place))
        };
        let takes_block = starts || receiver.is_some();
        let mut call = Call {
            receiver,
            name,
            arguments: Vec::new(),
            block: None,
            then: None,
        };
        if !(takes_block && self.peek() == Token::OpenBrace) {
            call.arguments = self.arguments().map_err(|problem| problem.or_help(habit))?;
        }
        if takes_block && self.peek() == Token::OpenBrace {
            let (open, block) = (self.span(), self.block()?);
            call.block = Some((open.to(block.close), block));
            if self.eat(Token::Dot) {
                call.then = Some(Box::new(Call {
                    receiver: None,
                    name: self.name("a method")?,
                    arguments: self.arguments()?,
                    block: None,
                    then: None,
                }));
            }
        }
        if self.peek() == Token::Dot {
            let help = "for a read-write lock write `r.readLock()` and `r.readUnlock()`, or \
                        `r.writeLock()` and `r.writeUnlock()`";
            let problem = Problem::new(self.span(), "calls cannot be chained");
            return Err(problem.help(habit.unwrap_or(help)));
        }
        Ok(call)
    }

    fn arguments(&mut self) -> Parsed<Vec<Expr>> {
        self.expect(Token::OpenParen, "`(`")?;
        let mut arguments = Vec::new();
        while !self.eat(Token::CloseParen) {
            if !arguments.is_empty() {
                self.expect(Token::Comma, "`)`")?;
            }
            arguments.push(self.expression()?);
        }
        Ok(arguments)
    }
}
