//! What `check`, `watch` and `scan` do with their findings: where they write them, and which fail.

use std::{
    collections::HashMap,
    fs,
    io::{self, ErrorKind, Write},
    path::{Path, PathBuf},
};

use clap::ValueHint;
use pinproof::Status;
use pinproof_models::report::{
    html,
    review::{Baseline, Case, Level, Review},
};
use walkdir::WalkDir;

use crate::{
    failure::Failure,
    input,
    output::{self, Format},
};

/// A report is never written over a file with one of these.
const INPUT_EXTENSIONS: [&str; 6] = ["pin", "java", "class", "jar", "war", "jfr"];
/// How far below the current folder a module's `src` is looked for.
const MODULE_DEPTH: usize = 4;

#[derive(clap::Args)]
#[command(next_help_heading = "In a build")]
pub struct GateArgs {
    /// Write the result to this file, and a summary to standard error
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    output: Option<PathBuf>,
    /// What makes the exit status 1
    #[arg(long, value_name = "WHAT", value_enum, default_value_t = FailOn::Failure)]
    fail_on: FailOn,
    /// Accept the findings in this file, and fail only on new ones
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    baseline: Option<PathBuf>,
    /// Accept all that is found now, and write it to this file
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, conflicts_with = "baseline")]
    write_baseline: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum FailOn {
    /// A hang, or any other failure
    Failure,
    /// That, and also threads that pin
    Pins,
    /// Nothing: the status is 0 unless the input is bad
    Never,
}

/// The arguments, once they are known to be usable.
pub struct Gate<'a> {
    args: &'a GateArgs,
    format: Format,
    baseline: Option<Baseline>,
    /// What goes to `--output` at the end.
    held: String,
    /// Standard output is another program's, so what has no `--output` goes to standard error.
    pub spares_stdout: bool,
}

impl GateArgs {
    /// Call it before the work, so that a wrong path wastes none.
    pub fn open(&self, format: Format, inputs: &[PathBuf]) -> Result<Gate<'_>, Failure> {
        let baseline = match (&self.baseline, &self.write_baseline) {
            (None, Some(path)) if !path.exists() => Some(Baseline::default()),
            (Some(path), _) | (_, Some(path)) => {
                let read = input::read_text(path).map_err(|error| error.to_string());
                let refuse =
                    |why| Failure::new(format!("cannot use {path:?} as a baseline: {why}"));
                Some(
                    read.and_then(|it| Baseline::from_json(&it))
                        .map_err(refuse)?,
                )
            }
            (None, None) => None,
        };
        let kept = inputs.iter().chain(&self.baseline);
        if let Some(path) = &self.output {
            prepare(path, kept.clone().chain(&self.write_baseline))?;
        }
        if let Some(path) = &self.write_baseline {
            prepare(path, kept)?;
        }
        Ok(Gate {
            args: self,
            format,
            baseline,
            held: String::new(),
            spares_stdout: false,
        })
    }
}

