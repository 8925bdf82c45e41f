//! The JSON forms, whole or in pieces. Keys may come in any order, and unknown ones are skipped.

mod actuator;
mod recording;
mod threads;
mod tokens;

use std::io::Read;

use super::{Error, input::Input};
use crate::diagnose::{
    dump::{Draft, Dump, Form},
    pins::Pins,
};
use tokens::{Key, Step, Stop, Token};

/// How many bytes [`starts`] needs.
pub const LOOKAHEAD: usize = 96;
/// The keys at which reading may begin.
const FIRST_KEYS: [&str; 10] = [
    "threadDump",
    "formatVersion",
    "recording",
    "threadContainers",
    "container",
    "threads",
    "tid",
    "stack",
    "threadName",
    "stackTrace",
];

pub fn starts(ahead: &[u8]) -> bool {
    let is_opening = |it: &u8| it.is_ascii_whitespace() || b"{[".contains(it);
    let key = &ahead[ahead.iter().take_while(|it| is_opening(it)).count()..];
    key.strip_prefix(b"\"").is_some_and(|key| {
        let mut rests = FIRST_KEYS
            .iter()
            .filter_map(|it| key.strip_prefix(it.as_bytes()));
        rests.any(|it| {
            it.strip_prefix(b"\"")
                .is_some_and(|it| it.trim_ascii_start().starts_with(b":"))
        })
    })
}

#[derive(Default)]
pub struct Found {
    pub dumps: Vec<Dump>,
    /// The threads that came without the rest of their dump.
    pub pieces: Option<Dump>,
    pub pins: Option<Pins>,
}

impl Found {
    /// Reads up to the end of the value that [`starts`] saw, or to where it breaks off.
    pub fn read(&mut self, input: &mut Input<impl Read>) -> Result<(), Error> {
        let mut pieces = self.pieces.take().unwrap_or_else(|| Dump::new(Form::Json));
        let mut draft = Draft::default();
        let outcome = self.any_keys(input, &mut pieces, &mut draft);
        threads::add_piece(&mut pieces, &mut draft);
        pieces.is_excerpt = pieces.form == Form::Json;
        match pieces.form {
            Form::Management => {
                pieces.truncated = outcome.is_err().then_some(input.line);
                self.dumps.push(pieces);
            }
            _ => self.pieces = Some(pieces),
        }
        match outcome {
            Err(Stop::Failed(error)) => Err(error),
            Ok(()) | Err(Stop::Broken) => Ok(()),
        }
    }

    /// A piece may start and end anywhere, so this takes the keys that it knows at any depth.
    fn any_keys(
        &mut self,
        input: &mut Input<impl Read>,
        pieces: &mut Dump,
        draft: &mut Draft,
    ) -> Step {
        let mut depth = 0_usize;
        loop {
            let key = match input.token()? {
                Token::Scalar(key) => Key::new(key),
                Token::Null => continue,
                Token::Open => {
                    depth += 1;
                    continue;
                }
                Token::Close => {
                    threads::add_piece(pieces, draft);
                    depth = depth.saturating_sub(1);
                    match depth {
                        0 => return Ok(()),
                        _ => continue,
                    }
                }
            };
            match key.get() {
                b"threadDump" => {
                    let mut dump = Dump::new(Form::Json);
                    let outcome = threads::dump(input, &mut dump);
                    dump.truncated = outcome.is_err().then_some(input.line);
                    self.dumps.push(dump);
                    outcome?;
                }
                b"recording" => recording::read(input, &mut self.pins)?,
                b"threadContainers" | b"threads" => {}
                key if actuator::field(input, key, pieces, draft)? => {}
                key => threads::field(input, key, pieces, draft)?,
            }
        }
    }
}
