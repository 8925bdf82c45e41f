use std::time::Duration;

use anstyle::Style;
use pinproof_models::{
    Overrides, Program, Scenario,
    catalogue::EXAMPLES,
    remedy,
    report::{CheckResult, Engine, Profile, Report, Source, text::printable},
};

use crate::{
    engines::{Budget, Search},
    failure::Failure,
    input::{self, ScenarioArgs, one_of},
    output::{self, Format},
    status::Status,
    sweep::{self, Sweep},
};

/// Search a scenario's schedules for hangs and other failures
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    scenario: ScenarioArgs,
    /// Check one profile, in place of jdk21, jdk25 and naive
    #[arg(long, value_parser = one_of::<Profile>(Profile::NAMES))]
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
    let sizes = sweep::sizes(&args.scenario.overrides(), &args.sweep)?;
    let scenario = args.scenario.read()?;
    // A size that is refused is refused before any time goes into the others.
    let programs = sizes.iter().map(|size| scenario.program(size));
    let programs = programs.collect::<Result<Vec<_>, _>>()?;

    let search = Search::new(args.all, args.no_timeouts, args.timeout, args.memory)?;
    let mut results = Vec::new();
    for (size, program) in sizes.iter().zip(&programs) {
        results.extend(args.check_each_profile(&search, size, program));
    }
    let source = Source {
        name: scenario.name().into(),
        text: scenario.text().into(),
    };
    let mut report = Report::new(Some(source), results);
    report.sweep = args.sweep.iter().map(|it| it.name.clone()).collect();
    if let ([size], []) = (&sizes[..], &args.sweep[..]) {
        add_remedies(&search, &scenario, size, &mut report);
    }
    drop(search);

    let mut rendered = args.format.render(&report);
    if args.format == Format::Text {
        rendered += &args.next_command(&report).unwrap_or_default();
    }
    args.format.print(&rendered)?;
    Ok(Status::of(&report))
}

fn add_remedies(search: &Search, scenario: &Scenario, size: &Overrides, report: &mut Report) {
    for result in &mut report.results {
        let check = |program: &Program, profile| search.check_remedy(program, profile);
        result.remedies = remedy::remedies(scenario, size, result, check);
    }
}

impl Args {
    fn check_each_profile(
        &self,
        search: &Search,
        size: &Overrides,
        program: &Program,
    ) -> Vec<CheckResult> {
        let is_wanted = |&profile: &Profile| match self.profile {
            Some(named) => profile == named,
            None => Profile::USUAL.contains(&profile) || program.expected(profile).is_some(),
        };
        let profiles = Vec::from_iter(Profile::ALL.iter().copied().filter(is_wanted));
        let check = |(index, &profile): (usize, &Profile)| {
            let expected = program.expected(profile).filter(|_| size.is_empty());
            let budget = match profile.is_real() || self.profile.is_some() || expected.is_some() {
                true => Budget::Full {
                    checks_to_come: profiles.len() - 1 - index,
                },
                false => Budget::Lesson,
            };
            let mut result = CheckResult {
                expected,
                set: input::constants(size),
                ..search.check(self.engine, program, profile, budget)
            };
            search.confirm(program, &mut result);
            result
        };
        profiles.iter().enumerate().map(check).collect()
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
        if self.scenario.carriers.is_some() || names.into_iter().any(|it| it == input::CARRIERS) {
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

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text
        .parse()
        .ok()
        .and_then(|it| Duration::try_from_secs_f64(it).ok());
    duration
        .filter(|it| !it.is_zero())
        .ok_or("give a number of seconds above 0, such as 30 or 0.5")
}
