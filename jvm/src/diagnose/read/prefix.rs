//! Takes off what `kubectl`, Docker, a container runtime or a logger puts before every line.
//!
//! No list of such prefixes could be whole. The first line that is clearly part of a dump shows what
//! stands before it, and that is taken off each line that starts alike, whatever its digits.

use std::{
    collections::VecDeque,
    io::{self, BufRead, BufReader, Read},
};

use memchr::memmem;

use super::{json, lines, loose, pin_text, tidy};

/// Lines are held back, since a dump begins a few lines before the one that gives it away.
const HELD_BACK: usize = 64;
/// After this many lines have had a prefix, no other is looked for.
const SETTLED: usize = 8;
/// A longer line is passed on in pieces.
const PIECE: u64 = 64 << 10;
/// How far into a line a dump may begin.
const LONGEST: usize = 400;

pub struct Unprefixed<R> {
    reader: BufReader<R>,
    state: State,
    /// Pieces that are read, each with whether it starts a line.
    held: VecDeque<(Vec<u8>, bool)>,
    at_line_start: bool,
    ready: VecDeque<u8>,
}

enum State {
    Searching,
    /// A dump began at the start of a line, so the rest of the stream is passed on as it is.
    Bare,
    /// With how many lines have had it. Until a few have, it may be a log line's chance likeness.
    Found(Prefix, usize),
}

impl<R: Read> Unprefixed<R> {
    pub fn new(reader: R) -> Self {
        Self {
            reader: BufReader::new(reader),
            state: State::Searching,
            held: VecDeque::new(),
            at_line_start: true,
            ready: VecDeque::new(),
        }
    }

    /// False at the end of the stream.
    fn hold_next(&mut self) -> io::Result<bool> {
        let mut piece = Vec::with_capacity(256);
        if (&mut self.reader)
            .take(PIECE)
            .read_until(b'\n', &mut piece)?
            == 0
        {
            return Ok(false);
        }
        let changed = docker_line(&piece).or_else(|| tidy::retyped(&piece).map(Vec::from));
        let is_bare = changed.is_none();
        let piece = changed.unwrap_or(piece);
        let starts_line = std::mem::replace(&mut self.at_line_start, piece.ends_with(b"\n"));
        match &mut self.state {
            _ if !starts_line => {}
            State::Found(_, SETTLED..) => {}
            // A log may name a carrier in any number of lines, and hold a dump after them.
            State::Found(prefix, lines) if let Some(rest) = prefix.strip(&piece) => {
                *lines += usize::from(!loose::is_pin_heading(rest.trim_ascii()));
            }
            state => match prefix_of(&piece) {
                Some(prefix) if prefix.0.is_empty() && is_bare => *state = State::Bare,
                Some(prefix) => *state = State::Found(prefix, 0),
                None => {}
            },
        }
        self.held.push_back((piece, starts_line));
        Ok(true)
    }

    fn release(&mut self, piece: &[u8], starts_line: bool) {
        self.ready.extend(match &self.state {
            State::Found(prefix, lines) if starts_line => match prefix.strip(piece) {
                Some(rest) => rest,
                // Only its end is kept, so that lines keep their numbers.
                None if *lines > 1 && prefix.resembles(piece) => b"\n",
                None => piece,
            },
            _ => piece,
        });
    }
}

impl<R: Read> Read for Unprefixed<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.ready.len() < buffer.len() {
            let has_more = !matches!(self.state, State::Bare) && self.hold_next()?;
            if has_more && self.held.len() <= HELD_BACK {
                continue;
            }
            match self.held.pop_front() {
                Some((piece, starts_line)) => self.release(&piece, starts_line),
                None if self.ready.is_empty() => return self.reader.read(buffer),
                None => break,
            }
        }
        self.ready.read(buffer)
    }
}

/// The text in a line of Docker's own log file.
fn docker_line(line: &[u8]) -> Option<Vec<u8>> {
    line.strip_prefix(b"{\"log\":")?;
    let entry: serde_json::Value = serde_json::from_slice(line).ok()?;
    Some(entry["log"].as_str()?.replace('\r', "").into_bytes())
}

/// What stands before the dump in `line`, if it is clearly part of one.
fn prefix_of(line: &[u8]) -> Option<Prefix> {
    let line = line[..line.len().min(2 * LONGEST)].trim_ascii();
    let begins_dump = |&at: &usize| match &line[at..] {
        rest @ [b'"', ..] => {
            json::starts(rest)
                || lines::print_header(rest)
                    .or_else(|| lines::management_header(rest))
                    .is_some()
        }
        rest @ [b'{' | b'[', ..] => json::starts(rest),
        rest @ [b'#', ..] => lines::plain_header(rest).is_some(),
        rest @ [b'F' | b'J', ..] => {
            lines::print_title(rest).is_some() || lines::jhsdb_title(rest).is_some()
        }
        rest @ [b'V' | b'T', ..] => loose::is_pin_heading(rest),
        rest => pin_text::starts(rest),
    };
    // A quote would be part of some other JSON.
    let end = memchr::memchr(b'"', line).map_or(line.len(), |it| it + 1);
    let at = (0..end.min(LONGEST)).find(begins_dump)?;
    let words = line[..at].split(u8::is_ascii_whitespace);
    Some(Prefix(
        words.filter(|it| !it.is_empty()).map(Vec::from).collect(),
    ))
}

/// Its words.
struct Prefix(Vec<Vec<u8>>);

impl Prefix {
    /// What follows it in `line`.
    fn strip<'a>(&self, mut line: &'a [u8]) -> Option<&'a [u8]> {
        for word in &self.0 {
            line = &line[line.iter().take_while(|it| b" \t".contains(it)).count()..];
            // A container runtime marks the last part of a line with F, and each other part with P.
            line = match (&word[..], line) {
                (b"F" | b"P", [b'P', b' ', part @ ..]) => part.strip_suffix(b"\n").unwrap_or(part),
                (b"F" | b"P", [b'F', rest @ ..]) => rest.strip_prefix(b" ").unwrap_or(rest),
                _ => strip_word(word, line)?,
            };
        }
        Some(line)
    }

    /// Whether `line` is another container's or stream's, in the same log.
    fn resembles(&self, line: &[u8]) -> bool {
        let start = &line[..line.len().min(LONGEST)];
        match &self.0[..] {
            [first, ..] if first[0] == b'[' && first.contains(&b'/') => line[0] == b'[',
            [first, _, ..] if strip_word(first, line).is_some() => true,
            words => words.iter().any(|it| it == b"|") && memmem::find(start, b" |").is_some(),
        }
    }
}

/// In a word that starts with a digit, as dates and times do, any number stands for any other.
fn strip_word<'a>(mut word: &[u8], mut line: &'a [u8]) -> Option<&'a [u8]> {
    if !word
        .strip_prefix(b"[")
        .unwrap_or(word)
        .first()
        .is_some_and(u8::is_ascii_digit)
    {
        return line.strip_prefix(word);
    }
    let digits = |text: &[u8]| text.iter().take_while(|it| it.is_ascii_digit()).count();
    while let Some(byte) = word.first() {
        let (ours, theirs) = match (digits(word), digits(line)) {
            (0, _) if line.first() == Some(byte) => (1, 1),
            (0, _) | (_, 0) => return None,
            lengths => lengths,
        };
        (word, line) = (&word[ours..], &line[theirs..]);
    }
    Some(line)
}
