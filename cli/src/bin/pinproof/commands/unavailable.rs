use pinproof::{Error, Status};

use crate::failure::Failure;

/// Needs Linux or macOS
#[derive(clap::Args)]
pub struct Args {
    #[arg(hide = true, allow_hyphen_values = true)]
    _ignored: Vec<String>,
}

pub fn run(_: &Args) -> Result<Status, Failure> {
    Err(Error::needs_runtime("this command").into())
}
