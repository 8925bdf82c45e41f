//! The arguments that name a scenario and its size, and the reading of files.

use std::{
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
    str::FromStr,
    time::Duration,
};

use clap::{
    ValueHint,
    builder::{PossibleValue, PossibleValuesParser, TypedValueParser},
};
use encoding_rs_io::DecodeReaderBytesBuilder;
use pinproof::check::integer;
use pinproof_models::{
    Overrides, Scenario,
    report::{Profile, UnknownWord},
};

use walkdir::{DirEntry, WalkDir};

use crate::{
    failure::Failure,
    wrong_command::{self, Kind},
};

/// The largest saved result or baseline that is read.
const FILE_BYTES: u64 = 64 << 20;

#[derive(clap::Args)]
pub struct ScenarioArgs {
    /// The scenario, or `-` for standard input
    #[arg(value_hint = ValueHint::FilePath)]
    pub file: PathBuf,
    #[command(flatten)]
    pub size: SizeArgs,
}

#[derive(clap::Args)]
pub struct SizeArgs {
    /// The number of carriers, in place of the scenario's
    #[arg(long, value_name = "N")]
    pub carriers: Option<usize>,
    /// The value of a constant, in place of the scenario's
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    pub set: Vec<(String, i32)>,
}

impl ScenarioArgs {
    pub fn read(&self) -> Result<Scenario, Failure> {
        read_scenario(&self.file)
    }

    pub fn overrides(&self) -> Overrides {
        self.size.overrides()
    }
}

impl SizeArgs {
    pub fn overrides(&self) -> Overrides {
        Overrides {
            carriers: self.carriers,
            constants: self.set.clone(),
        }
    }
}

pub fn read_scenario(path: &Path) -> Result<Scenario, Failure> {
    let read = match is_stdin(path) {
        true => Scenario::read("<stdin>", io::stdin().lock()),
        false => Scenario::open(path),
    };
    read.map_err(|error| wrong_command::or(path, Kind::Scenario, error))
}

/// Each of `paths` that is no folder, and the `.pin` files below each that is one, but
/// for those that only define types.
pub fn scenarios_in(paths: &[PathBuf]) -> Result<Vec<PathBuf>, Failure> {
    let mut files = indexmap::IndexSet::new();
    for path in paths {
        if is_stdin(path) || !path.is_dir() {
            files.insert(path.clone());
            continue;
        }
        let walk = WalkDir::new(path)
            .follow_links(true)
            .sort_by_file_name()
            .into_iter();
        let entries = walk
            .filter_entry(|it| !is_hidden(it))
            .map(|it| it.map(DirEntry::into_path));
        let mut found = entries
            .collect::<Result<Vec<_>, _>>()
            .map_err(Failure::new)?;
        found.retain(|it| {
            it.extension()
                .is_some_and(|it| it.eq_ignore_ascii_case("pin"))
                && !it.is_dir()
                && !Scenario::open(it).is_ok_and(|it| it.has_only_types())
        });
        if found.is_empty() {
            return Err(Failure::new(format!(
                "there is no .pin file in {path:?}. For compiled Java, try `pinproof scan`"
            )));
        }
        files.extend(found);
    }
    Ok(files.into_iter().collect())
}

/// The folder that a walk starts from is not, whatever it is called.
pub fn is_hidden(entry: &DirEntry) -> bool {
    entry.depth() > 0 && entry.file_name().as_encoded_bytes().starts_with(b".")
}

/// Follows a byte order mark, which a Windows shell adds to what it redirects.
pub fn read_text(path: &Path) -> io::Result<String> {
    let bytes: Box<dyn Read> = match is_stdin(path) {
        true => Box::new(io::stdin()),
        false => Box::new(File::open(path)?),
    };
    let decoder = DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(bytes);
    let text = io::read_to_string(decoder.take(FILE_BYTES + 1))?;
    match text.len() as u64 > FILE_BYTES {
        true => Err(io::Error::other(format!(
            "it is larger than the limit of {} MiB",
            FILE_BYTES >> 20
        ))),
        false => Ok(text),
    }
}

/// `path` as one word for a POSIX shell, which no command takes for an option.
pub fn shell_word(path: &Path) -> String {
    let path = path.to_string_lossy();
    let word = format!("{}{path}", if path.starts_with('-') { "./" } else { "" });
    shlex::try_quote(&word).map_or_else(|_| format!("{word:?}"), String::from)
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
