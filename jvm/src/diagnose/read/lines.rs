//! What one line of the plain form, or of `Thread.print`, says. Lines come here trimmed.

use memchr::memmem;

use super::{major_version, number, seconds};
use crate::diagnose::dump::{State, ThreadId};

/// The first line of a thread.
pub struct Header<'a> {
    /// Nothing for a thread of the JVM that has no `Thread`.
    pub id: Option<ThreadId>,
    pub name: &'a [u8],
    pub is_virtual: bool,
    pub state: Option<State>,
    /// Its CPU time and its age, in seconds.
    pub times: Option<(f64, f64)>,
}

/// The id, and what follows the opening quote, of `#20 "name…`.
pub fn plain_header_start(line: &[u8]) -> Option<(ThreadId, &[u8])> {
    let (id, rest) = split(line.strip_prefix(b"#")?, b" ")?;
    Some((number(id)?, rest.trim_ascii_start().strip_prefix(b"\"")?))
}

/// `#20 "name" virtual WAITING TIME`, of which JDK 21 to 24 leave out the last two words.
pub fn plain_header(line: &[u8]) -> Option<Header<'_>> {
    let (id, rest) = plain_header_start(line)?;
    let quote = memchr::memrchr(b'"', rest)?;
    let mut words = words(&rest[quote + 1..]).peekable();
    let is_virtual = words.next_if(|it| it == b"virtual").is_some();
    let state = match words.next() {
        Some(word) => words
            .next()
            .filter(|time| time.ends_with(b"Z"))
            .and(State::parse(word))
            .map(Some)?,
        None => None,
    };
    Some(Header {
        id: Some(id),
        name: &rest[..quote],
        is_virtual,
        state,
        times: None,
    })
}

/// `"name" #20 [123] daemon prio=5 os_prio=0 cpu=1.97ms elapsed=10.17s tid=0x… …`
pub fn print_header(line: &[u8]) -> Option<Header<'_>> {
    let rest = line.strip_prefix(b"\"")?;
    let quote = memchr::memrchr(b'"', rest)?;
    let field = |key: &[u8]| words(&rest[quote + 1..]).find_map(|it| it.strip_prefix(key));
    field(b"tid=")?;
    // The JVM writes these with the decimal mark of its locale.
    let amount = |key, unit: &[u8]| {
        let digits = str::from_utf8(field(key)?.strip_suffix(unit)?).ok()?;
        digits.replace(',', ".").parse::<f64>().ok()
    };
    let cpu = amount(b"cpu=", b"ms").map(|it| it / 1000.0);
    Some(Header {
        id: field(b"#").and_then(number),
        name: &rest[..quote],
        is_virtual: false,
        state: None,
        times: cpu.zip(amount(b"elapsed=", b"s")),
    })
}

/// For `Full thread dump OpenJDK 64-Bit Server VM (21.0.10 …):`, the JDK's version if it has one.
pub fn print_title(line: &[u8]) -> Option<Option<u32>> {
    let rest = line.strip_prefix(b"Full thread dump ")?;
    Some(split(rest, b"VM (").and_then(|(_, version)| major_version(version)))
}

/// A line that may be part of the head of a dump.
#[derive(Clone, Copy, Default)]
pub enum Head {
    Number(u64),
    /// `123:`, as `jcmd` starts.
    Pid(u64),
    Time(f64),
    Version(u32),
    #[default]
    Other,
}

pub fn head(line: &[u8]) -> Head {
    if !line.first().is_some_and(u8::is_ascii_digit) {
        return Head::Other;
    }
    let is_word = !line.contains(&b' ');
    (number(line).map(Head::Number))
        .or_else(|| number(line.strip_suffix(b":")?).map(Head::Pid))
        .or_else(|| seconds(line).map(Head::Time))
        .or_else(|| major_version(line).filter(|_| is_word).map(Head::Version))
        .unwrap_or_default()
}

/// A line under a thread's header.
pub enum Detail<'a> {
    Frame(&'a [u8]),
    State(Option<State>),
    /// With the object as it is written.
    Holds(&'a [u8]),
    Enters(&'a [u8]),
    Awaits(&'a [u8]),
    AwaitsClass(&'a [u8]),
    Carrying(ThreadId),
    Mounted(ThreadId),
    /// Part of the dump, of no use to us.
    Remark,
}

pub fn detail(line: &[u8]) -> Option<Detail<'_>> {
    let after = |prefix: &str| line.strip_prefix(prefix.as_bytes()).map(<[u8]>::trim_ascii);
    if let Some(frame) = after("at ") {
        return frame.ends_with(b")").then_some(Detail::Frame(frame));
    }
    if line.starts_with(b"- ") {
        let detail = (after("- waiting on the Class initialization monitor for")
            .map(Detail::AwaitsClass))
        .or_else(|| after("- locked").map(Detail::Holds))
        .or_else(|| line.starts_with(b"- <").then(|| Detail::Holds(&line[2..])))
        .or_else(|| after("- waiting to lock").map(Detail::Enters))
        .or_else(|| after("- waiting to re-lock in wait()").map(Detail::Enters))
        .or_else(|| after("- waiting on").map(Detail::Awaits))
        .or_else(|| after("- parking to wait for").map(Detail::Awaits));
        return detail.or(Some(Detail::Remark));
    }
    let first_word = |text| words(text).next().unwrap_or_default();
    let id = |prefix| number(first_word(after(prefix)?));
    (after("java.lang.Thread.State:").map(|it| Detail::State(State::parse(first_word(it)))))
        .or_else(|| id("Carrying virtual thread #").map(Detail::Carrying))
        .or_else(|| id("Mounted virtual thread #").map(Detail::Mounted))
        .or_else(|| after("Locked ownable synchronizers").map(|_| Detail::Remark))
        .or_else(|| is_bare_frame(line).then_some(Detail::Frame(line)))
}

/// JDK 21 to 24 write a frame with nothing before it, so only its shape tells it from a log line.
fn is_bare_frame(line: &[u8]) -> bool {
    let Some(open) = line
        .strip_suffix(b")")
        .and_then(|it| memchr::memrchr(b'(', it))
    else {
        return false;
    };
    let dot = memchr::memchr2(b'.', b' ', &line[..open]);
    dot.is_some_and(|it| line[it] == b'.') && line[open - 1] != b' ' && !line[0].is_ascii_digit()
}

/// The class and the identity in `<a.B@1f>` or `<0x1f> (a a.B)`.
pub fn object(written: &[u8]) -> Option<(&[u8], &[u8])> {
    let (inside, rest) = split(written.strip_prefix(b"<")?, b">")?;
    match rest.trim_ascii().strip_prefix(b"(a ") {
        Some(class) => Some((class.strip_suffix(b")")?, inside)),
        None => split(inside, b"@"),
    }
}

/// In the JVM's own report of a deadlock: the class and the address of a lock that is wanted.
pub fn contested_lock(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let rest = line.strip_prefix(b"waiting for ownable synchronizer ")?;
    let (address, class) = split(rest, b", (a ")?;
    Some((class.strip_suffix(b"),")?, address))
}

/// In the same report: the name of the thread that has it.
pub fn its_holder(line: &[u8]) -> Option<&[u8]> {
    line.strip_prefix(b"which is held by \"")?
        .strip_suffix(b"\"")
}

fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(u8::is_ascii_whitespace)
        .filter(|it| !it.is_empty())
}

fn split<'a>(text: &'a [u8], mark: &[u8]) -> Option<(&'a [u8], &'a [u8])> {
    let at = memmem::find(text, mark)?;
    Some((&text[..at], &text[at + mark.len()..]))
}
