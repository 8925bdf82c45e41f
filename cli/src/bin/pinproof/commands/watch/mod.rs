mod process;

use std::{
    ffi::OsString,
    fs::{self, File},
    io::{self, ErrorKind, Write},
    path::{Path, PathBuf},
    process::ExitCode,
    time::Duration,
};

use clap::ValueHint;
use itertools::Itertools;
use pinproof::Status;
use pinproof_core::Profile;
use pinproof_jvm::{
    hazard::Survey,
    watch::{ReadError, Record, Watch},
};

use crate::{
    failure::Failure,
    gate::{self, GateArgs},
    input::{self, ProfileParser},
    output::{self, Format},
    wrong_command::{self, Kind},
};
use process::{Ending, Running};

const AFTER_HELP: &str = "\
Examples:
  pinproof watch -- java -jar app.jar
  pinproof watch -- mvn test

The report goes to standard error, or to --output.
Exit status: 1 a hang, 2 bad usage or input, 3 inconclusive; otherwise the command's own.";

/// Run a Java program or its tests, and predict the hangs that more load or another JDK would bring
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Args {
    /// The command that starts Java
    #[arg(last = true, required_unless_present = "from", value_hint = ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
    /// Predict for this profile, in place of jdk21 and jdk25; may be repeated
    #[arg(long, value_parser = ProfileParser::real())]
    profile: Vec<Profile>,
    /// End the command after this long, and report on what was seen
    #[arg(long, value_name = "SECONDS", value_parser = input::seconds)]
    timeout: Option<Duration>,
    /// Keep the record in this file
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    record: Option<PathBuf>,
    /// Judge a record that was kept, and run nothing
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, conflicts_with_all = ["command", "timeout", "record"])]
    from: Option<PathBuf>,
    /// Save the scenario of each hang in this folder
    #[arg(long, value_name = "FOLDER", value_hint = ValueHint::DirPath)]
    scenarios: Option<PathBuf>,
    /// How to print the result
    #[arg(long, default_value = "text", value_parser = Format::all_but(&[Format::Perfetto]))]
    format: Format,
    #[command(flatten)]
    gate: GateArgs,
}

pub fn run(args: &Args) -> Result<ExitCode, Failure> {
    let records = args.from.iter().chain(&args.record).cloned().collect_vec();
    let mut gate = args.gate.open(args.format, &records)?;
    if let Some(folder) = &args.scenarios {
        fs::create_dir_all(folder).map_err(|error| gate::cannot_write(folder, &error))?;
    }
    let (record, subject, ending) = match &args.from {
        Some(path) => (read(path)?, path.as_path(), None),
        None => {
            gate.spares_stdout = true;
            let (record, ending) = watch(args)?;
            // Not its arguments, which may hold secrets.
            (record, Path::new(&args.command[0]), Some(ending))
        }
    };
    let profiles = match &args.profile[..] {
        [] => vec![Profile::Jdk21, Profile::Jdk25],
        named => named.iter().copied().unique().collect(),
    };
    let mut survey = record.judge(
        &subject.file_name().unwrap_or_default().to_string_lossy(),
        &profiles,
    );
    if let Some(ending) = ending {
        survey.notes.push(ending.to_string());
        survey.coverage["exit_status"] = ending.status().into();
    }
    // The report comes first: a full disk must not cost the run.
    let saved = args
        .scenarios
        .as_ref()
        .map_or(Ok(()), |it| save_scenarios(&mut survey, it));
    let status = gate.finish(survey.review(), |_| match args.format {
        Format::Text => Some(survey.text(output::text_options())),
        Format::Json => Some(survey.json()),
        _ => None,
    });
    if let Some(path) = &args.record {
        fs::write(path, record.bytes()).map_err(|error| gate::cannot_write(path, &error))?;
    }
    Ok(
        match (saved.and(status)?, ending.and_then(Ending::status)) {
            // A build whose tests fail must still fail.
            (Status::NothingFound, Some(own)) => own.into(),
            (status, _) => status.into(),
        },
    )
}

fn watch(args: &Args) -> Result<(Record, Ending), Failure> {
    if let Some(path) = &args.record {
        gate::prepare(path, [].iter())?;
        let is_other = |file: File| matches!(Record::read(file), Err(ReadError::NotARecord));
        if fs::metadata(path).is_ok_and(|it| it.len() > 0) && File::open(path).is_ok_and(is_other) {
            return Err(gate::cannot_write(
                path,
                &io::Error::other("it exists, and is no record"),
            ));
        }
    }
    let cannot = |what: &str, error: io::Error| Failure::new(format!("cannot {what}: {error}"));
    let watch = Watch::new().map_err(|error| cannot("set up the agent", error))?;
    let mut command = watch.command(&args.command[0]);
    let running = Running::start(command.args(&args.command[1..]));
    let mut running =
        running.map_err(|error| cannot(&format!("run {:?}", args.command[0]), error))?;
    let ending = running
        .wait(args.timeout)
        .map_err(|error| cannot("wait for the command", error))?;
    // Before the command is stopped, which would move its threads on.
    let record = watch.record(ending.status().is_none());
    running.stop();
    Ok((
        record.map_err(|error| cannot("read what was recorded", error))?,
        ending,
    ))
}

pub fn read(path: &Path) -> Result<Record, Failure> {
    let record = match input::is_stdin(path) {
        true => Record::read(io::stdin().lock()),
        false => File::open(path)
            .map_err(ReadError::Io)
            .and_then(Record::read),
    };
    let failure = |error| Failure::new(format!("cannot read {path:?}: {error}"));
    record.map_err(|error| wrong_command::or(path, Kind::Record, failure(error)))
}

/// A file that has been edited since an earlier run stays as it is.
fn save_scenarios(survey: &mut Survey, folder: &Path) -> Result<(), Failure> {
    for (name, text) in survey.scenarios() {
        let (mut path, mut copies) = (folder.join(&name), 1);
        loop {
            match File::create_new(&path).and_then(|mut it| it.write_all(text.as_bytes())) {
                Ok(()) => break,
                Err(error) if error.kind() != ErrorKind::AlreadyExists => {
                    return Err(gate::cannot_write(&path, &error));
                }
                Err(_) if fs::read(&path).is_ok_and(|it| it == text.as_bytes()) => break,
                Err(_) => copies += 1,
            }
            path = folder.join(name.replace(".pin", &format!("-{copies}.pin")));
        }
        survey
            .notes
            .push(format!("Saved {}.", input::shell_word(&path)));
    }
    Ok(())
}
