use clap::builder::{PossibleValue, PossibleValuesParser};
use pinproof::Status;
use pinproof_models::{
    catalogue::{self, EXAMPLES},
    report::text::sheet::{BOLD, Fit, Sheet},
};

use crate::{failure::Failure, output};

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
    let mut sheet = Sheet::new(output::text_options());
    let row = |it: &catalogue::Example| vec![sheet.paint(BOLD, it.name), it.description()];
    let rows: Vec<_> = EXAMPLES.iter().map(row).collect();
    sheet.table("", &[Fit::Left, Fit::Wrap], &rows);
    sheet.finish()
}
