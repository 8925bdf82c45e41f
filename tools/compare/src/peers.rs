//! Finds, builds and starts each peer's program.

use std::{
    collections::BTreeMap,
    env,
    ffi::OsString,
    fmt, fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use crate::rows::{Group, Row};

/// Someone who runs workloads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Peer {
    Pinproof,
    Jdk21,
    Jdk25,
    Go,
    May,
    Tokio,
    Corosensei,
    Generator,
}

impl Peer {
    /// Whether the targets are set against it: it has both real stacks and a scheduler.
    pub fn is_rival(self) -> bool {
        matches!(self, Self::Jdk21 | Self::Jdk25 | Self::Go | Self::May)
    }
}

impl fmt::Display for Peer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Pinproof => "pinproof",
            Self::Jdk21 => "JDK 21",
            Self::Jdk25 => "JDK 25",
            Self::Go => "Go",
            Self::May => "may",
            Self::Tokio => "tokio",
            Self::Corosensei => "corosensei",
            Self::Generator => "generator",
        })
    }
}

/// A peer that cargo cannot fetch.
struct Installable {
    peer: Peer,
    /// Names its program. Otherwise that is looked for on `PATH`.
    variable: &'static str,
    program: &'static str,
    ask_version: &'static str,
    /// How the version begins.
    release: &'static str,
}

const fn jdk(peer: Peer, variable: &'static str, release: &'static str) -> Installable {
    Installable {
        peer,
        variable,
        program: "java",
        ask_version: "--version",
        release,
    }
}

const INSTALLABLE: [Installable; 3] = [
    jdk(Peer::Jdk21, "JDK21", "21"),
    jdk(Peer::Jdk25, "JDK25", "25"),
    Installable {
        peer: Peer::Go,
        variable: "GO",
        program: "go",
        ask_version: "version",
        release: "1",
    },
];
const CRATES: [Peer; 4] = [Peer::May, Peer::Tokio, Peer::Corosensei, Peer::Generator];
const JAVA_EXPORTS: &str = "--add-exports=java.base/jdk.internal.vm=ALL-UNNAMED";

/// The peers that this machine has.
pub struct Peers {
    /// `java` or `go`.
    tools: BTreeMap<Peer, OsString>,
    /// For pinproof, that of Rust.
    pub versions: BTreeMap<Peer, String>,
    /// `tools/peers`.
    sources: PathBuf,
    /// cargo's.
    target: PathBuf,
}

impl Peers {
    /// Names on stderr each that is not installed.
    pub fn find(workspace: &Path) -> Result<Self> {
        let this_program = env::current_exe()?;
        let target = this_program.ancestors().nth(2);
        let mut peers = Self {
            tools: BTreeMap::new(),
            versions: [(Peer::Pinproof, version(&"rustc".into(), "--version")?)].into(),
            sources: workspace.join("tools/peers"),
            target: target.context("run this with `cargo run`")?.into(),
        };
        for wanted in INSTALLABLE {
            let Installable { peer, variable, .. } = wanted;
            let named = env::var_os(variable).filter(|it| !it.is_empty());
            let tool = named.clone().unwrap_or(wanted.program.into());
            match version(&tool, wanted.ask_version) {
                Ok(found) if found.starts_with(wanted.release) => {
                    peers.tools.insert(peer, tool);
                    peers.versions.insert(peer, found);
                }
                Ok(found) if named.is_some() => bail!("{variable} names version {found}"),
                Err(cause) if named.is_some() => return Err(cause.context(variable)),
                _ => eprintln!(
                    "{peer} is not installed: set {variable} to its `{}`, or put that on PATH.",
                    wanted.program
                ),
            }
        }
        let lock = fs::read_to_string(peers.sources.join("rust/Cargo.lock"))?;
        for peer in CRATES {
            let entry = lock.split_once(&format!("name = \"{peer}\"\nversion = \""));
            let locked = entry.and_then(|(_, rest)| rest.split('"').next());
            let locked = locked.with_context(|| format!("{peer} is not in Cargo.lock"))?;
            peers.versions.insert(peer, locked.into());
        }
        Ok(peers)
    }

