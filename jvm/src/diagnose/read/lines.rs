//! What one line of a dump in text says. Lines come here trimmed.

use memchr::memmem;

use super::{lossy, number, seconds};
use crate::diagnose::{
    dump::{Clock, State, ThreadId},
    frame::Frame,
    version::Version,
};

/// The first line of a thread.
#[derive(Default)]
pub struct Header<'a> {
    /// Nothing for a thread of the JVM that has no `Thread`.
    pub id: Option<ThreadId>,
    pub name: &'a [u8],
    pub is_virtual: bool,
    pub state: Option<State>,
    pub clock: Option<Clock>,
    /// The object that it waits for, as it is written, and perhaps its owner.
    pub wants: Option<&'a [u8]>,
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
        ..Header::default()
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
    let clock = cpu.zip(amount(b"elapsed=", b"s"));
    Some(Header {
        id: field(b"#").and_then(number),
        name: &rest[..quote],
        clock: clock.map(|(cpu_seconds, age_seconds)| Clock {
            cpu_seconds,
            age_seconds,
        }),
        ..Header::default()
    })
}

/// `"name" daemon prio=5 Id=20 WAITING on a.B@1f owned by "other" Id=21`, from `ThreadInfo`;
/// `"name" - Thread t@20`, from Spring Boot and VisualVM; or `"name" id=20 state=WAITING`.
pub fn management_header(line: &[u8]) -> Option<Header<'_>> {
    let (name, rest) = split(line.strip_prefix(b"\"")?, b"\" ")?;
    let id = words(rest).take(3).find_map(thread_id)?;
    let state = |word: &[u8]| State::parse(word.strip_prefix(b"state=").unwrap_or(word));
    Some(Header {
        id: Some(id),
        name,
        state: words(rest).take(4).find_map(state),
        wants: split(rest, b" on ").map(|it| it.1),
        ..Header::default()
    })
}

fn thread_id(word: &[u8]) -> Option<ThreadId> {
    let marks: [&[u8]; 4] = [b"Id=", b"id=", b"t@", b"#"];
    number(marks.iter().find_map(|it| word.strip_prefix(*it))?)
}

/// For `Full thread dump OpenJDK 64-Bit Server VM (21.0.10 …):`, the JDK's version if it has one.
pub fn print_title(line: &[u8]) -> Option<Option<Version>> {
    let rest = line.strip_prefix(b"Full thread dump ")?;
    Some(split(rest, b"VM (").and_then(|(_, version)| Version::parse(version)))
}

/// `JVM version is 25.0.3+9`
pub fn jhsdb_title(line: &[u8]) -> Option<Version> {
    Version::parse(line.strip_prefix(b"JVM version is ")?)
}

/// A line that may be part of the head of a dump.
#[derive(Clone, Copy, Default)]
pub enum Head {
    Number(u64),
    /// `123:`, as `jcmd` starts.
    Pid(u64),
    Time(f64),
    Version(Version),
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
        .or_else(|| Version::parse(line).filter(|_| is_word).map(Head::Version))
        .unwrap_or_default()
}

/// A line under a thread's header.
pub enum Detail<'a> {
    /// With what turns it into the usual form.
    Frame(&'a [u8], fn(&[u8]) -> String),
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
        return frame.ends_with(b")").then_some(Detail::Frame(frame, lossy));
    }
    if let Some(line) = after("- ") {
        let after = |prefix: &str| line.strip_prefix(prefix.as_bytes()).map(<[u8]>::trim_ascii);
        let detail = (after("waiting on the Class initialization monitor for")
            .map(Detail::AwaitsClass))
        .or_else(|| {
            after("locked")
                .or_else(|| after("Locked"))
                .map(Detail::Holds)
        })
        .or_else(|| {
            after("waiting to lock")
                .or_else(|| after("blocked on"))
                .map(Detail::Enters)
        })
        .or_else(|| after("waiting to re-lock in wait()").map(Detail::Enters))
        .or_else(|| after("waiting on").map(Detail::Awaits))
        .or_else(|| after("parking to wait for").map(Detail::Awaits))
        .or_else(|| split(line, b") @bci=").map(|_| Detail::Frame(line, signature_frame)))
        // In the list of the locks that it has.
        .or_else(|| {
            (line.starts_with(b"<") || !line.contains(&b' ')).then_some(Detail::Holds(line))
        });
        return detail.or(Some(Detail::Remark));
    }
    let first_word = |text| words(text).next().unwrap_or_default();
    let id = |prefix| number(first_word(after(prefix)?));
    (after("java.lang.Thread.State:").map(|it| Detail::State(State::parse(first_word(it)))))
        .or_else(|| id("Carrying virtual thread #").map(Detail::Carrying))
        .or_else(|| id("Mounted virtual thread #").map(Detail::Mounted))
        .or_else(|| after("Locked ownable synchronizers").map(|_| Detail::Remark))
        .or_else(|| {
            after("JavaThread state:")
                .or_else(|| after("Number of locked"))
                .map(|_| Detail::Remark)
        })
        .or_else(|| is_bare_frame(line).then_some(Detail::Frame(line, lossy)))
}

/// JDK 21 to 24 write a frame with nothing before it, so only its shape tells it from a log line.
pub fn is_bare_frame(line: &[u8]) -> bool {
    let Some(open) = line
        .strip_suffix(b")")
        .and_then(|it| memchr::memrchr(b'(', it))
    else {
        return false;
    };
    let dot = memchr::memchr2(b'.', b' ', &line[..open]);
    dot.is_some_and(|it| line[it] == b'.') && line[open - 1] != b' ' && !line[0].is_ascii_digit()
}

/// The usual form of JFR's `a.B.c(int) line: 1` and of `jhsdb`'s `a.B.c(int) @bci=9, line=1 (…)`.
pub fn signature_frame(raw: &[u8]) -> String {
    let (method, rest) = split(raw, b"(").unwrap_or((raw, b""));
    let digits = split(rest, b" line: ").or_else(|| split(rest, b" line="));
    let line = digits.and_then(|it| number(words(it.1).next()?));
    let is_native = line.is_none() && memmem::find(rest, b"@bci=0 ").is_some();
    Frame::spell(&lossy(method), line, is_native)
}

/// The class and the identity at the start of `<a.B@1f>`, `<0x1f> (a a.B)` or `a.B@1f`.
pub fn object(written: &[u8]) -> Option<(&[u8], &[u8])> {
    let Some(bracketed) = written.strip_prefix(b"<") else {
        return split(words(written).next()?, b"@");
    };
    let (inside, rest) = split(bracketed, b">")?;
    match rest
        .strip_prefix(b",")
        .unwrap_or(rest)
        .trim_ascii()
        .strip_prefix(b"(a ")
    {
        Some(class) => Some((split(class, b")")?.0, inside)),
        None => split(inside, b"@"),
    }
}

/// What follows an object in `…, owner #21` and `… owned by "name" Id=21`.
pub fn owner(written: &[u8]) -> Option<ThreadId> {
    let last = written.rsplit(u8::is_ascii_whitespace).next()?;
    thread_id(last).filter(|_| memmem::find(written, b" owne").is_some())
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

pub fn split<'a>(text: &'a [u8], mark: &[u8]) -> Option<(&'a [u8], &'a [u8])> {
    let at = memmem::find(text, mark)?;
    Some((&text[..at], &text[at + mark.len()..]))
}
