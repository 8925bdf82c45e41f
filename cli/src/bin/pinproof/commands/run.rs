use std::time::Duration;

use pinproof::{Status, run::Record};
use pinproof_models::report::Profile;

use crate::{
    failure::Failure,
    input::{ProfileParser, ScenarioArgs, seconds},
    output,
};

/// Run a scenario once on real threads, in real time, and report its pins
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    scenario: ScenarioArgs,
    /// The rules to run under
    #[arg(long, default_value_t = Profile::Jdk21, value_parser = ProfileParser::any())]
    profile: Profile,
    /// Stop after this long, and show where the threads are
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// How to print the result
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// For reading
    Text,
    /// For programs
    Json,
    /// Trace Event JSON, for ui.perfetto.dev
    Perfetto,
}

pub fn run(args: &Args) -> Result<Status, Failure> {
    let record = Record::run(
        &args.scenario.read()?,
        &args.scenario.overrides(),
        args.profile,
        args.timeout,
    )?;
    match args.format {
        Format::Text => output::print_styled(&record.text(output::text_options()))?,
        Format::Json => output::print_verbatim(&record.json())?,
        Format::Perfetto => output::print_verbatim(&record.tracks())?,
    }
    Ok(record.status())
}
