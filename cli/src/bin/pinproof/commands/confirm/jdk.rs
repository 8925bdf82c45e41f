//! A JDK on this machine.

use std::{
    path::{self, Path, PathBuf},
    time::Duration,
};

use pinproof_core::Profile;
use pinproof_jvm::export as java;

use super::process::{Output, Supervisor};
use crate::failure::Failure;

const TIME_FOR_VERSION: Duration = Duration::from_secs(30);

const OPTIONS: [&str; 4] = [
    java::ENDS_WITH_INPUT,
    // Whatever the locale, names must come back as they were written.
    "-Dstdout.encoding=UTF-8",
    // A JVM that is killed would leave its file of counters behind.
    "-XX:-UsePerfData",
    // Half of a short run's processor time would go to optimising the Java compiler.
    "-XX:TieredStopAtLevel=1",
];

pub struct Jdk {
    java: PathBuf,
    supervisor: Supervisor,
    /// As it gives it, such as `21.0.10`.
    pub version: String,
    pub feature: u32,
    pub profile: Profile,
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
        let supervisor = Supervisor::new().map_err(cannot_run)?;
        let said = supervisor.execute(&program, &["-version"], None, TIME_FOR_VERSION);
        let said = said.map_err(cannot_run)?;
        let (version, feature) = version_in(&said.err)
            .ok_or_else(|| refuse(format!("{java:?} gave no Java version")))?;
        let profile = Profile::of_version(feature).ok_or_else(|| {
            refuse(format!(
                "{java:?} is Java {feature}, and virtual threads need 21"
            ))
        })?;
        Ok(Self {
            java: program,
            supervisor,
            version: version.to_owned(),
            feature,
            profile,
        })
    }

    pub fn run(
        &self,
        arguments: &[&str],
        source: &str,
        limit: Duration,
    ) -> Result<Output, Failure> {
        let arguments = [&OPTIONS, arguments].concat();
        (self
            .supervisor
            .execute(&self.java, &arguments, Some(source), limit))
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
