//! A JDK on this machine.

use std::{
    fs::{self, File},
    io,
    path::{self, Path, PathBuf},
    process::{Command, ExitStatus, Stdio},
    thread,
    time::{Duration, Instant},
};

use pinproof_models::{Program, java, report::Profile};

use crate::failure::Failure;

const TIME_FOR_VERSION: Duration = Duration::from_secs(30);

pub struct Jdk {
    java: PathBuf,
    /// As it gives it, such as `21.0.10`.
    pub version: String,
    pub feature: u32,
    pub profile: Profile,
}

/// What a process printed. It has no status if its time ran out.
pub struct Output {
    pub status: Option<ExitStatus>,
    pub out: String,
    pub err: String,
}

impl Jdk {
    pub fn find(java: &Path) -> Result<Self, Failure> {
        let refuse = |why: String| {
            let advice = "give --java the path of bin/java in JDK 21 or later";
            Failure::new(format!("{why}; {advice}"))
        };
        let cannot_run = |error| refuse(format!("cannot run {java:?}: {error}"));
        // It runs in another directory. A bare name is looked up in PATH.
        let program = match java.components().count() {
            1 => java.to_owned(),
            _ => path::absolute(java).map_err(cannot_run)?,
        };
        let said = execute(&program, &["-version"], None, TIME_FOR_VERSION).map_err(cannot_run)?;
        let (version, feature) = version_in(&said.err)
            .ok_or_else(|| refuse(format!("{java:?} gave no Java version")))?;
        let profile = java::profile_of(feature).ok_or_else(|| {
            refuse(format!(
                "{java:?} is Java {feature}, and virtual threads need 21"
            ))
        })?;
        Ok(Self {
            java: program,
            version: version.to_owned(),
            feature,
            profile,
        })
    }

    pub fn run(&self, program: &Program, source: &str, limit: Duration) -> Result<Output, Failure> {
        // Whatever the locale, names must come back as they were written.
        let mut arguments = vec!["-Dstdout.encoding=UTF-8"];
        arguments.extend(java::arguments(program, self.feature));
        execute(&self.java, &arguments, Some(source), limit)
            .map_err(|error| Failure::new(format!("cannot run {:?}: {error}", self.java)))
    }
}

fn version_in(banner: &str) -> Option<(&str, u32)> {
    let version = banner.split_once(" version \"")?.1.split('"').next()?;
    // Java 8 calls itself 1.8.
    let modern = version.strip_prefix("1.").unwrap_or(version);
    let feature = modern.split(|it: char| !it.is_ascii_digit()).next()?;
    Some((version, feature.parse().ok()?))
}

/// Runs in a directory of its own, which holds `source`, and files where pipes could fill.
fn execute(
    java: &Path,
    arguments: &[&str],
    source: Option<&str>,
    limit: Duration,
) -> io::Result<Output> {
    let directory = tempfile::tempdir()?;
    let [file, out, err] = [java::FILE_NAME, "out", "err"].map(|it| directory.path().join(it));
    source.map_or(Ok(()), |source| fs::write(file, source))?;
    let mut child = Command::new(java)
        .args(arguments)
        .current_dir(&directory)
        .stdin(Stdio::null())
        .stdout(File::create(&out)?)
        .stderr(File::create(&err)?)
        .spawn()?;
    let began = Instant::now();
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break Some(status);
        }
        if began.elapsed() >= limit {
            child.kill()?;
            child.wait()?;
            break None;
        }
        thread::sleep(Duration::from_millis(10));
    };
    let read = |path| fs::read(path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    Ok(Output {
        status,
        out: read(out)?,
        err: read(err)?,
    })
}
