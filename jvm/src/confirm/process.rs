//! Runs `java` so that neither it nor its files outlast the call.

use std::{
    fs::{self, File},
    io::{self, Read, Seek},
    process::{Child, Command, ExitStatus, Stdio},
    thread,
    time::{Duration, Instant},
};

use crate::export;

/// What a process printed. It has no status if it was stopped.
pub(super) struct Output {
    pub status: Option<ExitStatus>,
    pub out: String,
    pub err: String,
}

/// Runs `java` in a directory of its own, which holds `source`.
pub(super) fn execute(
    java: &mut Command,
    source: Option<&str>,
    limit: Duration,
    must_stop: &dyn Fn() -> bool,
) -> io::Result<Output> {
    let directory = tempfile::tempdir()?;
    let file = directory.path().join(export::FILE_NAME);
    source.map_or(Ok(()), |source| fs::write(file, source))?;
    // Files, where pipes could fill.
    let (out, err) = (tempfile::tempfile()?, tempfile::tempfile()?);
    let mut child = java
        .current_dir(&directory)
        // The program ends when this closes, even if we are killed outright.
        .stdin(Stdio::piped())
        .stdout(out.try_clone()?)
        .stderr(err.try_clone()?)
        .spawn()?;
    let began = Instant::now();
    Ok(Output {
        status: wait(&mut child, || began.elapsed() >= limit || must_stop())?,
        out: text_of(out)?,
        err: text_of(err)?,
    })
}

fn wait(child: &mut Child, must_stop: impl Fn() -> bool) -> io::Result<Option<ExitStatus>> {
    while !must_stop() {
        if let Some(status) = child.try_wait()? {
            return Ok(Some(status));
        }
        thread::sleep(Duration::from_millis(10));
    }
    child.kill()?;
    child.wait()?;
    Ok(None)
}

fn text_of(mut file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
