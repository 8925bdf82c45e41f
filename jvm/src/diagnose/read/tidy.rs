//! Undoes what terminals and editors do to text: every line ends in LF, and colour codes go.

use std::io::{self, Read};

const ESCAPE: u8 = 0x1b;

/// What the last byte was part of.
#[derive(Clone, Copy, PartialEq, Eq)]
enum After {
    Text,
    Return,
    Escape,
    /// `ESC [` or `ESC (`, and any parameters. A letter ends it.
    Code,
}

pub struct Tidy<R> {
    reader: R,
    after: After,
}

impl<R> Tidy<R> {
    pub fn new(reader: R) -> Self {
        Self {
            reader,
            after: After::Text,
        }
    }

    /// Moves what is kept to the front of `bytes`, and gives its length.
    fn keep(&mut self, bytes: &mut [u8]) -> usize {
        let (mut kept, mut at) = (0, 0);
        loop {
            if self.after == After::Text {
                let run = memchr::memchr2(b'\r', ESCAPE, &bytes[at..]).unwrap_or(bytes.len() - at);
                bytes.copy_within(at..at + run, kept);
                (kept, at) = (kept + run, at + run);
            }
            let Some(&byte) = bytes.get(at) else {
                return kept;
            };
            // Unlike a terminal, this lets no code in a thread's name swallow a quote or a line.
            let (after, output) = match (self.after, byte) {
                (_, b'\r') => (After::Return, Some(b'\n')),
                (_, ESCAPE) => (After::Escape, None),
                (After::Escape, b'[' | b'(') | (After::Code, b'0'..=b'?') => (After::Code, None),
                (After::Return, b'\n') | (After::Code, b'A'..=b'Z' | b'a'..=b'z') => {
                    (After::Text, None)
                }
                _ => (After::Text, Some(byte)),
            };
            (self.after, at) = (after, at + 1);
            if let Some(byte) = output {
                bytes[kept] = byte;
                kept += 1;
            }
        }
    }
}

impl<R: Read> Read for Tidy<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let length = self.reader.read(buffer)?;
            let kept = self.keep(&mut buffer[..length]);
            if kept > 0 || length == 0 {
                return Ok(kept);
            }
        }
    }
}

/// `line` as a JVM wrote it, if a web page or a chat has changed its spaces, dashes or quotes.
pub fn retyped(line: &[u8]) -> Option<String> {
    if line.is_ascii() {
        return None;
    }
    let text = str::from_utf8(line).ok()?;
    let mut plain = text.replace('\u{a0}', " ");
    // Beside straight quotes, these are part of a name.
    if !text.contains('"') {
        plain = plain.replace(['“', '”'], "\"").replace(['–', '—'], "-");
    }
    (plain != text).then_some(plain)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_end_or_a_code_may_span_two_reads() {
        let text = b"a\r\n\x1b[1;31mb\x1b(B\x1b[K\r\r\"\x1b[\"\n";
        for at in 0..text.len() {
            let mut tidy = String::new();
            let halves = text[..at].chain(&text[at..]);
            Tidy::new(halves).read_to_string(&mut tidy).unwrap();
            assert_eq!(tidy, "a\nb\n\n\"\"\n", "{at}");
        }
    }
}