    /// Builds every program, with optimisation.
    pub fn build(&self) -> Result<()> {
        let cargo = |manifest: &str, target: PathBuf| {
            let mut cargo = Command::new(env!("CARGO"));
            cargo.args(["build", "--release", "--locked", "--bins"]);
            cargo
                .arg("--manifest-path")
                .arg(self.sources.join(manifest));
            cargo.arg("--target-dir").arg(target);
            cargo
        };
        let mut commands = vec![
            cargo("../../benches/Cargo.toml", self.target.clone()),
            cargo("rust/Cargo.toml", self.target.join("peers")),
        ];
        for (&peer, tool) in &self.tools {
            let (mut command, built) = (Command::new(tool), self.built(peer));
            match peer {
                Peer::Go => command
                    .args(["build", "-o"])
                    .arg(built)
                    .args(["peers.go", "programs.go"].map(|it| self.sources.join(it))),
                _ => command
                    .args(["-m", "jdk.compiler/com.sun.tools.javac.Main", JAVA_EXPORTS])
                    .args(["Peers.java", "Programs.java"].map(|it| self.sources.join(it)))
                    .arg("-d")
                    .arg(built),
            };
            commands.push(command);
        }
        for mut command in commands {
            let status = command.status()?;
            ensure!(status.success(), "{command:?} failed");
        }
        Ok(())
    }

    /// Its program, or its folder of classes.
    fn built(&self, peer: Peer) -> PathBuf {
        self.target.join(match peer {
            Peer::Pinproof => "release/workloads".into(),
            Peer::Jdk21 => "peers/jdk21".into(),
            Peer::Jdk25 => "peers/jdk25".into(),
            Peer::Go => "peers/peer-go".into(),
            _ => format!("peers/release/peer-{peer}"),
        })
    }

    /// What runs `row` on `peer`, if that is installed.
    pub fn command(&self, peer: Peer, group: Group, row: &Row) -> Option<Command> {
        self.versions.get(&peer)?;
        let mut command = match peer {
            Peer::Jdk21 | Peer::Jdk25 => self.java(peer, group),
            _ if group == Group::Solo => Command::new(self.target.join("release/solo")),
            _ => Command::new(self.built(peer)),
        };
        command.args([&row.workload, &row.arg.to_string()]);
        command.args(["--carriers", &row.carriers.to_string()]);
        Some(command)
    }

    fn java(&self, jdk: Peer, group: Group) -> Command {
        let mut java = Command::new(&self.tools[&jdk]);
        // The JIT would merge lock operations and fold the recursion.
        if group != Group::Programs {
            java.args([
                "-XX:-EliminateLocks",
                "-XX:CompileCommand=quiet",
                "-XX:CompileCommand=dontinline,Peers::descend",
            ]);
        }
        if group == Group::Bare {
            // 4,096 frames of the interpreter overflow the main thread's default stack.
            java.arg("-Xss16m");
        }
        if group == Group::Memory {
            // The heap shrinks to what is live, so that resident memory counts threads.
            java.args(["-Xms8m", "-XX:MinHeapFreeRatio=0", "-XX:MaxHeapFreeRatio=1"]);
        }
        java.args([JAVA_EXPORTS, "-cp"]).arg(self.built(jdk));
        java.arg("Peers");
        java
    }
}

/// The first number that `tool` prints when asked.
fn version(tool: &OsString, ask: &str) -> Result<String> {
    let output = Command::new(tool).arg(ask).stdin(Stdio::null()).output();
    let output = output.with_context(|| format!("cannot run {tool:?}"))?;
    let said = String::from_utf8_lossy(&output.stdout);
    let from_digit = said.trim_start_matches(|it: char| !it.is_ascii_digit());
    let number = from_digit.split([' ', '-', '\n']).next();
    let number = number.filter(|it| !it.is_empty());
    Ok(number
        .with_context(|| format!("{tool:?} gives no version"))?
        .into())
}
