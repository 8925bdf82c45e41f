//! Blocks and statements.

use super::declaration::KEYWORDS;
use super::{Parsed, Parser};
use crate::language::lexer::Token;
use crate::language::source::Span;
use crate::language::syntax::{Block, Expr, ExprKind, Statement, StatementKind};
use crate::language::{Problem, habits, limits};
use crate::program::{BinaryOp, Frame};

const STARTERS: [&str; 12] = [
    "assert",
    "break",
    "continue",
    "for",
    "if",
    "loadClass",
    "native",
    "repeat",
    "return",
    "synchronized",
    "try",
    "while",
];

/// The words that declare a local or a parameter. Each means an `int`.
pub(super) const LOCAL_TYPES: [&str; 3] = ["int", "boolean", "var"];

impl Parser<'_> {
    pub(super) fn block(&mut self) -> Parsed<Block> {
        let open = self.expect(Token::OpenBrace, "`{`").map_err(|problem| {
            problem.or_help(Some(
                "a body needs braces, even around one statement or none",
            ))
        })?;
        self.nested(open, |parser| {
            let mut statements = Vec::new();
            while parser.peek() != Token::CloseBrace {
                if parser.peek() == Token::End {
                    return Err(Problem::new(open, "this `{` is never closed"));
                }
                if !parser.eat(Token::Semicolon) {
                    statements.push(parser.statement()?);
                }
            }
            let close = parser.advance();
            Ok(Block { statements, close })
        })
    }

    fn nested(&mut self, at: Span, parse: impl Fn(&mut Self) -> Parsed<Block>) -> Parsed<Block> {
        if self.open_blocks == limits::NESTING {
            let message = format!("blocks are nested more than {} deep", limits::NESTING);
            return Err(Problem::new(at, message));
        }
        self.open_blocks += 1;
        let block = parse(self);
        self.open_blocks -= 1;
        block
    }

    /// Whether the next word starts a statement of its own kind. Some may be names too.
    fn is_at_keyword(&self) -> bool {
        let next = self.ahead(1).0;
        match self.written() {
            "for" | "repeat" => next == Token::OpenParen && self.ahead(2).0 != Token::CloseParen,
            "try" | "loadClass" => next == Token::OpenBrace,
            "continue" => matches!(next, Token::CloseBrace | Token::Semicolon | Token::Word),
            word => STARTERS.contains(&word),
        }
    }

    fn statement(&mut self) -> Parsed<Statement> {
        if !self.is_at_keyword() {
            return self.simple_statement();
        }
        let (word, start) = (self.written(), self.advance());
        let mut head = start;
        let kind = match word {
            "synchronized" => {
                self.expect(Token::OpenParen, "`(` and a monitor")?;
                let monitor = self.place("a monitor")?;
                head = start.to(self.expect(Token::CloseParen, "`)`")?);
                StatementKind::Synchronized(monitor, self.block()?)
            }
            "if" | "while" | "repeat" => {
                let value = self.parenthesised()?;
                head = self.since(start);
                let body = self.block()?;
                match word {
                    "if" => StatementKind::If(value, body, self.otherwise()?),
                    "while" => StatementKind::While(value, body),
                    _ => StatementKind::Repeat(value, body),
                }
            }
            "for" => {
                self.advance();
                let first = self.part_of_for(Token::Semicolon, "`;`", Self::simple_statement)?;
                let test = self.part_of_for(Token::Semicolon, "`;`", Self::expression)?;
                let update = self.part_of_for(Token::CloseParen, "`)`", Self::simple_statement)?;
                head = self.since(start);
                StatementKind::For {
                    start: first.map(Box::new),
                    test,
                    update: update.map(Box::new),
                    body: self.block()?,
                }
            }
            "try" => {
                let body = self.block()?;
                if !self.eat_word("finally") {
                    return Err(self.unexpected("`finally`"));
                }
                StatementKind::Try(body, self.block()?)
            }
            "assert" => {
                let value = self.expression()?;
                head = self.since(start);
                StatementKind::Assert(value)
            }
            "return" => {
                let value = self.returned(start)?;
                head = self.since(start);
                StatementKind::Return(value)
            }
            "native" => StatementKind::Native(Frame::Upcall, self.block()?),
            "loadClass" => StatementKind::Native(Frame::ClassLoader, self.block()?),
            "break" => StatementKind::Break,
            _ => StatementKind::Continue,
        };
        Ok(Statement { head, kind })
    }

    /// The value after the `keyword` `return`, which must begin on its line and be no statement.
    fn returned(&mut self, keyword: Span) -> Parsed<Option<Expr>> {
        let gap = Span::new(keyword.end, self.span().start).of(self.text);
        let ends = matches!(
            self.peek(),
            Token::CloseBrace | Token::Semicolon | Token::End
        );
        if ends || gap.contains('\n') || self.is_at_keyword() {
            return Ok(None);
        }
        let (start, value) = (self.position, self.expression()?);
        if matches!(self.peek(), Token::Assign | Token::Compound(_)) {
            self.position = start;
            return Ok(None);
        }
        Ok(Some(value))
    }

    /// One of the three parts, which may be empty, and the token that `ends` it.
    fn part_of_for<T>(
        &mut self,
        ends: Token,
        wanted: &str,
        parse: fn(&mut Self) -> Parsed<T>,
    ) -> Parsed<Option<T>> {
        let part = (self.peek() != ends).then(|| parse(self)).transpose()?;
        let help = "write it as in `for (int i = 0; i < N; i++)`";
        self.expect(ends, wanted)
            .map_err(|problem| problem.help(help))?;
        Ok(part)
    }

    fn parenthesised(&mut self) -> Parsed<Expr> {
        self.expect(Token::OpenParen, "`(`")?;
        let value = self.expression()?;
        let compare = (self.peek() == Token::Assign).then_some("to compare, write `==`");
        (self.expect(Token::CloseParen, "`)`")).map_err(|problem| problem.or_help(compare))?;
        Ok(value)
    }

    fn otherwise(&mut self) -> Parsed<Option<Block>> {
        if !self.eat_word("else") {
            return Ok(None);
        }
        if self.written() != "if" {
            return self.block().map(Some);
        }
        let block = self.nested(self.span(), |parser| {
            Ok(Block {
                statements: vec![parser.statement()?],
                close: parser.tokens[parser.position - 1].1,
            })
        });
        block.map(Some)
    }

    /// A call, an assignment or the declaration of a local.
    fn simple_statement(&mut self) -> Parsed<Statement> {
        let start = self.span();
        let kind = match self.peek() {
            Token::ByOne(op) => {
                let one = one(self.advance());
                StatementKind::Assign(self.place("a variable")?, Some(op), one)
            }
            _ if LOCAL_TYPES.contains(&self.written()) && self.ahead(1).0 == Token::Word => {
                self.advance();
                let name = self.name("a name")?;
                if self.peek() == Token::OpenBracket {
                    let help = "a local cannot be an array: declare it at the top level";
                    return Err(self.unexpected("`=`").help(help));
                }
                let value = self.eat(Token::Assign).then(|| self.expression());
                StatementKind::Local(name, value.transpose()?)
            }
            _ => self.call_or_assignment()?,
        };
        let head = self.since(start);
        Ok(Statement { head, kind })
    }

    fn call_or_assignment(&mut self) -> Parsed<StatementKind> {
        let (start, word) = (self.span(), self.written());
        if self.peek() == Token::OpenBrace {
            let help = "a block belongs to a statement such as `synchronized`, `if` or `while`";
            return Err(self.unexpected("a statement").help(help));
        }
        if KEYWORDS.contains(&word) && self.ahead(1).0 == Token::Word {
            let help = "only an `int` can be local: declare it at the top level, or close the \
                        block above with `}`";
            return Err(Problem::new(start, "a declaration cannot be inside a body").help(help));
        }
        let no_statement = || {
            Problem::new(start, format!("`{word}` does not start a statement"))
                .or_help(habits::word(word))
                .suggest(word, STARTERS.into_iter().chain(["else"]))
        };
        if let "catch" | "switch" = word {
            return Err(no_statement());
        }
        let place = self.place("a statement")?;
        match self.peek() {
            _ if self.is_at_call(&place) => {
                let call = self.call(place)?;
                if self.peek() == Token::OpenBrace {
                    return Err(no_statement());
                }
                Ok(StatementKind::Call(call))
            }
            Token::Assign => {
                self.advance();
                Ok(StatementKind::Assign(place, None, self.expression()?))
            }
            Token::Compound(op) => {
                self.advance();
                Ok(StatementKind::Assign(place, Some(op), self.expression()?))
            }
            Token::ByOne(op) => Ok(StatementKind::Assign(place, Some(op), one(self.advance()))),
            Token::Foreign => Err(self.unexpected("a call or an assignment")),
            Token::Operator(BinaryOp::Equal) => {
                Err(self.unexpected("`=`").help("to assign, write `=`"))
            }
            _ => Err(no_statement().or_help(Some(format!(
                "write a call such as `{word}()`, or an assignment such as `{word} = 1`"
            )))),
        }
    }
}

/// The 1 that `++` and `--` stand for.
fn one(span: Span) -> Expr {
    Expr {
        span,
        height: 0,
        kind: ExprKind::Number(1),
    }
}
