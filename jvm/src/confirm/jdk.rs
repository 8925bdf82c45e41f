//! A JDK on this machine.

use std::{
    path::{self, Path, PathBuf},
    process::Command,
    time::Duration,
};

use pinproof_core::{CheckResult, Profile};
use pinproof_models::{Program, Scenario};

use super::{Error, Run, process};
use crate::export::{self as java, Ending};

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

/// A JDK with virtual threads.
pub struct Jdk {
    java: PathBuf,
    /// As it gives it, such as `21.0.10`.
    pub version: String,
    /// The first number of its version.
    pub feature: u32,
    /// Its rules.
    pub profile: Profile,
}

impl Jdk {
    /// Asks `java` for its version. Here and in [`run`](Self::run), the JVM is ended once `must_stop`.
    pub fn find(java: &Path, must_stop: &dyn Fn() -> bool) -> Result<Self, Error> {
        let cannot_run = |error| Error::new(format!("cannot run {java:?}: {error}"));
        // It runs in another directory. A bare name is looked up in PATH.
        let program = match java.components().count() {
            1 => java.to_owned(),
            _ => path::absolute(java).map_err(cannot_run)?,
        };
        let mut command = Command::new(&program);
        let said = process::execute(command.arg("-version"), None, TIME_FOR_VERSION, must_stop);
        let said = said.map_err(cannot_run)?;
        let (version, feature) = version_in(&said.err)
            .ok_or_else(|| Error::new(format!("{java:?} gave no Java version")))?;
        let profile = Profile::of_version(feature).ok_or_else(|| {
            Error::new(format!(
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

    /// Runs `program` for at most `limit`, steered toward the first finding of `result`.
    pub fn run(
        &self,
        (scenario, program): (&Scenario, &Program),
        result: &CheckResult,
        limit: Duration,
        must_stop: &dyn Fn() -> bool,
    ) -> Result<Run, Error> {
        let program = &program.sized_for(result);
        let source = java::export(scenario, program, result);
        let mut command = Command::new(&self.java);
        (command.args(OPTIONS)).args(java::arguments(program, result, self.feature));
        let ran = process::execute(&mut command, Some(&source), limit, must_stop)
            .map_err(|error| Error::new(format!("cannot run {:?}: {error}", self.java)))?;
        let ending = Ending::of(&ran.out);
        if let (None, Some(status)) = (ending, ran.status) {
            return Err(Error {
                message: format!("the JVM gave no result ({status})"),
                said: ran
                    .out
                    .lines()
                    .chain(ran.err.lines())
                    .map(str::to_owned)
                    .collect(),
            });
        }
        let said = ran.out.lines().filter(|it| !it.starts_with(java::RESULT));
        let said = said.map(str::to_owned).collect();
        Ok(Run { ending, said })
    }
}

fn version_in(banner: &str) -> Option<(&str, u32)> {
    let version = banner.split_once(" version \"")?.1.split('"').next()?;
    // Java 8 calls itself 1.8.
    let modern = version.strip_prefix("1.").unwrap_or(version);
    let feature = modern.split(|it: char| !it.is_ascii_digit()).next()?;
    Some((version, feature.parse().ok()?))
}
