use std::{
    fs::File,
    io::{self, Write},
    num::NonZeroU32,
    path::{Path, PathBuf},
    time::Duration,
};

use clap::ValueHint;
use pinproof::Status;
use pinproof_jvm::diagnose::{Diagnosis, Evidence, Verdict, capture};
use pinproof_models::report::text::printable;

use crate::{
    failure::Failure,
    input,
    output::{self, TextOrJson},
    wrong_command::{self, Kind},
};

const AFTER_HELP: &str = "\
With --pid it takes the dumps itself. To take them by hand, run this twice, 10 s apart:
  jcmd PID Thread.dump_to_file -format=json FILE
On JDK 25 that can crash a JVM whose virtual threads are running.

Exit status: 0 healthy or at-risk, 1 hung or stalled, 2 bad usage or input, 3 inconclusive.";

/// Say from a JVM's thread dumps or pin events whether it is hung, and why
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Args {
    /// Thread dumps, logs, excerpts or flight recordings of one process, or `-` for standard input
    #[arg(required_unless_present = "pid", value_name = "DUMP", value_hint = ValueHint::FilePath)]
    dumps: Vec<PathBuf>,
    /// Take dumps of this running JVM, keep them, and judge them
    #[arg(long, conflicts_with = "dumps")]
    pid: Option<NonZeroU32>,
    /// With --pid: keep the dumps in a new folder in this one
    #[arg(long, conflicts_with = "dumps", value_name = "FOLDER", default_value = ".", value_hint = ValueHint::DirPath)]
    keep_in: PathBuf,
    /// With --pid: how long to wait between the dumps
    #[arg(long, conflicts_with = "dumps", value_name = "SECONDS", default_value = "10", value_parser = input::seconds)]
    interval: Duration,
    /// With --pid: take full dumps even from JDK 25, which they can crash
    #[arg(long, conflicts_with = "dumps")]
    risk_crash: bool,
    /// The process's jars and class folders, to name the `synchronized` that pins; may be repeated
    #[arg(long, value_name = "PATH", value_hint = ValueHint::AnyPath)]
    classpath: Vec<PathBuf>,
    /// Print a scenario of the same shape, for `pinproof check`
    #[arg(long)]
    scenario: bool,
    /// How to print the result
    #[arg(long, value_enum, default_value_t = TextOrJson::Text)]
    format: TextOrJson,
}

pub fn run(args: &Args) -> Result<Status, Failure> {
    let paths = match args.pid {
        Some(pid) => take_dumps(args, pid)?,
        None => args.dumps.clone(),
    };
    let mut evidence = Evidence::default();
    for path in &paths {
        read(&mut evidence, path)?;
    }
    if !args.classpath.is_empty() {
        // As `java` takes it: a list, in which `lib/*` means the jars in `lib`.
        let folder = |it: PathBuf| {
            if it.ends_with("*") {
                it.with_file_name(".")
            } else {
                it
            }
        };
        let class_path = args
            .classpath
            .iter()
            .flat_map(std::env::split_paths)
            .map(folder);
        let read = evidence.read_classes(&Vec::from_iter(class_path));
        read.map_err(|error| Failure::new(format!("cannot read {error}")))?;
    }
    let diagnosis = Diagnosis::of(&evidence).map_err(Failure::new)?;
    match args.format {
        TextOrJson::Json => output::print_verbatim(&diagnosis.json(args.scenario))?,
        TextOrJson::Text if args.scenario => match diagnosis.scenario() {
            Ok(scenario) => output::print_verbatim(&scenario)?,
            Err(why) => note(&why.to_string()),
        },
        TextOrJson::Text => output::print_styled(
            &diagnosis.text(output::text_options(), &scenario_command(&paths)),
        )?,
    }
    Ok(match diagnosis.verdict() {
        Verdict::AtRisk | Verdict::Healthy => Status::NothingFound,
        verdict if verdict.is_hung() => Status::Violation,
        _ => Status::Inconclusive,
    })
}

fn take_dumps(args: &Args, pid: NonZeroU32) -> Result<Vec<PathBuf>, Failure> {
    let options = capture::Options {
        pid,
        parent: args.keep_in.clone(),
        interval: args.interval,
        risks_crash: args.risk_crash,
    };
    let started = |folder: &Path| {
        note(&format!(
            "Taking dumps {} s apart, and keeping them in {}",
            args.interval.as_secs_f64(),
            folder.display()
        ));
    };
    let capture = capture::take(&options, started).map_err(Failure::new)?;
    capture.notes.iter().for_each(|it| note(it));
    Ok(capture.files)
}

/// Standard output is kept for the result.
fn note(text: &str) {
    let _ = writeln!(io::stderr(), "{}", printable(text));
}

fn read(evidence: &mut Evidence, path: &Path) -> Result<(), Failure> {
    let name = if input::is_stdin(path) {
        "<stdin>".into()
    } else {
        path.to_string_lossy()
    };
    let outcome = match input::is_stdin(path) {
        true => evidence.read(&name, io::stdin().lock()),
        false => File::open(path)
            .map_err(Into::into)
            .and_then(|it| evidence.read(&name, it)),
    };
    let failure = |error| Failure::new(format!("cannot read {name:?}: {error}"));
    outcome.map_err(|error| wrong_command::or(path, Kind::Dump, failure(error)))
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
