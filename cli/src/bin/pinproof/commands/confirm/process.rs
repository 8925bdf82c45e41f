//! Runs `java` so that neither it nor its files outlast this process.

use std::{
    ffi::c_int,
    fs::{self, File},
    io::{self, Read, Seek},
    path::Path,
    process::{Child, Command, ExitStatus, Stdio},
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
    thread,
    time::{Duration, Instant},
};

use pinproof_jvm::export as java;
use signal_hook::{
    consts::{SIGINT, SIGTERM},
    flag, low_level,
};

/// What a process printed. It has no status if its time ran out.
pub struct Output {
    pub status: Option<ExitStatus>,
    pub out: String,
    pub err: String,
}

/// Holds back the signals that end this process for as long as there is something to clear away.
pub struct Supervisor {
    is_idle: Arc<AtomicBool>,
    /// The signal that has come, or 0.
    signal: Arc<AtomicUsize>,
}

impl Supervisor {
    pub fn new() -> io::Result<Self> {
        let (is_idle, signal) = (Arc::new(AtomicBool::new(true)), Arc::default());
        // Not SIGHUP: to catch that would undo `nohup`.
        for number in [SIGINT, SIGTERM] {
            flag::register_conditional_default(number, is_idle.clone())?;
            flag::register_usize(number, Arc::clone(&signal), number as usize)?;
        }
        Ok(Self { is_idle, signal })
    }

    /// Runs `java` in a directory of its own, which holds `source`.
    pub fn execute(
        &self,
        java: &Path,
        arguments: &[&str],
        source: Option<&str>,
        limit: Duration,
    ) -> io::Result<Output> {
        self.is_idle.store(false, SeqCst);
        let output = self.in_directory(Command::new(java).args(arguments), source, limit);
        self.is_idle.store(true, SeqCst);
        match self.signal.load(SeqCst) {
            0 => output,
            number => low_level::emulate_default_handler(number as c_int).and(output),
        }
    }

    fn in_directory(
        &self,
        java: &mut Command,
        source: Option<&str>,
        limit: Duration,
    ) -> io::Result<Output> {
        let directory = tempfile::tempdir()?;
        let file = directory.path().join(java::FILE_NAME);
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
        Ok(Output {
            status: self.wait(&mut child, limit)?,
            out: text_of(out)?,
            err: text_of(err)?,
        })
    }

    fn wait(&self, child: &mut Child, limit: Duration) -> io::Result<Option<ExitStatus>> {
        let began = Instant::now();
        while began.elapsed() < limit && self.signal.load(SeqCst) == 0 {
            if let Some(status) = child.try_wait()? {
                return Ok(Some(status));
            }
            thread::sleep(Duration::from_millis(10));
        }
        child.kill()?;
        child.wait()?;
        Ok(None)
    }
}

fn text_of(mut file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
