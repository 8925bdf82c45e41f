use std::time::Duration;

use anstyle::Style;
use pinproof::{
    Status,
    check::{CARRIERS, Check, Options, Sweep},
};
use pinproof_models::{
    catalogue::EXAMPLES,
    report::{Engine, Profile, Report, text::printable},
};

use crate::{
    failure::Failure,
    input::{self, ProfileParser, ScenarioArgs, one_of, seconds},
    output::{self, Format},
    progress,
};

/// Search a scenario's schedules for hangs and other failures
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    scenario: ScenarioArgs,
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
    /// Stop after this long, and report what was covered
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// The most memory for states [default: half of what this process may have]
    #[arg(long, value_name = "MIB", value_parser = clap::value_parser!(u32).range(1..))]
    memory: Option<u32>,
    /// How to print the result
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
}

pub fn run(args: &Args) -> Result<Status, Failure> {
    let scenario = args.scenario.read()?;
    let report = args.check()?.run(&scenario)?;
    let mut rendered = args.format.render(&report);
    if args.format == Format::Text {
        rendered += &args.next_command(&report).unwrap_or_default();
    }
    args.format.print(&rendered)?;
    Ok(Status::of(&report))
}

impl Args {
    fn check(&self) -> Result<Check, Failure> {
        Ok(Check {
            size: self.scenario.overrides(),
            sweeps: self.sweep.clone(),
            profile: self.profile,
            engine: Some(self.engine),
            options: Options {
                all: self.all,
                no_timeouts: self.no_timeouts,
                timeout: self.timeout,
                max_bytes: self.memory.map(|it| u64::from(it) << 20),
                ..progress::interactive()?
            },
        })
    }

    /// The command that replays what was found or, after a sweep, shows the smallest failure.
    fn next_command(&self, report: &Report) -> Option<String> {
        let result = *report.featured().first()?;
        let is_sweep = !self.sweep.is_empty();
        let path = self.scenario.file.to_string_lossy();
        let folder = if path.starts_with('-') { "./" } else { "" };
        let text = &report.scenario.as_ref()?.text;
        let (start, proviso) = match EXAMPLES.iter().find(|it| it.text == text) {
            _ if input::can_be_read_again(&self.scenario.file) => (
                format!("pinproof check {}", quoted(&format!("{folder}{path}"))),
                "",
            ),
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
            .scenario
            .set
            .iter()
            .map(|(name, _)| name)
            .chain(&report.sweep);
        if self.scenario.carriers.is_some() || names.into_iter().any(|it| it == CARRIERS) {
            words.push(format!("--carriers {}", result.carriers));
        }
        words.extend(
            result
                .set
                .iter()
                .map(|(name, value)| format!("--set {}={value}", quoted(name))),
        );
        words.extend((self.engine != Engine::States).then(|| format!("--engine {}", self.engine)));
        words.extend(self.all.then(|| "--all".into()));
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

/// One word for a POSIX shell.
fn quoted(text: &str) -> String {
    shlex::try_quote(text).map_or_else(|_| format!("{text:?}"), String::from)
}
