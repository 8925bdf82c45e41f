use std::path::PathBuf;

use clap::ValueHint;
use itertools::Itertools;
use pinproof::Status;
use pinproof_core::Profile;
use pinproof_jvm::scan::Scan;

use super::watch;
use crate::{
    failure::Failure,
    gate::GateArgs,
    input::ProfileParser,
    output::{self, Format},
    wrong_command::{self, Kind},
};

const AFTER_HELP: &str = "\
Examples:
  pinproof scan target/app.jar --lib target/dependency
  pinproof scan some-library.jar

Exit status: 0 nothing may hang, 1 something may, 2 bad usage or input.";

/// List the places in jars and class files that can pin or hang, without running them
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Args {
    /// The application: jars, wars, class files, or folders of them
    #[arg(required = true, value_name = "PATH", value_hint = ValueHint::AnyPath)]
    paths: Vec<PathBuf>,
    /// Its libraries. Without any, every public method is an entry point
    #[arg(long, value_name = "PATH", num_args = 1.., value_hint = ValueHint::AnyPath)]
    lib: Vec<PathBuf>,
    /// Answer for this profile, in place of jdk21 and jdk25; may be repeated
    #[arg(long, value_parser = ProfileParser::real())]
    profile: Vec<Profile>,
    /// A record from `pinproof watch`. What threads were seen to share is ranked first
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    record: Option<PathBuf>,
    /// How to print the result
    #[arg(long, default_value = "text", value_parser = Format::all_but(&[Format::Perfetto]))]
    format: Format,
    #[command(flatten)]
    gate: GateArgs,
}

pub fn run(args: &Args) -> Result<Status, Failure> {
    let inputs = [&args.paths[..], &args.lib, args.record.as_slice()].concat();
    let gate = args.gate.open(args.format, &inputs)?;
    let record = args.record.as_deref().map(watch::read).transpose()?;
    let scan = Scan {
        application: args.paths.clone(),
        libraries: args.lib.clone(),
        profiles: match &args.profile[..] {
            [] => vec![Profile::Jdk21, Profile::Jdk25],
            named => named.iter().copied().unique().collect(),
        },
        seen_shared: record.map(|it| it.shared_sites()).unwrap_or_default(),
    };
    let refuse = |error| {
        wrong_command::or(
            &args.paths[0],
            Kind::Classes,
            Failure::new(format!("cannot scan {error}")),
        )
    };
    let survey = scan.run().map_err(refuse)?;
    gate.finish(survey.review(), |_| match args.format {
        Format::Text => Some(survey.text(output::text_options())),
        Format::Json => Some(survey.json()),
        _ => None,
    })
}
