//! Finds the dumps in a stream, among whatever else was saved with them.

mod input;
mod jfr;
mod json;
mod lines;
mod loose;
mod pin_text;
mod prefix;
mod text;
mod tidy;
mod unlabelled;

use std::{
    fmt,
    io::{self, Read},
    time::UNIX_EPOCH,
};

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::{
    Evidence,
    dump::{Dump, Object},
};
use input::Input;

/// Why a file gives no evidence.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// It cannot be read.
    Io(io::Error),
    /// This line is too long.
    LongLine(u64),
    /// It has only white space.
    Empty,
    /// It has zero bytes.
    Binary,
    /// It is text of another kind.
    NoDump,
    /// It has only the stack traces of exceptions.
    Exception,
    /// It is a flight recording that is damaged in the chunk that starts at this byte.
    Recording(u64),
    /// A dump starts, and ends on this line before its first thread.
    NoThreads(u64),
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let take = "run `pinproof diagnose --pid PID`, or pass the FILE of \
                    `jcmd PID Thread.dump_to_file -format=json FILE`";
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
            Self::Exception => write!(
                f,
                "it is the stack trace of an exception, not a thread dump; {take}"
            ),
            Self::Recording(byte) => write!(
                f,
                "the flight recording is cut short or damaged in the chunk at byte {byte}; \
                 write it again with `jcmd PID JFR.dump filename=FILE`"
            ),
            Self::NoThreads(line) => {
                write!(
                    f,
                    "the thread dump is truncated at line {line}, before its first thread"
                )
            }
        }
    }
}

impl Evidence {
    /// Adds every dump and pin event in `reader`. Reports call it `source`.
    pub fn read(&mut self, source: &str, mut reader: impl Read) -> Result<(), Error> {
        self.read_any(source, &mut reader)
    }

    /// Compiled once, whatever the callers read from.
    fn read_any(&mut self, source: &str, reader: &mut dyn Read) -> Result<(), Error> {
        let mut start = Vec::new();
        reader
            .take(jfr::MAGIC.len() as u64)
            .read_to_end(&mut start)?;
        let whole = start.as_slice().chain(reader);
        let mut found = match start == jfr::MAGIC {
            true => Self {
                dumps: Vec::new(),
                pins: vec![jfr::read(whole)?],
            },
            false => read_text(whole)?,
        };
        for dump in &mut found.dumps {
            source.clone_into(&mut dump.source);
            dump.finish();
        }
        for pins in &mut found.pins {
            source.clone_into(&mut pins.source);
        }
        self.dumps.append(&mut found.dumps);
        self.pins.append(&mut found.pins);
        Ok(())
    }
}

fn read_text(reader: impl Read) -> Result<Evidence, Error> {
    let decoded = DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(reader);
    let mut input = Input::new(prefix::Unprefixed::new(tidy::Tidy::new(decoded)));
    let nothing = match input.peek(1024)? {
        start if start.trim_ascii().is_empty() && start.len() < 1024 => Error::Empty,
        start if start.contains(&0) => Error::Binary,
        _ => Error::NoDump,
    };
    let (mut text, mut json) = (text::Reader::default(), json::Found::default());
    loop {
        let number = input.line;
        if json::starts(input.peek(json::LOOKAHEAD)?) {
            json.read(&mut input)?;
            if !json.dumps.is_empty() {
                text.end_dump();
                text.dumps.append(&mut json.dumps);
            }
        } else if let Some(line) = input.next_line()? {
            text.line(number, line);
        } else {
            break;
        }
    }
    text.end_dump();

    let (mut dumps, loose) = (text.dumps, text.loose.finish());
    let pins: Vec<_> = [json.pins, text.events.finish(), loose.pins]
        .into_iter()
        .flatten()
        .collect();
    let stump = dumps.iter().find_map(|it| it.truncated);
    dumps.extend(json.pieces);
    dumps.retain(|it| !it.threads.is_empty());
    if dumps.iter().any(|it| !it.is_excerpt) {
        dumps.retain(|it| !it.is_excerpt);
    } else if dumps.is_empty() && pins.is_empty() && stump.is_none() {
        dumps.extend(loose.excerpt);
    }
    match stump {
        _ if !dumps.is_empty() || !pins.is_empty() => Ok(Evidence { dumps, pins }),
        Some(line) => Err(Error::NoThreads(line)),
        None if loose.has_exception => Err(Error::Exception),
        None => Err(nothing),
    }
}

fn lossy(raw: &[u8]) -> String {
    String::from_utf8_lossy(raw).into_owned()
}

fn number<T: std::str::FromStr>(digits: &[u8]) -> Option<T> {
    str::from_utf8(digits).ok()?.parse().ok()
}

fn seconds(time: &[u8]) -> Option<f64> {
    let time = humantime::parse_rfc3339_weak(str::from_utf8(time).ok()?).ok()?;
    Some(time.duration_since(UNIX_EPOCH).ok()?.as_secs_f64())
}

/// The object written `a.B@1f`.
fn identity(dump: &mut Dump, written: &[u8]) -> Option<Object> {
    let at = memchr::memrchr(b'@', written)?;
    dump.intern_object(&written[..at], Some(&written[at + 1..]))
}
