//! JSON, one token at a time.
//!
//! Nearly all of a dump is the same few frames again and again. Strings are therefore lent out
//! still escaped, to be looked up as they are, and `serde_json` decodes only the new ones.

use std::io::Read;

use super::{Error, input::Input};

/// Why there is no next token.
pub enum Stop {
    /// The stream ends, or goes on with something that is not JSON.
    Broken,
    Failed(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

pub enum Token<'a> {
    /// `{` or `[`
    Open,
    /// `}` or `]`
    Close,
    /// A string with its escapes and without its quotes, a number, `true` or `false`.
    Scalar(&'a [u8]),
    Null,
}

impl<R: Read> Input<R> {
    /// Commas and colons are passed over: the place of a token says whether it is a key.
    pub fn token(&mut self) -> Result<Token<'_>, Stop> {
        match self.first_of_token()? {
            b'{' | b'[' => {
                self.take(1);
                Ok(Token::Open)
            }
            b'}' | b']' => {
                self.take(1);
                Ok(Token::Close)
            }
            b'"' => self.string().map(Token::Scalar),
            _ => self.literal(),
        }
    }

    fn first_of_token(&mut self) -> Result<u8, Stop> {
        loop {
            let (mut length, mut lines) = (0, 0);
            for &byte in self.window() {
                match byte {
                    b' ' | b',' | b':' | b'\t' => {}
                    b'\n' => lines += 1,
                    _ => break,
                }
                length += 1;
            }
            self.take(length);
            self.line += lines;
            match self.window().first().copied() {
                Some(byte) => return Ok(byte),
                None if self.widen()? => {}
                None => return Err(Stop::Broken),
            }
        }
    }

    fn string(&mut self) -> Result<&[u8], Stop> {
        let mut from = 1;
        loop {
            let window = self.window();
            let Some(at) = memchr::memchr2(b'"', b'\n', &window[from..]).map(|it| from + it) else {
                from = window.len();
                match self.widen()? {
                    true => continue,
                    false => return Err(Stop::Broken),
                }
            };
            if window[at] == b'\n' {
                return Err(Stop::Broken);
            }
            let backslashes = window[..at].iter().rev().take_while(|&&it| it == b'\\');
            if backslashes.count() % 2 == 0 {
                return Ok(&self.take(at + 1)[1..at]);
            }
            from = at + 1;
        }
    }

    fn literal(&mut self) -> Result<Token<'_>, Stop> {
        let ahead = self.peek(40)?;
        let ends = |it: &u8| it.is_ascii_whitespace() || b",]}".contains(it);
        let length = ahead.iter().position(ends).ok_or(Stop::Broken)?;
        match serde_json::from_slice(&ahead[..length]).map_err(|_| Stop::Broken)? {
            serde_json::Value::Null => {
                self.take(length);
                Ok(Token::Null)
            }
            _ => Ok(Token::Scalar(self.take(length))),
        }
    }
}

/// The text of a [`Token::Scalar`]. Half a surrogate pair, which Java allows, stays escaped.
pub fn unescape(raw: &[u8]) -> String {
    let raw = String::from_utf8_lossy(raw);
    match raw.contains('\\') {
        true => serde_json::from_str(&format!("\"{raw}\"")).unwrap_or_else(|_| raw.into_owned()),
        false => raw.into_owned(),
    }
}
