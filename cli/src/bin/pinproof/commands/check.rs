use std::{
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use anstyle::Style;
use pinproof::{
    Status,
    check::{CARRIERS, Check, Options, Sweep},
};
use pinproof_models::{
    catalogue::EXAMPLES,
    report::{
        Engine, FORMAT_VERSION, Profile, Report,
        review::{InputError, Review},
        text::{self, printable},
    },
};

use crate::{
    failure::Failure,
    gate::GateArgs,
    input::{self, ProfileParser, SizeArgs, one_of, seconds},
    output::{self, Format},
    progress,
};

/// Search the schedules of scenarios for hangs and other failures
#[derive(clap::Args)]
pub struct Args {
    /// Scenarios, folders of them, or `-` for standard input
    #[arg(required = true, value_name = "PATH", value_hint = clap::ValueHint::AnyPath)]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    size: SizeArgs,
    /// Check one profile, in place of jdk21, jdk25 and naive
    #[arg(long, value_parser = ProfileParser::any())]
    profile: Option<Profile>,
    /// Search every state of the model, or run the real runtime under loom or shuttle
    #[arg(long, default_value_t = Engine::States, value_parser = one_of::<Engine>(Engine::NAMES))]
    engine: Engine,
    /// Go on after the first failure, and give one trace for each shape of failure
    #[arg(long)]
    all: bool,
    /// Let no timed wait expire, to expose stalls that only a timeout ends
    #[arg(long)]
    no_timeouts: bool,
    /// Check each value of a constant or of `carriers`; give it twice for a grid
    #[arg(long, value_name = "NAME=A..B")]
    sweep: Vec<Sweep>,
    /// Search for this long, in place of the usual budget, and report what was covered
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// The most memory for states [default: half of what this process may have]
    #[arg(long, value_name = "MIB", value_parser = clap::value_parser!(u32).range(1..))]
    memory: Option<u32>,
    /// How to print the result
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    #[command(flatten)]
    gate: GateArgs,
}

pub fn run(args: &Args) -> Result<Status, Failure> {
    let files = input::scenarios_in(&args.paths)?;
    let is_one = files.len() == 1 && files == args.paths;
    if !is_one && args.format == Format::Perfetto {
        return Err(Failure::new(
            "--format perfetto takes one scenario at a time",
        ));
    }
    let mut gate = args.gate.open(args.format, &files)?;
    // Otherwise an accepted failure would hide a new one behind it.
    let all = args.all || gate.has_baseline();
    let (mut check, began) = (args.check(all)?, Instant::now());
    let (mut review, mut reports) = (Review::new("check", Vec::new()), Vec::new());
    for (file, files_to_come) in files.iter().zip((0..files.len()).rev()) {
        let left = args.timeout.map(|it| it.saturating_sub(began.elapsed()));
        check.options.timeout = left.map(|it| if files_to_come > 0 { it / 2 } else { it });
        // Failures go out as soon as they are known, and the rest follows them.
        let (mut shown, mut written) = (0, Ok(()));
        let show = |so_far: &Report| {
            if args.format == Format::Text && is_one && written.is_ok() {
                progress::clear();
                let failures = text::render_failures(so_far, output::text_options());
                written = gate.write(&failures[shown..]);
                shown = failures.len();
            }
        };
        let checked = input::read_scenario(file).and_then(|it| Ok(check.run_and_tell(&it, show)?));
        written?;
        let report = match checked {
            Ok(report) => report,
            Err(failure) if is_one && !matches!(args.format, Format::Junit | Format::Sarif) => {
                return Err(failure);
            }
            Err(failure) => {
                failure.print();
                let (file, message) = (file.to_string_lossy().into(), failure.unstyled());
                review.errors.push(InputError { file, message });
                continue;
            }
        };
        let cases = report.cases();
        // Of many, those that pass have only their row in the summary.
        if args.format == Format::Text && (is_one || cases.iter().any(|it| gate.minds(it))) {
            let mut text = Format::Text.render(&report).unwrap_or_default();
            if shown > 0 {
                text.drain(..text::render_failures(&report, output::text_options()).len());
            }
            let next = args.next_command(file, &report, all).unwrap_or_default();
            gate.write(&format!("{text}{next}{}", if is_one { "" } else { "\n" }))?;
        }
        review.cases.extend(cases);
        reports.push(report);
    }
    drop(check);
    gate.finish(review, |review| match (args.format, &reports[..]) {
        (Format::Text, _) if is_one => Some(String::new()),
        (Format::Text, _) => Some(review.summary(output::text_options())),
        (format, [report]) if is_one => format.render(report),
        (Format::Json, _) => {
            let all = serde_json::json!({ "version": FORMAT_VERSION, "files": reports, "errors": review.errors });
            Some(format!("{all:#}\n"))
        }
        _ => None,
    })
}

impl Args {
    fn check(&self, all: bool) -> Result<Check, Failure> {
        Ok(Check {
            size: self.size.overrides(),
            sweeps: self.sweep.clone(),
            profile: self.profile,
            engine: Some(self.engine),
            options: Options {
                all,
                no_timeouts: self.no_timeouts,
                timeout: self.timeout,
                max_bytes: self.memory.map(|it| u64::from(it) << 20),
                ..progress::interactive()?
            },
        })
    }

    /// The command that replays what was found or, after a sweep, shows the smallest failure.
    fn next_command(&self, file: &Path, report: &Report, all: bool) -> Option<String> {
        let result = *report.featured().first()?;
        let is_sweep = !self.sweep.is_empty();
        let text = &report.scenario.as_ref()?.text;
        let (start, proviso) = match EXAMPLES.iter().find(|it| it.text == text) {
            _ if input::can_be_read_again(file) => {
                (format!("pinproof check {}", input::shell_word(file)), "")
            }
            Some(it) => (
                format!("pinproof examples {} | pinproof check -", it.name),
                "",
            ),
            None => (
                "pinproof check scenario.pin".into(),
                ", once the input is saved as scenario.pin",
            ),
        };
        let mut words = vec![start];
        if self.profile.is_some() || is_sweep {
            words.push(format!("--profile {}", result.profile));
        }
        let names = self
            .size
            .set
            .iter()
            .map(|(name, _)| name)
            .chain(&report.sweep);
        if self.size.carriers.is_some() || names.into_iter().any(|it| it == CARRIERS) {
            words.push(format!("--carriers {}", result.carriers));
        }
        words.extend(
            result
                .set
                .iter()
                .map(|(name, value)| format!("--set {}={value}", input::shell_word(name.as_ref()))),
        );
        words.extend((self.engine != Engine::States).then(|| format!("--engine {}", self.engine)));
        words.extend(all.then(|| "--all".into()));
        words.extend(self.no_timeouts.then(|| "--no-timeouts".into()));

        let (command, bold) = (printable(&words.join(" ")), Style::new().bold());
        let gap = if proviso.is_empty() { " " } else { "\n  " };
        if is_sweep {
            return Some(format!("\n{bold}See it{proviso}:{bold:#}{gap}{command}\n"));
        }
        let (save, replay) = (format!("{command} --format json |"), "pinproof replay -");
        let fits = format!("Replay{proviso}: {save} {replay}").chars().count()
            <= output::text_options().width;
        Some(format!(
            "\n{bold}Replay{proviso}:{bold:#}{gap}{save}{}{replay}\n",
            if fits { " " } else { "\n  " }
        ))
    }
}
