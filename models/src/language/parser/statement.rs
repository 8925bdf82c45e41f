//! Blocks and statements.

use super::declaration::KEYWORDS;
use super::{Parsed, Parser};
use crate::language::lexer::Token;
use crate::language::source::Span;
use crate::language::syntax::{Block, Expr, Statement, StatementKind};
use crate::language::{Problem, habits, limits};
use crate::program::{BinaryOp, UnaryOp};

const STARTERS: [&str; 8] = [
    "assert",
    "break",
    "if",
    "native",
    "repeat",
    "return",
    "synchronized",
    "while",
];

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

    fn statement(&mut self) -> Parsed<Statement> {
        let start = self.span();
        let word = self.written();
        // `repeat` is not Java's keyword, so it may also be the name of an int or a method.
        let is_name = word == "repeat"
            && (self.ahead(1).0 != Token::OpenParen || self.ahead(2).0 == Token::CloseParen);
        if is_name || !STARTERS.contains(&word) {
            let kind = self.simple_statement()?;
            let head = self.since(start);
            return Ok(Statement { head, kind });
        }
        self.advance();
        let head;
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
            "assert" => {
                let value = self.expression()?;
                head = self.since(start);
                StatementKind::Assert(value)
            }
            _ => {
                head = start;
                match word {
                    "native" => StatementKind::Native(self.block()?),
                    "break" => StatementKind::Break,
                    _ => self.bare_return()?,
                }
            }
        };
        Ok(Statement { head, kind })
    }

    fn bare_return(&self) -> Parsed<StatementKind> {
        if self.peek() == Token::Number || matches!(self.written(), "true" | "false") {
            let help = "a method returns no value: store it in an int";
            return Err(self.unexpected("the next statement").help(help));
        }
        Ok(StatementKind::Return)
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

    /// A call or an assignment.
    fn simple_statement(&mut self) -> Parsed<StatementKind> {
        let (start, word) = (self.span(), self.written());
        if self.peek() == Token::OpenBrace {
            let help = "a block belongs to `synchronized`, `native`, `if`, `while` or `repeat`";
            return Err(self.unexpected("a statement").help(help));
        }
        if KEYWORDS.contains(&word) && self.ahead(1).0 == Token::Word {
            let help = "there are no local variables: declare it at the top level, or close the \
                        block above with `}`";
            return Err(Problem::new(start, "a declaration cannot be inside a body").help(help));
        }
        let no_statement = || {
            Problem::new(start, format!("`{word}` does not start a statement"))
                .or_help(habits::word(word))
                .suggest(word, STARTERS.into_iter().chain(["else"]))
        };
        if let "for" | "catch" | "switch" = word {
            return Err(no_statement());
        }
        let place = self.place("a statement")?;
        let operator = self.peek();
        match operator {
            Token::Dot | Token::OpenParen => {
                let call = self.call(place)?;
                if self.peek() == Token::OpenBrace {
                    return Err(no_statement());
                }
                Ok(StatementKind::Call(call))
            }
            Token::Assign | Token::AddAssign | Token::SubtractAssign => {
                let sign = self.advance();
                let value = self.expression()?;
                Ok(match operator {
                    Token::Assign => StatementKind::Assign(place, value),
                    Token::AddAssign => StatementKind::Add(place, value),
                    _ => StatementKind::Add(place, self.unary(sign, UnaryOp::Negate, value)?),
                })
            }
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
