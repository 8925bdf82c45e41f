mod json;
mod text;
mod tracks;

use pinproof_models::{
    Program,
    report::{Profile, Source},
};
use pinproof_proofs::scenario::{self, Ending, Run};

use crate::{
    failure::Failure,
    input::{ScenarioArgs, one_of},
    output,
    status::Status,
};

/// Run a scenario once on real threads, in real time, and report its pins
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    scenario: ScenarioArgs,
    /// The rules to run under
    #[arg(long, default_value_t = Profile::Jdk21, value_parser = one_of::<Profile>(Profile::NAMES))]
    profile: Profile,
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

/// A run, and what was run.
struct Record {
    source: Source,
    program: Program,
    profile: Profile,
    run: Run,
}

pub fn run(args: &Args) -> Result<Status, Failure> {
    let scenario = args.scenario.read()?;
    let program = scenario.program(&args.scenario.overrides())?;
    let run = scenario::run(&program, args.profile)
        .map_err(|error| Failure::new(format!("cannot run {:?}: {error}", scenario.name())))?;
    let source = Source {
        name: scenario.name().into(),
        text: scenario.text().into(),
    };
    let record = Record {
        source,
        program,
        profile: args.profile,
        run,
    };
    match args.format {
        Format::Text => output::print_styled(&record.text(output::text_options()))?,
        Format::Json => output::print_verbatim(&record.json())?,
        Format::Perfetto => output::print_verbatim(&record.tracks())?,
    }
    Ok(match record.run.ending {
        Ending::Finished => Status::NothingFound,
        Ending::Hang(_) | Ending::Failed { .. } => Status::Violation,
    })
}

impl Record {
    fn outcome(&self) -> &'static str {
        match &self.run.ending {
            Ending::Finished => "finished",
            Ending::Hang(_) => "hang",
            Ending::Failed { fault, .. } => fault.verdict().name(),
        }
    }
}
