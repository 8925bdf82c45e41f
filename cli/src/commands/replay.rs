use std::{
    fs::File,
    io::{self, Read, Write},
    path::{Path, PathBuf},
};

use clap::ValueHint;
use encoding_rs_io::DecodeReaderBytesBuilder;
use pinproof_models::{
    Overrides, Scenario,
    report::{CheckResult, Coverage, Engine, Profile, Report},
};

use crate::{
    engines,
    failure::Failure,
    input::{is_stdin, one_of},
    output::Format,
    status::Status,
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
    #[arg(long, value_parser = one_of::<Profile>(Profile::NAMES))]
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
    let saved = Report::from_json(&text).map_err(|error| refuse(error.to_string()))?;
    let Some(source) = &saved.scenario else {
        return Err(refuse(
            "it has no scenario; a failure in Rust code is replayed by its test".into(),
        ));
    };
    let scenario = Scenario::parse(&source.name, &source.text)?;

    let chosen = |it: &&CheckResult| args.profile.is_none_or(|profile| profile == it.profile);
    let mut results = Vec::new();
    for result in saved
        .results
        .iter()
        .filter(chosen)
        .filter(|it| !it.findings.is_empty())
    {
        let constants = result.set.clone().into_iter().collect();
        let program = scenario.program(&Overrides {
            carriers: Some(result.carriers),
            constants,
        })?;
        let engine = args.engine.unwrap_or(result.engine);
        let findings = result.findings.iter().zip(1..).map(|(finding, number)| {
            let misfit = |why| refuse(format!("in finding {number} on {}, {why}", result.profile));
            engines::replay(engine, &program, result, finding).map_err(misfit)
        });
        let findings = findings.collect::<Result<Vec<_>, _>>()?;
        results.push(CheckResult {
            max_pool: program.max_pool,
            set: result.set.clone(),
            no_timeouts: result.no_timeouts,
            replayed: true,
            ..CheckResult::new(
                result.profile,
                result.carriers,
                engine,
                Coverage::default(),
                findings,
            )
        });
    }
    if results.is_empty() {
        let _ = writeln!(io::stderr(), "There is no finding to replay in {name}.");
    }
    let report = Report::new(saved.scenario, results);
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
