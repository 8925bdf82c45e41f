//! The arguments that name a scenario and its size.

use std::{
    io,
    path::{Path, PathBuf},
    str::FromStr,
    time::Duration,
};

use clap::{
    ValueHint,
    builder::{PossibleValue, PossibleValuesParser, TypedValueParser},
};
use pinproof::check::integer;
use pinproof_models::{
    Overrides, Scenario,
    report::{Profile, UnknownWord},
};

use crate::failure::Failure;

#[derive(clap::Args)]
pub struct ScenarioArgs {
    /// The scenario, or `-` for standard input
    #[arg(value_hint = ValueHint::FilePath)]
    pub file: PathBuf,
    /// The number of carriers, in place of the scenario's
    #[arg(long, value_name = "N")]
    pub carriers: Option<usize>,
    /// The value of a constant, in place of the scenario's
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    pub set: Vec<(String, i32)>,
}

impl ScenarioArgs {
    pub fn read(&self) -> Result<Scenario, Failure> {
        Ok(match is_stdin(&self.file) {
            true => Scenario::read("<stdin>", io::stdin().lock())?,
            false => Scenario::open(&self.file)?,
        })
    }

    pub fn overrides(&self) -> Overrides {
        Overrides {
            carriers: self.carriers,
            constants: self.set.clone(),
        }
    }
}

pub fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

/// Whether another command would find the same text there. A pipe is drained, and a descriptor
/// is this process's own.
pub fn can_be_read_again(path: &Path) -> bool {
    let descriptors = ["-", "/dev/stdin", "/dev/fd", "/proc/self/fd"];
    path.is_file() && !descriptors.iter().any(|it| path.starts_with(it))
}

/// Parses one of `names`, which help and completions then offer.
pub fn one_of<T>(names: &'static [&'static str]) -> impl TypedValueParser<Value = T>
where
    T: FromStr<Err = UnknownWord> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(names).try_map(|name| name.parse::<T>())
}

/// Parses a profile, and says so if it names a JDK that is too new.
#[derive(Clone)]
pub struct ProfileParser(Vec<&'static str>);

impl ProfileParser {
    pub fn any() -> Self {
        Self(Profile::NAMES.to_vec())
    }

    pub fn real() -> Self {
        let is_real = |name: &&str| name.parse().is_ok_and(Profile::is_real);
        Self(Profile::NAMES.iter().copied().filter(is_real).collect())
    }
}

impl TypedValueParser for ProfileParser {
    type Value = Profile;

    fn parse_ref(
        &self,
        command: &clap::Command,
        argument: Option<&clap::Arg>,
        value: &std::ffi::OsStr,
    ) -> Result<Profile, clap::Error> {
        if let Some(refusal) = value.to_str().and_then(Profile::refusal_of_newer) {
            return Err((command.clone()).error(clap::error::ErrorKind::InvalidValue, refusal));
        }
        let names = PossibleValuesParser::new(&self.0);
        (names.try_map(|name| name.parse())).parse_ref(command, argument, value)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(self.0.iter().map(PossibleValue::new)))
    }
}

fn assignment(text: &str) -> Result<(String, i32), String> {
    let (name, value) = text
        .split_once('=')
        .ok_or("write it as NAME=VALUE, such as THREADS=4")?;
    Ok((name.trim().to_owned(), integer(value)?))
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text
        .parse()
        .ok()
        .and_then(|it| Duration::try_from_secs_f64(it).ok());
    duration
        .filter(|it| !it.is_zero())
        .ok_or("give a number of seconds above 0, such as 30 or 0.5")
}
