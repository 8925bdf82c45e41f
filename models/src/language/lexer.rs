//! Cuts the text into tokens.
//!
//! Keywords are words like any other here, since most are reserved only where a declaration
//! starts: `lock queue` declares a lock.

use logos::{FilterResult, Lexer, Logos};

use super::source::Span;
use super::{Problem, habits};
use crate::program::BinaryOp;

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[\s\u{feff}]+")]
#[logos(skip(r"//[^\n]*", allow_greedy = true))]
pub(super) enum Token {
    #[regex(r"[\p{L}\p{Nl}\p{Sc}\p{Pc}][\p{L}\p{Nl}\p{Sc}\p{Pc}\p{Nd}\p{Mn}\p{Mc}]*")]
    Word,
    /// With any suffix, so that `100ms` and `1.5` are refused whole.
    #[regex(r"[0-9][0-9A-Za-z_]*(\.[0-9]+)?")]
    Number,
    /// Only an `import` has one.
    #[regex(r#""[^"\n]*""#)]
    Quoted,
    #[token("{")]
    OpenBrace,
    #[token("}")]
    CloseBrace,
    #[token("(")]
    OpenParen,
    #[token(")")]
    CloseParen,
    #[token("[")]
    OpenBracket,
    #[token("]")]
    CloseBracket,
    #[token(".")]
    Dot,
    #[token(",")]
    Comma,
    #[token(";")]
    Semicolon,
    #[token("=")]
    Assign,
    #[token("+=", |_| BinaryOp::Add)]
    #[token("-=", |_| BinaryOp::Subtract)]
    #[token("*=", |_| BinaryOp::Multiply)]
    #[token("/=", |_| BinaryOp::Divide)]
    #[token("%=", |_| BinaryOp::Remainder)]
    Compound(BinaryOp),
    #[token("++", |_| BinaryOp::Add)]
    #[token("--", |_| BinaryOp::Subtract)]
    ByOne(BinaryOp),
    #[token("!")]
    Not,
    #[token("+", |_| BinaryOp::Add)]
    #[token("-", |_| BinaryOp::Subtract)]
    #[token("*", |_| BinaryOp::Multiply)]
    #[token("/", |_| BinaryOp::Divide)]
    #[token("%", |_| BinaryOp::Remainder)]
    #[token("<", |_| BinaryOp::Less)]
    #[token("<=", |_| BinaryOp::LessOrEqual)]
    #[token(">", |_| BinaryOp::Greater)]
    #[token(">=", |_| BinaryOp::GreaterOrEqual)]
    #[token("==", |_| BinaryOp::Equal)]
    #[token("!=", |_| BinaryOp::NotEqual)]
    #[token("&&", |_| BinaryOp::And)]
    #[token("||", |_| BinaryOp::Or)]
    Operator(BinaryOp),
    /// Something that the language lacks. It is an error once the parser reaches it.
    #[regex(r"->|<<|>>")]
    #[token("/*", skip_block_comment)]
    Foreign,
    End,
}

fn skip_block_comment(lexer: &mut Lexer<'_, Token>) -> FilterResult<(), ()> {
    match lexer.remainder().find("*/") {
        Some(length) => {
            lexer.bump(length + "*/".len());
            FilterResult::Skip
        }
        None => FilterResult::Emit(()),
    }
}

/// The tokens of that `part` of `text`. The last is `End`, or the first that is `Foreign`.
pub(super) fn tokens(text: &str, part: Span) -> Vec<(Token, Span)> {
    let mut tokens = Vec::new();
    for (token, at) in Token::lexer(part.of(text)).spanned() {
        let at = part.start + at.start..part.start + at.end;
        let end = text.ceil_char_boundary(at.end.max(at.start + 1));
        let token = token.unwrap_or(Token::Foreign);
        tokens.push((token, Span::new(at.start, end)));
        if token == Token::Foreign {
            return tokens;
        }
    }
    let end = tokens.last().map_or(part.start, |(_, span)| span.end);
    tokens.push((Token::End, Span::new(end, end)));
    tokens
}

/// The error for a [`Token::Foreign`].
pub(super) fn foreign(text: &str, span: Span) -> Problem {
    let written = span.of(text);
    let message = match written.chars().next() {
        _ if written == "/*" => "this comment is never closed with `*/`".to_owned(),
        Some(first) if !first.is_ascii_graphic() => {
            format!("unexpected character U+{:04X}", u32::from(first))
        }
        _ => format!("the language has no `{written}`"),
    };
    Problem::new(span, message).or_help(habits::symbol(written))
}
