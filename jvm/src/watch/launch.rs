//! Puts the agent into a command's JVMs, and collects what they record.

use std::{
    env,
    ffi::{OsStr, OsString},
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
    process::Command,
    sync::atomic::AtomicU64,
};

use pinproof_agent::{FORKS_VARIABLE, LIBRARY, hash, log::Entry, table::Table};
use pinproof_classfile::Reader;
use tempfile::{NamedTempFile, TempDir};

use super::Record;

const OPTIONS: &str = "JAVA_TOOL_OPTIONS";

/// A folder for JVMs to record in. It goes when this is dropped.
pub struct Watch {
    folder: TempDir,
    /// The JVM option that loads the agent.
    option: String,
}

impl Watch {
    /// Makes the folder, and unpacks the agent.
    pub fn new() -> io::Result<Self> {
        if LIBRARY.is_empty() {
            return Err(io::Error::other(
                "the agent runs only on Linux and other Unix systems",
            ));
        }
        let folder = tempfile::Builder::new()
            .prefix("pinproof-watch")
            .tempdir()?;
        let cached = cache().and_then(|it| unpack(&it).ok());
        let library = cached.map_or_else(|| unpack(folder.path()), Ok)?;
        let (library, path) = (quotable(&library)?, std::path::absolute(folder.path())?);
        let option = format!("-agentpath:{library}={}", quotable(&path)?);
        Ok(Self { folder, option })
    }

    /// `program`, set up so that every JVM that it is or starts has the agent.
    pub fn command(&self, program: &OsStr) -> Command {
        let mut options = OsString::from(format!("\"{}\"", self.option));
        if let Some(others) = env::var_os(OPTIONS) {
            options.extend([" ".into(), others]);
        }
        let mut command = Command::new(program);
        match Path::new(program)
            .file_name()
            .is_some_and(|it| it == "java")
        {
            true => command.arg(&self.option).env(FORKS_VARIABLE, options),
            false => command.env(OPTIONS, options),
        };
        command
    }

    /// All that was recorded so far. The JVMs that still run are about to be `stopped`, or not.
    pub fn record(&self, stopped: bool) -> io::Result<Record> {
        let paths = fs::read_dir(self.folder.path())?.map(|it| Ok(it?.path()));
        let mut logs = paths.collect::<io::Result<Vec<_>>>()?;
        logs.retain(|it| it.extension() == Some("log".as_ref()));
        logs.sort();
        let mut jvms = Vec::new();
        for path in logs {
            // The table first: it speaks only of nodes that are in the log by then.
            let table = fs::read(path.with_extension("table")).unwrap_or_default();
            let words = table.as_chunks().0.iter();
            let words = Vec::from_iter(words.map(|&it| AtomicU64::new(u64::from_ne_bytes(it))));
            let log = fs::read(path)?;
            let mut reader = Reader::new(&log, 0);
            let mut entries = Vec::from_iter(std::iter::from_fn(|| Entry::read(&mut reader)));
            if entries.is_empty() {
                continue;
            }
            if stopped && !entries.contains(&Entry::Exits {}) {
                entries.push(Entry::Stopped {});
            }
            entries.extend(Table::new(&words).map(Table::entries).unwrap_or_default());
            jvms.push(entries);
        }
        Record::of(jvms).map_err(io::Error::other)
    }
}

/// A daemon that outlives the watch passes the option on, and a JVM that cannot find its agent
/// does not start. So the library is kept where it lasts.
fn cache() -> Option<PathBuf> {
    let named = env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    let folder = named.or_else(|| Some(env::home_dir()?.join(".cache")));
    Some(folder.filter(|it| it.is_absolute())?.join("pinproof"))
}

fn unpack(folder: &Path) -> io::Result<PathBuf> {
    let name = format!(
        "agent-{:08x}{}",
        hash(LIBRARY.iter().copied()),
        env::consts::DLL_SUFFIX
    );
    let path = std::path::absolute(folder.join(name))?;
    quotable(&path)?;
    if !fs::read(&path).is_ok_and(|it| it == LIBRARY) {
        fs::create_dir_all(folder)?;
        let mut file = NamedTempFile::new_in(folder)?;
        file.write_all(LIBRARY)?;
        file.persist(&path)?;
    }
    Ok(path)
}

fn quotable(path: &Path) -> io::Result<&str> {
    let why = || format!("a JVM option cannot hold the path {path:?}; set TMPDIR to a plainer one");
    (path.to_str().filter(|it| !it.contains(['"', '=']))).ok_or_else(|| io::Error::other(why()))
}
