use clap::CommandFactory;
use clap_complete::Shell;
use pinproof::Status;

use crate::{Cli, failure::Failure, output};

/// Print the completion script for a shell
#[derive(clap::Args)]
pub struct Args {
    /// The shell
    shell: Shell,
}

pub fn run(args: &Args) -> Result<Status, Failure> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "pinproof", &mut script);
    output::print_verbatim(&String::from_utf8_lossy(&script))?;
    Ok(Status::NothingFound)
}