impl Gate<'_> {
    pub const fn has_baseline(&self) -> bool {
        self.baseline.is_some()
    }

    /// Whether `case` would fail the build or leave it in doubt, with no baseline.
    pub fn minds(&self, case: &Case) -> bool {
        case.is_cut_short || case.alerts.iter().any(|it| it.level >= self.fails_from())
    }

    const fn fails_from(&self) -> Level {
        match self.args.fail_on {
            FailOn::Pins => Level::Warning,
            FailOn::Failure | FailOn::Never => Level::Failure,
        }
    }

    /// Passes on some of the command's own text, JSON or other format.
    pub fn write(&mut self, rendered: &str) -> Result<(), Failure> {
        match &self.args.output {
            None if self.spares_stdout => _ = write!(anstream::stderr(), "{rendered}"),
            None => return self.format.print(rendered),
            Some(_) if self.format == Format::Text => self.held += &output::unstyled(rendered),
            Some(_) => self.held += rendered,
        }
        Ok(())
    }

    /// Holds `review` against the baseline, writes it, and gives the exit status. `own` gives the
    /// rest of the output, or none for the formats that are made from the review.
    pub fn finish(
        mut self,
        mut review: Review,
        own: impl FnOnce(&Review) -> Option<String>,
    ) -> Result<Status, Failure> {
        let options = output::text_options();
        review.fails_from = self.fails_from();
        let mut remark = String::new();
        if let Some(mut baseline) = self.baseline.take() {
            // One written from part of the input would drop what was accepted for the rest.
            if let Some(path) = self
                .args
                .write_baseline
                .as_ref()
                .filter(|_| review.errors.is_empty())
            {
                baseline.accept(&review);
                save(path, &baseline.to_json())?;
            }
            let unused = baseline.apply(&mut review);
            remark = format!("\n{}", review.against_baseline(unused, options));
        }
        let rendered = own(&review).unwrap_or_else(|| match self.format {
            Format::Junit => review.to_junit(),
            Format::Sarif => in_this_repository(&review).to_sarif(),
            _ => html::review_page(&review),
        });
        self.write(&rendered)?;
        if self.format == Format::Text {
            self.write(&remark)?;
        }
        if let Some(path) = &self.args.output {
            save(path, &self.held)?;
            let _ = write!(anstream::stderr(), "{}{remark}", review.summary(options));
        } else if self.format != Format::Text {
            let _ = write!(anstream::stderr(), "{remark}");
        }
        Ok(match self.args.fail_on {
            _ if !review.errors.is_empty() => Status::BadInput,
            FailOn::Never => Status::NothingFound,
            FailOn::Failure | FailOn::Pins => review.level().into(),
        })
    }
}

/// Makes the folder for `path`, and refuses it if it would replace one of `kept` or another input.
pub fn prepare<'a>(
    path: &Path,
    mut kept: impl Iterator<Item = &'a PathBuf>,
) -> Result<(), Failure> {
    let real = path.canonicalize().ok();
    let is_same =
        |other: &PathBuf| other == path || real.is_some() && other.canonicalize().ok() == real;
    let is_input = path.exists()
        && INPUT_EXTENSIONS
            .iter()
            .any(|it| path.extension() == Some(it.as_ref()));
    let folder = match () {
        () if is_input || kept.any(is_same) => {
            Err(io::Error::other("that would overwrite an input"))
        }
        () if path.is_dir() => Err(ErrorKind::IsADirectory.into()),
        () => path.parent().map_or(Ok(()), fs::create_dir_all),
    };
    folder.map_err(|error| cannot_write(path, &error))
}

fn save(path: &Path, text: &str) -> Result<(), Failure> {
    fs::write(path, text).map_err(|error| cannot_write(path, &error))
}

pub fn cannot_write(path: &Path, error: &io::Error) -> Failure {
    Failure::new(format!("cannot write {path:?}: {error}"))
}

/// A class knows only its package and the name of its file. Code scanning needs the path from the
/// root, so each file is looked for in the `src` and `src/*/*` of every module.
fn in_this_repository(review: &Review) -> Review {
    let folders = |from: &Path, depth| {
        let walk = WalkDir::new(from)
            .max_depth(depth)
            .sort_by_file_name()
            .into_iter();
        let walk = walk.filter_entry(|it| it.file_type().is_dir() && !input::is_hidden(it));
        walk.flatten().map(walkdir::DirEntry::into_path)
    };
    let sources = folders(Path::new("."), MODULE_DEPTH).filter(|it| it.ends_with("src"));
    let roots: Vec<_> = sources.flat_map(|it| folders(&it, 2)).collect();
    let find = |file: &str| {
        let found = roots
            .iter()
            .map(|it| it.join(file))
            .find(|it| !Path::new(file).is_file() && it.is_file())?;
        Some(
            found
                .strip_prefix(".")
                .ok()?
                .to_str()?
                .replace(std::path::MAIN_SEPARATOR, "/"),
        )
    };
    let (mut review, mut known) = (review.clone(), HashMap::new());
    review.relocate(|file| {
        known
            .entry(file.to_owned())
            .or_insert_with(|| find(file))
            .clone()
    });
    review
}
