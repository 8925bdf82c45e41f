use pinproof::{
    Status,
    check::{Budget, Search},
};
use pinproof_jvm::export as java;
use pinproof_models::report::{Engine, Profile};

use crate::{
    failure::Failure,
    input::{ProfileParser, ScenarioArgs},
    output, progress,
};

/// Write a scenario in another language
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    language: Language,
}

#[derive(clap::Subcommand)]
enum Language {
    /// Print one Java file that runs the scenario, steered toward its failure if it has one
    Java {
        #[command(flatten)]
        scenario: ScenarioArgs,
        /// The JDK whose failure to steer toward
        #[arg(long, default_value_t = Profile::Jdk21, value_parser = ProfileParser::real())]
        profile: Profile,
    },
}

pub fn run(args: &Args) -> Result<Status, Failure> {
    let Language::Java { scenario, profile } = &args.language;
    let (size, scenario) = (scenario.overrides(), scenario.read()?);
    let program = scenario.program(&size)?;
    // A scenario too large to search can still be run.
    let result = Search::new(progress::interactive()?).check(
        Engine::States,
        &program,
        &size,
        *profile,
        Budget::Lesson,
    );
    let program = program.sized_for(&result);
    output::print_verbatim(&java::export(&scenario, &program, &result))?;
    Ok(Status::NothingFound)
}
