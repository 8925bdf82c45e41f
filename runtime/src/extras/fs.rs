//! Files. Each operation blocks its OS thread, so it keeps its carrier, and gets a spare where the
//! policy gives one. [`Thread::file_io`] does the same for any other.

use std::{
    fs,
    io::{self, Read, Seek, SeekFrom, Write},
    path::Path,
};

use crate::Thread;

/// [`std::fs::read`].
#[track_caller]
pub fn read(path: impl AsRef<Path>) -> io::Result<Vec<u8>> {
    Thread::file_io(|| fs::read(path))
}

/// [`std::fs::read_to_string`].
#[track_caller]
pub fn read_to_string(path: impl AsRef<Path>) -> io::Result<String> {
    Thread::file_io(|| fs::read_to_string(path))
}

/// [`std::fs::write`].
#[track_caller]
pub fn write(path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> io::Result<()> {
    Thread::file_io(|| fs::write(path, contents))
}

/// A [`std::fs::File`] whose operations tell the scheduler that they block.
#[derive(Debug)]
pub struct File(fs::File);

impl From<fs::File> for File {
    fn from(file: fs::File) -> Self {
        Self(file)
    }
}

impl File {
    /// Opens a file to read.
    #[track_caller]
    pub fn open(path: impl AsRef<Path>) -> io::Result<Self> {
        Thread::file_io(|| fs::File::open(path)).map(Self)
    }

    /// Opens a file to write, and creates or empties it.
    #[track_caller]
    pub fn create(path: impl AsRef<Path>) -> io::Result<Self> {
        Thread::file_io(|| fs::File::create(path)).map(Self)
    }

    /// Waits until all that was written is on the disk.
    #[track_caller]
    pub fn sync_all(&self) -> io::Result<()> {
        Thread::file_io(|| self.0.sync_all())
    }

    /// The file underneath.
    pub fn as_std(&self) -> &fs::File {
        &self.0
    }
}

impl Read for File {
    #[track_caller]
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        Thread::file_io(|| self.0.read(buffer))
    }
}

impl Write for File {
    #[track_caller]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Thread::file_io(|| self.0.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl Seek for File {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.0.seek(position)
    }
}
