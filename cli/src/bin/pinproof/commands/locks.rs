use std::{
    env,
    fmt::Write,
    num::NonZero,
    process::{Command, Stdio},
    sync::{
        OnceLock,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    thread,
};

use anstyle::{AnsiColor, Style};
use clap::builder::PossibleValuesParser;
use indicatif::ProgressBar;
use pinproof::Status;
use pinproof_models::report::{FORMAT_VERSION, Verdict, text};
use pinproof_proofs::{
    kit::{Property, Report},
    zoo::{DESIGNS, Design},
};
use serde_json::{Map, Value, json};

use crate::{
    failure::Failure,
    output::{self, TextOrJson},
};

/// Check the lock designs that come with pinproof, or show one's traces
#[derive(clap::Args)]
pub struct Args {
    /// The design to show, or several for a table
    #[arg(value_name = "NAME", value_parser = PossibleValuesParser::new(DESIGNS.iter().map(Design::name)))]
    names: Vec<String>,
    /// How to print the result
    #[arg(long, value_enum, default_value_t = TextOrJson::Text)]
    format: TextOrJson,
}

type Checked = (&'static Design, Report);

/// One design's entry in the JSON, and the status that it earns.
type Row = (Value, Status);

const BOLD: Style = Style::new().bold();
const GOOD: Style = AnsiColor::Green.on_default();
const BAD: Style = AnsiColor::BrightRed.on_default().bold();

pub fn run(args: &Args) -> Result<Status, Failure> {
    if env::var_os("PINPROOF_REPLAY").is_some_and(|it| !it.is_empty()) {
        return Err(Failure::new(
            "PINPROOF_REPLAY is set, but a schedule belongs to the test that printed it: unset it for `pinproof locks`",
        ));
    }
    let is_wanted = |it: &&Design| args.names.is_empty() || args.names.contains(&it.name());
    let rows = match Vec::from_iter(DESIGNS.iter().filter(is_wanted))[..] {
        [design] => {
            let checked = (design, design.check());
            if let TextOrJson::Text = args.format {
                output::Format::Text.print(&details(&checked))?;
                return Ok(status(&checked));
            }
            vec![(entry(&checked), status(&checked))]
        }
        ref designs => check_all(designs)?,
    };
    let (locks, statuses): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
    match args.format {
        TextOrJson::Text => output::Format::Text.print(&table(&locks))?,
        TextOrJson::Json => {
            let all = json!({"version": FORMAT_VERSION, "locks": locks});
            output::print_verbatim(&format!("{all:#}\n"))?;
        }
    }
    Ok(statuses.into_iter().max().unwrap_or(Status::NothingFound))
}

fn check_all(designs: &[&Design]) -> Result<Vec<Row>, Failure> {
    let rows: Vec<_> = designs.iter().map(|_| OnceLock::new()).collect();
    let (next, bar) = (AtomicUsize::new(0), ProgressBar::new(designs.len() as u64));
    let work = || {
        let places = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
        for place in places.take_while(|&place| place < designs.len()) {
            rows[place].get_or_init(|| check_apart(&designs[place].name()));
            bar.inc(1);
        }
    };
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    bar.tick();
    thread::scope(|scope| (0..cores.min(designs.len())).for_each(|_| drop(scope.spawn(work))));
    bar.finish_and_clear();
    let rows = rows.into_iter().filter_map(OnceLock::into_inner);
    rows.map(|row| row.map_err(Failure::new)).collect()
}

/// loom maps fresh stacks for every execution. Threads that share an address space hold each other
/// up at that so much that two are slower than one, so each design gets a process.
fn check_apart(name: &str) -> Result<Row, String> {
    let run = |program| {
        let mut command = Command::new(program);
        command.args(["locks", name, "--format", "json"]);
        command.stderr(Stdio::inherit()).output()
    };
    let output = (env::current_exe().and_then(run))
        .map_err(|error| format!("cannot start the check of {name}: {error}"))?;
    let status = match output.status.code() {
        Some(0) => Status::NothingFound,
        Some(1) => Status::Violation,
        Some(3) => Status::Inconclusive,
        _ => return Err(format!("the check of {name} failed: {}", output.status)),
    };
    let mut all: Value = serde_json::from_slice(&output.stdout)
        .map_err(|error| format!("cannot read the check of {name}: {error}"))?;
    Ok((all["locks"][0].take(), status))
}

fn status((design, report): &Checked) -> Status {
    let is_open = |&it: &Property| report.verdict(it) == Some(Verdict::Inconclusive);
    if design.is_as_labelled(report) {
        Status::NothingFound
    } else if report.failures().is_empty() && Property::ALL.iter().any(is_open) {
        Status::Inconclusive
    } else {
        Status::Violation
    }
}

fn entry((design, report): &Checked) -> Value {
    let verdict = |it: Property| {
        let verdict = report.verdict(it).map_or("not-claimed", Verdict::name);
        (it.to_string(), json!(verdict))
    };
    let finding = |it: Property| Some((it.to_string(), json!(report.finding(it)?)));
    json!({
        "name": design.name(),
        "lesson": design.lesson(),
        "mistake": design.flaw.is_some(),
        "as_labelled": design.is_as_labelled(report),
        "properties": Map::from_iter(Property::ALL.map(verdict)),
        "findings": Map::from_iter(Property::ALL.into_iter().filter_map(finding)),
    })
}

fn details((design, report): &Checked) -> String {
    let (name, options) = (design.name(), output::text_options());
    let lesson = textwrap::fill(&design.lesson(), options.width);
    let mut text = format!("{BOLD}{name}{BOLD:#}\n{lesson}\n\n{}", report.table());
    for (property, outcome) in report.failures() {
        let trace = text::render(&outcome.report(), options);
        let _ = write!(text, "\n{BOLD}{name} fails {property}.{BOLD:#}\n{trace}");
    }
    text
}

/// Each name stands on a line of its own, above its column.
fn table(locks: &[Value]) -> String {
    let word = |it: &Value| it.as_str().unwrap_or_default().to_owned();
    let names = locks.iter().map(|lock| word(&lock["name"]).len());
    let margin = names.max().unwrap_or(0) + 2;
    let mut text = String::new();
    for (column, property) in Property::ALL.iter().enumerate() {
        let _ = writeln!(text, "{:margin$}{}{property}", "", "│     ".repeat(column));
    }
    let mut is_mistake = false;
    for lock in locks {
        if std::mem::replace(&mut is_mistake, lock["mistake"] == true) != is_mistake && is_mistake {
            let _ = writeln!(text, "\n{BOLD}Mistakes{BOLD:#}");
        }
        let cells =
            Property::ALL.map(|it| cell(word(&lock["properties"][it.to_string()]).parse().ok()));
        let remark = match lock["as_labelled"] == true {
            true => "",
            false => "not as labelled",
        };
        let row = format!("{:margin$}{}{remark}", word(&lock["name"]), cells.concat());
        let _ = writeln!(text, "{}", row.trim_end());
    }
    text + LEGEND
}

fn cell(verdict: Option<Verdict>) -> String {
    let (style, word) = match verdict {
        None => (Style::new(), "·"),
        Some(Verdict::Passed) => (GOOD, "ok"),
        Some(Verdict::Inconclusive) => (BOLD, "?"),
        Some(Verdict::Deadlock) => (BAD, "HANG"),
        Some(Verdict::Livelock) => (BAD, "SPIN"),
        Some(Verdict::DataRace) => (BAD, "RACE"),
        Some(Verdict::ExclusionBroken) => (BAD, "BOTH"),
        Some(_) => (BAD, "FAIL"),
    };
    let gap = " ".repeat(6 - word.chars().count());
    format!("{style}{word}{style:#}{gap}")
}

const LEGEND: &str = "
ok passed, within bounds   · not claimed   ? inconclusive
HANG deadlock   SPIN livelock   RACE data race   BOTH two threads inside   FAIL a panic or assertion
`pinproof locks NAME` shows what a design teaches, what was covered, and its traces.
";
