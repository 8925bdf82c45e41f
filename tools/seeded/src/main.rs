//! Puts faults into pinproof, one at a time, and counts those that its tests catch.
//! `docs/seeded-bugs.md` has the method. Run it through `.ci/seeded-bugs`.

mod cargo;
mod mutants;
mod orderings;
mod process;
mod suite;
mod switches;
mod tally;

use std::{path::Path, process::ExitCode};

use anyhow::{Result, bail};
use lexopt::{Arg, ValueExt};

const USAGE: &str =
    "usage: .ci/seeded-bugs mutants|orderings [--quick|--thorough] [PART_OF_A_NAME]...";

/// Which faults meet the slow tests too.
#[derive(Default)]
enum Effort {
    /// None.
    Quick,
    /// Those that are not explained. The others count as survivors anyway.
    #[default]
    Usual,
    /// All.
    Thorough,
}

#[derive(Default)]
struct Options {
    effort: Effort,
    filters: Vec<String>,
}

impl Options {
    fn selects(&self, name: &str) -> bool {
        self.filters.is_empty() || self.filters.iter().any(|part| name.contains(part))
    }
}

/// The root of the workspace.
fn root() -> &'static Path {
    let here = Path::new(env!("CARGO_MANIFEST_DIR"));
    here.ancestors().nth(2).expect("this crate is in tools/")
}

fn main() -> Result<ExitCode> {
    let (mut parser, mut options, mut job) = (lexopt::Parser::from_env(), Options::default(), None);
    while let Some(argument) = parser.next()? {
        match argument {
            Arg::Long("quick") => options.effort = Effort::Quick,
            Arg::Long("thorough") => options.effort = Effort::Thorough,
            Arg::Value(word) if job.is_none() => job = Some(word.string()?),
            Arg::Value(word) => options.filters.push(word.string()?),
            _ => bail!(USAGE),
        }
    }
    let complaints = match job.as_deref() {
        Some("mutants") => mutants::run(&options)?,
        Some("orderings") => orderings::run(&options)?,
        _ => bail!(USAGE),
    };
    complaints.iter().for_each(|it| println!("error: {it}"));
    Ok(u8::from(!complaints.is_empty()).into())
}
