//! A window on a stream of bytes, which lends out lines and strings without copying them.

use std::io::{self, Read};

use super::Error;

/// The longest line, or JSON string.
pub const LONGEST: usize = 16 << 20;
const WINDOW: usize = 64 << 10;

pub struct Input<R> {
    reader: R,
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    /// The number of the line that the next byte is in.
    pub line: u64,
}

impl<R: Read> Input<R> {
    pub fn new(reader: R) -> Self {
        Self {
            reader,
            buffer: vec![0; WINDOW],
            start: 0,
            end: 0,
            line: 1,
        }
    }

    /// The bytes that are read and not yet taken.
    pub fn window(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    pub fn take(&mut self, length: usize) -> &[u8] {
        self.start += length;
        &self.buffer[self.start - length..self.start]
    }

    /// Adds to the window. False at the end of the stream.
    #[cold]
    pub fn widen(&mut self) -> Result<bool, Error> {
        if self.start > 0 {
            self.buffer.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, self.end - self.start);
        }
        if self.end >= LONGEST {
            return Err(Error::LongLine(self.line));
        } else if self.end == self.buffer.len() {
            self.buffer.resize(self.end * 2, 0);
        }
        loop {
            match self.reader.read(&mut self.buffer[self.end..]) {
                Ok(length) => {
                    self.end += length;
                    return Ok(length > 0);
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(Error::Io(error)),
            }
        }
    }

    /// The next `length` bytes, or as many as are left.
    pub fn peek(&mut self, length: usize) -> Result<&[u8], Error> {
        while self.window().len() < length && self.widen()? {}
        Ok(&self.window()[..length.min(self.end - self.start)])
    }

    /// The next line with its ending, if it has one.
    pub fn next_line(&mut self) -> Result<Option<&[u8]>, Error> {
        let mut searched = 0;
        let length = loop {
            if let Some(at) = memchr::memchr(b'\n', &self.window()[searched..]) {
                break searched + at + 1;
            }
            searched = self.window().len();
            if !self.widen()? {
                break searched;
            }
        };
        self.line += u64::from(length > 0);
        Ok((length > 0).then(|| self.take(length)))
    }
}
