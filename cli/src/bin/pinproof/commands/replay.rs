use std::{
    fs::File,
    io::{self, Read, Write},
    path::{Path, PathBuf},
};

use clap::ValueHint;
use encoding_rs_io::DecodeReaderBytesBuilder;
use pinproof::{Error, Status, replay::replay};
use pinproof_models::report::{Engine, Profile, Report};

use crate::{
    failure::Failure,
    input::{ProfileParser, is_stdin, one_of},
    output::Format,
};

/// The largest saved result that is read.
const FILE_BYTES: u64 = 64 << 20;

/// Take the steps of a saved result again, and see that it fails in the same way
#[derive(clap::Args)]
pub struct Args {
    /// What `pinproof check --format json` printed, or `-` for standard input
    #[arg(value_name = "TRACE.json", value_hint = ValueHint::FilePath)]
    file: PathBuf,
    /// `states` replays on the model, the others on the real runtime [default: the one that found it]
    #[arg(long, value_parser = one_of::<Engine>(Engine::NAMES))]
    engine: Option<Engine>,
    /// Replay only what was found under this profile
    #[arg(long, value_parser = ProfileParser::any())]
    profile: Option<Profile>,
    /// How to print the result
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
}

pub fn run(args: &Args) -> Result<Status, Failure> {
    let name = if is_stdin(&args.file) {
        "standard input".into()
    } else {
        format!("{:?}", args.file)
    };
    let refuse = |why: String| Failure::new(format!("cannot replay {name}: {why}"));
    let text = read(&args.file).map_err(|error| refuse(error.to_string()))?;
    let mut saved = Report::from_json(&text).map_err(|error| refuse(error.to_string()))?;
    (saved.results).retain(|it| args.profile.is_none_or(|profile| profile == it.profile));
    let report = replay(saved, args.engine).map_err(|error| match error {
        Error::Refused(why) => refuse(why),
        other => other.into(),
    })?;
    if report.results.is_empty() {
        let _ = writeln!(io::stderr(), "There is no finding to replay in {name}.");
    }
    args.format.print(&args.format.render(&report))?;
    Ok(Status::of(&report))
}

/// Follows a byte order mark, which a Windows shell adds to what it redirects.
fn read(path: &Path) -> io::Result<String> {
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
