use anstyle::Style;
use clap::builder::{PossibleValue, PossibleValuesParser};
use pinproof_models::catalogue::{self, EXAMPLES};

use crate::{failure::Failure, output, status::Status};

/// List the scenarios that come with pinproof, or print one
#[derive(clap::Args)]
pub struct Args {
    /// The scenario to print
    #[arg(value_parser = names(), hide_possible_values = true)]
    name: Option<String>,
}

fn names() -> PossibleValuesParser {
    let names = EXAMPLES.iter().map(|example| example.name);
    PossibleValuesParser::new(
        names.map(|name| PossibleValue::new(name).alias(format!("{name}.pin"))),
    )
}

pub fn run(args: &Args) -> Result<Status, Failure> {
    match args.name.as_deref().and_then(catalogue::find) {
        Some(example) => output::print_verbatim(example.text)?,
        None => output::print_styled(&listing())?,
    }
    Ok(Status::NothingFound)
}

fn listing() -> String {
    let (width, bold) = (output::text_options().width, Style::new().bold());
    let names = EXAMPLES
        .iter()
        .map(|example| example.name.len())
        .max()
        .unwrap_or(0)
        + 2;
    let hang = " ".repeat(names);
    let entry = |example: &catalogue::Example| {
        let name = format!("{bold}{:names$}{bold:#}", example.name);
        let layout = textwrap::Options::new(width)
            .initial_indent(&name)
            .subsequent_indent(&hang);
        textwrap::fill(&example.description(), layout) + "\n"
    };
    EXAMPLES.iter().map(entry).collect()
}
