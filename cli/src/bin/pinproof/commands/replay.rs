use std::{
    io::{self, Write},
    path::PathBuf,
};

use clap::ValueHint;
use pinproof::{Error, Status, replay::replay};
use pinproof_models::report::{Engine, Profile, Report};

use crate::{
    failure::Failure,
    input::{ProfileParser, is_stdin, one_of, read_text},
    output::Format,
    wrong_command::{self, Kind},
};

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
    #[arg(long, default_value = "text", value_parser = Format::all_but(&[Format::Junit, Format::Sarif]))]
    format: Format,
}

pub fn run(args: &Args) -> Result<Status, Failure> {
    let name = if is_stdin(&args.file) {
        "standard input".into()
    } else {
        format!("{:?}", args.file)
    };
    let refuse = |why: String| Failure::new(format!("cannot replay {name}: {why}"));
    let text = read_text(&args.file).map_err(|error| error.to_string());
    let saved = text.and_then(|it| Report::from_json(&it).map_err(|error| error.to_string()));
    let mut saved =
        saved.map_err(|why| wrong_command::or(&args.file, Kind::SavedResult, refuse(why)))?;
    (saved.results).retain(|it| args.profile.is_none_or(|profile| profile == it.profile));
    let report = replay(saved, args.engine).map_err(|error| match error {
        Error::Refused(why) => refuse(why),
        other => other.into(),
    })?;
    if report.results.is_empty() {
        let _ = writeln!(io::stderr(), "There is no finding to replay in {name}.");
    }
    args.format
        .print(&args.format.render(&report).unwrap_or_default())?;
    Ok(Status::of(&report))
}
