//! The project's files, copies of them, and what cargo makes of those.

use std::{
    collections::BTreeMap,
    env, fs,
    path::PathBuf,
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::root;

/// Text by path, from the root.
pub type Files = BTreeMap<String, String>;

/// Where the copies, their builds and the logs go.
pub fn scratch() -> PathBuf {
    let target = env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into());
    root().join(target).join("seeded")
}

pub fn output_of(command: &mut Command) -> Result<String> {
    let output = command.stderr(Stdio::inherit()).output();
    let output = output.with_context(|| format!("cannot run {command:?}"))?;
    ensure!(output.status.success(), "{command:?} failed");
    Ok(String::from_utf8(output.stdout)?)
}

/// The files under `folder` that git does not ignore.
pub fn files_in(folder: &str) -> Result<Vec<String>> {
    let list = ["ls-files", "-z", "-co", "--exclude-standard", folder];
    let names = output_of(Command::new("git").current_dir(root()).args(list))?;
    let present = (names.split_terminator('\0')).filter(|name| root().join(name).is_file());
    Ok(present.map(str::to_owned).collect())
}

/// The project as it was at one moment, so that edits during a run do not reach it.
pub struct Snapshot(BTreeMap<String, Vec<u8>>);

impl Snapshot {
    pub fn take() -> Result<Self> {
        let read = |file: String| Ok((file.clone(), fs::read(root().join(file))?));
        let files = files_in(".")?.into_iter().map(read);
        files.collect::<Result<_>>().map(Self)
    }

    pub fn text(&self, file: &str) -> Result<&str> {
        let bytes = self.0.get(file);
        Ok(str::from_utf8(
            bytes.with_context(|| format!("no {file}"))?,
        )?)
    }

    /// A copy with `changes`. It writes only what differs from the last one for that `build`, so
    /// cargo builds only that.
    pub fn copy(&self, build: Build, changes: &Files) -> Result<Tree> {
        let path = scratch().join(format!("{build:?}").to_lowercase());
        for (file, original) in &self.0 {
            let bytes = changes.get(file).map_or(&**original, String::as_bytes);
            let copy = path.join(file);
            if !fs::read(&copy).is_ok_and(|old| old == bytes) {
                fs::create_dir_all(copy.parent().unwrap_or(&path))?;
                fs::write(copy, bytes)?;
            }
        }
        let copy = Some(build);
        Ok(Tree { path, copy })
    }
}

/// A workspace to build in.
pub struct Tree {
    pub path: PathBuf,
    copy: Option<Build>,
}

/// Each has a level of optimisation, and by that cargo keeps their outputs apart. They share those of
/// the dependencies.
#[derive(Clone, Copy, Debug)]
pub enum Build {
    Quick = 0,
    Optimised = 1,
}

#[derive(Deserialize)]
struct Message {
    executable: Option<PathBuf>,
    #[serde(default)]
    profile: Profile,
    message: Option<Diagnostic>,
}

#[derive(Default, Deserialize)]
struct Profile {
    test: bool,
}

#[derive(Deserialize)]
pub struct Diagnostic {
    level: String,
    pub rendered: String,
    spans: Vec<Span>,
}

#[derive(Deserialize)]
pub struct Span {
    pub file_name: String,
    pub byte_start: usize,
    is_primary: bool,
    expansion: Option<Box<Expansion>>,
}

#[derive(Deserialize)]
struct Expansion {
    span: Span,
}

impl Diagnostic {
    /// Where it points, outside any macro.
    pub fn place(&self) -> Option<&Span> {
        let primary = self.spans.iter().find(|span| span.is_primary);
        std::iter::successors(primary, |span| Some(&span.expansion.as_ref()?.span)).last()
    }
}

#[derive(Default)]
pub struct Built {
    pub test: Option<PathBuf>,
    pub errors: Vec<Diagnostic>,
}

impl Tree {
    pub fn project() -> Self {
        let path = root().to_owned();
        Self { path, copy: None }
    }

    /// Runs cargo. An error in the code is a result, and any other failure is an error.
    pub fn cargo(&self, arguments: &str) -> Result<Built> {
        let mut command = Command::new("cargo");
        command.current_dir(&self.path).args(arguments.split(' '));
        command.args(["--locked", "--message-format=json"]);
        if let Some(build) = self.copy {
            command.env("CARGO_PROFILE_DEV_OPT_LEVEL", (build as u8).to_string());
            command.env("CARGO_TARGET_DIR", scratch().join("target"));
            command.env("CARGO_INCREMENTAL", "1");
            command.env("CARGO_PROFILE_DEV_DEBUG", "false");
        }
        let (output, mut built) = (command.output()?, Built::default());
        for message in serde_json::Deserializer::from_slice(&output.stdout).into_iter() {
            let message: Message = message?;
            let error = |it: &Diagnostic| it.level == "error" && it.place().is_some();
            built.errors.extend(message.message.filter(error));
            if message.profile.test {
                built.test = message.executable;
            }
        }
        ensure!(
            output.status.success() || !built.errors.is_empty(),
            "{command:?} failed:\n{}",
            String::from_utf8_lossy(&output.stderr)
        );
        Ok(built)
    }
}
