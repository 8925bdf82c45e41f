//! JSON, one token at a time.
//!
//! Nearly all of a dump is the same few frames again and again. Strings are therefore lent out
//! still escaped, to be looked up as they are, and `serde_json` decodes only the new ones.

use std::io::Read;

use crate::diagnose::read::{Error, input::Input};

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
                    // All the white space that `starts` allows, or reading would begin there for ever.
                    b' ' | b',' | b':' | b'\t' | b'\r' | b'\x0c' => {}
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
        // People put an ellipsis where they have left something out.
        if ahead.starts_with(b"...") || ahead.starts_with("…".as_bytes()) {
            self.take(length);
            return Ok(Token::Null);
        }
        match serde_json::from_slice(&ahead[..length]).map_err(|_| Stop::Broken)? {
            serde_json::Value::Null => {
                self.take(length);
                Ok(Token::Null)
            }
            _ => {
                // Some tools write every number as a fraction.
                let word = self.take(length);
                Ok(Token::Scalar(word.strip_suffix(b".0").unwrap_or(word)))
            }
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

pub type Step = Result<(), Stop>;

/// Values that are made of several tokens. Each callback takes the value that it is called for.
impl<R: Read> Input<R> {
    /// An object or `null`. `field` is called with each key.
    pub fn object(&mut self, field: impl FnMut(&mut Self, &[u8]) -> Step) -> Step {
        match self.token()? {
            Token::Open => self.fields(field),
            Token::Null => Ok(()),
            Token::Close | Token::Scalar(_) => Err(Stop::Broken),
        }
    }

    /// The rest of an object that is open.
    pub fn fields(&mut self, mut field: impl FnMut(&mut Self, &[u8]) -> Step) -> Step {
        loop {
            let key = match self.token()? {
                Token::Close => return Ok(()),
                Token::Scalar(written) => Key::new(written),
                Token::Open | Token::Null => return Err(Stop::Broken),
            };
            field(self, key.get())?;
        }
    }

    /// An array of objects, or `null`. `rest` is called when each is open.
    pub fn objects(&mut self, mut rest: impl FnMut(&mut Self) -> Step) -> Step {
        match self.token()? {
            Token::Open => {}
            Token::Null => return Ok(()),
            Token::Close | Token::Scalar(_) => return Err(Stop::Broken),
        }
        loop {
            match self.token()? {
                Token::Open => rest(self)?,
                Token::Close => return Ok(()),
                Token::Scalar(_) | Token::Null => return Err(Stop::Broken),
            }
        }
    }

    /// Gives `each` every scalar in the next value, keys included, however deep.
    pub fn scalars(&mut self, mut each: impl FnMut(&[u8])) -> Step {
        let mut depth = 0_usize;
        loop {
            match self.token()? {
                Token::Open => depth += 1,
                Token::Close => depth = depth.checked_sub(1).ok_or(Stop::Broken)?,
                Token::Scalar(raw) => each(raw),
                Token::Null => {}
            }
            if depth == 0 {
                return Ok(());
            }
        }
    }

    pub fn text(&mut self, text: &mut String) -> Step {
        self.scalars(|it| *text = unescape(it))
    }

    pub fn skip(&mut self) -> Step {
        self.scalars(|_| {})
    }
}

/// The start of a key, copied so that its value can be read. It is longer than any that we know.
pub struct Key([u8; 24], usize);

impl Key {
    pub fn new(written: &[u8]) -> Self {
        let mut key = Self([0; 24], written.len().min(24));
        key.0[..key.1].copy_from_slice(&written[..key.1]);
        key
    }

    pub fn get(&self) -> &[u8] {
        &self.0[..self.1]
    }
}
