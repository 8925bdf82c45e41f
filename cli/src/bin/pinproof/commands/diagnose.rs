use std::{
    fs::File,
    io,
    path::{Path, PathBuf},
};

use clap::ValueHint;
use pinproof::Status;
use pinproof_jvm::diagnose::{self, Diagnosis, Dump, Verdict};

use crate::{
    failure::Failure,
    input,
    output::{self, TextOrJson},
    wrong_command::{self, Kind},
};

const AFTER_HELP: &str = "\
Take a dump with:
  jcmd PID Thread.dump_to_file -format=json FILE

Exit status: 0 healthy or at-risk, 1 hung, 2 bad usage or input, 3 inconclusive.";

/// Say from a JVM's thread dumps whether it is hung, and why
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Args {
    /// Dumps of one process, from `jcmd` or `jstack`, or `-` for standard input
    #[arg(required = true, value_name = "DUMP", value_hint = ValueHint::FilePath)]
    dumps: Vec<PathBuf>,
    /// Print a scenario of the same shape, for `pinproof check`
    #[arg(long)]
    scenario: bool,
    /// How to print the result
    #[arg(long, value_enum, default_value_t = TextOrJson::Text)]
    format: TextOrJson,
}

pub fn run(args: &Args) -> Result<Status, Failure> {
    let mut dumps = Vec::new();
    for path in &args.dumps {
        dumps.append(&mut read(path)?);
    }
    let diagnosis = Diagnosis::of(&dumps).map_err(Failure::new)?;
    match args.format {
        TextOrJson::Json => output::print_verbatim(&diagnosis.json(args.scenario))?,
        TextOrJson::Text if args.scenario => output::print_verbatim(&diagnosis.scenario())?,
        TextOrJson::Text => output::print_styled(
            &diagnosis.text(output::text_options(), &scenario_command(&args.dumps)),
        )?,
    }
    Ok(match diagnosis.verdict() {
        Verdict::Deadlock | Verdict::Livelock => Status::Violation,
        Verdict::Inconclusive => Status::Inconclusive,
        Verdict::AtRisk | Verdict::Healthy => Status::NothingFound,
    })
}

fn read(path: &Path) -> Result<Vec<Dump>, Failure> {
    let name = if input::is_stdin(path) {
        "<stdin>".into()
    } else {
        path.to_string_lossy()
    };
    let dumps = match input::is_stdin(path) {
        true => diagnose::read(&name, io::stdin().lock()),
        false => File::open(path)
            .map_err(Into::into)
            .and_then(|it| diagnose::read(&name, it)),
    };
    let failure = |error| Failure::new(format!("cannot read {name:?}: {error}"));
    dumps.map_err(|error| wrong_command::or(path, Kind::Dump, failure(error)))
}

fn scenario_command(paths: &[PathBuf]) -> String {
    let quoted = |path: &PathBuf| {
        let name = path
            .to_str()
            .filter(|it| input::can_be_read_again(path) && !it.starts_with('-'));
        name.and_then(|it| shlex::try_quote(it).ok())
            .map_or("DUMP".into(), String::from)
    };
    let files: Vec<_> = paths.iter().map(quoted).collect();
    format!("pinproof diagnose --scenario {}", files.join(" "))
}
