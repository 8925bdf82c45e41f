//! Finds the dumps in a stream, among whatever else was saved with them.

mod input;
mod json;
mod lines;
mod text;
mod tidy;
mod tokens;

use std::{
    fmt,
    io::{self, Read},
    time::UNIX_EPOCH,
};

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::dump::Dump;
use input::Input;

#[derive(Debug)]
pub enum Error {
    Io(io::Error),
    LongLine(u64),
    Empty,
    /// It has zero bytes.
    Binary,
    NoDump,
    /// A dump starts, and ends on this line before its first thread.
    NoThreads(u64),
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let take = "take one with `jcmd PID Thread.dump_to_file -format=json FILE`, and pass FILE";
        match self {
            Self::Io(error) => write!(f, "{error}"),
            Self::LongLine(line) => {
                let mib = input::LONGEST >> 20;
                write!(
                    f,
                    "line {line} is longer than {mib} MiB, so it is not a thread dump"
                )
            }
            Self::Empty => write!(f, "it is empty, not a thread dump; {take}"),
            Self::Binary => write!(
                f,
                "it is not a thread dump in UTF-8, or in UTF-16 with a byte order mark; \
                 unpack it if it is compressed, or {take}"
            ),
            Self::NoDump => write!(f, "it is not a thread dump; {take}"),
            Self::NoThreads(line) => {
                write!(
                    f,
                    "the thread dump is truncated at line {line}, before its first thread"
                )
            }
        }
    }
}

/// Every dump in `reader`, which is at least one.
pub fn read(source: &str, reader: impl Read) -> Result<Vec<Dump>, Error> {
    let decoded = DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(reader);
    let mut input = Input::new(tidy::Tidy::new(decoded));
    let nothing = match input.peek(1024)? {
        start if start.trim_ascii().is_empty() && start.len() < 1024 => Error::Empty,
        start if start.contains(&0) => Error::Binary,
        _ => Error::NoDump,
    };
    let mut text = text::Reader::default();
    loop {
        let number = input.line;
        if json::starts(input.peek(json::LOOKAHEAD)?) {
            text.end_dump();
            text.dumps.push(json::read(&mut input)?);
        } else if let Some(line) = input.next_line()? {
            text.line(number, line);
        } else {
            break;
        }
    }
    text.end_dump();

    let mut dumps = text.dumps;
    let stump = dumps
        .iter()
        .find_map(|it| it.truncated)
        .map(Error::NoThreads);
    dumps.retain(|it| !it.threads.is_empty());
    for dump in &mut dumps {
        source.clone_into(&mut dump.source);
        dump.finish();
    }
    match dumps.is_empty() {
        true => Err(stump.unwrap_or(nothing)),
        false => Ok(dumps),
    }
}

fn number<T: std::str::FromStr>(digits: &[u8]) -> Option<T> {
    str::from_utf8(digits).ok()?.parse().ok()
}

/// The 21 of `21.0.10+7`.
fn major_version(version: &[u8]) -> Option<u32> {
    number(version.split(|it| !it.is_ascii_digit()).next()?)
}

fn seconds(time: &[u8]) -> Option<f64> {
    let time = humantime::parse_rfc3339_weak(str::from_utf8(time).ok()?).ok()?;
    Some(time.duration_since(UNIX_EPOCH).ok()?.as_secs_f64())
}

/// The object written `a.B@1f`.
fn identity(dump: &mut Dump, written: &[u8]) -> Option<super::dump::Object> {
    let at = memchr::memrchr(b'@', written)?;
    dump.intern_object(&written[..at], Some(&written[at + 1..]))
}
