//! Stacks under no header that we know: what `-Djdk.tracePinnedThreads` prints, and the bare frames
//! that people copy from a profiler, a log or the middle of a dump.

use memchr::memmem;

use super::{lines, lossy};
use crate::diagnose::{
    dump::{Draft, Dump, Form},
    pins::{PinStack, Pins},
};

/// A JVM writes no more frames than this for one stack.
const DEEPEST: usize = 1024;

#[derive(Default)]
pub struct Reader {
    /// The line before the frames.
    heading: Vec<u8>,
    /// In the usual form, each with whether it is marked as holding a monitor.
    frames: Vec<(String, bool)>,
    after_blank: bool,
    /// Whether two of `frames` had no blank line between them.
    is_dense: bool,
    found: Found,
}

#[derive(Default)]
pub struct Found {
    pub excerpt: Option<Dump>,
    pub pins: Option<Pins>,
    pub has_exception: bool,
}

/// Whether it is the line that `-Djdk.tracePinnedThreads` prints above a stack.
pub fn is_pin_heading(line: &[u8]) -> bool {
    let is_thread = line.starts_with(b"VirtualThread[#") || line.starts_with(b"Thread[#");
    is_thread && (line.ends_with(b",CarrierThreads]") || memmem::find(line, b" reason:").is_some())
}

impl Reader {
    pub fn blank(&mut self) {
        self.after_blank = true;
        if self.is_dense {
            self.end_stack();
        }
    }

    pub fn line(&mut self, line: &[u8]) {
        let after_blank = std::mem::take(&mut self.after_blank);
        if let Some(frame) = frame(line) {
            self.is_dense |= !self.frames.is_empty() && !after_blank;
            if self.frames.len() < DEEPEST {
                self.frames.push(frame);
            }
        } else if self.frames.is_empty() && line.starts_with(b"java.lang.Thread.State") {
        } else if !line.starts_with(b"- ") {
            self.end_stack();
            self.heading.clear();
            self.heading.extend(line);
        }
    }

    pub fn finish(mut self) -> Found {
        self.end_stack();
        self.found
    }

    fn end_stack(&mut self) {
        if self.frames.is_empty() {
            return;
        }
        let (frames, heading) = (
            std::mem::take(&mut self.frames),
            std::mem::take(&mut self.heading),
        );
        self.is_dense = false;
        let says = |word: &str| memmem::find(&heading, word.as_bytes()).is_some();
        let is_traced = |(text, holds): &(String, bool)| {
            *holds || text.contains("VThreadContinuation.onPinned(")
        };
        if is_pin_heading(&heading) || frames.iter().any(is_traced) {
            let pins = self.found.pins.get_or_insert_default();
            let mut stack = PinStack::default();
            for (text, holds) in &frames {
                let frame = pins.frames.intern(text.as_bytes(), lossy);
                stack.frames.push(frame);
                stack.monitors.extend(holds.then_some(frame));
            }
            if let Some((_, reason)) = lines::split(&heading, b" reason:") {
                stack.reason = lossy(reason);
            }
            pins.add(stack, None);
        } else if says("Exception") || says("Error") || says("Throwable") {
            self.found.has_exception = true;
        } else if frames.len() > 1 {
            let dump = self
                .found
                .excerpt
                .get_or_insert_with(|| Dump::new(Form::Plain));
            dump.is_excerpt = true;
            let mut draft = Draft {
                name: quoted(&heading).to_vec(),
                ..Draft::default()
            };
            let frames = frames
                .iter()
                .map(|it| dump.frames.intern(it.0.as_bytes(), lossy));
            draft.stack.frames = frames.collect();
            dump.add_piece(&mut draft);
        }
    }
}

/// A frame, whatever stands before it, and whether it is marked `<== monitors:1`.
fn frame(line: &[u8]) -> Option<(String, bool)> {
    let open = memchr::memchr(b'(', line)?;
    let start = line[..open]
        .iter()
        .rposition(|it| it.is_ascii_whitespace() || *it == b'"');
    let line = &line[start.map_or(0, |it| it + 1)..];
    let (written, rest) = line.split_at(memchr::memchr(b')', line)? + 1);
    let is_placed = || {
        let places = [
            ".java",
            ".kt",
            ".scala",
            ".groovy",
            "(Native Method)",
            "Unknown Source)",
            "<generated>",
        ];
        places
            .iter()
            .any(|it| memmem::find(written, it.as_bytes()).is_some())
    };
    match rest.trim_ascii() {
        _ if !lines::is_bare_frame(written) => None,
        rest if rest.starts_with(b"line: ") => Some((lines::signature_frame(line), false)),
        rest => is_placed().then(|| (lossy(written), rest.starts_with(b"<== monitors"))),
    }
}

/// The first text in quotes of either kind, which is taken for the thread's name.
fn quoted(heading: &[u8]) -> &[u8] {
    let mut parts = heading.split(|it| b"\"'".contains(it)).skip(1);
    let name = parts.next().filter(|_| !heading.ends_with(b"["));
    parts.next().and(name).unwrap_or_default()
}
