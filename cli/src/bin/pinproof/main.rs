//! The arguments and the terminal of the `pinproof` command. Each subcommand is one file in `commands`.

#![forbid(unsafe_code)]

mod commands;
mod failure;
mod gate;
mod input;
mod output;
mod progress;
mod wrong_command;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use commands::{check, completions, confirm, examples, export, locks, replay, run};
use pinproof::Status;

const AFTER_HELP: &str = "\
Start with:
  pinproof examples netflix | pinproof check -

Exit status: 0 nothing found, 1 a violation, 2 bad usage or input, 3 inconclusive.";

/// Tells whether a Java locking pattern can hang on virtual threads, on which JDK, and why
#[derive(Parser)]
#[command(name = "pinproof", version, after_help = AFTER_HELP, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Check(check::Args),
    Scan(commands::scan::Args),
    Watch(commands::watch::Args),
    Run(run::Args),
    Replay(replay::Args),
    Export(export::Args),
    Confirm(confirm::Args),
    Locks(locks::Args),
    Diagnose(commands::diagnose::Args),
    Examples(examples::Args),
    Completions(completions::Args),
}

fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Check(args) => check::run(&args),
        Command::Scan(args) => commands::scan::run(&args),
        Command::Watch(args) => match commands::watch::run(&args) {
            Ok(status) => return status,
            Err(failure) => Err(failure),
        },
        Command::Run(args) => run::run(&args),
        Command::Replay(args) => replay::run(&args),
        Command::Export(args) => export::run(&args),
        Command::Confirm(args) => confirm::run(&args),
        Command::Locks(args) => locks::run(&args),
        Command::Diagnose(args) => commands::diagnose::run(&args),
        Command::Examples(args) => examples::run(&args),
        Command::Completions(args) => completions::run(&args),
    };
    let status = outcome.unwrap_or_else(|failure| {
        failure.print();
        Status::BadInput
    });
    status.into()
}
