//! Recursive descent from tokens to the syntax tree. It stops at the first error.

mod declaration;
mod expression;
mod statement;
mod types;

use std::collections::BTreeSet;

use super::lexer::{self, Token};
use super::source::{Source, Span};
use super::syntax::Declaration;
use super::{Problem, habits};
use crate::program::RESERVED;

type Parsed<T> = Result<T, Problem>;

pub(super) fn parse(source: &Source) -> Parsed<Vec<Declaration>> {
    let text = source.all_text();
    let files = Vec::from_iter(source.files().iter().map(|it| lexer::tokens(text, it.span)));
    // A type may be used above its definition.
    let pairs = files.iter().flat_map(|it| it.array_windows());
    let types = pairs.filter(|[word, name]| name.0 == Token::Word && word.1.of(text) == "type");
    let types = types.map(|[_, name]| name.1.of(text)).collect();
    let mut declarations = Vec::new();
    for (position, tokens) in files.iter().enumerate() {
        let mut parser = Parser {
            text,
            tokens,
            types: &types,
            position: 0,
            open_blocks: 0,
            open_operands: 0,
        };
        while parser.peek() != Token::End {
            if position > 0 && !["type", ";"].contains(&parser.written()) {
                let help = "a file that is imported holds only types, and imports of its own";
                return Err(parser.unexpected("`type`").help(help));
            }
            if !parser.eat(Token::Semicolon) {
                declarations.push(parser.declaration()?);
            }
        }
    }
    Ok(declarations)
}

struct Parser<'a> {
    text: &'a str,
    tokens: &'a [(Token, Span)],
    types: &'a BTreeSet<&'a str>,
    position: usize,
    open_blocks: usize,
    open_operands: usize,
}

impl<'a> Parser<'a> {
    /// The token `distance` after the next. The last one repeats for ever.
    fn ahead(&self, distance: usize) -> (Token, Span) {
        self.tokens[(self.position + distance).min(self.tokens.len() - 1)]
    }

    fn peek(&self) -> Token {
        self.ahead(0).0
    }

    fn span(&self) -> Span {
        self.ahead(0).1
    }

    /// The text of the next token.
    fn written(&self) -> &'a str {
        self.span().of(self.text)
    }

    fn advance(&mut self) -> Span {
        let span = self.span();
        self.position += 1;
        span
    }

    /// From `start` to the end of the last token taken.
    fn since(&self, start: Span) -> Span {
        start.to(self.tokens[self.position - 1].1)
    }

    fn eat(&mut self, token: Token) -> bool {
        let found = self.peek() == token;
        self.position += usize::from(found);
        found
    }

    fn eat_word(&mut self, word: &str) -> bool {
        self.written() == word && self.eat(Token::Word)
    }

    fn expect(&mut self, token: Token, wanted: &str) -> Parsed<Span> {
        if self.peek() == token {
            Ok(self.advance())
        } else {
            Err(self.unexpected(wanted))
        }
    }

    fn name(&mut self, wanted: &str) -> Parsed<Span> {
        if RESERVED.contains(&self.written()) {
            let message = format!("expected {wanted}, found the keyword `{}`", self.written());
            return Err(Problem::new(self.span(), message));
        }
        self.expect(Token::Word, wanted)
    }

    fn unexpected(&self, wanted: &str) -> Problem {
        let found = match self.peek() {
            Token::Foreign => return lexer::foreign(self.text, self.span()),
            Token::Quoted => {
                let quote = Span::new(self.span().start, self.span().start + 1);
                return lexer::foreign(self.text, quote);
            }
            Token::End => "the end of the file".to_owned(),
            _ => format!("`{}`", self.written()),
        };
        Problem::new(self.span(), format!("expected {wanted}, found {found}"))
            .or_help(habits::word(self.written()))
    }
}
